"""A record of the MFT, and its attributes."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from degenbench_reference.disk.entry import Run
from degenbench_reference.disk.volume import from_utf16

TIMES, NAME, DATA, INDEX_ROOT, INDEX_BLOCKS, REPARSE_POINT = 0x10, 0x30, 0x80, 0x90, 0xA0, 0xC0

_HEADER = struct.Struct("<4s12xH2xHHI4xQ")
_ATTRIBUTE = struct.Struct("<IIBBHH2xIH")
_NOT_RESIDENT = struct.Struct("<16xQ8xHB13xQQ")
_NAME = struct.Struct("<Q48xI4xBB")
_END = b"\xff\xff\xff\xff"
_IN_USE, _IS_FOLDER = 0x1, 0x2
_COMPRESSED, _ENCRYPTED = 0x00FF, 0x4000
_FIXED_EVERY = 512
_DOS_ONLY, _NAMES_A_FOLDER = 2, 0x10000000


class Reference(NamedTuple):
    """A record's number, and how often it had been used when this was written."""

    number: int
    sequence: int

    @classmethod
    def of(cls, stored: int) -> "Reference":
        """From its 64 bits."""
        return cls(stored & (1 << 48) - 1, stored >> 48)


class Name(NamedTuple):
    """A $FILE_NAME, which stands in the file's record and again in its folder's index."""

    parent: Reference
    text: str
    is_alias: bool
    """Whether it is only the 8.3 form of another."""
    is_folder: bool


@dataclass(slots=True)
class Attribute:
    """Its `value` lies in the record, or else in `runs`: those of the bytes in `covers`."""

    kind: int
    name: str
    value: bytes | None = None
    runs: list[Run] = field(default_factory=list)
    covers: tuple[int, int] = (0, 0)
    size: int = 0
    initialised: int = 0
    unit: int = 1
    """How many bytes are compressed together."""
    is_encrypted: bool = False


@dataclass(slots=True)
class Record:
    """One with a `base` holds the attributes for which that had no space."""

    sequence: int
    is_in_use: bool
    is_folder: bool
    base: Reference | None
    attributes: list[Attribute]

    def answers_to(self, reference: Reference) -> bool:
        """NTFS counts the sequence number up when it frees a record."""
        return self.sequence - reference.sequence in ((0,) if self.is_in_use else (0, 1))

    def all_of(self, kind: int, name: str = "") -> list[Attribute]:
        """The pieces of a stream, or several attributes of a kind."""
        return [each for each in self.attributes if each.kind == kind and each.name == name]

    def value_of(self, kind: int) -> bytes:
        """Empty unless there is such an attribute in the record itself."""
        return next(
            (each.value for each in self.attributes if each.kind == kind and each.value), b""
        )

    def names(self) -> list[Name]:
        """One for each hard link."""
        found = [name for each in self.all_of(NAME) if (name := read_name(each.value or b"", 0))]
        return [name for name in found if not name.is_alias] or found


def read_record(stored: bytes, cluster_bytes: int) -> Record | None:
    """None if it is damaged, or was never written."""
    magic, sequence, first, flags, used, base = _HEADER.unpack_from(stored)
    if magic != b"FILE" or len(data := fixed_up(stored)) < used:
        return None
    try:
        attributes = list(_attributes(data[:used], first, cluster_bytes))
    except (struct.error, ValueError):
        return None
    is_in_use, is_folder = bool(flags & _IN_USE), bool(flags & _IS_FOLDER)
    return Record(sequence, is_in_use, is_folder, Reference.of(base) if base else None, attributes)


def fixed_up(stored: bytes) -> bytes:
    """Each 512 bytes end in a stamp that shows a torn write. This gives those before the tear."""
    at = int.from_bytes(stored[4:6], "little")
    stamp, data = stored[at : at + 2], bytearray(stored)
    for end in range(_FIXED_EVERY, len(stored) + 1, _FIXED_EVERY):
        at += 2
        if stored[end - 2 : end] != stamp or at + 2 > len(stored):
            return bytes(data[: end - _FIXED_EVERY])
        data[end - 2 : end] = stored[at : at + 2]
    return bytes(data)


def read_name(data: bytes, at: int) -> Name | None:
    """None if what stands at `at` cannot be one."""
    start = at + _NAME.size
    if start > len(data):
        return None
    parent, flags, letters, namespace = _NAME.unpack_from(data, at)
    text = from_utf16(data[start : start + 2 * letters])
    if not text or "\0" in text or namespace > 3 or start + 2 * letters > len(data):
        return None
    return Name(Reference.of(parent), text, namespace == _DOS_ONLY, bool(flags & _NAMES_A_FOLDER))


def _attributes(data: bytes, at: int, cluster_bytes: int) -> Iterator[Attribute]:
    while not data.startswith(_END, at):
        kind, length, is_outside, letters, name_at, flags, size, value_at = _ATTRIBUTE.unpack_from(
            data, at
        )
        raw = data[at : at + length]
        if not _ATTRIBUTE.size <= length == len(raw) or (
            not is_outside and value_at + size > length
        ):
            raise ValueError("an attribute leaves its record")
        found = Attribute(kind, from_utf16(raw[name_at : name_at + 2 * letters]))
        found.is_encrypted = bool(flags & _ENCRYPTED)
        if is_outside:
            first, runs_at, shift, found.size, found.initialised = _NOT_RESIDENT.unpack_from(raw)
            found.unit = cluster_bytes << min(shift, 8) if flags & _COMPRESSED and shift else 1
            found.runs, end = _runs(raw[runs_at:], first, cluster_bytes)
            found.covers = first * cluster_bytes, end
        else:
            found.value, found.size = raw[value_at : value_at + size], size
            found.covers, found.initialised = (0, size), size
        yield found
        at += length


def _runs(stored: bytes, first: int, cluster_bytes: int) -> tuple[list[Run], int]:
    """The runs that are no holes, and the offset in the file at which the list ends."""
    runs, done, cluster, at = [], first * cluster_bytes, 0, 0
    while at < len(stored) and stored[at]:
        middle = at + 1 + (stored[at] & 15)
        end = middle + (stored[at] >> 4)
        size = int.from_bytes(stored[at + 1 : middle], "little") * cluster_bytes
        cluster += int.from_bytes(stored[middle:end], "little", signed=True)
        if end > len(stored) or cluster < 0 or not size:
            break
        if end > middle:
            runs.append(Run(done, cluster * cluster_bytes, size))
        done, at = done + size, end
    return runs, done
