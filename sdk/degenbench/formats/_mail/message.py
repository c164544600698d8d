"""One mail message: its headers, and the key under which copies of it are the same."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator

BLOCK = 1 << 20
_LONGEST_HEAD = 256 << 10

_HEAD_END = re.compile(rb"\n\r?\n")
_HEADER = re.compile(rb"(?m)^([!-9;-~]+)[ \t]*:(.*(?:\n[ \t].*)*)")
# Mail stores write these for themselves, so they differ between copies of one message.
_BOOKKEEPING = re.compile(
    rb"\n(?i:status|content-length|lines|x-(?:status|keywords|uid|tuid|imapbase|gmail-labels"
    rb"|mozilla-(?:status2?|keys)))[ \t]*:.*(?:\n[ \t].*)*"
)
# Starting at the colon is several times faster than starting at the name.
_BINARY = re.compile(rb":(?<=(?i:content-transfer-encoding):)\s*(?i:binary)")


def head_size(message: bytes, start: int = 0, end: int | None = None) -> int:
    """How many bytes the headers take, with the empty line after them."""
    end = len(message) if end is None else end
    if message.startswith((b"\n", b"\r\n"), start, end):
        return message.index(b"\n", start) + 1 - start
    found = _HEAD_END.search(message, start, end)
    return (found.end() if found else end) - start


def mail_headers(message: bytes) -> dict[str, str]:
    """The first value of each header, unfolded but not decoded, by its name in lower case."""
    pairs = _HEADER.findall(message, 0, head_size(message))
    return {name.decode().lower(): unfolded(value) for name, value in reversed(pairs)}


def unfolded(value: bytes) -> str:
    """A header's value on one line. Raw 8-bit text is UTF-8 where it can be, else Latin-1."""
    value = value.replace(b"\r", b"").replace(b"\n", b"").strip()
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def mail_key(message: bytes | Iterable[bytes]) -> str:
    """A SHA-256 that copies of one message share. It may come in blocks of whole lines.

    Bookkeeping headers and line ends at the very end are left out. CRLF counts as LF, up to the
    first part that is declared binary: from there on a CR may be data.
    """
    digest, held_back, is_binary = hashlib.sha256(), b"", False
    for index, block in enumerate([message] if isinstance(message, bytes) else message):
        if not index:
            size = head_size(block, 0, min(len(block), _LONGEST_HEAD))
            head = _BOOKKEEPING.sub(b"", b"\n" + block[:size].replace(b"\r\n", b"\n"))
            block = head[1:] + block[size:]
        if not is_binary:
            binary = _BINARY.search(block)
            is_binary, cut = bool(binary), binary.start() if binary else len(block)
            if b"\r" in block:
                block = block[:cut].replace(b"\r\n", b"\n") + block[cut:]
        if text := block.rstrip(b"\r\n"):
            digest.update(held_back)
            digest.update(text)
            held_back = b""
        held_back += block[len(text) :]
    return digest.hexdigest()


def read_blocks(descriptor: int, offset: int, size: int) -> Iterator[bytes]:
    """A range of a file, cut at line ends. Only a line longer than a block is cut elsewhere."""
    end = offset + size
    while offset < end and (block := os.pread(descriptor, min(BLOCK, end - offset), offset)):
        if offset + len(block) < end:
            block = block[: block.rfind(b"\n") + 1] or block.removesuffix(b"\r") or block
        offset += len(block)
        yield block
