"""What libarchive overlooks in a RAR: encryption, volumes, a cut, and before version 5 the CRCs."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

from degenbench._base.errors import FormatError

_VERSION_5 = b"Rar!\x1a\x07\x01\0"
_ENCRYPTED = "the RAR is encrypted; decrypt it first"
_VOLUME = "the RAR is one volume of several, which is not supported; unpack them with unrar"
_CUT = "the RAR is truncated or damaged"

# Before version 5: the kinds of block, and their flags.
_MAIN, _FILE, _END = 0x73, 0x74, 0x7B
_HAS_DATA, _IS_LARGE, _HAS_PASSWORD, _IS_SPLIT = 0x8000, 0x100, 0x4, 0x3
_IS_VOLUME, _HIDES_NAMES, _IS_FIRST_VOLUME, _HAS_NEXT_VOLUME = 0x1, 0x80, 0x100, 0x1

_MAIN_5, _FILE_5, _ENCRYPTION_5, _END_5 = 1, 2, 4, 5
_HAS_EXTRA_5, _HAS_DATA_5, _HAS_VOLUME_NUMBER_5, _ENCRYPTION_RECORD_5 = 0x1, 0x2, 0x2, 1
_LONGEST_HEADER_5 = 2 << 20


def crcs_to_verify(path: Path, notes: list[str]) -> list[int]:
    """The CRC of each member, or none where libarchive verifies them. Raises if it cannot read."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(len(_VERSION_5)) != _VERSION_5:
            return _walk(file, size, notes)
        try:
            _walk_version_5(file, size)
        except EOFError:
            raise FormatError(_CUT, min(file.tell(), size)) from None
    return []


def _walk(file: BinaryIO, size: int, notes: list[str]) -> list[int]:
    crcs: list[int] = []
    at, is_volume = 7, False
    while at + 7 <= size:
        file.seek(at)
        fields = struct.unpack("<2xBHHI5xI12xI", file.read(36).ljust(36, b"\0"))
        kind, flags, header_size, data_size, crc, high_size = fields
        if flags & {_MAIN: _HIDES_NAMES, _FILE: _HAS_PASSWORD}.get(kind, 0):
            raise FormatError(_ENCRYPTED, at)
        is_volume |= kind == _MAIN and bool(flags & _IS_VOLUME)
        is_later_volume = kind == _MAIN and is_volume and not flags & _IS_FIRST_VOLUME
        if is_later_volume or flags & {_FILE: _IS_SPLIT, _END: _HAS_NEXT_VOLUME}.get(kind, 0):
            raise FormatError(_VOLUME, at)
        if kind == _END:
            return crcs
        if header_size < 7:
            break
        at += header_size + (data_size if flags & _HAS_DATA else 0)
        if kind == _FILE:
            crcs.append(crc)
            at += high_size << 32 if flags & _IS_LARGE else 0
    if at != size or is_volume or not crcs:
        raise FormatError(_CUT, min(at, size))
    notes.append(
        "the RAR has no end marker, as RAR 2 wrote none: each member is whole, but more may have "
        "been cut off"
    )
    return crcs


def _walk_version_5(file: BinaryIO, size: int) -> None:
    while True:
        at = file.seek(4, io.SEEK_CUR) - 4
        header_size = min(_number(file), _LONGEST_HEADER_5)
        header = io.BytesIO(stored := file.read(header_size))
        if len(stored) < header_size:
            raise EOFError
        kind, flags = _number(header), _number(header)
        extra_size = _number(header) if flags & _HAS_EXTRA_5 else 0
        data_size = _number(header) if flags & _HAS_DATA_5 else 0
        extra = stored[max(header_size - extra_size, 0) :]
        if kind == _ENCRYPTION_5 or (kind == _FILE_5 and _has_encryption_record(extra)):
            raise FormatError(_ENCRYPTED, at)
        volume_flag = {_MAIN_5: _HAS_VOLUME_NUMBER_5, _END_5: _HAS_NEXT_VOLUME}.get(kind, 0)
        if volume_flag and header.tell() < header_size and _number(header) & volume_flag:
            raise FormatError(_VOLUME, at)
        if kind == _END_5:
            return
        file.seek(min(data_size, size), io.SEEK_CUR)


def _has_encryption_record(extra: bytes) -> bool:
    records = io.BytesIO(extra)
    while records.tell() < len(extra):
        record = records.read(min(_number(records), len(extra)))
        if record.startswith(bytes([_ENCRYPTION_RECORD_5])):
            return True
    return False


def _number(file: BinaryIO) -> int:
    """Seven bits a byte, the lowest first."""
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise EOFError
