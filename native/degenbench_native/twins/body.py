"""The twin of `body.c`."""

import base64
import hashlib
import re
import zlib

from degenbench_native._malformed import Malformed
from degenbench_native.twins.hashing import Bytes

_PLAIN, _BASE64, _QUOTED_PRINTABLE, _YENC = range(4)


class BodyDecoder:
    """Unstuffs, decodes and hashes an article's body."""

    def __init__(self, encoding: int, stuffed: bool, sha256: bool, crc32: bool, /) -> None:
        self._encoding = encoding
        self._stuffed = stuffed
        self._sha256 = hashlib.sha256() if sha256 else None
        self._crc32 = 0 if crc32 else None
        self._group = b""
        self._padded = False

    def feed(self, lines: Bytes, start: int, base: int, /) -> tuple[bytes, int]:
        """Decode whole lines from `start` on. `lines` begins at offset `base` of the article.

        Returns the data and where it stopped: at the end, a terminator, or a yEnc `=y` line.
        """
        decode = (_plain, self._base64, _quoted_printable, _yenc)[self._encoding]
        pieces = []
        for line in re.findall(rb"[^\n]*\n|[^\n]+", bytes(lines[start:])):
            dot = int(self._stuffed and line.startswith(b"."))
            if (dot and line in (b".", b".\n", b".\r\n")) or (
                self._encoding == _YENC and line.startswith(b"=y")
            ):
                break
            pieces.append(decode(line[dot:], base + start + dot))
            start += len(line)
        data = b"".join(pieces)
        if self._sha256:
            self._sha256.update(data)
        if self._crc32 is not None:
            self._crc32 = zlib.crc32(data, self._crc32)
        return data, start

    def finish(self, offset: int, /) -> tuple[str | None, int | None]:
        """The digest and the CRC, as far as they were asked for. The data ended at `offset`."""
        if self._group:
            raise Malformed("the base64 data stops inside a group of four", offset)
        return self._sha256.hexdigest() if self._sha256 else None, self._crc32

    def _base64(self, line: bytes, offset: int) -> bytes:
        data = b""
        for token in re.finditer(rb"(?s)[ \t]*(?:[\r\n]|\Z)|(.)", line):
            if not (letter := token[1]):
                continue
            if letter == b"=":
                if len(self._group) < 2:
                    raise Malformed("misplaced base64 padding", offset + token.start())
                self._padded = True
            elif self._padded:
                raise Malformed("data after the base64 padding", offset + token.start())
            elif not (letter.isalnum() or letter in b"+/"):
                raise Malformed("not a base64 character", offset + token.start())
            self._group += letter
            if len(self._group) == 4:
                data += base64.b64decode(self._group)
                self._group = b""
        return data


def _plain(line: bytes, offset: int) -> bytes:
    return line


def _quoted_printable(line: bytes, offset: int) -> bytes:
    def replace(token: re.Match[bytes]) -> bytes:
        if token[0] == b"=":
            raise Malformed("bad quoted-printable escape", offset + token.start())
        return bytes.fromhex(token[1].decode()) if token[1] else b""

    return re.sub(rb"=([0-9A-Fa-f]{2})|=[ \t]*\r?\n|=|[ \t]+(?=\r?\n|\Z)", replace, line)


def _yenc(line: bytes, offset: int) -> bytes:
    data = bytearray()
    for token in re.finditer(rb"=?[^\r\n]", line):
        if token[0] == b"=":
            raise Malformed("yEnc escape at the end of a line", offset + token.start())
        data.append((token[0][-1] - 42 - (64 if len(token[0]) == 2 else 0)) % 256)
    return bytes(data)
