"""The checker of the `nntp` family."""

from degenbench.kit import Evidence, Findings, Mismatch, Submission
from degenbench_kits.nntp.check import archive, report, trace
from degenbench_kits.nntp.shared.files import (
    ARCHIVE,
    REPORT,
    TRACE,
    TRUTH,
    Setup,
    Truth,
    setup_of,
)
from degenbench_kits.nntp.shared.log import REQUESTS, Request

_SHARE_OF_EACH_RULE = 0.1
_SPARE_BYTES = 64 << 20


def check(evidence: Evidence) -> Findings:
    """Check the archive, then the trace and the report that account for it."""
    truth, setup = evidence.task.read_model(TRUTH, Truth), setup_of(evidence.task)
    submission, log = evidence.submission, REQUESTS.read(evidence.observed)
    findings = Findings(attempted=bool(log) or not submission.is_empty())
    found, share_right = None, 0.0
    try:
        most_bytes = 2 * truth.manifest.archive.size + _SPARE_BYTES
        with submission.open(ARCHIVE, most_bytes=most_bytes) as file:
            found = archive.measure(file, truth.manifest)
    except Mismatch as mismatch:
        findings.fail("archive", ARCHIVE, mismatch)
        findings.skip(archive.CHECKS[1:], "there is no archive to read")
    else:
        share_right = archive.check_contents(findings, found, truth.manifest)

    delivered, held = _check_trace(findings, submission, truth, setup, log)
    if found is None:
        findings.skip("report", "there is no archive to hold it against")
    else:
        held += findings.check(
            "report",
            "a true report",
            lambda: report.is_true(
                submission.read_model(REPORT, report.Report), found, truth, delivered
            ),
        )
    if setup.guarded_passwords():
        if log is None:
            findings.unobserved("passwords")
        elif not findings.check("passwords", "none outside TLS", trace.kept_passwords, log):
            held -= 1
    # The trace and the report earn credit only as far as there is right data to describe.
    findings.progress = share_right * (1 - _SHARE_OF_EACH_RULE * (3 - held))
    return findings


def _check_trace(
    findings: Findings,
    submission: Submission,
    truth: Truth,
    setup: Setup,
    log: list[Request] | None,
) -> tuple[trace.Pairs | None, int]:
    """Returns the trace's deliveries if it is readable, and how many of its two checks held."""
    try:
        told = submission.read_model(TRACE, trace.Trace)
    except Mismatch as mismatch:
        findings.fail("recovery", TRACE, mismatch)
        findings.skip("trace", "there is no trace to read")
        return None, 0
    delivered, parts = trace.deliveries(told, log), len(truth.manifest.parts)
    missing = trace.unaccounted_parts(told, delivered, truth, setup)
    findings.measure("parts_traced", parts - len(missing), parts)
    held = int(findings.check("recovery", "every part accounted for", trace.is_complete, missing))
    if log is None:
        findings.unobserved("trace")
    else:
        held += findings.check(
            "trace", "only requests that the spools saw", trace.is_true, told, log
        )
    return delivered, held
