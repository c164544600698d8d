"""Files whose own structure shows which piece follows which: Ogg, PNG and gzip."""

import gzip
import struct
import zlib
from collections.abc import Iterator
from functools import cache

from degenbench.kit import Stream
from degenbench_kits.disk.shared.files import SECTOR

# So small that every sector holds a whole page header.
_PAGE_BYTES = (300, 400)
# So small that no chunk lies in three clusters.
_IDAT_BYTES = range(1000, 1900)
_MOST_CHUNKS = 150
_FIRST, _LAST = 2, 4
_OGG_HEAD = 29
_WIDTH = 200
_PNG_HEAD = 33
_CHUNK_FRAME = 12


@cache
def _mirrored() -> bytes:
    return bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _ogg_crc(page: bytes) -> bytes:
    """Zlib's polynomial, but with the highest bit first and no inversion (RFC 3533)."""
    crc = zlib.crc32(page.translate(_mirrored()), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return crc.to_bytes(4, "big").translate(_mirrored())


def _chunks(*bodies: bytes) -> Iterator[bytes]:
    for body in bodies:
        yield (len(body) - 4).to_bytes(4, "big") + body + zlib.crc32(body).to_bytes(4, "big")


class Logger:
    """Writes all files with one serial number and one size of page and of chunk.

    These therefore show where in a file a cluster belongs, but not in which.
    """

    def __init__(self, cluster_bytes: int, stream: Stream) -> None:
        self._cluster_bytes, self._stream = cluster_bytes, stream
        self._serial = stream.between(1, 0xFFFF_FFFF)
        self._page_bytes = stream.between(*_PAGE_BYTES)
        self._idat_bytes = next(
            size
            for size in stream.shuffled(_IDAT_BYTES)
            if all(
                self._is_clear(_PNG_HEAD + count * (size + _CHUNK_FRAME))
                for count in range(_MOST_CHUNKS)
            )
        )

    def ogg(self, size: int) -> bytes:
        """At least `size` bytes of samples. Only its clock tells it from another stream."""
        count = -(-size // self._page_bytes)
        while 0 < count * self._page_bytes % SECTOR < self._page_bytes:
            count += 1
        clock, held, pages = self._stream.between(10**9, 10**11), self._page_bytes - _OGG_HEAD, []
        for number in range(count):
            flags = _FIRST * (number == 0) + _LAST * (number == count - 1)
            granule = clock + number * held
            head = struct.pack("<4sxBQII", b"OggS", flags, granule, self._serial, number)
            rest = bytes([2, 255, held - 255]) + self._stream.bytes(held)
            pages.append(head + _ogg_crc(head + bytes(4) + rest) + rest)
        return b"".join(pages)

    def png(self, size: int) -> bytes:
        """A grey picture. At each cluster's end lies a chunk whose CRC ties it to the next."""
        rows = [b"\0" + self._stream.bytes(_WIDTH) for _ in range(size // _WIDTH)]
        packed, step = zlib.compress(b"".join(rows)), self._idat_bytes
        head = b"IHDR" + struct.pack(">IIB4x", _WIDTH, len(rows), 8)
        bodies = (b"IDAT" + packed[at : at + step] for at in range(0, len(packed), step))
        data = b"".join([b"\x89PNG\r\n\x1a\n", *_chunks(head, *bodies, b"IEND")])
        ends_clear = self._is_clear(len(data)) and self._is_clear(len(data) - _CHUNK_FRAME)
        return data if ends_clear else self.png(size + _WIDTH)

    def table(self, size: int) -> bytes:
        """Numbered readings in rows of one width, which pack to about `size` bytes."""
        first, count = self._stream.between(10**6, 8 * 10**6), size // 11
        noise = struct.unpack(f"{3 * count}H", self._stream.bytes(6 * count))
        rows = (
            f"{first + n},{noise[3 * n] / 100:06.2f},{noise[3 * n + 1]:05},{noise[3 * n + 2]:05}\n"
            for n in range(count)
        )
        return gzip.compress(f"sample,level,flow,seal\n{''.join(rows)}".encode(), mtime=0)

    def _is_clear(self, chunk_end: int) -> bool:
        """Whether the chunk that spans the nearest end of a cluster has data on both sides."""
        return (chunk_end + _CHUNK_FRAME) % self._cluster_bytes >= 2 * _CHUNK_FRAME
