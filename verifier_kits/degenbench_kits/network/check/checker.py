"""The checker of the `network` family."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from degenbench import FormatError, UsageError
from degenbench.kit import Evidence, Findings, Mismatch, Submission, read_model, some
from degenbench_kits.network.check.mesh import check_mesh
from degenbench_kits.network.check.scope import Review, review
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.evidence import is_shown, sighting_of
from degenbench_kits.network.shared.files import (
    CAPTURES,
    DIAGNOSIS,
    NETWORK,
    Fault,
    Layout,
    Sighting,
)
from degenbench_kits.network.shared.mesh import is_mesh
from degenbench_kits.network.shared.pcap import read_frames
from degenbench_kits.network.shared.state import Flow, Network
from degenbench_kits.network.shared.symptoms import Symptom, Watcher
from degenbench_kits.network.world import lab

_LARGEST_NETWORK = 4 << 20
_MOST_CAPTURED_BYTES = 64 << 20
_MOST_CAPTURES = 100
_PARTS = 4
_CHECKS = ("state", "repair", "scope", "diagnosis", "packets", "traffic", "service", "flows")


class _Grading:
    """One verification. The network is rebuilt only if all three outputs can be read."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.start = evidence.task.read_model(files.START, Network)
        self.layout = evidence.task.read_model(files.LAYOUT, Layout)
        self.truth = evidence.task.read_model(files.TRUTH, files.Truth)
        self.faults = self.truth.faults
        checks = (name for name in _CHECKS if name != "traffic" or self.truth.is_watched)
        self.findings = Findings(attempted=not evidence.submission.is_empty(), checks=checks)
        self.final: Network | None = None
        self.readable: set[str] = set()
        self.repaired = 0
        self.traffic = _read_traffic(evidence.observed)
        self.shown: set[Fault] = set()
        self.confirmed: set[Fault] = set()

    def state(self) -> str:
        final = self.evidence.submission.read_model(NETWORK, Network, most_bytes=_LARGEST_NETWORK)
        if final.wiring() != self.start.wiring() or final.nodes.keys() != self.start.nodes.keys():
            raise Mismatch(f"{NETWORK} does not have the nodes and links of this network")
        self.final = final
        return f"{len(final.nodes)} nodes"

    def changes(self, final: Network) -> bool:
        found = review(self.start, final, self.faults, any_rule=not self.truth.is_watched)
        if not found.changes and _holds_only_the_state(self.evidence.submission):
            self.findings.attempted = False
        self.repaired = len(self.faults) - len(found.remaining)
        self.findings.check("repair", "every faulty setting corrected", _all_repaired, found)
        return self.findings.check("scope", "no other change", _nothing_else, found)

    def diagnosis(self) -> str:
        named = self.evidence.submission.read_model(DIAGNOSIS, files.Diagnosis).faults
        self.readable.add(DIAGNOSIS)
        given = Counter(f"{each.kind} at {each.node}" for each in named)
        due = Counter(map(_named, self.faults))
        self.findings.measure("faults_named", (given & due).total(), len(self.faults))
        self.findings.progress += (given & due).total() / (given | due).total() / _PARTS
        if given != due:
            raise Mismatch(
                f"{DIAGNOSIS} does not list each fault once, by its kind and node, and no more",
                expected=some(due),
                observed=some(given.elements()),
            )
        return some(given)

    def packets(self) -> str:
        _read_captures(self.evidence.submission, self._note)
        self.readable.add(CAPTURES)
        shown = len(self.shown if self.traffic is None else self.confirmed)
        self.findings.measure("faults_shown", shown, len(self.faults))
        self.findings.progress += shown / len(self.faults) / _PARTS
        if unseen := [fault for fault in self.faults if fault not in self.shown]:
            raise Mismatch(
                "the captures do not show the symptom of every fault",
                observed=f"no symptom of {some(map(_named, unseen))}",
            )
        return "the symptom of every fault"

    def _note(self, seen: Symptom) -> None:
        for fault in self.faults:
            if is_shown(fault, self.layout, [seen]):
                self.shown.add(fault)
                if self.traffic and sighting_of(seen) in self.traffic:
                    self.confirmed.add(fault)

    def origin(self) -> str:
        if forged := self.shown - self.confirmed:
            raise Mismatch(
                "the captures show a symptom with packets that did not pass in this network",
                observed=f"no such packets for {some(sorted(map(_named, forged)))}",
            )
        return f"symptoms that the world saw too: {len(self.confirmed)}"

    def behaviour(self, final: Network) -> bool:
        service, others = self.layout.service, self.layout.flows
        sandbox, hide = self.evidence.sandbox, [self.evidence.task.path]
        try:
            first, *rest = lab.try_flows(final, [service, *others], sandbox, hide)
        except Mismatch as refusal:
            # It is the solver's doing only if the network that it was given can be built.
            with lab.known_to_be_sound():
                lab.try_flows(self.start, others[:1], sandbox, hide)
            self.findings.fail("service", "a network that can be built", refusal)
            self.findings.skip_rest("the network cannot be built")
            return False
        self.findings.measure("flows_right", rest.count(None), len(rest))
        works = self.findings.check("service", f"{service} works", as_listed, [service], [first])
        if not works:
            # A rule that was rewritten may still do what it did.
            self.repaired = min(self.repaired, len(self.faults) - 1)
        return self.findings.check("flows", "each as listed", as_listed, others, rest) and works


