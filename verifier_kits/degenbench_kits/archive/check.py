"""The checker of the `archive` family."""

from degenbench.kit import Evidence, Findings, Mismatch, some
from degenbench_kits.archive import survey
from degenbench_kits.archive.comparison import compare
from degenbench_kits.archive.files import DESTINATION, TRUTH, Truth


def check(evidence: Evidence) -> Findings:
    """Check that nothing escaped, then the tree itself."""
    manifest = evidence.task.read_model(TRUTH, Truth).manifest
    findings = Findings(attempted=not evidence.submission.is_empty())
    tree, outside = survey.of_submission(evidence.submission, manifest)
    contained = findings.check("contained", f"only {DESTINATION}", _is_contained, outside)
    share_right = compare(findings, tree, manifest, allow_extra=False)
    # An escape is the worst that an extractor can do, so it earns nothing.
    findings.progress = share_right if contained else 0.0
    return findings


def _is_contained(outside: list[str]) -> str:
    if outside:
        raise Mismatch(f"written outside {DESTINATION}: {some(outside)}")
    return f"nothing lies beside {DESTINATION}"
