"""Reading back what `writers` writes, to spot archives in material and for the second solver.

Only the reader for 7z shares code with the oracle.
"""

import bz2
import calendar
import gzip
import io
import lzma
import stat
import struct
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace

from degenbench import formats
from degenbench.kit import scratch_folder


@dataclass(frozen=True)
class Record:
    """A member. `mode` has its type bits, and `data` is also a symbolic link's text."""

    name: bytes
    mode: int
    mtime: int
    data: bytes
    is_utf8: bool = False
    first_name: bytes | None = None
    """Set on a hard link."""
    dos_time: int | None = None
    """A ZIP's other time, read as UTC."""


def decompress(data: bytes) -> bytes:
    """Undo every layer of compression."""
    if data.startswith(b"\x1f\x8b"):
        return decompress(gzip.decompress(data))
    if data.startswith(b"BZh"):
        return decompress(bz2.decompress(data))
    if data.startswith(b"\xfd7zXZ"):
        return decompress(lzma.decompress(data))
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        import libarchive

        with libarchive.memory_reader(data, "raw", "zstd") as stream:
            return decompress(b"".join(block for entry in stream for block in entry.get_blocks()))
    return data


def records(data: bytes, *, reads_on: bool) -> list[Record] | None:
    """The members of an uncompressed archive, or None for any other data."""
    if data[257:262] == b"ustar":
        return list(_tar(data, reads_on))
    readers = {b"PK\3\4": _zip, b"070701": _cpio, b"7z\xbc\xaf": _seven_zip}
    return next((list(read(data)) for mark, read in readers.items() if data.startswith(mark)), None)


def _tar(data: bytes, reads_on: bool) -> Iterator[Record]:
    with tarfile.open(fileobj=io.BytesIO(data), ignore_zeros=reads_on, encoding="utf-8") as tar:
        for info in tar:
            name, link = (t.encode("utf-8", "surrogateescape") for t in (info.name, info.linkname))
            kind = stat.S_IFDIR if info.isdir() else stat.S_IFLNK if info.issym() else stat.S_IFREG
            contents = link if info.issym() else data[info.offset_data :][: info.size]
            first_name = link if info.islnk() else None
            yield Record(name, kind | info.mode, int(info.mtime), contents, first_name=first_name)


def _zip(data: bytes) -> Iterator[Record]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in archive.infolist():
            is_utf8 = bool(info.flag_bits & 0x800)
            name = info.orig_filename.encode("utf-8" if is_utf8 else "cp437").rstrip(b"/")
            (mtime,) = struct.unpack_from("<I", info.extra, info.extra.index(b"UT") + 5)
            mode, dos_time = info.external_attr >> 16, calendar.timegm(info.date_time)
            yield Record(name, mode, mtime, archive.read(info), is_utf8, dos_time=dos_time)


def _cpio(data: bytes) -> Iterator[Record]:
    by_inode: dict[int, list[Record]] = {}
    at = 0
    while True:
        fields = struct.unpack(">13I", bytes.fromhex(data[at + 6 : at + 110].decode()))
        inode, mode, _, _, _, mtime, size, *_, name_size, _ = fields
        name = data[at + 110 : at + 109 + name_size]
        if name == b"TRAILER!!!":
            break
        start = (at + 110 + name_size + 3) // 4 * 4
        by_inode.setdefault(inode, []).append(Record(name, mode, mtime, data[start : start + size]))
        at = (start + size + 3) // 4 * 4
    for *others, last in by_inode.values():
        yield last
        yield from (replace(other, first_name=last.name) for other in others)


def _seven_zip(data: bytes) -> Iterator[Record]:
    with scratch_folder() as scratch:
        (scratch / "archive").write_bytes(data)
        for entry in formats.read_archive(scratch / "archive", store=scratch).entries:
            mode = (stat.S_IFREG if entry.stored else stat.S_IFDIR) | (entry.mode or 0)
            contents = entry.stored.read_bytes() if entry.stored else b""
            yield Record(entry.path.encode(), mode, entry.mtime or 0, contents, is_utf8=True)