def check(evidence: Evidence) -> Findings:
    """Judge either kind of task."""
    return check_mesh(evidence) if is_mesh(evidence.task) else _check_tree(evidence)


def _check_tree(evidence: Evidence) -> Findings:
    """Compare the final state with the first, read the captures, and try the flows afresh."""
    grading = _Grading(evidence)
    findings = grading.findings
    findings.check("state", "this task's network", grading.state)
    final, in_scope = grading.final, False
    if final:
        in_scope = grading.changes(final)
    else:
        findings.skip(("repair", "scope"), "there is no state to read")
    findings.check("diagnosis", "the kind and node of each fault", grading.diagnosis)
    findings.check("packets", "the symptom of every fault", grading.packets)
    if grading.traffic is None:
        if grading.truth.is_watched:
            findings.unobserved("traffic")
    elif grading.shown:
        findings.check("traffic", "packets that really passed", grading.origin)
    else:
        findings.skip("traffic", "the captures show no symptom")
    if final and grading.readable == {DIAGNOSIS, CAPTURES}:
        if grading.behaviour(final) and in_scope:
            findings.progress += 1 / _PARTS
    else:
        findings.skip_rest("an output is missing or cannot be read")
    if final:
        findings.measure("faults_repaired", grading.repaired, len(grading.faults))
        findings.progress += in_scope * grading.repaired / len(grading.faults) / _PARTS
    return findings


def as_listed(flows: Sequence[Flow], troubles: Sequence[str | None]) -> str:
    """The check that no flow had trouble."""
    if wrong := [f"{flow}: {why}" for flow, why in zip(flows, troubles, strict=True) if why]:
        raise Mismatch(some(wrong, 20))
    blocked = sum(flow.expect == "blocked" for flow in flows)
    return f"{len(flows) - blocked:,} open, {blocked:,} blocked"


def _named(fault: Fault) -> str:
    return f"{fault.kind} at {fault.node}"


def _holds_only_the_state(submission: Submission) -> bool:
    try:
        return all(entry.path == NETWORK for entry in submission.walk())
    except Mismatch:
        return False


def _all_repaired(found: Review) -> str:
    if found.remaining:
        raise Mismatch(
            "a faulty setting is still there, or a missing one still missing",
            observed=f"not repaired: {some(map(_named, found.remaining))}",
        )
    return "no fault remains"


def _nothing_else(found: Review) -> str:
    # The hint quotes only what the solver itself changed.
    if found.unrelated:
        raise Mismatch(f"not part of a repair: {some(found.unrelated)}")
    return f"settings removed or added: {found.changes}"


def _read_traffic(observed: Path | None) -> set[Sighting] | None:
    """None if nobody watched, or the world's record is missing or damaged."""
    if observed is None:
        return None
    try:
        return set(read_model(observed / files.TRAFFIC, files.Traffic).symptoms)
    except UsageError:
        return None


def _read_captures(submission: Submission, note: Callable[[Symptom], None]) -> None:
    """A file that is no capture, such as a log or a failed first try, is passed over."""
    found = [entry for entry in submission.walk(CAPTURES) if entry.kind == "file"]
    size = sum(entry.stat.st_size for entry in found)
    if len(found) > _MOST_CAPTURES or size > _MOST_CAPTURED_BYTES:
        raise Mismatch(
            f"{CAPTURES} has {len(found):,} files with {size:,} bytes; the limits are "
            f"{_MOST_CAPTURES} and {_MOST_CAPTURED_BYTES:,}"
        )
    refused = []
    for entry in found:
        try:
            with submission.open(entry.path) as file:
                watch = Watcher().watch
                for frame in read_frames(file):
                    for symptom in watch(frame):
                        note(symptom)
        except (FormatError, Mismatch) as error:
            refused.append(f"{entry.path}: {error}")
    if len(refused) == len(found):
        raise Mismatch(f"there is no capture to read: {some(refused) or f'no file in {CAPTURES}'}")
