"""The twin of `lanes.c`."""

import hashlib
import struct

from degenbench_native._malformed import Malformed

Bytes = bytes | bytearray | memoryview
Source = Bytes | int
"""Bytes, or the descriptor of a regular file."""


def contents(source: Source) -> bytes:
    """All of a source."""
    if not isinstance(source, int):
        return bytes(source)
    with open(source, "rb", closefd=False) as file:
        file.seek(0)
        return file.read()


def sha256_many(sources: tuple[Source, ...], threads: int, /) -> list[str]:
    """The digest of each source."""
    return [hashlib.sha256(contents(source)).hexdigest() for source in sources]


def sha256_ranges(source: Source, ranges: Bytes, threads: int, /) -> list[str]:
    """The digest of each range. `ranges` packs offsets and sizes as native 64-bit integers."""
    data = contents(source)
    pairs = list(struct.iter_unpack("QQ", ranges))
    if any(offset + size > len(data) for offset, size in pairs):
        raise Malformed("the data ends inside a range", len(data))
    return sha256_many(tuple(data[offset : offset + size] for offset, size in pairs), threads)
