"""The checker of a mesh task, which judges only what the routers' files make the network do."""

import re
from collections.abc import Mapping

from degenbench.kit import Evidence, Findings, Mismatch, some
from degenbench_kits.network.shared.files import NETWORK
from degenbench_kits.network.shared.mesh import (
    ACCEPTANCE,
    MESH,
    Acceptance,
    Files,
    Mesh,
    Saved,
)
from degenbench_kits.network.world import lab
from degenbench_kits.network.world.mesh import Troubles, drill

_LARGEST_NETWORK = 4 << 20
_RULES = {
    "service": "the rules hold while all links are up",
    "failover": "the rules hold while any one link has failed, and after its repair",
}
# The checker's own `ip` reads these lines. None may start a program, reach into another node, or
# give a cable's name to a device whose failure would do no harm.
_LINES = {
    "network": re.compile(
        r"(?!.*\b(netns|link-\w*|xdp\w*|bpf|property)\b)(?!link +(?!add ).*\bname\b)"
        r"(addr|address|link|route|rule|nexthop|neigh|neighbou?r) [\w .:/-]+",
        re.ASCII,
    ),
    "sysctl": re.compile(r";.*|net(\.[\w-]+)+ *= *[\w -]+", re.ASCII),
}


def check_mesh(evidence: Evidence) -> Findings:
    """Start a fresh network from the delivered files, and put it through the acceptance test."""
    mesh = evidence.task.read_model(MESH, Mesh)
    acceptance = evidence.task.read_model(ACCEPTANCE, Acceptance)
    findings = Findings(attempted=not evidence.submission.is_empty(), checks=("state", *_RULES))
    results: dict[str, Troubles] = {}

    def state() -> str:
        saved = evidence.submission.read_model(NETWORK, Saved, most_bytes=_LARGEST_NETWORK).routers
        if saved.keys() != mesh.saved.keys():
            raise Mismatch(f"{NETWORK} does not have the routers of this network")
        if saved == mesh.saved:
            findings.attempted = False
            raise Mismatch("no router's files were changed")
        for router, files in saved.items():
            _require_plain(router, files)
        results.update(_test(evidence, mesh, acceptance, dict(sorted(saved.items()))))
        return f"{len(saved)} routers start from their files"

    if not findings.check("state", "files from which the routers start", state):
        return findings.skip_rest("there is no network to test")
    for name, rule in _RULES.items():
        stages = [stage.name for stage in acceptance.stages if stage.check == name]
        found = {stage: results[stage] for stage in stages if stage in results}
        if len(found) == len(stages) or any(found.values()):
            findings.check(name, rule, _all_well, acceptance, found)
    _score(findings, acceptance, results)
    return findings.skip_rest("the test ended at an earlier failure")


def _require_plain(router: str, files: Files) -> None:
    for name, allowed in _LINES.items():
        for line in getattr(files, name).split("\n"):
            words = line.partition("#")[0].replace("\t", " ").strip(" \r")
            if words and not allowed.fullmatch(words):
                raise Mismatch(f"{router}: {name}.conf cannot have the line {line[:200]!r}")
    if "\0" in files.network + files.sysctl:
        raise Mismatch(f"{router}: a file has a NUL character")


def _test(
    evidence: Evidence, mesh: Mesh, acceptance: Acceptance, saved: Mapping[str, Files]
) -> dict[str, Troubles]:
    limits, hide = evidence.sandbox, [evidence.task.path]
    try:
        return drill(mesh, acceptance, saved, limits, hide)
    except Mismatch:
        # It is the solver's doing only if the site as it was designed can be tested.
        with lab.known_to_be_sound():
            drill(mesh, acceptance, acceptance.healthy, limits, hide)
        raise


def _all_well(acceptance: Acceptance, found: Mapping[str, Troubles]) -> str:
    wrong = [
        f"{stage}: {what if isinstance(what, str) else acceptance.probes[what]}: {trouble}"
        for stage, troubles in found.items()
        for what, trouble in troubles.items()
    ]
    if wrong:
        stages = some(stage for stage, troubles in found.items() if troubles)
        raise Mismatch(f"a rule is broken with: {stages}", observed=some(wrong, 20))
    return f"all is well in {len(found)} states of the network"


def _score(findings: Findings, acceptance: Acceptance, results: Mapping[str, Troubles]) -> None:
    """A share for each fault and one for the whole, less for what worked and was broken."""
    flaws, first = acceptance.flaws, acceptance.stages[0]
    repaired = sum(all(what not in results[at] for at, what in flaw.witnesses) for flaw in flaws)
    findings.measure("faults_repaired", repaired, len(flaws))
    witnesses = {what for flaw in flaws for _, what in flaw.witnesses}
    shares = []
    # Apart, since a network that is dead or wide open has all of one sort right.
    for name, is_open in (("open_flows_right", True), ("blocked_flows_right", False)):
        probes = [n for n in first.probes if acceptance.probes[n].is_open == is_open]
        right = {n for n in probes if n not in results[first.name]}
        findings.measure(name, len(right), len(probes))
        shares.append(len(right - witnesses) / len(set(probes) - witnesses))
    findings.progress = min(shares) * repaired / (len(flaws) + 1)
