"""Telling archives and compressed data by their first bytes, never by a name."""

import re
import zlib
from pathlib import Path

HEAD_BYTES = 32_774
"""Enough to reach the last signature, that of ISO 9660."""

COMPRESSIONS = {
    "gzip": rb"\x1f\x8b\x08[\0-\x1f]",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18",
    "lzip": rb"LZIP[\0\x01]",
    "compress": rb"\x1f\x9d[\x8c-\x90]",
}
_ARCHIVES = {
    "zip": rb"(PK00|PK\x07\x08)?PK\x03\x04|PK\x05\x06\0{16}",
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "cpio": rb"07070[12][0-9A-Fa-f]{104}|070707[0-7]{70}",
    "rar": rb"Rar!\x1a\x07(\0|\x01\0)",
    "iso": rb".{32769}CD001",
    # With a bad checksum, which the reader will then name.
    "tar": rb".{257}ustar(\x0000|  \0)",
}
_SIGNATURES = {**COMPRESSIONS, **_ARCHIVES}
_UNSUPPORTED = {
    "compressed with lzop": rb"\x89LZO\0",
    "compressed with lrzip": rb"LRZI",
    "compressed with grzip": rb"GRZipII",
    "a CAB archive": rb"MSCF\0",
    "an LHA archive": rb"..-l[hz].-",
    "an ar archive or a Debian package": rb"!<arch>\n",
    "an RPM package": rb"\xed\xab\xee\xdb",
    "a XAR archive": rb"xar!",
    "a WARC archive": rb"WARC/",
}
SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18(....)", re.S)
"""Of zstd and lz4, with its size."""
_BINARY_CPIO = (b"\xc7\x71", b"\x71\xc7")
# Its properties, its dictionary's size, a size that is unknown or credible, and the data's first 0.
_LZMA = re.compile(rb"[\0-\xe0](....)(?:\xff{8}|.{5}\0{3})\0", re.S)
_PROGRAMS = (b"MZ", b"\x7fELF")
_LONGEST_PROGRAM = 4 << 20
_PAYLOAD = re.compile(rb"(7z\xbc\xaf\x27\x1c)|Rar!\x1a\x07(?:\0..\x73|\x01\0.....\x01)", re.S)


def identify(head: bytes) -> str | None:
    """The format of data that starts with `head`, if it is one of ours."""
    if _is_tar_header(head):
        return "tar"
    while frame := SKIPPABLE_FRAME.match(head):
        head = head[8 + int.from_bytes(frame[1], "little") :]
    return _first_match(_SIGNATURES, head)


def identify_weakly(head: bytes) -> str | None:
    """By signs that are too weak to go by inside an archive, but do for a file that was named."""
    if head.startswith(_BINARY_CPIO):
        return "cpio"
    window = int.from_bytes(found[1], "little") if (found := _LZMA.match(head)) else 0
    is_round = window % (1 << 20) == 0 or (window % 4096 == 0 and window.bit_count() <= 2)
    return "lzma" if window and is_round else None


def unsupported(head: bytes) -> str | None:
    """What the data is, if it has a well-known format that is not one of ours."""
    return _first_match(_UNSUPPORTED, head)


def payload_offset(path: Path) -> int | None:
    """Where the 7z or RAR in a self-extracting program starts."""
    with path.open("rb") as file:
        data = file.read(_LONGEST_PROGRAM)
    for found in _PAYLOAD.finditer(data) if data.startswith(_PROGRAMS) else ():
        start = data[found.start() :][:32]
        # The program has the signature too, to look for it.
        if not found[1] or zlib.crc32(start[12:]).to_bytes(4, "little") == start[8:12]:
            return found.start()
    return None


def _first_match(marks: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, mark in marks.items() if re.match(mark, head, re.S)), None)


def _is_tar_header(head: bytes) -> bool:
    """The oldest TARs have no signature but their checksum."""
    stated = re.match(rb" *([0-7]+)[ \0]", head[148:156])
    if len(head) < 512 or stated is None:
        return False
    return int(stated[1], 8) == sum(head[:148] + b" " * 8 + head[156:512])
