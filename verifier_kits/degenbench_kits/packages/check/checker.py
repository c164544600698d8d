"""The checker of the `packages` family."""

import hashlib
from collections.abc import Mapping, Sequence

from degenbench import Ended
from degenbench.formats import DebianPackage
from degenbench.kit import Evidence, Findings, Mismatch, some
from degenbench_kits.packages.check.captured import captured_machine, captured_records, is_finished
from degenbench_kits.packages.check.replay import replay
from degenbench_kits.packages.check.status import Record, is_as_signed
from degenbench_kits.packages.check.trust import trusted_configuration
from degenbench_kits.packages.check.upgrade import check_upgrade
from degenbench_kits.packages.shared import files
from degenbench_kits.packages.shared.files import (
    DATABASE,
    STATUS,
    Request,
    Start,
    Truth,
    Versions,
    is_below,
    mode_of,
)
from degenbench_kits.packages.shared.machine import Machine
from degenbench_kits.packages.shared.upgrade import is_upgrade

_CHECKS = ("trust", "transaction", "records", "pins", "graph", "files", "replay", "command")
_REPLAYED = "the same machine from a fresh one, by the configuration that was left"
_TRUST = "only the frozen mirrors and the vendor's keys, with signatures enforced"
# Several times what the largest task needs.
_MOST_STATUS_BYTES = 64 << 10
_MOST_PROVIDED = 25


def check(evidence: Evidence) -> Findings:
    """Check what was captured; if that is right, install it again and run the target command."""
    task = evidence.task
    if is_upgrade(task):
        return check_upgrade(evidence)
    truth, request = task.read_model(files.TRUTH, Truth), task.read_model(files.REQUEST, Request)
    start = task.read_model(files.START, Start).files
    machine = captured_machine(evidence)
    findings = Findings(attempted=_was_changed(machine, start), checks=_CHECKS)

    configuration: dict[str, bytes] = {}

    def read_configuration() -> str:
        configuration.update(trusted_configuration(task, machine, evidence.sandbox.level))
        return _TRUST

    held = [findings.check("trust", _TRUST, read_configuration)]
    try:
        records = _records(machine)
    except Mismatch as mismatch:
        findings.fail("transaction", STATUS, mismatch)
        return findings.skip_rest("there is no status to read")
    installed = {record.package.name: record.package.version for record in records}
    signed = (DebianPackage.from_stanza(built.control) for built in truth.built.values())
    held += [
        findings.check("transaction", "a finished transaction", is_finished, machine, records),
        findings.check("records", "the records of the signed index", is_as_signed, records, signed),
        findings.check("files", "the vendor's files", _has_its_files, machine, installed, truth),
        findings.check("pins", "pinned and kept as asked", _keeps_pins, records, request, truth),
        findings.check("graph", "the one valid graph", _is_the_graph, installed, truth.graph),
    ]
    if all(held):
        held += _check_replay(findings, evidence, machine, configuration)
    else:
        findings.skip_rest("only a right installation is replayed")
    right = installed.items() & truth.graph.items()
    findings.measure("packages_right", len(right), len(truth.graph))
    findings.progress = _share_done(installed, truth) * sum(held) / len(_CHECKS)
    return findings


def _was_changed(machine: Machine, start: Mapping[str, bytes]) -> bool:
    """Even commands that only look leave empty lock files."""
    before = {path: data for path, data in start.items() if is_below(path, *files.CAPTURED)}
    now = {p: data for p, data in machine.files.items() if data or not is_below(p, DATABASE)}
    return bool(machine.irregular) or now != before


def _records(machine: Machine) -> list[Record]:
    return captured_records(machine, _MOST_STATUS_BYTES, _MOST_PROVIDED)


def _keeps_pins(records: Sequence[Record], request: Request, truth: Truth) -> str:
    fixed = request.pinned | {name: truth.before[name] for name in request.keep}
    found = {record.package.name: record for record in records}
    for name, version in fixed.items():
        if name not in found or found[name].package.version != version:
            raise Mismatch(f"{name} must be installed at version {version}")
        if name in truth.held and not found[name].held:
            raise Mismatch(f"{name} must stay on hold")
    return f"{len(fixed)} packages at their versions"


