"""The checker of the `nntp` family."""

from degenbench.kit import Evidence, Findings, Mismatch, Submission
from degenbench_kits.nntp.check import archive, report, search, trace
from degenbench_kits.nntp.shared.files import (
    ARCHIVE,
    REPORT,
    TRACE,
    TRUTH,
    Manifest,
    Setup,
    Truth,
    setup_of,
)
from degenbench_kits.nntp.shared.log import REQUESTS, Request
from degenbench_kits.nntp.shared.search import ORDER, History

_SHARE_OF_EACH_RULE = 0.1
_SPARE_BYTES = 64 << 20


def check(evidence: Evidence) -> Findings:
    """Check the archive, then the trace and the report that account for it."""
    submission, log = evidence.submission, REQUESTS.read(evidence.observed)
    findings = Findings(attempted=bool(log) or not submission.is_empty())
    setup = setup_of(evidence.task)
    if ORDER in evidence.task.files:
        manifest = evidence.task.read_model(TRUTH, History).manifest
        share_right, held = _check_search(findings, submission, manifest, log)
    else:
        truth = evidence.task.read_model(TRUTH, Truth)
        share_right, held = _check_with_catalog(findings, submission, truth, setup, log)
    if setup.guarded_passwords():
        if log is None:
            findings.unobserved("passwords")
        elif not findings.check("passwords", "none outside TLS", trace.kept_passwords, log):
            held -= 1
    # The trace and the report earn credit only as far as there is right data to describe.
    findings.progress = share_right * (1 - _SHARE_OF_EACH_RULE * (3 - held))
    return findings


def _check_archive(
    findings: Findings, submission: Submission, manifest: Manifest
) -> tuple[archive.Measured | None, float]:
    """Returns what the archive holds if it is readable, and the share of it that is right."""
    try:
        with submission.open(ARCHIVE, most_bytes=2 * manifest.archive.size + _SPARE_BYTES) as file:
            found = archive.measure(file, manifest)
    except Mismatch as mismatch:
        findings.fail("archive", ARCHIVE, mismatch)
        findings.skip(archive.CHECKS[1:], "there is no archive to read")
        return None, 0.0
    return found, archive.check_contents(findings, found, manifest)


def _check_search(
    findings: Findings, submission: Submission, manifest: Manifest, log: list[Request] | None
) -> tuple[float, int]:
    """Returns the share of right volumes, and how many of the three other checks held for them.

    Editions share most of their files, so these earn nothing by themselves.
    """
    found, _ = _check_archive(findings, submission, manifest)
    right = {
        part.number
        for part, contents in zip(manifest.parts, found.parts if found else (), strict=False)
        if contents == (part.size, part.sha256)
    }
    wrong, held = {part.number for part in manifest.parts} - right, 0

    def holds(name: str, expected: str, volumes: list[int], fault: str) -> bool:
        """A wrong volume has lost its share already."""
        findings.check(name, expected, search.require_none, volumes, fault)
        return wrong.issuperset(volumes)

    if told := _read_trace(findings, submission):
        missing = search.untraced(trace.deliveries(told, log), manifest)
        findings.measure("parts_traced", len(manifest.parts) - len(missing), len(manifest.parts))
        fault = "the trace shows no retrieval of the standing notice of these volumes"
        held += holds("recovery", "every standing notice read", missing, fault)
        held += _check_against_log(findings, told, log)
    if found is None:
        findings.skip("report", "there is no archive to hold it against")
    else:
        try:
            said = submission.read_model(REPORT, search.Report)
        except Mismatch as mismatch:
            findings.fail("report", "a true report", mismatch)
        else:
            untrue = search.misreported(said, found, manifest)
            held += holds("report", "a true report", untrue, "it is not true of these volumes")
    return len(right) / len(manifest.parts), held


def _check_with_catalog(
    findings: Findings,
    submission: Submission,
    truth: Truth,
    setup: Setup,
    log: list[Request] | None,
) -> tuple[float, int]:
    """Returns the share of right data, and how many of the three other checks held."""
    found, share_right = _check_archive(findings, submission, truth.manifest)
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
    return share_right, held


def _check_trace(
    findings: Findings,
    submission: Submission,
    truth: Truth,
    setup: Setup,
    log: list[Request] | None,
) -> tuple[trace.Pairs | None, int]:
    """Returns the trace's deliveries if it is readable, and how many of its two checks held."""
    if not (told := _read_trace(findings, submission)):
        return None, 0
    delivered, parts = trace.deliveries(told, log), len(truth.manifest.parts)
    missing = trace.unaccounted_parts(told, delivered, truth, setup)
    findings.measure("parts_traced", parts - len(missing), parts)
    held = int(findings.check("recovery", "every part accounted for", trace.is_complete, missing))
    return delivered, held + _check_against_log(findings, told, log)


def _read_trace(findings: Findings, submission: Submission) -> trace.Trace | None:
    try:
        return submission.read_model(TRACE, trace.Trace)
    except Mismatch as mismatch:
        findings.fail("recovery", TRACE, mismatch)
        findings.skip("trace", "there is no trace to read")
        return None


def _check_against_log(findings: Findings, told: trace.Trace, log: list[Request] | None) -> bool:
    if log is None:
        findings.unobserved("trace")
        return False
    return findings.check("trace", "only requests that the spools saw", trace.is_true, told, log)
