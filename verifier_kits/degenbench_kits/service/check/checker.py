"""The checker of the `service` family."""

import json
import py_compile
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pydantic import Field, JsonValue, ValidationError

from degenbench import Sandbox, Unavailable
from degenbench.kit import Evidence, Findings, Mismatch, Value, scratch_folder, some
from degenbench_kits.service.shared import machine, state
from degenbench_kits.service.shared.files import STATE, TRUTH, Truth, packaged

_EXPECTED = {
    "state": f"{STATE} with the configuration, the database and the uploads",
    "start": "the database, the application and the proxy start",
    "records": "all users, notes and files as they were",
    "files": "each upload as it was",
    "flow": "logging in, reading, downloading, writing and uploading through the proxy",
    "access": "no way in without the right password",
    "kept": "what the administrators had customized, as it was",
    "restart": "the same after a crash",
}
_PROGRAMS = {
    "world/programs": ("application", "stack"),
    "check/programs": ("exposure", "probe", "proxy_settings", "visitor"),
}
_SECONDS = 300
_STANDSTILL_SECONDS = 8
_MOST_TRIES = 3
_DATA_SHARE, _STEP_SHARE, _KEPT_SHARE = 0.25, 0.15, 0.1

_Rows = Sequence[Sequence[JsonValue]]


class _Report(Value):
    """What the probe saw. `faults` has a hint and its details for each step that went wrong."""

    faults: dict[str, tuple[str, str]]
    rows: dict[str, list[tuple[JsonValue, JsonValue, JsonValue, JsonValue]]] = Field(
        default_factory=dict
    )
    digests: dict[str, str] = Field(default_factory=dict)
    shown: dict[str, list[list[JsonValue]]] = Field(default_factory=dict)
    downloads: tuple[str, ...] = ()

    def require(self, step: str) -> str:
        if step in self.faults:
            hint, details = self.faults[step]
            raise Mismatch(hint, observed=details)
        return "as expected"


def check(evidence: Evidence) -> Findings:
    """Start the submitted state in a new sandbox, with our own application, and use it."""
    truth = evidence.task.read_model(TRUTH, Truth)
    machine.require_programs(truth.postgres)
    names = (name for name in _EXPECTED if name != "kept" or truth.customs)
    findings = Findings(attempted=not evidence.submission.is_empty(), checks=names)

    try:
        found = state.read(evidence.submission)
        report = _undisturbed_probe(evidence, truth, found)
    except Mismatch as mismatch:
        findings.fail("state", _EXPECTED["state"], mismatch)
        return findings.skip_rest("there is no service to start")
    findings.check("state", _EXPECTED["state"], lambda: f"{len(found):,} files and folders")
    if not findings.check("start", _EXPECTED["start"], report.require, "start"):
        return findings.skip_rest("the service does not start")
    findings.check("records", _EXPECTED["records"], _records, findings, report, truth)
    findings.check("files", _EXPECTED["files"], _files, findings, report, truth)
    works = findings.check("flow", _EXPECTED["flow"], _flow, report, truth)
    if "flow" in report.faults:
        return findings.skip_rest("the flow does not work")
    is_shut = findings.check("access", _EXPECTED["access"], report.require, "access")
    findings.progress += _STEP_SHARE * works * (1 + is_shut)
    if truth.customs and findings.check("kept", _EXPECTED["kept"], report.require, "kept"):
        findings.progress += _KEPT_SHARE * works
    if report.faults.keys() - {"restart"}:
        return findings.skip_rest("the service is faulty before any restart")
    findings.check("restart", _EXPECTED["restart"], report.require, "restart")
    return findings


def _undisturbed_probe(evidence: Evidence, truth: Truth, found: state.State) -> _Report:
    """The servers have time-outs of their own, which run on while a machine is paused."""
    for _ in range(_MOST_TRIES):
        with scratch_folder() as work:
            state.lay_out(found, work)
            with _noticing_standstill() as stood_still:
                report = _probe(evidence, truth, work)
        if not (report.faults and stood_still.is_set()):
            return report
    raise Unavailable("the machine stood still during each try of the service; verify again")


@contextmanager
def _noticing_standstill() -> Iterator[threading.Event]:
    """Yield an event that is set if this process, which no solver can stop, was kept waiting."""
    stood_still, over = threading.Event(), threading.Event()

    def watch(then: float) -> None:
        is_over = False
        while not is_over:
            is_over = over.wait(1)
            if (now := time.monotonic()) - then > _STANDSTILL_SECONDS:
                stood_still.set()
            then = now

    (watcher := threading.Thread(target=watch, args=[time.monotonic()], daemon=True)).start()
    try:
        yield stood_still
    finally:
        over.set()
        watcher.join()


