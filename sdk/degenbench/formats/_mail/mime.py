"""The attachments of a message, sliced from its bytes.

`email` rewrites nested messages, stops at padding inside base64 and misreads common file names,
all without a word.
"""

import binascii
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from urllib.parse import unquote_to_bytes

from degenbench._base.errors import FormatError
from degenbench.formats._mail.message import head_size, mail_headers

MOST_DEPTH = 100

_PARAMETER = re.compile(r';\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))')
_WORD = re.compile(r"=\?([^?*\s]+)(?:\*[^?\s]*)?\?([BbQq])\?([^?]*)\?=")
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t]*(\r?)(?=\n|\Z)")
# Python has these codecs and mail does not; the first two take quadratic time.
_NO_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
_MESSAGES = ("message/rfc822", "message/global")


@dataclass(frozen=True, slots=True)
class MailAttachment:
    """A decoded part. Unless it came as base64 or binary, its lines end in LF."""

    filename: str | None
    content_type: str
    data: bytes


def mail_attachments(message: bytes) -> Iterator[MailAttachment]:
    """Every part but unnamed inline text. An attached message is followed by its own."""
    return _walk(message, 0, len(message), "text/plain", 0)


def decode_words(text: str) -> str:
    """Decode RFC 2047 words. Neighbours are joined first, since a character may span two."""
    pieces: list[str] = []
    charset, pending, at = "", b"", 0
    for word in _WORD.finditer(text):
        between, at = text[at : word.start()], word.end()
        if not charset or between.strip() or word[1].lower() != charset:
            pieces += [
                _as_text(pending, charset),
                between if between.strip() or not charset else "",
            ]
            charset, pending = word[1].lower(), b""
        data = word[3].encode()
        pending += _base64(data) if word[2] in "Bb" else binascii.a2b_qp(data, header=True)
    return "".join([*pieces, _as_text(pending, charset), text[at:]])


def _walk(data: bytes, start: int, end: int, default: str, depth: int) -> Iterator[MailAttachment]:
    if depth > MOST_DEPTH:
        raise FormatError(f"MIME parts are nested more than {MOST_DEPTH} deep", start)
    body = start + head_size(data, start, end)
    headers = mail_headers(data[start:body])
    declared, disposition = (headers.get(f"content-{name}", "") for name in ("type", "disposition"))
    kind = first_word(declared) or default
    boundary = kind.startswith("multipart/") and parameter_of(declared, "boundary")
    if boundary and (parts := list(part_spans(data, body, end, boundary.encode()))):
        inner = _MESSAGES[0] if kind == "multipart/digest" else "text/plain"
        for part in parts:
            yield from _walk(data, *part, inner, depth + 1)
        return
    name = parameter_of(disposition, "filename") or parameter_of(declared, "name")
    if name or first_word(disposition) == "attachment" or not kind.startswith("text/"):
        encoding = first_word(headers.get("content-transfer-encoding", ""))
        decoded = _decode(data[body:end], encoding)
        yield MailAttachment(decode_words(name) if name else None, kind, decoded)
        if kind in _MESSAGES:
            yield from _walk(decoded, 0, len(decoded), "text/plain", depth + 1)


def part_spans(data: bytes, body: int, end: int, boundary: bytes) -> Iterator[tuple[int, int]]:
    """Where each part lies. Without a closing boundary, the last one runs to the end."""
    delimiter, start, at = b"\n--" + boundary, None, body - 2
    while (at := data.find(delimiter, at + 1, end)) >= 0:
        if not (line := _AFTER_BOUNDARY.match(data, at + len(delimiter), end)):
            continue
        if start is not None:
            # Where lines end in LF, a CR before the boundary is the part's last byte.
            is_crlf = line[2] or (line.end() == end and data[start - 2 : start] == b"\r\n")
            stop = at - bool(is_crlf and data[at - 1] == ord("\r"))
            yield start, max(start, stop)
        if line[1]:
            return
        start = min(line.end() + 1, end)
    if start is not None:
        yield start, end


def first_word(value: str) -> str:
    """A header's value without its parameters, in lower case."""
    return re.split(r"[\s;(]", value, maxsplit=1)[0].strip('"').lower()


def parameter_of(header: str, name: str) -> str | None:
    """The RFC 2231 form wins over the plain one, which is there for older readers."""
    values = {
        key.lower(): re.sub(r'\\(["\\])', r"\1", quoted) or bare.strip()
        for key, quoted, bare in reversed(_PARAMETER.findall(header))
    }
    numbered = (f"{name}*{n}" + "*" * (f"{name}*{n}*" in values) for n in count())
    keys = [f"{name}*"] if f"{name}*" in values else list(takewhile(values.__contains__, numbered))
    if not keys:
        return values.get(name)
    charset = "utf-8"
    if keys[0].endswith("*") and values[keys[0]].count("'") >= 2:
        charset, _, values[keys[0]] = values[keys[0]].split("'", 2)
    sections = (unquote_to_bytes(values[k]) if k[-1] == "*" else values[k].encode() for k in keys)
    return _as_text(b"".join(sections), charset)


def _as_text(data: bytes, charset: str) -> str:
    with suppress(LookupError, ValueError):
        if codecs.lookup(charset or "utf-8").name not in _NO_CHARSETS:
            # Encoding it again refuses the lone surrogates that UTF-7 can spell.
            return data.decode(charset or "utf-8").encode().decode()
    return data.decode("latin-1")


def _decode(body: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        return _base64(body)
    if encoding == "binary":
        return body
    lines = body.replace(b"\r\n", b"\n")
    if encoding == "quoted-printable":
        return binascii.a2b_qp(b"\n".join(line.rstrip(b" \t") for line in lines.split(b"\n")))
    return lines


def _base64(text: bytes) -> bytes:
    """Some senders pad each chunk and some never pad. One letter left over holds no byte."""
    runs = text.translate(None, _NOT_BASE64).split(b"=")
    return b"".join(
        binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs
    )
