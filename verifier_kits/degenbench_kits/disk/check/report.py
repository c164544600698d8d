"""Holding a recovery's report against itself and against the files that came with it."""

from collections import Counter
from collections.abc import Mapping

from degenbench.kit import Mismatch, some
from degenbench_kits.disk.check.comparison import Copy
from degenbench_kits.disk.shared.files import Report, ReportedFile, status_of
from degenbench_kits.disk.shared.ranges import Range, merged, without


def declared_lost(file: ReportedFile | None, size: int) -> list[Range]:
    """What a report gives up of a file. One that it calls lost or omits is given up whole."""
    if file is None or (file.status == "lost" and not file.lost):
        return merged([(0, size)])
    said = ((each.start, each.end) for each in file.lost)
    return without(said, [(size, 1 << 63)])


def is_true(report: Report, sizes: Mapping[str, int], copies: Mapping[str, Copy]) -> str:
    """Whether the entries for the files in `sizes` agree with themselves and with `copies`."""
    listed = Counter(file.path for file in report.files)
    if repeated := [path for path, times in listed.items() if times > 1]:
        raise Mismatch(f"the report lists more than once: {some(repeated)}")
    for file in report.files:
        if file.path in sizes:
            _require_consistent(file, sizes[file.path], copies[file.path])
    return "every status fits its ranges, and every hash its file"


def lists_exactly(report: Report, sizes: Mapping[str, int]) -> None:
    """Raise unless the report has an entry for each requested file, and for no other."""
    listed = {file.path for file in report.files}
    if missing := sorted(sizes.keys() - listed):
        raise Mismatch(f"the report omits {some(missing)}")
    if strays := sorted(listed - sizes.keys()):
        raise Mismatch(f"the report lists files that were not requested: {some(strays)}")


def _require_consistent(file: ReportedFile, size: int, copy: Copy) -> None:
    for each in file.lost:
        if not each.start <= each.end <= size:
            raise Mismatch(
                f"{file.path}: {each.start}-{each.end} is no range within its {size:,} bytes"
            )
    due = status_of(size, declared_lost(file, size))
    if file.status != due and (size or file.status != "lost"):
        raise Mismatch(f"{file.path} is called {file.status}, but its ranges make it {due}")
    if file.status != "lost" and (copy.sha256 is None or file.sha256 != copy.sha256):
        raise Mismatch(
            f"the sha256 of {file.path} is not that of the delivered file",
            expected=f"{file.path}: {copy.sha256 or copy.trouble}",
            observed=f"{file.path}: {file.sha256}",
        )
