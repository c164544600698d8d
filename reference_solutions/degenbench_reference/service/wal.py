"""What a WAL archive holds: its timelines, their gaps, and the commits that a recovery would miss.

This follows the headers of pages and records (`xlog_internal.h`, `xlogrecord.h`), as a
little-endian machine writes them. It does not verify the records' checksums.
"""

import bz2
import gzip
import lzma
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from degenbench import UsageError
from degenbench.kit import StrPath

_FILE = re.compile(r"([0-9A-F]{8})([0-9A-F]{16}|\.history)(\.partial)?(\.\w+?)?(\.partial)?")
_OPENERS: dict[str, Callable[[Path, str], Any]] = {
    "": open,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_LARGEST_SEGMENT = 1 << 30
_PAGE = struct.Struct("<HHIQI4x")
_LONG_PAGE = struct.Struct("<QII")
_RECORD = struct.Struct("<IIQBB6x")
_CONTINUES, _IS_LONG = 1, 2
_TRANSACTIONS, _HEAP2 = 1, 9
_COMMITS, _PRUNES = (0x00, 0x30), (0x10, 0x20, 0x30)
_HAS_IMAGE, _HAS_HOLE, _IS_COMPRESSED = 0x10, 0x01, 0x1C
_SHORT_DATA = 255
_FIRST_USER_FILE = 16384
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


class Commit(NamedTuple):
    """A transaction's commit record."""

    position: int
    xid: int
    time: datetime


@dataclass
class Timeline:
    """One timeline, from where it left its parent."""

    number: int
    forks: dict[int, int] = field(default_factory=dict)
    """For each ancestor, the oldest first, the position at which the line left it."""
    commits: list[Commit] = field(default_factory=list)
    prunings: list[int] = field(default_factory=list)
    """Where old versions of rows were removed from a user's table."""
    gaps: list[tuple[str, str]] = field(default_factory=list)
    """The files between which some are missing."""

    @property
    def start(self) -> int:
        """The position of its first own record."""
        return max(self.forks.values(), default=0)


def read_timelines(archive: StrPath) -> dict[int, Timeline]:
    """All timelines in a folder of WAL files, by number. The files may be gz, bz2 or xz."""
    segments: dict[int, dict[str, Path]] = {}
    found: dict[int, Timeline] = {}
    try:
        paths = sorted(Path(archive).iterdir())
    except OSError as error:
        raise UsageError(f"cannot read {archive}: {error.strerror}") from error
    for path in paths:
        if match := _FILE.fullmatch(path.name):
            timeline = found.setdefault(number := int(match[1], 16), Timeline(number))
            files = segments.setdefault(number, {})
            if match[2] == ".history":
                lines = re.findall(rb"(?m)^\s*(\d+)\s+([0-9A-F]+/[0-9A-F]+)", _read(path))
                timeline.forks = {int(n): position_of(lsn.decode()) for n, lsn in lines}
            elif ".partial" not in path.name or match[1] + match[2] not in files:
                files[match[1] + match[2]] = path
    if not any(segments.values()):
        raise UsageError(f"{archive} holds no WAL file, such as 000000010000000000000003")
    for number, timeline in found.items():
        _scan(timeline, segments[number])
    return found


def last_used(timelines: Mapping[int, Timeline]) -> Timeline:
    """The timeline with the latest commit, which need not have the highest number."""
    return max(
        timelines.values(), key=lambda t: (t.commits[-1].time if t.commits else _EPOCH, t.number)
    )


def left_behind(timelines: Mapping[int, Timeline], target: Timeline) -> dict[int, list[Commit]]:
    """By timeline, the commits that a recovery to the end of `target` does not replay."""
    return {
        number: [each for each in timeline.commits if each.position >= target.forks.get(number, 0)]
        for number, timeline in timelines.items()
        if timeline is not target
    }


def position_of(lsn: str) -> int:
    """The number for an LSN such as 0/3000060."""
    high, low = lsn.split("/")
    return int(high, 16) << 32 | int(low, 16)


def lsn_of(position: int) -> str:
    """The reverse."""
    return f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"


def _read(path: Path) -> bytes:
    if (
        opener := _OPENERS.get(
            Path(path.name.replace(".partial", "").replace(".history", "")).suffix
        )
    ) is None:
        raise UsageError(f"cannot unpack {path}; only gz, bz2 and xz are read")
    try:
        with opener(path, "rb") as file:
            return bytes(file.read(_LARGEST_SEGMENT))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error


def _scan(timeline: Timeline, files: Mapping[str, Path]) -> None:
    for position, record in _records(_pages(timeline, files)):
        _, xid, _, info, manager = _RECORD.unpack_from(record)
        # The first file of a timeline begins with a copy of its parent's.
        if position < timeline.start:
            continue
        try:
            if manager == _TRANSACTIONS and info & 0x70 in _COMMITS:
                timeline.commits.append(Commit(position, xid, _commit_time(record)))
            elif manager == _HEAP2 and info & 0x70 in _PRUNES and _is_of_user(record):
                timeline.prunings.append(position)
        except (struct.error, IndexError, OverflowError) as error:
            where = f"{lsn_of(position)} of timeline {timeline.number}"
            raise UsageError(f"the WAL is damaged at {where}") from error


def _pages(timeline: Timeline, files: Mapping[str, Path]) -> Iterator[tuple[int, bytes]]:
    """Each page that is in use, with its position. Notes the gaps on the way."""
    previous, expected = "", 0
    for name, path in sorted(files.items()):
        data = _read(path)
        if len(data) < _PAGE.size + _LONG_PAGE.size or not data[2] & _IS_LONG:
            raise UsageError(f"{path} does not begin as a WAL file does")
        _, size, step = _LONG_PAGE.unpack_from(data, _PAGE.size)
        start = (int(name[8:16], 16) << 32) + int(name[16:], 16) * size
        if step < 1024 or _PAGE.unpack_from(data)[3] != start:
            raise UsageError(f"{path} holds another part of the WAL than its name says")
        if len(data) < size and ".partial" not in path.name:
            raise UsageError(f"{path} is cut off: it has {len(data):,} of {size:,} bytes")
        if previous and start != expected:
            timeline.gaps.append((previous, name))
        elif not previous and timeline.forks and start > timeline.start:
            timeline.gaps.append((f"{timeline.number:08X}.history", name))
        previous, expected = name, start + size
        for offset in range(0, len(data) - step + 1, step):
            # The rest is zeros, or what the file held before it was recycled.
            if _PAGE.unpack_from(data, offset)[3] != start + offset:
                break
            yield start + offset, data[offset : offset + step]


def _records(pages: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """Each whole record, with its position. One may run over many pages."""
    begun, start, missing, expected = bytearray(), 0, 0, 0
    for position, page in pages:
        _, flags, _, _, rest = _PAGE.unpack_from(page)
        at = _PAGE.size + _LONG_PAGE.size * bool(flags & _IS_LONG)
        rest *= flags & _CONTINUES
        if missing and (position, rest) == (expected, missing):
            begun += (part := page[at : at + rest])
            if not (missing := missing - len(part)):
                yield start, bytes(begun)
        else:
            missing = 0
        at += -(-rest // 8) * 8
        while (length := int.from_bytes(page[at : at + 4], "little")) >= _RECORD.size:
            if at + length <= len(page):
                yield position + at, page[at : at + length]
            else:
                begun, start, missing = bytearray(page[at:]), position + at, at + length - len(page)
            at += -(-length // 8) * 8
        expected = position + len(page)


def _commit_time(record: bytes) -> datetime:
    """It stands first in the record's main data, which comes last."""
    at = _RECORD.size
    # A replication origin has two bytes, and the id of a top transaction four.
    while skipped := {253: 3, 252: 5}.get(record[at]):
        at += skipped
    (length,) = struct.unpack_from("<B" if record[at] == _SHORT_DATA else "<I", record, at + 1)
    (microseconds,) = struct.unpack_from("<q", record, len(record) - length)
    return _EPOCH + timedelta(microseconds=microseconds)


def _is_of_user(record: bytes) -> bool:
    """Whether its first block belongs to a table that `initdb` did not make."""
    at = _RECORD.size + 4
    if record[at - 3] & _HAS_IMAGE:
        image = record[at + 4]
        at += 7 if image & _HAS_HOLE and image & _IS_COMPRESSED else 5
    return bool(struct.unpack_from("<III", record, at)[2] >= _FIRST_USER_FILE)