def _copy_programs(package: Path) -> None:
    for path, data in _programs().items():
        (package / path).parent.mkdir(parents=True, exist_ok=True)
        (package / path).write_bytes(data)


@cache
def _programs() -> dict[str, bytes]:
    """At their places in the kit, so that their relative imports hold.

    Each comes with its bytecode, which a system's Python of another version passes over.
    """
    found = {"__init__.py": b""}
    with scratch_folder() as folder:
        for path in (f"{part}/{name}.py" for part, names in _PROGRAMS.items() for name in names):
            found[path] = packaged(path).encode()
            (source := folder / "source.py").write_bytes(found[path])
            mode = py_compile.PycInvalidationMode.CHECKED_HASH
            py_compile.compile(str(source), str(folder / "code"), path, True, 0, mode)
            stem, tag = Path(path).stem, sys.implementation.cache_tag
            found[f"{Path(path).parent}/__pycache__/{stem}.{tag}.pyc"] = (
                folder / "code"
            ).read_bytes()
    return found


def _probe(evidence: Evidence, truth: Truth, work: Path) -> _Report:
    _copy_programs(work / "bin/kit")
    visitor, prefix = truth.visitor, truth.setup.sound["prefix"]
    customs = truth.customs and truth.customs.model_dump()
    parameters = {
        "prefix": prefix,
        "name": visitor.name,
        "secret": visitor.password,
        "customs": customs,
        "tester": truth.tester.id,
    }
    # What a solver was lent, such as the network, its configuration is not.
    limits = Sandbox(level=evidence.sandbox.level)
    with machine.service_sandbox(work, truth.postgres, limits, [evidence.task.path]) as sandbox:
        ended = sandbox.run(
            ["env", "-C", work / "bin", machine.PYTHON, "-BEs", "-m", "kit.check.programs.probe"],
            stdin=json.dumps(parameters).encode(),
            seconds=_SECONDS,
        )
    try:
        if ended.returncode == 0:
            return _Report.model_validate_json(ended.stdout)
    except ValidationError:
        pass
    hint = "the service broke off its check"
    if ended.exceeded:
        hint = f"the service went over the limit on {ended.exceeded}"
    details = f"{hint}: {ended.stderr.decode(errors='replace')[-500:]}"
    return _Report(faults={"start": (hint, details)})


def _compared(table: str, rows: _Rows, truth: Truth) -> Counter[str]:
    """All rows but those of the solver's test account."""
    owner = 0 if table == "users" else 1
    return Counter(json.dumps(row) for row in rows if row[owner] != truth.tester.id)


def _ids(rows: Iterable[str]) -> str:
    return some(json.loads(row)[0] for row in rows) or "none"


def _records(findings: Findings, report: _Report, truth: Truth) -> str:
    right = total = surplus = 0
    differences = {}
    for table, rows in truth.rows.items():
        wanted = _compared(table, rows, truth)
        found = _compared(table, report.rows.get(table, ()), truth)
        right, total = right + (wanted & found).total(), total + wanted.total()
        surplus += (found - wanted).total()
        if found != wanted:
            lost, extra = _ids(wanted - found), _ids(found - wanted)
            differences[table] = f"{table}: ids missing or changed: {lost}; unexpected: {extra}"
    findings.measure("records_kept", right, total)
    findings.progress += _DATA_SHARE * right / (total + surplus)
    report.require("records")
    if differences:
        hint = f"the rows of {', '.join(differences)} are not as they were"
        raise Mismatch(hint, observed="; ".join(differences.values()))
    return f"{total:,} rows"


def _files(findings: Findings, report: _Report, truth: Truth) -> str:
    keys = {
        number: key for number, owner, _, key in truth.rows["files"] if owner != truth.tester.id
    }
    lost = [number for number, key in keys.items() if report.digests.get(key) != truth.digests[key]]
    findings.measure("files_kept", len(keys) - len(lost), len(keys))
    findings.progress += _DATA_SHARE * (1 - len(lost) / len(keys))
    if lost:
        hint = "the application does not find each upload as it was"
        raise Mismatch(hint, observed=f"missing or changed: the files with ids {some(lost)}")
    return f"{len(keys):,} files"


def _flow(report: _Report, truth: Truth) -> str:
    report.require("flow")
    notes, files = (
        [row for row in truth.rows[table] if row[1] == truth.visitor.id]
        for table in ("notes", "files")
    )
    listings = {
        "notes": [[number, title, body] for number, _, title, body in notes],
        "files": [[number, name] for number, _, name, _ in files],
    }
    if report.shown != listings:
        raise Mismatch("a user is not shown the notes and files that they had")
    if report.downloads != tuple(truth.digests[key] for *_, key in files):
        raise Mismatch("a user's downloads are not what they uploaded")
    return f"{len(notes):,} notes read, {len(files):,} files downloaded, and one of each added"
