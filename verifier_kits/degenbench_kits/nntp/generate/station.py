"""The station data: readings in CSV files, packed as a TAR whose every byte we lay down."""

import tarfile
from datetime import date, timedelta
from itertools import pairwise

from degenbench.kit import Stream

BLOCK = 512
RECORD = 10_240
OWN_FOLDER = "files"
"""Where a designer's own files go."""

_STATIONS = (
    "alder",
    "brack",
    "cairn",
    "delph",
    "esker",
    "firth",
    "gault",
    "holme",
    "inlet",
    "knoll",
)
_HEADING = b"sample,air_c,humidity_pct,pressure_hpa,rain_mm\n"
_ROW = b"####,1#.#,7#,101#.#,0.##\n"
_TO_DIGITS = bytes(ord("0") + byte % 10 for byte in range(256))
_MTIME = 1_700_000_000


def split(stream: Stream, total: int, count: int, least: int) -> list[int]:
    """`count` random sizes of `least` or more that add up to `total`."""
    spare = total - count * least
    cuts = sorted(stream.between(0, spare) for _ in range(count - 1))
    return [least + high - low for low, high in pairwise([0, *cuts, spare])]


def make_files(stream: Stream, count: int, archive_size: int, dumps: bool) -> dict[str, bytes]:
    """Files that fill the archive up to its end marker, so that no part is mere padding.

    With `dumps`, every other one is a logger's binary dump.
    """
    blocks = archive_size // BLOCK - 2 - count
    stations = stream.sample(_STATIONS, stream.between(2, 4))
    first_day = date(2021, 1, 1) + timedelta(stream.between(0, 700))
    files = {}
    for index, share in enumerate(split(stream, blocks, count, max(1, blocks // count // 2))):
        day = first_day + timedelta(index // len(stations))
        size = share * BLOCK - stream.between(0, 100) - len(_HEADING)
        stem = f"{stations[index % len(stations)]}/{day}"
        if dumps and index % 2:
            files[f"{stem}.raw"] = stream.bytes(size)
        else:
            files[f"{stem}.csv"] = _readings(stream, size // len(_ROW))
    return dict(sorted(files.items()))


def pack(files: dict[str, bytes]) -> bytes:
    """The files as a ustar archive, with a pax header wherever a name needs one."""
    return b"".join(member(path, data) for path, data in files.items()) + bytes(2 * BLOCK)


def member(path: str, data: bytes) -> bytes:
    """One file's header and padded contents."""
    header = tarfile.TarInfo(path)
    header.size, header.mtime, header.uname, header.gname = len(data), _MTIME, "station", "station"
    return header.tobuf(tarfile.PAX_FORMAT, "utf-8") + data + bytes(-len(data) % BLOCK)


def _readings(stream: Stream, rows: int) -> bytes:
    """Filled a column at a time, which is fast enough for gigabytes."""
    table = bytearray(_ROW * rows)
    for column, character in enumerate(_ROW):
        if character == ord("#"):
            table[column :: len(_ROW)] = stream.bytes(rows).translate(_TO_DIGITS)
    return _HEADING + table
