"""Running the submitted extractor on the delivery that the solver has not seen."""

from dataclasses import replace
from importlib.resources import files

from degenbench.kit import (
    Evidence,
    Findings,
    Launch,
    Mismatch,
    Submission,
    package_folders,
    sandboxed,
    scratch_folder,
    system_python,
)
from degenbench_kits.archive.check import trees
from degenbench_kits.archive.check.comparison import compare
from degenbench_kits.archive.shared import DESTINATION, LIMITS, PROGRAM, UNSEEN, Manifest

# Not UTC, so that a program which reads DOS times as local fails on every machine alike.
_ENVIRONMENT = {"TZ": "NPT-5:45"}
_ALONE = "alone.py"


def check_extractor(findings: Findings, evidence: Evidence, manifest: Manifest) -> float:
    """Add the check `extractor`, and return the share of the unseen tree that is right."""
    unseen, expected = Findings(), "the tree of the unseen delivery"
    try:
        tree = _extracted(evidence, manifest, unseen)
    except Mismatch as mismatch:
        findings.fail("extractor", expected, mismatch)
        return 0.0
    share_right = compare(unseen, tree, manifest, allow_extra=False)
    findings.check("extractor", expected, _all_held, unseen)
    return share_right


def _all_held(unseen: Findings) -> str:
    """Even the program's own paths would tell of the unseen delivery, so the hint names none."""
    if failed := [check for check in unseen.verdict().checks if not check]:
        raise Mismatch(
            f"{PROGRAM} went wrong on unseen archives, in: {', '.join(c.name for c in failed)}",
            expected="; ".join(check.expected for check in failed),
            observed="; ".join(check.observed for check in failed),
        )
    return "as expected"


def _extracted(evidence: Evidence, manifest: Manifest, unseen: Findings) -> trees.Tree:
    """What the program leaves counts for `progress`, however it ends."""
    program = evidence.submission.read_bytes(PROGRAM)
    with scratch_folder() as scratch:
        # The program runs as another user, who must be able to get to the work folder.
        scratch.chmod(0o711)
        (work := scratch / "work").mkdir()
        (work / PROGRAM).write_bytes(program)
        (work / _ALONE).write_bytes((files(__package__) / _ALONE).read_bytes())
        (work / "delivery").write_bytes((evidence.task.path / UNSEEN).read_bytes())
        paths = [work / name for name in (_ALONE, PROGRAM, "delivery", DESTINATION)]
        ended = sandboxed(
            Launch(
                argv=[system_python(), "-I", "-S", *paths],
                work=work,
                sandbox=replace(LIMITS, level=evidence.sandbox.level),
                environment=_ENVIRONMENT,
                hide=[evidence.task.path, *package_folders()],
            )
        )
        work.chmod(0o700)
        if ended.exceeded:
            raise Mismatch(f"{PROGRAM} was stopped at the limit on {ended.exceeded}")
        if ended.returncode:
            said = ended.stderr[-500:].decode(errors="replace").replace(f"{work}/", "").strip()
            unseen.fail(
                "exit code", "exit code 0", Mismatch(f"exit code {ended.returncode}: {said}")
            )
        try:
            return trees.of_submission(Submission(work), manifest)[0]
        except Mismatch as mismatch:
            raise Mismatch(f"{PROGRAM} left no readable tree", observed=mismatch.hint) from mismatch
