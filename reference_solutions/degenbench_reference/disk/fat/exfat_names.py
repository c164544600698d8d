"""The entries of an exFAT folder, which come in sets: the file, its stream and its name."""

import struct
from collections.abc import Iterator

from degenbench_reference.disk.fat.clusters import ENTRY_BYTES
from degenbench_reference.disk.fat.exfat import BITMAP, UPCASE_TABLE
from degenbench_reference.disk.fat.stored import FOLDER, Stored
from degenbench_reference.disk.volume import from_utf16

BAD_CHECKSUM = "its entry fails its checksum"

_IN_USE, _FILE, _STREAM, _NAME = 0x80, 0x85, 0xC0, 0xC1
_SET = struct.Struct("<xBHH2xII7xB8x BBxB4xQ4xIQ")
_EXTENT = struct.Struct("<20xIQ")
_NO_FAT_CHAIN, _HAS_ZONE = 0x02, 0x80
_LETTERS_AN_ENTRY = 15


def exfat_names(data: bytes) -> Iterator[Stored | None]:
    """Each name, and None for each set that is in use but broken."""
    end, has_ended = 0, False
    for at in range(0, len(data), ENTRY_BYTES):
        kind = data[at]
        # An unread sector looks like the end too, so what follows is kept if it is flawless.
        has_ended |= not kind
        if kind in (BITMAP, UPCASE_TABLE) and not has_ended:
            yield Stored(at, "", *_EXTENT.unpack_from(data, at))
        elif kind | _IN_USE == _FILE:
            end = at + (1 + data[at + 1]) * ENTRY_BYTES
            stored = _read_set(data[at:end], at)
            if stored and not (stored.notes and has_ended):
                yield stored
            elif kind == _FILE and not has_ended:
                yield None
        elif kind == _STREAM and at >= end and not has_ended:
            yield None


def _read_set(raw: bytes, at: int) -> Stored | None:
    if len(raw) < 3 * ENTRY_BYTES:
        return None
    _, checksum, attributes, created, modified, zone, _, flags, letters, filled, first, size = (
        _SET.unpack_from(raw)
    )
    count, is_deleted = -(-letters // _LETTERS_AN_ENTRY), not raw[0] & _IN_USE
    kinds = [kind ^ _IN_USE * is_deleted for kind in raw[::ENTRY_BYTES]]
    if not count or kinds[1 : 2 + count] != [_STREAM, *count * [_NAME]]:
        return None
    # Deletion clears a bit of each entry's type. Some systems then sum the set anew, and some not.
    as_in_use = bytearray(raw)
    as_in_use[::ENTRY_BYTES] = bytes(kinds)
    is_sound = checksum == _checksum(as_in_use) or checksum == _checksum(raw)
    starts = range(2 * ENTRY_BYTES, (2 + count) * ENTRY_BYTES, ENTRY_BYTES)
    name = b"".join(raw[start + 2 : start + ENTRY_BYTES] for start in starts)
    quarters = (zone & 0x3F) - (zone & 0x40)
    return Stored(
        at,
        from_utf16(name[: 2 * letters]),
        first,
        size,
        is_deleted,
        is_folder=bool(attributes & FOLDER),
        is_file=not attributes & FOLDER,
        created=created,
        modified=modified,
        zone=900 * quarters if zone & _HAS_ZONE else None,
        is_contiguous=bool(flags & _NO_FAT_CHAIN),
        initialised=filled,
        notes=() if is_sound else (BAD_CHECKSUM,),
    )


def _checksum(raw: bytes | bytearray) -> int:
    total = 0
    for byte in raw[:2] + raw[4:]:
        total = (total << 15 | total >> 1) + byte & 0xFFFF
    return total
