"""Reading what a message says, by which two copies of it are compared."""

import re

from degenbench import FormatError
from degenbench.formats import mail_attachments, mail_headers, mail_key, sha256_many
from degenbench_kits.mail.shared.files import Attachment, Contents

_CRLF = re.compile(rb"(?<!\r)\r+\n")


def describe(message: bytes) -> Contents:
    """Read a message, which may be anything at all."""
    headers = mail_headers(message)
    headline = " ".join(headers.get(name, "") for name in ("message-id", "date", "subject"))
    try:
        parts = list(mail_attachments(message))
    except FormatError:
        # Nested too deeply to decode. Its text is still compared in full.
        parts = []
    hashes = sha256_many((part.data for part in parts), threads=1)
    return Contents(
        headline=" ".join(headline.split()),
        text=mail_key(_CRLF.sub(b"\n", message) if b"\r" in message else message),
        attachments=tuple(
            Attachment(filename=part.filename, sha256=digest)
            for part, digest in zip(parts, hashes, strict=True)
        ),
    )
