"""The parts of a multipart MIME article that can hold a file."""

import re
from collections.abc import Iterator

from degenbench._base.errors import FormatError
from degenbench.formats._mail.message import head_size, mail_headers
from degenbench.formats._mail.mime import (
    MOST_DEPTH,
    decode_words,
    first_word,
    parameter_of,
    part_spans,
)

_SIGNATURE = re.compile(r"application/(x-)?(pgp|pkcs7)-signature")
_COMMENT = re.compile(r"\([^()]*\)")
_INLINE_FILE = re.compile(rb"(?m)^(?:=ybegin |begin +[0-7]{3})")


def file_name(fields: bytes) -> str | None:
    """The name that MIME headers give to their content."""
    headers = mail_headers(fields)
    name = parameter_of(headers.get("content-disposition", ""), "filename")
    name = name or parameter_of(headers.get("content-type", ""), "name")
    return decode_words(name) if name else None


def candidates(
    fields: bytes, body: bytes, offset: int, depth: int = 0
) -> Iterator[tuple[bytes, int, bool]]:
    """Each such part as an article of its own, its offset, and whether it is an attachment."""
    if depth > MOST_DEPTH:
        raise FormatError(f"MIME parts are nested more than {MOST_DEPTH} deep", offset)
    boundary = (parameter_of(mail_headers(fields)["content-type"], "boundary") or "").encode()
    if not boundary:
        raise FormatError("the multipart article names no boundary", offset)
    if b"\n--%s--" % boundary not in body:
        raise FormatError("truncated: no closing MIME boundary", offset + len(body))
    for start, end in part_spans(b"\r\n" + body, 2, len(body) + 2, boundary):
        part, at = body[start - 2 : end - 2], offset + start - 2
        size = head_size(part)
        headers = mail_headers(part)
        declared = _COMMENT.sub("", headers.get("content-type", "")).strip(' \t";')
        kind = first_word(declared) or "text/plain"
        if kind.startswith("multipart/"):
            yield from candidates(part[:size], part[size:], at + size, depth + 1)
            continue
        is_attached = bool(file_name(part[:size])) or not kind.startswith("text/")
        if _SIGNATURE.fullmatch(kind) or not (is_attached or _INLINE_FILE.search(part)):
            continue
        encoding = first_word(headers.get("content-transfer-encoding", ""))
        if encoding == "quoted-printable" and part.endswith(b"="):
            # The boundary took the line break of this soft one.
            part += b"\r\n"
        yield (part if headers else b"222\r\n" + part[size:]), at, is_attached
