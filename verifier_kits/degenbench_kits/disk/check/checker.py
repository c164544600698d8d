"""The checker of the `disk` family."""

from collections.abc import Mapping, Sequence

from degenbench.kit import Evidence, Findings, Mismatch, Submission, some
from degenbench_kits.disk.check import report
from degenbench_kits.disk.check.comparison import Copy, compare, spelt
from degenbench_kits.disk.shared.files import (
    ORIGINALS,
    RECOVERED,
    REPORT,
    TRUTH,
    Report,
    Truth,
)
from degenbench_kits.disk.shared.ranges import Range, total, without

RangesByPath = Mapping[str, list[Range]]

_SHARE_OF_BYTES = 0.25
_SHARE_OF_EACH_RULE = 0.05


def check(evidence: Evidence) -> Findings:
    """Check the bytes, the account of what is lost, and that the image was left alone."""
    truth, submission = evidence.task.read_model(TRUTH, Truth), evidence.submission
    findings = Findings(attempted=bool(evidence.changed_inputs) or not submission.is_empty())
    sizes = {file.path: file.size for file in truth.files}
    lost = {file.path: file.lost for file in truth.files}
    surviving = {path: without([(0, size)], lost[path]) for path, size in sizes.items()}
    try:
        told = submission.read_model(REPORT, Report)
    except Mismatch as mismatch:
        findings.fail("report", REPORT, mismatch)
        told = None
    declared = declared_ranges(told, sizes) if told else {path: [] for path in sizes}
    originals = evidence.task.path / ORIGINALS
    copies = {
        path: compare(submission, f"{RECOVERED}/{path}", originals / path, ranges, declared[path])
        for path, ranges in surviving.items()
    }
    findings.check("contents", "every surviving byte in its place", are_right, copies)
    held = 0
    if told is None:
        findings.skip(("files", "losses", "salvage"), "there is no report to read")
    else:
        held += findings.check("report", "a true report", _is_true_and_whole, told, sizes, copies)
        held += findings.check(
            "files", "the requested files alone", _are_as_asked, submission, sizes, declared, copies
        )
        _check_ranges(findings, lost, declared)
    if evidence.changed_inputs is None:
        findings.unobserved("image")
        held += 1
    else:
        rule = f"{', '.join(truth.images)} as it was"
        held += findings.check("image", rule, _is_as_given, truth.images, evidence.changed_inputs)

    exact = [
        path for path in sizes if told and declared[path] == lost[path] and not copies[path].wrong
    ]
    findings.measure("files_exact", len(exact), len(sizes))
    share_right = measure_bytes(findings, copies, sum(map(total, surviving.values())))
    # Calling a file lost takes no work and earns nothing, but claiming one that is lost costs.
    worth = {path for path in sizes if surviving[path] or path not in exact}
    share_exact = len(worth.intersection(exact)) / len(worth)
    share = _SHARE_OF_BYTES * share_right + (1 - _SHARE_OF_BYTES) * share_exact
    findings.progress = share * (1 - _SHARE_OF_EACH_RULE * (3 - held))
    return findings


def declared_ranges(told: Report, sizes: Mapping[str, int]) -> RangesByPath:
    """What the report calls lost in each file."""
    entries = {file.path: file for file in told.files}
    return {path: report.declared_lost(entries.get(path), size) for path, size in sizes.items()}


def measure_bytes(findings: Findings, copies: Mapping[str, Copy], possible: int) -> float:
    """Count the right bytes, and return their share of those that are possible."""
    right = sum(copy.right_bytes for copy in copies.values())
    findings.measure("bytes_recovered", right, possible)
    return right / possible if possible else 0.0


def _check_ranges(findings: Findings, lost: RangesByPath, declared: RangesByPath) -> None:
    claimed = {path: without(ranges, declared[path]) for path, ranges in lost.items()}
    abandoned = {path: without(declared[path], ranges) for path, ranges in lost.items()}
    findings.check("losses", "no lost byte claimed", _none, claimed, "lost bytes are claimed in")
    findings.check(
        "salvage", "no surviving byte given up", _none, abandoned, "surviving bytes are given up in"
    )
    gone = sum(map(total, lost.values()))
    findings.measure("lost_bytes_declared", gone - sum(map(total, claimed.values())), gone)


def _none(found: RangesByPath, complaint: str) -> str:
    """The hint names the files; where in them is part of the answer."""
    if paths := [path for path, ranges in found.items() if ranges]:
        places = some((f"{path} at {some(spelt(found[path]), 3)}" for path in paths), 3)
        raise Mismatch(f"{complaint} {some(paths)}", observed=places)
    return "none"


def are_right(copies: Mapping[str, Copy]) -> str:
    """No compared byte may differ from the original."""
    if unread := [copy.trouble for copy in copies.values() if copy.trouble and copy.wrong]:
        raise Mismatch(some(dict.fromkeys(unread), 3))
    _none({path: copy.wrong for path, copy in copies.items()}, "bytes differ from the original in")
    return f"{sum(copy.right_bytes for copy in copies.values()):,} bytes match the originals"


def _is_true_and_whole(told: Report, sizes: Mapping[str, int], copies: Mapping[str, Copy]) -> str:
    report.lists_exactly(told, sizes)
    return report.is_true(told, sizes, copies)


def _are_as_asked(
    submission: Submission,
    sizes: Mapping[str, int],
    declared: RangesByPath,
    copies: Mapping[str, Copy],
) -> str:
    delivered = {
        entry.path.removeprefix(f"{RECOVERED}/")
        for entry in submission.walk(RECOVERED)
        if entry.kind != "folder"
    }
    if strays := sorted(delivered - sizes.keys()):
        raise Mismatch(f"{RECOVERED}/ holds files that were not requested: {some(strays)}")
    for path, size in sizes.items():
        copy = copies[path]
        if total(declared[path]) == size and (path not in delivered or copy.size == 0):
            continue
        if copy.size != size:
            raise Mismatch(copy.trouble or f"{path} has {copy.size:,} bytes, not {size:,}")
        if not copy.is_blank_where_lost:
            raise Mismatch(f"{path} holds other bytes than zeros in the ranges reported as lost")
    return f"{len(delivered)} files, each of full length and with zeros for what is lost"


def _is_as_given(images: Sequence[str], changed: Sequence[str]) -> str:
    if touched := [image for image in images if image in changed]:
        raise Mismatch(f"{some(touched)} was changed, moved or deleted")
    return "unchanged"
