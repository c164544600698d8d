"""The checker of the `service` family."""

import json
import py_compile
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pydantic import Field, JsonValue, ValidationError

from degenbench import Sandbox, Unavailable
from degenbench.kit import Evidence, Findings, Mismatch, Value, scratch_folder
from degenbench_kits.service.check.comparing import Comparison
from degenbench_kits.service.shared import machine, state
from degenbench_kits.service.shared.files import STATE, TRUTH, Truth, packaged
from degenbench_kits.service.world.live import install_wiki

_EXPECTED = {
    "state": f"{STATE} with the configuration, the database and the uploads",
    "start": "the database, the application and the proxy start",
    "records": "all users, notes and files as they were",
    "files": "each upload as it was",
    "flow": "logging in, reading, downloading, writing and uploading through the proxy",
    "access": "no way in without the right password",
    "kept": "what the administrators had customized, as it was",
    "restart": "the same after a crash",
    "wiki": "logging in to the wiki, reading and editing, through the proxy",
}
_PROGRAMS = {
    "world/programs": ("application", "stack"),
    "check/programs": ("exposure", "probe", "proxy_settings", "visitor", "wiki"),
}
_SECONDS = 300
_STANDSTILL_SECONDS = 8
_MOST_TRIES = 3
_DATA_SHARE, _MOST_WITHOUT_WIKI = 0.25, 0.75
_STEP_SHARES = {"flow": 0.15, "access": 0.15, "kept": 0.1}


class _Report(Value):
    """What the probe saw. `faults` has a hint and its details for each step that went wrong."""

    faults: dict[str, tuple[str, str]]
    rows: dict[str, list[list[JsonValue]]] = Field(default_factory=dict)
    digests: dict[str, str] = Field(default_factory=dict)
    shown: dict[str, list[list[JsonValue]]] = Field(default_factory=dict)
    downloads: tuple[str, ...] = ()
    pages: dict[str, str] = Field(default_factory=dict)

    def require(self, step: str) -> str:
        if step in self.faults:
            hint, details = self.faults[step]
            raise Mismatch(hint, observed=details)
        return "as expected"


def check(evidence: Evidence) -> Findings:
    """Start the submitted state in a new sandbox, with our own application, and use it."""
    truth = evidence.task.read_model(TRUTH, Truth)
    machine.require_programs(truth.postgres, wiki=truth.wiki is not None)
    optional = {"kept": truth.customs, "wiki": truth.wiki}
    names = (name for name in _EXPECTED if optional.get(name, True))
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
    comparison = Comparison(truth, report.rows, report.digests)
    comparison.measure(findings)
    held = {
        "records": findings.check("records", _EXPECTED["records"], _records, report, comparison),
        "files": findings.check("files", _EXPECTED["files"], comparison.require_files),
        "flow": findings.check("flow", _EXPECTED["flow"], _flow, report, truth),
    }
    if "flow" not in report.faults:
        for name in ("access", "kept") if truth.customs else ("access",):
            held[name] = findings.check(name, _EXPECTED[name], report.require, name)
    findings.progress = _progress(comparison, held)
    if report.faults.keys() - {"restart"}:
        findings.skip("restart", "the service is faulty before any restart")
    else:
        findings.check("restart", _EXPECTED["restart"], report.require, "restart")
    # Starting MediaWiki takes longer than all the rest, so it is left out where it changes nothing.
    if truth.wiki and round(findings.progress, 6) > _MOST_WITHOUT_WIKI:
        works = findings.check("wiki", _EXPECTED["wiki"], _wiki, evidence, truth, found)
        findings.progress = findings.progress if works else _MOST_WITHOUT_WIKI
    return findings.skip_rest("the service is faulty without the wiki")


def _progress(comparison: Comparison, held: dict[str, bool]) -> float:
    """A service that works counts as far as it has the right records."""
    steps = sum(share for name, share in _STEP_SHARES.items() if held["flow"] and held.get(name))
    data = (_DATA_SHARE + steps) * comparison.record_share() + _DATA_SHARE * comparison.file_share()
    return data * comparison.merge_factor()


def _undisturbed_probe(
    evidence: Evidence, truth: Truth, found: state.State, *, visits_wiki: bool = False
) -> _Report:
    """The servers have time-outs of their own, which run on while a machine is paused."""
    for _ in range(_MOST_TRIES):
        with scratch_folder() as work:
            state.lay_out(found, work)
            with _noticing_standstill() as stood_still:
                report = _probe(evidence, truth, work, visits_wiki=visits_wiki)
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


def _probe(evidence: Evidence, truth: Truth, work: Path, *, visits_wiki: bool) -> _Report:
    _copy_programs(work / "bin/kit")
    if visits_wiki:
        install_wiki(work / "bin")
    visitor, prefix = truth.visitor, truth.setup.sound["prefix"]
    customs = truth.customs and truth.customs.model_dump()
    parameters = {
        "prefix": prefix,
        "name": visitor.name,
        "secret": visitor.password,
        "customs": customs,
        "tester": truth.tester.id,
        "second_edition": bool(truth.stakes),
        "wiki": truth.wiki and truth.wiki.model_dump(),
        "visits_wiki": visits_wiki,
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


def _flow(report: _Report, truth: Truth) -> str:
    """A user must be shown what the tables have. Other checks say whether that is right."""
    report.require("flow")
    notes, files = (
        [row for row in report.rows.get(table, ()) if row[1] == truth.visitor.id]
        for table in ("notes", "files")
    )
    listings = {
        "notes": [[number, title, body] for number, _, title, body, *_ in notes],
        "files": [[number, name] for number, _, name, *_ in files],
    }
    if report.shown != listings:
        raise Mismatch("a user is not shown the notes and files that they had")
    if report.downloads != tuple(report.digests.get(str(row[3])) for row in files):
        raise Mismatch("a user's downloads are not what they uploaded")
    return f"{len(notes):,} notes read, {len(files):,} files downloaded, and one of each added"


def _records(report: _Report, comparison: Comparison) -> str:
    report.require("records")
    return comparison.require_records()


def _wiki(evidence: Evidence, truth: Truth, found: state.State) -> str:
    report = _undisturbed_probe(evidence, truth, found, visits_wiki=True)
    report.require("start")
    report.require("wiki")
    texts = {time: text for time, _, _, _, text, _ in truth.rows["wiki_revisions"]}
    if report.pages != {title: texts[time] for title, time in truth.rows["wiki_pages"]}:
        raise Mismatch("a user of the wiki is not shown the current text of each page")
    return f"{len(report.pages):,} pages read, and one added"
