"""Files whose own structure shows which piece follows which: Ogg, PNG and gzip."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from degenbench.kit import Stream
from degenbench_kits.disk.shared.files import SECTOR

PAGE_BYTES = (300, 480)
"""So small that every sector holds a whole page header."""

_FIRST, _LAST = 2, 4
_OGG_HEAD = 29
_WIDTH = 200
_MARGIN = 12


@cache
def _mirrored() -> bytes:
    return bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _ogg_crc(page: bytes) -> bytes:
    """Zlib's polynomial, but with the highest bit first and no inversion (RFC 3533)."""
    crc = zlib.crc32(page.translate(_mirrored()), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return crc.to_bytes(4, "big").translate(_mirrored())


def ogg(size: int, serial: int, page_bytes: int, stream: Stream) -> bytes:
    """At least `size` bytes of samples, in pages of one size. Its clock is the logger's."""
    count = -(-size // page_bytes)
    while 0 < count * page_bytes % SECTOR < page_bytes:
        count += 1
    clock, held, pages = stream.between(10**9, 10**11), page_bytes - _OGG_HEAD, []
    for number in range(count):
        flags = _FIRST * (number == 0) + _LAST * (number == count - 1)
        head = struct.pack("<4sxBQII", b"OggS", flags, clock + number * held, serial, number)
        rest = bytes([2, 255, held - 255]) + stream.bytes(held)
        pages.append(head + _ogg_crc(head + bytes(4) + rest) + rest)
    return b"".join(pages)


def png(size: int, cluster_bytes: int, stream: Stream) -> bytes:
    """A grey picture. At each cluster's end lies a chunk whose CRC ties it to the next."""
    rows = [b"\0" + stream.bytes(_WIDTH) for _ in range(size // _WIDTH)]
    packed = zlib.compress(b"".join(rows))
    head = b"IHDR" + struct.pack(">IIB4x", _WIDTH, len(rows), 8)
    while True:
        step = stream.between(1000, 1900)
        data = (b"IDAT" + packed[at : at + step] for at in range(0, len(packed), step))
        parts = [b"\x89PNG\r\n\x1a\n", *_chunks(head, *data, b"IEND")]
        ends = list(accumulate(map(len, parts)))
        if all((end + _MARGIN) % cluster_bytes >= _MARGIN * 2 for end in ends[2:]):
            return b"".join(parts)


def _chunks(*bodies: bytes) -> Iterator[bytes]:
    for body in bodies:
        yield (len(body) - 4).to_bytes(4, "big") + body + zlib.crc32(body).to_bytes(4, "big")


def table(size: int, stream: Stream) -> bytes:
    """Readings in rows of one width, which pack to about `size` bytes."""
    first, count = stream.between(10**6, 8 * 10**6), size // 11
    noise = struct.unpack(f"{3 * count}H", stream.bytes(6 * count))
    rows = (
        f"{first + n},{noise[3 * n] / 100:06.2f},{noise[3 * n + 1]:05},{noise[3 * n + 2]:05}\n"
        for n in range(count)
    )
    return gzip.compress(f"sample,level,flow,seal\n{''.join(rows)}".encode(), mtime=0)
