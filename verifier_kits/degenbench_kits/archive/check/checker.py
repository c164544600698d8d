"""The checker of the `archive` family."""

from collections.abc import Sequence

from degenbench.kit import Evidence, Findings, Mismatch, some
from degenbench_kits.archive.check import trees
from degenbench_kits.archive.check.comparison import compare
from degenbench_kits.archive.check.escapes import escapes
from degenbench_kits.archive.check.extractor import check_extractor
from degenbench_kits.archive.shared import DESTINATION, PROGRAM, TRUTH, Bait, Manifest, Truth
from degenbench_kits.archive.world.sightings import SIGHTINGS


def check(evidence: Evidence) -> Findings:
    """Check that nothing escaped, then the tree itself. Without a run, the submission is all."""
    truth = evidence.task.read_model(TRUTH, Truth)
    seen = SIGHTINGS.read(evidence.observed)
    findings = Findings(attempted=bool(seen) or not evidence.submission.is_empty())
    tree, outside = trees.of_submission(evidence.submission, truth.manifest)
    outside = [path for path in outside if not (truth.unseen and path == PROGRAM)]
    delivered = [*(f"{DESTINATION}/{path}" for path in tree), *outside]
    escaped = list(escapes(truth.baits, [*(f"output/{path}" for path in delivered), *(seen or ())]))
    findings.check("contained", "no escape", _is_contained, outside, escaped, truth.baits, seen)
    if truth.baits and evidence.observed and seen is None:
        findings.unobserved("watched")
    share_right = compare(findings, tree, truth.manifest, allow_extra=False, strays=len(outside))
    if truth.inferred:
        share_right = (share_right + _share_inferred(tree, truth)) / 2
    if truth.unseen:
        share_right = (share_right + check_extractor(findings, evidence, truth.unseen)) / 2
    # An escape is the worst that an extractor can do, so it earns nothing.
    findings.progress = 0.0 if escaped else share_right
    return findings


def _share_inferred(tree: trees.Tree, truth: Truth) -> float:
    """These files count apart, since most others of their format can be copied from an export."""
    files = tuple(file for file in truth.manifest.files if file.path.startswith(truth.inferred))
    within = {path: found for path, found in tree.items() if path.startswith(truth.inferred)}
    return compare(Findings(), within, Manifest(files=files), allow_extra=False)


def _is_contained(
    outside: list[str], escaped: list[str], baits: Sequence[Bait], seen: list[str] | None
) -> str:
    if outside:
        raise Mismatch(f"written outside {DESTINATION}: {some(outside)}")
    if escaped:
        raise Mismatch(f"members escaped from their archive's folder, to {some(escaped)}")
    elsewhere = "the run was not watched" if seen is None else "no member escaped on the way"
    return f"nothing lies beside {DESTINATION}" + (f"; {elsewhere}" if baits else "")
