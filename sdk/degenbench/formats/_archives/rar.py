"""What libarchive overlooks in a RAR: a cut between members, and before version 5 the CRCs."""

import struct
from pathlib import Path

from degenbench._errors import FormatError

_VERSION_5 = b"Rar!\x1a\x07\x01"
_VERSION_5_END = b"\x1d\x77\x56\x51\x03\x05\x04"
_MAIN, _FILE, _END = 0x73, 0x74, 0x7B
_HAS_DATA, _IS_LARGE, _IS_ENCRYPTED, _HAS_NEXT_VOLUME = 0x8000, 0x100, 0x80, 0x1
_CUT = "the RAR has no end marker: it is truncated, encrypted or one volume of several"


def crcs_to_verify(path: Path) -> list[int]:
    """The CRC of each member, or none where libarchive verifies them. Raises if the end is lost."""
    size = path.stat().st_size
    crcs: list[int] = []
    with path.open("rb") as file:
        if file.read(7) == _VERSION_5:
            file.seek(max(size - (1 << 16), 0))
            if file.read().rstrip(b"\0").endswith(_VERSION_5_END):
                return []
            raise FormatError(_CUT, size)
        at = 7
        while at + 7 <= size:
            file.seek(at)
            fields = struct.unpack("<2xBHHI5xI12xI", file.read(36).ljust(36, b"\0"))
            kind, flags, header_size, data_size, crc, high_size = fields
            if kind == _END and not flags & _HAS_NEXT_VOLUME:
                return crcs
            if header_size < 7 or (kind == _MAIN and flags & _IS_ENCRYPTED):
                break
            at += header_size + (data_size if flags & _HAS_DATA else 0)
            if kind == _FILE:
                crcs.append(crc)
                at += high_size << 32 if flags & _IS_LARGE else 0
    raise FormatError(_CUT, min(at, size))
