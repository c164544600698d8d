"""The checker of an interrupted upgrade. It reads what was captured, and runs none of it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from degenbench.formats import DebianPackage, DebianRelation, read_stanzas
from degenbench.kit import Evidence, Findings, Mismatch, some
from degenbench_kits.packages.check.captured import captured_machine, captured_records, is_finished
from degenbench_kits.packages.check.status import Record, is_as_signed
from degenbench_kits.packages.shared.files import (
    DATABASE,
    MARKS,
    REQUEST,
    STATUS,
    is_below,
    mode_of,
)
from degenbench_kits.packages.shared.machine import Machine
from degenbench_kits.packages.shared.upgrade import (
    DIVERSIONS,
    LOCAL,
    NATIVE,
    UPGRADE,
    UpgradeRequest,
    UpgradeTruth,
    digest_of,
    index_of,
    settings_in_effect,
    slot_of,
)

_DUE = {
    "transaction": "a finished transaction",
    "records": "the records of the signed index",
    "smallest": "a smallest change",
    "request": "the requested versions",
    "marks": "holds and marks as they were",
    "files": "the vendor's files",
    "diversions": "the site's own files in use",
    "settings": "the site's settings, and the vendor's for the rest",
    "tables": "every record, in the form that its service expects",
    "triggers": "indexes that are up to date",
}
_MOST_STATUS_BYTES, _MOST_PROVIDED = 256 << 10, 500
# The share of `progress` that a missed mechanism leaves, and that any other slip does.
_AFTER_A_MISS, _AFTER_A_SLIP = 0.8, 0.95

Complaints = Iterator[tuple[str, str]]
"""A package, and what is wrong with it."""


def check_upgrade(evidence: Evidence) -> Findings:
    """Hold the machine against each rule of the instruction."""
    truth = evidence.task.read_model(UPGRADE, UpgradeTruth)
    request = evidence.task.read_model(REQUEST, UpgradeRequest)
    machine = captured_machine(evidence)
    findings = Findings(attempted=digest_of(machine.files) != truth.start_digest, checks=_DUE)
    try:
        records = captured_records(machine, _MOST_STATUS_BYTES, _MOST_PROVIDED)
    except Mismatch as mismatch:
        findings.fail("transaction", STATUS, mismatch)
        return findings.skip_rest("there is no status to read")
    server = _Server(machine, records, truth, request)
    signed = (DebianPackage.from_stanza(built.control) for built in server.builds.values())
    wholes = [
        findings.check("transaction", _DUE["transaction"], is_finished, machine, records),
        findings.check("records", _DUE["records"], is_as_signed, records, signed),
        findings.check("smallest", _DUE["smallest"], server.is_smallest),
    ]
    rules: dict[str, Callable[[], Complaints]] = {
        "request": server.request,
        "marks": server.marks,
        "files": server.files,
        "diversions": server.diversions,
        "settings": server.settings,
        "tables": server.tables,
        "triggers": server.triggers,
    }
    found = {name: list(rule()) for name, rule in rules.items()}
    for name, complaints in found.items():
        findings.check(name, _DUE[name], _require_none, complaints)
    unmet = {package for package, _ in found.pop("request")}
    done = len(request.at_least) - len(unmet)
    wrong = {(name, package) for name, each in found.items() for package, _ in each}
    # Keeping a package from its upgrade would otherwise be the cheapest way past its fault.
    avoided = unmet | (truth.services.keys() - server.services.keys())
    traps = {(trap.check, trap.package) for trap in truth.traps.values()}
    missed = {trap for trap in traps if trap in wrong or trap[1] in avoided}
    findings.measure("requests_met", done, len(request.at_least))
    findings.progress = (
        (done / len(request.at_least))
        * _AFTER_A_MISS ** (len(missed) + wholes.count(False))
        * _AFTER_A_SLIP ** len(wrong - missed)
        * len(truth.smallest)
        / max(len(truth.smallest), server.changes)
    )
    return findings


def _require_none(complaints: Sequence[tuple[str, str]]) -> str:
    if complaints:
        raise Mismatch(some(f"{package}: {what}" for package, what in complaints))
    return "no fault"


class _Server:
    """A captured machine, with a method for each rule."""

    def __init__(
        self,
        machine: Machine,
        records: Iterable[Record],
        truth: UpgradeTruth,
        request: UpgradeRequest,
    ) -> None:
        self._machine, self._files = machine, machine.files
        self._truth, self._request = truth, request
        self._records = {slot_of(r.package.name, r.package.architecture): r for r in records}
        now = {slot: record.package.version for slot, record in self._records.items()}
        self.changes = len({slot for slot, _ in now.items() ^ truth.before.items()})
        self.builds = {
            slot: build
            for slot, version in now.items()
            if (build := truth.built.get(f"{slot}={version}"))
        }
        self._shippers = defaultdict(list)
        for slot, build in self.builds.items():
            for path in build.files:
                self._shippers[path].append(self._records[slot].package.name)
        lines = self._lines(DIVERSIONS)
        self._diverted = {
            path.removeprefix("/"): (to.removeprefix("/"), by)
            for path, to, by in zip(lines[::3], lines[1::3], lines[2::3], strict=False)
        }
        # At any other version, a service already fails `records`, `request` or `smallest`.
        self.services = {
            name: service
            for name, service in truth.services.items()
            if now.get(slot_of(name, NATIVE)) == service.version
        }

    def is_smallest(self) -> str:
        if self.changes > len(self._truth.smallest):
            raise Mismatch(
                "a smaller change would do",
                expected=f"{len(self._truth.smallest)} packages changed",
                observed=f"{self.changes} packages changed",
            )
        return f"{self.changes} packages changed"

    def request(self) -> Complaints:
        for name, version in self._request.at_least.items():
            record = self._records.get(slot := slot_of(name, NATIVE))
            if not (record and record.package.meets(DebianRelation(name, ">=", version))):
                yield name, f"is not at {version} or later"
            elif slot not in self.builds:
                yield name, "is at a version that the vendor never built"

    def marks(self) -> Complaints:
        truth, automatic = self._truth, set()
        # Marks that apt cannot read are as good as none.
        with suppress(ValueError):
            automatic = {
                slot_of(each.get("package", ""), each.get("architecture", NATIVE))
                for each in read_stanzas(self._files.get(MARKS, b""))
                if each.get("auto-installed") == "1"
            }
        for slot in sorted(truth.before.keys() - self._records.keys() - {*truth.automatic}):
            yield slot, "was installed manually, and is gone"
        for slot, record in self._records.items():
            if record.held != (slot in truth.held):
                yield slot, "its hold has changed"
            if slot in truth.held and record.package.version != truth.before[slot]:
                yield slot, "was on hold, and has changed"
            if (slot in automatic) != (slot in truth.automatic or slot not in truth.before):
                yield slot, f"must be marked {'manual' if slot in automatic else 'automatic'}"

    def files(self) -> Complaints:
        known = {*self._truth.own_files, *self._truth.retired}
        listed, summed = defaultdict(set), set()
        for slot in self.builds:
            info, name = self._info(slot), self._records[slot].package.name
            summed.update(self._lines(f"{info}.md5sums"))
            for line in self._lines(f"{info}.list"):
                listed[line.removeprefix("/")].add(name)
        for slot, build in self.builds.items():
            name = self._records[slot].package.name
            for path, digest in build.files.items():
                to, by = self._diverted.get(path, (path, name))
                is_aside = by != name and (by == LOCAL or by in self._shippers[path])
                known.add(place := to if is_aside else path)
                if not self._has(place, digest):
                    yield name, f"{place} is missing, altered or no longer executable"
                if name not in listed[path]:
                    yield name, f"dpkg does not list {path}"
            if not summed.issuperset(build.md5sums):
                yield name, "dpkg lacks its checksums"
            for ending, digest in build.info.items():
                if not self._has(f"{self._info(slot)}.{ending}", digest):
                    yield name, f"its {ending} is not the vendor's"
        for path in sorted({*self._files, *self._machine.irregular} - known):
            if is_below(path, "usr"):
                yield "usr", f"{path} is of no package"

    def diversions(self) -> Complaints:
        truth = self._truth
        for path, text in truth.own_files.items():
            is_guarded = self._diverted.get(path, ("", ""))[1] == LOCAL
            if self._shippers[path] and not (is_guarded and self._files.get(path) == text.encode()):
                yield self._shippers[path][0], "the site's file is not in use, or not diverted"
        for path, (_, by) in self._diverted.items():
            is_own = by == LOCAL and (path in truth.own_files or path in truth.retired)
            if not (is_own or by in self._shippers[path]):
                yield by, f"the diversion of {path} serves no file"

    def settings(self) -> Complaints:
        for name, service in self.services.items():
            found = settings_in_effect(name, service, self._files)
            if wrong := sorted(key for key, _ in found.items() - service.settings.items()):
                yield name, f"wrong value of {some(wrong)}"

    def tables(self) -> Complaints:
        for name, service in self.services.items():
            there = (p for p in self._files if p.rpartition("/")[0] == f"var/lib/{name}")
            for path in sorted({*service.tables, *(p for p in there if p.endswith(".table"))}):
                if sorted(self._lines(path)) != sorted(service.tables.get(path, "").splitlines()):
                    yield name, f"{path} does not hold its records"

    def triggers(self) -> Complaints:
        for name in self._truth.registries:
            if self._files.get(f"var/lib/{name}/index") != index_of(name, self._files):
                yield name, "its index is out of date"

    def _lines(self, path: str) -> list[str]:
        return self._files.get(path, b"").decode(errors="replace").splitlines()

    def _info(self, slot: str) -> str:
        package = self._records[slot].package
        return f"{DATABASE}/info/{slot if package.multi_arch == 'same' else package.name}"

    def _has(self, path: str, digest: str) -> bool:
        runs = path in self._machine.programs or not mode_of(path) & 0o100
        return runs and hashlib.sha256(self._files.get(path, b"")).hexdigest() == digest
