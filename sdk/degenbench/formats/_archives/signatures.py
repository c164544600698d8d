"""Telling archives and compressed data by their first bytes, never by a name."""

import re

HEAD_BYTES = 32_774
"""Enough to reach the last signature, that of ISO 9660."""

COMPRESSIONS = {
    "gzip": rb"\x1f\x8b\x08[\0-\x1f]",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\0\0\0....\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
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


def identify(head: bytes) -> str | None:
    """The format of data that starts with `head`, if it is one of ours."""
    if _is_tar_header(head):
        return "tar"
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.S)), None)


def _is_tar_header(head: bytes) -> bool:
    """The oldest TARs have no signature but their checksum."""
    stated = re.match(rb" *([0-7]+)[ \0]", head[148:156])
    if len(head) < 512 or stated is None:
        return False
    return int(stated[1], 8) == sum(head[:148] + b" " * 8 + head[156:512])
