"""The entries of a FAT folder: 8.3 names, and the long names before them."""

import re
import struct
from collections.abc import Iterator

from degenbench_reference.disk.fat.clusters import ENTRY_BYTES
from degenbench_reference.disk.fat.stored import FOLDER, Stored
from degenbench_reference.disk.fat.volume import DELETED, Fat
from degenbench_reference.disk.volume import from_utf16

_ENTRY = struct.Struct("<11sBBxI2xHIHI")
_LABEL, _LONG_NAME, _RESERVED = 0x08, 0x0F, 0xC0
_LOWER_STEM, _LOWER_SUFFIX = 0x08, 0x10
_LAST_PIECE, _CHECKSUM_AT, _MOST_PIECES = 0x40, 13, 20
_NO_CONTROLS = re.compile(rb"[\x05\x20-\xff][\x20-\xff]{10}")
_LEGAL = re.compile(rb'[^ ][^"*./:<>?\\|a-z]{10}')


def fat_names(volume: Fat, data: bytes, codepage: str) -> Iterator[Stored | None]:
    """Each name, and None for each entry that is in use but makes no sense."""
    pieces: list[bytes] = []
    has_ended = False
    for at in range(0, len(data), ENTRY_BYTES):
        raw = data[at : at + ENTRY_BYTES]
        if raw[0] and raw[11] & 0x3F == _LONG_NAME:
            pieces = [raw, *pieces[: _MOST_PIECES - 1]]
            continue
        before, pieces = pieces, []
        # An unread sector looks like the end too, so what follows is kept if it is flawless.
        has_ended |= not raw[0]
        if not raw[0] or raw[:11].rstrip() in (b".", b".."):
            continue
        short, attributes, case, created, high, modified, low, size = _ENTRY.unpack(raw)
        first = high << 16 | low if volume.name == "fat32" else low
        is_deleted = short[0] == DELETED
        if attributes & _RESERVED or not _NO_CONTROLS.fullmatch(short):
            if not (has_ended or is_deleted):
                yield None
            continue
        is_flawless = _LEGAL.fullmatch(short) and (volume.has_cluster(first) or not first | size)
        if attributes & _LABEL or (has_ended and not is_flawless):
            continue
        name, notes = _long_name(short, before) or _short_name(short, case, codepage)
        is_folder = bool(attributes & FOLDER)
        yield Stored(
            at,
            name,
            first,
            size,
            is_deleted,
            is_folder,
            not is_folder,
            created,
            modified,
            notes=notes,
        )


def dot_clusters(volume: Fat, cluster: int) -> tuple[int, int] | None:
    """Where "." and ".." lead, if a folder begins in the cluster."""
    dot, dots = _ENTRY.iter_unpack(volume.read(volume.offset_of(cluster), 2 * ENTRY_BYTES))
    if (dot[0].rstrip(), dots[0].rstrip()) != (b".", b".."):
        return None
    own, above = (
        each[4] << 16 | each[6] if volume.name == "fat32" else each[6] for each in (dot, dots)
    )
    return own, above or volume.root_cluster


def _short_name(short: bytes, case: int, codepage: str) -> tuple[str, tuple[str, ...]]:
    notes = ("the first letter of its name is unknown",) if short[0] == DELETED else ()
    short = {DELETED: b"_", 0x05: b"\xe5"}.get(short[0], short[:1]) + short[1:]
    stem, suffix = (
        part.rstrip(b" ").decode(codepage, "replace") for part in (short[:8], short[8:])
    )
    stem = stem.lower() if case & _LOWER_STEM else stem
    suffix = suffix.lower() if case & _LOWER_SUFFIX else suffix
    read_as = () if short.isascii() else (f"its name was read as {codepage}; see --codepage",)
    return f"{stem}.{suffix}" if suffix else stem, (*notes, *read_as)


def _long_name(short: bytes, pieces: list[bytes]) -> tuple[str, tuple[str, ...]] | None:
    """None if there is none, or it is stale: a system without long names has reused the entry."""
    stored, is_deleted = b"", short[0] == DELETED
    for number, piece in enumerate(pieces, start=1):
        is_next = piece[0] == DELETED if is_deleted else piece[0] & ~_LAST_PIECE == number
        if not is_next or piece[_CHECKSUM_AT] != pieces[0][_CHECKSUM_AT]:
            break
        stored += piece[1:11] + piece[14:26] + piece[28:]
        if not is_deleted and piece[0] & _LAST_PIECE:
            stored += bytes(2)
            break
    name, ends, _ = from_utf16(stored).partition("\0")
    if not name or not (ends or is_deleted):
        return None
    first = _first_byte(short, pieces[0][_CHECKSUM_AT])
    if not is_deleted:
        return (name, ()) if first == short[0] else None
    # Deletion overwrote the first byte, which the long name's first letter must account for.
    letter = name.lstrip(". ")[:1].upper()
    if letter.isascii() and letter.isalnum() and chr(first) != letter:
        return None
    # A name that fills its last piece has no mark at its end, and nor has one that lost a piece.
    is_whole = ends or ("." in name) == bool(short[8:].strip())
    return name, () if is_whole else ("the end of its name has been overwritten",)


def _first_byte(short: bytes, checksum: int) -> int:
    """The one first byte with which a short name has this checksum, found by undoing the sum."""
    for byte in reversed(short[1:]):
        checksum = checksum - byte & 0xFF
        checksum = (checksum << 1 | checksum >> 7) & 0xFF
    return checksum
