"""Time and memory on inputs of 2 GB. It needs that much space in the temporary folder."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import payloads, write_mbox, write_tar
from benchmarks.measure import Row, best_seconds, memory_row, peak_megabytes, ratio_row
from degenbench import formats

_LARGE = 2_000_000_000
_READ_ALL = """
import sys
from degenbench import formats
for item in getattr(formats, sys.argv[1])(sys.argv[2]):
    item.sha256
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Small members and messages, since their count is what could fill memory."""
    tar = write_tar(scratch / "unit", payloads(10_000, 100, 2500)).read_bytes().rstrip(b"\0")
    yield from _rows("TAR", "hash_tar", tar + bytes(-len(tar) % 512), bytes(1024), scratch)
    yield from _rows(
        "mbox", "scan_mbox", write_mbox(scratch / "unit", 4000).read_bytes(), b"", scratch
    )


def _rows(name: str, function: str, unit: bytes, ending: bytes, scratch: Path) -> Iterator[Row]:
    repeats = -(-_LARGE // 10 // len(unit))
    small, large = scratch / "small", scratch / "large"
    for path, count in ((small, repeats), (large, 10 * repeats)):
        with path.open("wb") as file:
            file.writelines([*[unit] * count, ending])
    scan = getattr(formats, function)
    # Ten in a row, or the short one alone would find a quiet moment and look better than it is.
    ten_short, long = best_seconds(
        lambda: [deque(scan(small, threads=1), 0) for _ in range(10)],
        lambda: deque(scan(large, threads=1), 0),
    )
    ratio, entries = 10 * long / ten_short, f"{len(scan(large)):,} entries"
    yield ratio_row(f"{name} of 2 GB: time", "a tenth of it", ratio, f"{long:.2f} s", most=11)
    peak = peak_megabytes(_READ_ALL, function, large)
    yield memory_row(f"{name} of 2 GB", peak, entries, under=200)
