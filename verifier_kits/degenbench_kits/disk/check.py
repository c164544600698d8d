"""The checker of the `disk` family."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from degenbench import UsageError, Verdict
from degenbench.kit import Evidence, Findings, Mismatch, Submission, some
from degenbench_kits.disk import report
from degenbench_kits.disk.comparison import Copy, compare, spelt
from degenbench_kits.disk.files import IMAGE, ORIGINALS, RECOVERED, REPORT, TRUTH, Report, Truth
from degenbench_kits.disk.ranges import Range, merged, total, without

RangesByPath = Mapping[str, list[Range]]

_MOST_REPORT_BYTES = 1 << 30
_SHARE_OF_EACH_RULE = 0.1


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
    declared = _declared(told, sizes) if told else {path: [] for path in sizes}
    originals = evidence.task.path / ORIGINALS
    copies = {
        path: compare(submission, f"{RECOVERED}/{path}", originals / path, ranges, declared[path])
        for path, ranges in surviving.items()
    }
    findings.check("contents", "every surviving byte in its place", _are_right, copies)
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
        held += findings.check("image", f"{IMAGE} as it was", _is_as_given, evidence.changed_inputs)

    exact = [
        path for path in sizes if told and declared[path] == lost[path] and not copies[path].wrong
    ]
    findings.measure("files_exact", len(exact), len(sizes))
    share_right = _measure_bytes(findings, copies, sum(map(total, surviving.values())))
    # Calling a file lost takes no work, so only the files with something to recover earn credit.
    worth = {path for path in sizes if surviving[path]}
    share_exact = len(worth.intersection(exact)) / len(worth)
    findings.progress = (share_right + share_exact) / 2 * (1 - _SHARE_OF_EACH_RULE * (3 - held))
    return findings


def check_recovery(
    originals: str | os.PathLike[str], recovery: str | os.PathLike[str], *, allow_loss: bool = False
) -> Verdict:
    """Hold any recovery against a folder of the originals. Further recovered files are ignored.

    `recovery` holds `recovered/` and `report.json`, or else just files, which then claim to be
    intact. With `allow_loss`, bytes may be missing if the recovery does not claim them.
    """
    sizes, findings = _sizes_of_originals(originals), Findings()
    if not os.path.isdir(recovery):
        raise UsageError(f"the recovery {os.fspath(recovery)} is not a folder")
    folder, told, prefix = Submission(recovery), None, ""
    if _has_a_report(Path(recovery)) and not _has_a_report(Path(originals)):
        try:
            told = folder.read_model(REPORT, Report, most_bytes=_MOST_REPORT_BYTES)
        except Mismatch as error:
            raise UsageError(f"cannot use the recovery: {error}") from error
        prefix = f"{RECOVERED}/"
        claimed = {file.path for file in told.files if file.status != "lost"}
        declared = _declared(told, sizes)
    else:
        claimed = {path for path in sizes if os.path.lexists(Path(recovery, path))}
        declared = {p: [] if p in claimed else merged([(0, size)]) for p, size in sizes.items()}
    copies = {
        path: compare(
            folder, prefix + path, Path(originals, path), without([(0, size)], declared[path]), []
        )
        for path, size in sizes.items()
    }
    if told:
        findings.check("report", "a true report", report.is_true, told, sizes, copies)
    present = {path: copy for path, copy in copies.items() if path in claimed}
    findings.check("contents", "every claimed byte in its place", _match_originals, present, sizes)
    short = {path: ranges for path, ranges in declared.items() if ranges or path not in claimed}
    if not allow_loss:
        findings.check("complete", "every byte of every original", _is_complete, short)
    exact = [p for p, size in sizes.items() if p not in short and _is_exact(copies[p], size)]
    findings.measure("files_exact", len(exact), len(sizes))
    findings.progress = _measure_bytes(findings, copies, sum(sizes.values()))
    return findings.verdict()


def _has_a_report(folder: Path) -> bool:
    return (folder / REPORT).exists() and (folder / RECOVERED).is_dir()


def _sizes_of_originals(folder: str | os.PathLike[str]) -> dict[str, int]:
    if not os.path.isdir(folder):
        raise UsageError(f"the originals {os.fspath(folder)} are not a folder")
    try:
        sizes = {e.path: e.stat.st_size for e in Submission(folder).walk() if e.kind == "file"}
    except Mismatch as error:
        raise UsageError(f"cannot use the originals: {error}") from error
    if not sizes:
        raise UsageError(f"there is no file in {os.fspath(folder)}")
    return sizes


def _declared(told: Report, sizes: Mapping[str, int]) -> RangesByPath:
    entries = {file.path: file for file in told.files}
    return {path: report.declared_lost(entries.get(path), size) for path, size in sizes.items()}


def _measure_bytes(findings: Findings, copies: Mapping[str, Copy], possible: int) -> float:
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


def _are_right(copies: Mapping[str, Copy]) -> str:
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


def _is_as_given(changed: Sequence[str]) -> str:
    if IMAGE in changed:
        raise Mismatch(f"{IMAGE} was changed, moved or deleted")
    return "unchanged"


def _is_exact(copy: Copy, size: int) -> bool:
    return copy.size == size and not copy.wrong


def _match_originals(copies: Mapping[str, Copy], sizes: Mapping[str, int]) -> str:
    if not copies:
        raise Mismatch("no original was recovered; their paths must be the same in both folders")
    if misfits := [
        copy.trouble or f"{path} has {copy.size:,} bytes, not {sizes[path]:,}"
        for path, copy in copies.items()
        if copy.size != sizes[path]
    ]:
        raise Mismatch(some(misfits, 3))
    return _are_right(copies)


def _is_complete(short: RangesByPath) -> str:
    if short:
        places = (f"{path} ({some(spelt(ranges), 3) or 'empty'})" for path, ranges in short.items())
        raise Mismatch(f"not recovered: {some(places)}")
    return "nothing is missing"
