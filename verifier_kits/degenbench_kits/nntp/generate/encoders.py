"""The lines of a body in each encoding, not yet dot-stuffed."""

import base64
import binascii
import re
import zlib
from typing import NamedTuple

_LONGEST_LINE = 76
_YENC_LINE = 128
_UUENCODED_BYTES = 45
_NEEDS_ESCAPE = re.compile(rb"[^!-<>-~]")
_PLUS_42 = bytes((byte + 42) % 256 for byte in range(256))
# The sign itself comes first, since each of the others adds one.
_CRITICAL = b"=\0\n\r\t "


class Place(NamedTuple):
    """Where a part belongs, as yEnc tells it."""

    name: str
    number: int
    total: int
    offset: int
    file_size: int


def quoted_printable(data: bytes) -> list[bytes]:
    """Every line ends in a soft break."""
    text = _NEEDS_ESCAPE.sub(lambda byte: b"=%02X" % byte[0][0], data)
    return [line + b"=" for line in _cut_before_dots(text, _LONGEST_LINE - 1, 2)]


def yenc(data: bytes, place: Place, posted: bytes) -> list[bytes]:
    """One part of yEnc 1.3. The CRC is that of `posted`, so that damage to `data` shows."""
    text = data.translate(_PLUS_42)
    for letter in _CRITICAL:
        text = text.replace(bytes([letter]), bytes([ord("="), letter + 64]))
    name, number, total, offset, size = place
    return [
        f"=ybegin part={number} total={total} line={_YENC_LINE} size={size} name={name}".encode(),
        f"=ypart begin={offset + 1} end={offset + len(data)}".encode(),
        *_cut_before_dots(text, _YENC_LINE, 1),
        f"=yend size={len(data)} part={number} pcrc32={zlib.crc32(posted):08x}".encode(),
    ]


def uuencode(data: bytes, name: str) -> list[bytes]:
    """From `begin` to `end`."""
    lines = (
        binascii.b2a_uu(data[at : at + _UUENCODED_BYTES], backtick=True).rstrip(b"\n")
        for at in range(0, len(data), _UUENCODED_BYTES)
    )
    return [f"begin 644 {name}".encode(), *lines, b"`", b"end"]


def multipart(data: bytes, name: str, boundary: str) -> list[bytes]:
    """A note, and then the data as an attachment."""
    opening = [
        f"--{boundary}",
        "Content-Type: text/plain; charset=us-ascii",
        "",
        "The next piece of the station archive is attached",
        "...and more will follow.",
        f"--{boundary}",
        "Content-Type: application/octet-stream",
        f'Content-Disposition: attachment; filename="{name}"',
        "Content-Transfer-Encoding: base64",
        "",
    ]
    closing = f"--{boundary}--".encode()
    return [*map(str.encode, opening), *base64.encodebytes(data).splitlines(), closing]


def _cut_before_dots(text: bytes, width: int, escape_size: int) -> list[bytes]:
    """Each break lies before a dot wherever the line has one, and never inside an escape."""
    lines, at = [], 0
    while at < len(text):
        end = min(at + width, len(text))
        if (dot := text.rfind(b".", at + 1, end)) > 0:
            end = dot
        elif (escape := text.rfind(b"=", end - escape_size, end)) > at:
            end = escape
        lines.append(text[at:end])
        at = end
    return lines