def _is_the_graph(installed: Versions, graph: Versions) -> str:
    if installed != graph:
        raise Mismatch(
            "the installed packages are not exactly those that the request calls for",
            expected=f"also {some(_spelt(graph, installed), 50) or 'nothing'}",
            observed=f"instead {some(_spelt(installed, graph), 50) or 'nothing'}",
        )
    return f"{len(graph)} packages at their versions"


def _spelt(versions: Versions, unless_in: Versions) -> list[str]:
    return [f"{name}={version}" for name, version in sorted(versions.items() - unless_in.items())]


def _is_packaged(path: str) -> bool:
    return is_below(path, "usr") and not is_below(path, files.KEYRINGS)


def _has_its_files(machine: Machine, installed: Versions, truth: Truth) -> str:
    builds = filter(None, map(truth.built.get, _spelt(installed, {})))
    due = {path: digest for built in builds for path, digest in built.files.items()}
    there = {*filter(_is_packaged, (*machine.files, *machine.irregular))}
    present = due.keys() & machine.files.keys()
    faults = {
        "missing": due.keys() - present,
        "of no package": there - due.keys(),
        "altered": {p for p in present if hashlib.sha256(machine.files[p]).hexdigest() != due[p]},
        "not executable": {p for p in present - machine.programs if mode_of(p) & 0o100},
    }
    if told := [f"{fault}: {some(sorted(paths))}" for fault, paths in faults.items() if paths]:
        raise Mismatch("; ".join(told))
    return f"{len(due)} files as they were built"


def _check_replay(
    findings: Findings, evidence: Evidence, machine: Machine, configuration: Mapping[str, bytes]
) -> list[bool]:
    task = evidence.task
    names = frozenset(record.package.name for record in _records(machine))
    try:
        again = replay(task, configuration, names, evidence.sandbox.level)
    except Mismatch as mismatch:
        findings.fail("replay", _REPLAYED, mismatch)
        findings.skip_rest("the replay failed")
        return []
    due = task.read_model(files.TRUTH, Truth).probe.prints
    return [
        findings.check("replay", _REPLAYED, _is_the_same, machine, again.machine),
        findings.check("command", "the right build id", _prints, again.command, due),
    ]


def _is_the_same(captured: Machine, replayed: Machine) -> str:
    ours, theirs = (
        {record.package.name: record.fields for record in _records(machine)}
        for machine in (replayed, captured)
    )
    if differing := [n for n in sorted({*ours, *theirs}) if ours.get(n) != theirs.get(n)]:
        raise Mismatch(
            f"on a fresh machine, apt ends with another version or record of {some(differing)}"
        )
    paths = sorted({*captured.files, *replayed.files})
    compared = [path for path in paths if _is_packaged(path) or is_below(path, f"{DATABASE}/info")]
    if differing := [p for p in compared if captured.files.get(p) != replayed.files.get(p)]:
        raise Mismatch(f"on a fresh machine, these files come out otherwise: {some(differing)}")
    return f"the same {len(ours)} records and {len(compared)} files"


def _prints(ended: Ended, due: str) -> str:
    printed = ended.stdout.decode(errors="replace").strip()
    if ended.returncode or printed != due:
        raise Mismatch(
            "the target command does not print the build id of the right toolchain",
            expected=due,
            observed=f"{printed or 'nothing'}, and exit code {ended.returncode}",
        )
    return printed


def _share_done(installed: Versions, truth: Truth) -> float:
    """Among the packages that had to change or did, those that are now right."""
    states = (installed, truth.graph, truth.before)
    versions = [[state.get(name) for state in states] for name in {n for s in states for n in s}]
    touched = [(now, due) for now, due, before in versions if not now == due == before]
    return sum(now == due for now, due in touched) / len(touched)
