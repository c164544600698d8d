"""Finding the keys in a keyring: binary or armored OpenPGP (RFC 9580), or GnuPG's keybox."""

import base64
import hashlib
import re
from collections.abc import Iterator

PUBLIC_KEY = 6

_KEY_TAGS = (5, PUBLIC_KEY, 7, 14)
_ARMOR_START = b"-----BEGIN PGP"
_BASE64_LINE = re.compile(rb"[A-Za-z0-9+/]+=*")
_KEYBOX_MAGIC = b"KBXf"
_KEYBOX_OPENPGP = b"\2"


def framed_key(body: bytes) -> bytes:
    """A key packet as fingerprints and signatures cover it."""
    return b"\x99" + (len(body) & 0xFFFF).to_bytes(2) + body


def fingerprint(body: bytes) -> str:
    """The fingerprint of a version 4 key."""
    return hashlib.sha1(framed_key(body), usedforsecurity=False).hexdigest().upper()


def fingerprints(keyring: bytes) -> set[str]:
    """Of every key and subkey. Raises `ValueError` for what is no keyring."""
    return {fingerprint(body) for tag, body in _packets(as_packets(keyring)) if tag in _KEY_TAGS}


def as_packets(keyring: bytes) -> bytes:
    """The keyring in the binary form that gpgv reads."""
    if keyring[8:12] == _KEYBOX_MAGIC:
        return b"".join(_keybox_blocks(keyring))
    if keyring[:1] >= b"\x80" and not keyring.startswith(b"\xef\xbb\xbf"):
        return keyring
    if keyring and _ARMOR_START not in keyring:
        raise ValueError("it is not an OpenPGP keyring")
    blocks = (block.partition(b"-----END")[0] for block in keyring.split(_ARMOR_START)[1:])
    return b"".join(
        base64.b64decode(b"".join(filter(_BASE64_LINE.fullmatch, map(bytes.strip, lines))))
        for lines in map(bytes.splitlines, blocks)
    )


def _keybox_blocks(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        size, start, length = (int.from_bytes(data[at + n : at + n + 4]) for n in (0, 8, 12))
        if size < 16:
            raise ValueError(f"the keybox is damaged at byte {at}")
        if data[at + 4 : at + 5] == _KEYBOX_OPENPGP:
            yield data[at + start : at + min(start + length, size)]
        at += size


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        header = _header(data[at : at + 6].ljust(6, b"\0"))
        if header is None or at + header[1] + header[2] > len(data):
            raise ValueError(f"the keyring is damaged at byte {at}")
        tag, skip, length = header
        yield tag, data[at + skip : at + skip + length]
        at += skip + length


def _header(head: bytes) -> tuple[int, int, int] | None:
    """A packet's tag, and the lengths of its header and body. No keyring has open-ended ones."""
    first, second = head[:2]
    if first >> 6 == 2 and first & 3 != 3:
        skip = 1 + (1 << (first & 3))
        return first >> 2 & 15, skip, int.from_bytes(head[1:skip])
    if first >> 6 != 3 or 224 <= second < 255:
        return None
    if second == 255:
        return first & 63, 6, int.from_bytes(head[2:])
    if second < 192:
        return first & 63, 2, second
    return first & 63, 3, (second - 192 << 8) + head[2] + 192
