"""Counting what a repair would take, from the packets of a PAR2 set that describes one file."""

import hashlib
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from degenbench import DegenbenchError

# The magic, length, packet hash, set and type.
_HEADER = struct.Struct("<8sQ16s16s16s")
_FILE_ID, _MD5, _CRC = 16, 16, 4


class Slices(NamedTuple):
    """The size of the file's slices, and the MD5 of each."""

    size: int
    hashes: list[bytes]

    @classmethod
    def of(cls, index: bytes) -> "Slices":
        """Read a set's index."""
        bodies = dict(_packets(index))
        if not bodies.keys() >= {b"Main", b"IFSC"}:
            raise DegenbenchError("the PAR2 index lacks its main packet or its slice checksums")
        sums = bodies[b"IFSC"]
        hashes = [sums[at : at + _MD5] for at in range(_FILE_ID, len(sums), _MD5 + _CRC)]
        return cls(int.from_bytes(bodies[b"Main"][:8], "little"), hashes)

    def damaged(self, data: bytearray) -> int:
        """How many slices of `data` are not the set's."""
        return sum(
            _md5(data[n * self.size : (n + 1) * self.size].ljust(self.size, b"\0")) != wanted
            for n, wanted in enumerate(self.hashes)
        )


def recovery_blocks(data: bytes) -> int:
    """How many different ones are whole, in any stretch of a recovery file."""
    return len({body[:4] for kind, body in _packets(data) if kind == b"RecvSlic"})


def _packets(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    for match in re.finditer(b"PAR2\0PKT", data):
        if (at := match.start()) + _HEADER.size <= len(data):
            _, size, md5, _, kind = _HEADER.unpack_from(data, at)
            if _md5(data[at + 32 : at + size]) == md5:
                yield kind[8:].rstrip(b"\0"), data[at + _HEADER.size : at + size]


def _md5(data: bytes | bytearray) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()
