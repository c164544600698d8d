"""Undoing one layer of compression, with its checksums and to its very end."""

import bz2
import lzma
import re
import struct
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol

from degenbench._base.errors import FormatError
from degenbench.formats._archives.intake import Intake
from degenbench.formats._archives.library import CHUNK, reading
from degenbench.formats._archives.signatures import COMPRESSIONS, SKIPPABLE_FRAME
from degenbench.formats._archives.trailers import next_data, pass_over

Pieces = Generator[tuple[int, bytes], None, None]
"""Chunks, each with how far the file has been used. The last tells where the stream ends."""

_READ = 1 << 16


class Decompressor(Protocol):
    """What `bz2` and `lzma` have in common."""

    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class Inflater:
    """zlib as a `Decompressor`, which keeps the input that it has not used yet."""

    def __init__(self, window_bits: int) -> None:
        self._zlib = zlib.decompressobj(window_bits)
        self.eof, self.unused_data = False, b""

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        """At most `max_length` bytes."""
        chunk = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        return chunk


class _Lzip:
    """One member of an lzip file: a header, raw LZMA, and a trailer with the CRC and the size."""

    def __init__(self) -> None:
        self._lzma: lzma.LZMADecompressor | None = None
        self._crc = self._size = self._trailer_size = 0
        self.eof, self.unused_data = False, b""

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        if self._lzma is None:
            if len(data) < 6 or not 12 <= (bits := data[5] & 0x1F) <= 29:
                raise lzma.LZMAError("bad header")
            settings = {"id": lzma.FILTER_LZMA1, "dict_size": 1 << bits}
            self._lzma = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[settings])
            self._trailer_size, data = 20 if data[4] else 12, data[6:]
        chunk = b""
        if not self._lzma.eof:
            chunk, data = self._lzma.decompress(data, max_length), self._lzma.unused_data
            self._crc, self._size = zlib.crc32(chunk, self._crc), self._size + len(chunk)
        self.unused_data += data
        if len(self.unused_data) >= self._trailer_size:
            if struct.unpack_from("<IQ", self.unused_data) != (self._crc, self._size):
                raise lzma.LZMAError("bad CRC")
            self.eof, self.unused_data = True, self.unused_data[self._trailer_size :]
        return chunk


# libarchive overlooks gzip's CRC and sometimes lzip's, and cannot tell where an xz stream ends.
_DECOMPRESSORS: dict[str, Callable[[], Decompressor]] = {
    "gzip": partial(Inflater, 16 + zlib.MAX_WBITS),
    "bzip2": bz2.BZ2Decompressor,
    "xz": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
    "lzma": partial(lzma.LZMADecompressor, lzma.FORMAT_ALONE),
    "lzip": _Lzip,
}


def decompressed(path: Path, compression: str, intake: Intake) -> Generator[bytes, None, None]:
    """What the file holds, in chunks. Joined streams count as one."""
    size, follows = path.stat().st_size, True
    unpack = _by_stdlib if compression in _DECOMPRESSORS else _by_libarchive
    with path.open("rb") as file:
        while follows:
            with closing(unpack(file, compression)) as pieces:
                for end, chunk in pieces:
                    intake.admit(size=len(chunk))
                    intake.progress(end, size)
                    yield chunk
            # libarchive goes on to further streams by itself.
            follows = unpack is _by_stdlib and _seek_stream(file, end, compression)
    pass_over(path, end, compression, intake)


def one_stream(decompressor: Decompressor, read: Callable[[], bytes]) -> Iterator[bytes]:
    """Chunks of bounded size, up to the stream's end. Raises `EOFError` if `read` ends first."""
    while not decompressor.eof:
        if not (data := read()):
            raise EOFError
        while not decompressor.eof and (chunk := decompressor.decompress(data, CHUNK)):
            data = b""
            yield chunk


def _by_stdlib(file: BinaryIO, compression: str) -> Pieces:
    decompressor = _DECOMPRESSORS[compression]()
    try:
        for chunk in one_stream(decompressor, partial(file.read, _READ)):
            yield file.tell(), chunk
    except EOFError:
        raise FormatError(f"truncated {compression} data", file.tell()) from None
    except (zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise FormatError(_cause(compression, str(error)), file.tell()) from None
    yield file.tell() - len(decompressor.unused_data), b""


def _seek_stream(file: BinaryIO, position: int, compression: str) -> bool:
    if (start := next_data(file, position)) is None or compression not in COMPRESSIONS:
        return False
    file.seek(start)
    head = file.read(16)
    file.seek(start)
    return bool(re.match(COMPRESSIONS[compression], head, re.S))


def _cause(compression: str, complaint: str) -> str:
    if "unsupported options" in complaint:
        return f"the {compression} data has a filter that this liblzma lacks, such as RISC-V"
    complaint = complaint.rpartition(": ")[2].replace("incorrect data check", "bad CRC")
    return f"damaged {compression} data: {complaint}"


def _by_libarchive(file: BinaryIO, compression: str) -> Pieces:
    supports, start = [f"filter_{compression}", "format_raw", "format_empty"], file.tell()
    # libarchive knows an lz4 file only by a first frame that holds data.
    while compression == "lz4" and (frame := SKIPPABLE_FRAME.match(file.read(8))):
        start = file.seek(int.from_bytes(frame[1], "little"), 1)
    try:
        with reading(Path(file.name), supports, start=start) as reader:
            if not reader.is_filtered:
                raise FormatError("its header is not valid", start)
            for _ in reader.headers():
                for chunk in reader.chunks():
                    yield reader.position, chunk
            yield reader.position, b""
    except FormatError as error:
        raise FormatError(f"damaged {compression} data: {error.cause}", error.offset) from None
