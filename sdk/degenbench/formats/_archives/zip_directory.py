"""A ZIP's central directory (APPNOTE 4.3). `zipfile` and libarchive alter or refuse its names."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from degenbench._base.errors import FormatError

_RECORD = struct.Struct("<4sxB2xHHIIIIHHH4xII")
_END = struct.Struct("<4xH6xII2x")
_END_64 = struct.Struct("<4s12xI20xQQ")
_LOCATOR = struct.Struct("<4s4xQ4x")
_RECORD_MARK = b"PK\1\2"
_LONGEST_COMMENT = 0xFFFF
_SEE_ZIP64, _ZIP64 = 0xFFFFFFFF, 0x0001


class Record(NamedTuple):
    """What the directory says of one member."""

    offset: int
    """Of its local header, within the file."""
    name: bytes
    host: int
    flags: int
    method: int
    dos_time: int
    crc: int
    packed_size: int
    size: int
    attributes: int
    extra: dict[int, bytes]


def records(file: BinaryIO) -> list[Record]:
    """In the order of their data."""
    if (found := locate(file)) is None:
        raise FormatError("damaged or truncated ZIP: its directory is missing", file.seek(0, 2))
    start, size, prefix = found
    file.seek(start)
    try:
        return sorted(_parse(file.read(size), prefix), key=lambda record: record.offset)
    except (struct.error, ValueError):
        raise FormatError("the ZIP's directory is damaged", start) from None


def locate(file: BinaryIO) -> tuple[int, int, int] | None:
    """The directory's offset and size, and how many bytes were put before the ZIP."""
    base = file.seek(max(file.seek(0, 2) - _LONGEST_COMMENT - _END.size, 0))
    tail = file.read()
    at = len(tail) - _END.size + 1
    # The comment may hold the signature too.
    while at > 0 and (at := tail.rfind(b"PK\5\6", 0, at + 3)) >= 0:
        end, disk, size, stated = _zip64_end(file, base + at) or (
            base + at,
            *_END.unpack_from(tail, at),
        )
        if disk and base + at + _END.size == base + len(tail):
            raise FormatError("the ZIP is split; join it first: zip -s 0 FILE --out NEW", end)
        for start in (end - size, stated):
            if 0 <= start <= end - size and not disk:
                file.seek(start)
                if not size or file.read(4) == _RECORD_MARK:
                    return start, size, start - stated
    return None


def extra_fields(extra: bytes) -> dict[int, bytes]:
    """By their tags. Padding and a last field that is cut short are common, and do no harm."""
    fields, at = {}, 0
    while at + 4 <= len(extra):
        tag, size = struct.unpack_from("<HH", extra, at)
        fields[tag], at = extra[at + 4 : at + 4 + size], at + 4 + size
    return fields


def _zip64_end(file: BinaryIO, end: int) -> tuple[int, int, int, int] | None:
    if (locator := end - _LOCATOR.size) < _END_64.size:
        return None
    file.seek(locator)
    mark, stated = _LOCATOR.unpack(file.read(_LOCATOR.size))
    usual = locator - _END_64.size
    for at in (usual, min(stated, usual)) if mark == b"PK\6\7" else ():
        file.seek(at)
        mark, disk, size, start = _END_64.unpack(file.read(_END_64.size))
        if mark == b"PK\6\6":
            return at, disk, size, start
    return None


def _parse(directory: bytes, prefix: int) -> Iterator[Record]:
    at = 0
    # A digital signature may close the directory.
    while at < len(directory) and not directory.startswith(b"PK\5\5", at):
        fields = _RECORD.unpack_from(directory, at)
        mark, host, flags, method, dos_time, crc, packed, size = fields[:8]
        name_size, extra_size, comment_size, attributes, offset = fields[8:]
        name_end = at + _RECORD.size + name_size
        name = directory[name_end - name_size : name_end]
        extra = extra_fields(directory[name_end : name_end + extra_size])
        if _ZIP64 in extra:
            size, packed, offset = _widened(extra[_ZIP64], size, packed, offset)
        at, offset = name_end + extra_size + comment_size, offset + prefix
        if mark != _RECORD_MARK or at > len(directory) or not 0 <= offset < 1 << 62:
            raise ValueError(at)
        yield Record(
            offset, name, host, flags, method, dos_time, crc, packed, size, attributes, extra
        )


def _widened(field: bytes, *values: int) -> tuple[int, ...]:
    wide = list(struct.unpack_from(f"<{values.count(_SEE_ZIP64)}Q", field))
    return tuple(wide.pop(0) if value == _SEE_ZIP64 else value for value in values)
