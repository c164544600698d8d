"""Unpacking one member of a ZIP."""

import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from degenbench._base.errors import FormatError
from degenbench._base.scratch import scratch_folder
from degenbench.formats._archives.compression import Inflater, one_stream
from degenbench.formats._archives.library import CHUNK, reading
from degenbench.formats._archives.zip_directory import Record

_STORED, _DEFLATE, _DEFLATE64 = 0, 8, 9
_BY_LIBARCHIVE = {12: "bzip2", 14: "LZMA", 93: "zstd", 95: "xz", 98: "PPMd"}
_LACKING = {
    1: "Shrink",
    **dict.fromkeys(range(2, 6), "Reduce"),
    6: "Implode",
    10: "PKWARE DCL",
    92: "WinZip's reference",
    94: "MP3",
    96: "JPEG",
    97: "WavPack",
}
_HAS_DESCRIPTOR = 0x8
# inflate64 returns all that its input gives, which may be 30,000 times as much.
_DEFLATE64_STEP = 1 << 10


def at_once(file: BinaryIO, record: Record) -> bytes | None:
    """The short way for most members. None if it is not open, and `chunks` has to tell why."""
    if record.method not in (_STORED, _DEFLATE) or max(record.size, record.packed_size) > CHUNK:
        return None
    data = file.read(record.packed_size)
    try:
        if record.method == _DEFLATE:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, record.size + 1)
    except zlib.error:
        return None
    return data if len(data) == record.size and zlib.crc32(data) == record.crc else None


def chunks(file: BinaryIO, record: Record) -> Iterator[bytes]:
    """The data that starts where `file` stands. Its size and CRC are not yet verified."""
    packed = partial(_packed, file, record.packed_size)
    try:
        if record.method == _STORED or not record.packed_size:
            yield from packed(CHUNK)
        elif record.method == _DEFLATE:
            yield from one_stream(Inflater(-zlib.MAX_WBITS), partial(next, packed(1 << 16), b""))
        elif record.method == _DEFLATE64:
            yield from _inflate64(packed(_DEFLATE64_STEP))
        elif record.method in _BY_LIBARCHIVE:
            yield from _by_libarchive(record, packed(CHUNK))
        else:
            method = _LACKING.get(record.method, f"the method {record.method}")
            cause = f"it is compressed with {method}, which is not supported"
            raise FormatError(cause, record.offset)
    except FormatError as error:
        raise FormatError(error.cause, record.offset) from None
    except (zlib.error, ValueError, EOFError):
        raise FormatError("its compressed data is damaged", record.offset) from None


def _packed(file: BinaryIO, size: int, step: int) -> Iterator[bytes]:
    while size and (chunk := file.read(min(size, step))):
        size -= len(chunk)
        yield chunk


def _inflate64(packed: Iterator[bytes]) -> Iterator[bytes]:
    import inflate64

    # inflate64 1.0.4 never lets go of its input, so it gets the same buffer again and again.
    inflater, buffer = inflate64.Inflater(), bytearray(_DEFLATE64_STEP)
    for chunk in packed:
        if is_full := len(chunk) == len(buffer):
            buffer[:] = chunk
        yield inflater.inflate(buffer if is_full else chunk)


def _by_libarchive(record: Record, packed: Iterator[bytes]) -> Iterator[bytes]:
    """It gets the member alone, under a plain header, so that no oddity of the ZIP troubles it."""
    flags, unknown = record.flags & ~_HAS_DESCRIPTOR, 0xFFFFFFFF
    fields = 63, flags, record.method, record.dos_time, record.crc, unknown, unknown, 1, 20
    header = b"PK\3\4" + struct.pack("<HHHIIIIHH", *fields) + b"a"
    with scratch_folder() as scratch:
        with (path := scratch / "member.zip").open("wb") as file:
            file.write(header + struct.pack("<HHQQ", 1, 16, record.size, record.packed_size))
            file.writelines(packed)
            file.write(b"PK\5\6" + bytes(18))
        with reading(path, ["format_zip_streamable"]) as reader:
            for _ in reader.headers():
                yield from reader.chunks()
                break
