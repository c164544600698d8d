"""Holding any recovery against the originals, with no task folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, field_validator

from degenbench import UsageError, Verdict
from degenbench.kit import (
    Findings,
    Mismatch,
    StrPath,
    Submission,
    refuse_link_to,
    some,
    unreadable_answer,
)
from degenbench_kits.disk.check import report
from degenbench_kits.disk.check.checker import (
    RangesByPath,
    are_right,
    declared_ranges,
    measure_bytes,
)
from degenbench_kits.disk.check.comparison import Copy, compare, spelt
from degenbench_kits.disk.shared.files import RECOVERED, REPORT, Report, ReportedFile
from degenbench_kits.disk.shared.ranges import merged, without

_MOST_REPORT_BYTES = 1 << 30


class _AnyFile(ReportedFile):
    @field_validator("status", mode="before")
    @classmethod
    def _a_guess_claims_every_byte(cls, status: object) -> object:
        return "intact" if status == "guessed" else status


class _AnyReport(Report):
    """A task's report, or that of `disk recover`, which has one more status."""

    files: tuple[_AnyFile, ...] = Field(fail_fast=True)


def check_recovery(originals: StrPath, recovery: StrPath, *, allow_loss: bool = False) -> Verdict:
    """Hold any recovery against a folder of the originals. Further recovered files are ignored.

    `recovery` holds `recovered/` and `report.json`, or else just files, which then claim to be
    intact. With `allow_loss`, bytes may be missing if the recovery does not claim them. A recovery
    that is missing, or has a broken report, has failed.
    """
    sizes, findings = _sizes_of_originals(originals), Findings()
    folder, told = Submission(recovery), None
    try:
        if not os.path.isdir(recovery):
            raise Mismatch(f"the recovery {os.fspath(recovery)} is not a folder")
        refuse_link_to(recovery, originals)
        if _has_a_report(Path(recovery)) and not _has_a_report(Path(originals)):
            told = folder.read_model(REPORT, _AnyReport, most_bytes=_MOST_REPORT_BYTES)
    except Mismatch as mismatch:
        return unreadable_answer(mismatch)
    prefix = f"{RECOVERED}/" if told else ""
    if told:
        claimed = {file.path for file in told.files if file.status != "lost"}
        declared = declared_ranges(told, sizes)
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
    findings.progress = measure_bytes(findings, copies, sum(sizes.values()))
    return findings.verdict()


def _has_a_report(folder: Path) -> bool:
    return (folder / REPORT).exists() and (folder / RECOVERED).is_dir()


def _sizes_of_originals(folder: StrPath) -> dict[str, int]:
    if not os.path.isdir(folder):
        raise UsageError(f"the originals {os.fspath(folder)} are not a folder")
    try:
        sizes = {e.path: e.stat.st_size for e in Submission(folder).walk() if e.kind == "file"}
    except Mismatch as error:
        raise UsageError(f"cannot use the originals: {error}") from error
    if not sizes:
        raise UsageError(f"there is no file in {os.fspath(folder)}")
    return sizes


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
    return are_right(copies)


def _is_complete(short: RangesByPath) -> str:
    if short:
        places = (f"{path} ({some(spelt(ranges), 3) or 'empty'})" for path, ranges in short.items())
        raise Mismatch(f"not recovered: {some(places)}")
    return "nothing is missing"
