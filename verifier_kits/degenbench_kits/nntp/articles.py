"""Writing articles as they go over the wire."""

import base64
import re
from email.utils import formatdate

from degenbench.kit import Stream
from degenbench_kits.nntp.files import GROUP

_LONGEST_LINE = 76
_POSTED = 1_700_100_000
_NEEDS_ESCAPE = re.compile(rb"[^!-<>-~]")


def head(message_id: str, subject: str, dotted: bool, stream: Stream) -> bytes:
    """The headers, with a date that says nothing of the order."""
    fields = {
        "Path": "spool.demo.invalid!not-for-mail",
        "From": "Station uplink <uplink@demo.invalid>",
        "Newsgroups": GROUP,
        "Subject": subject,
        "Date": formatdate(_POSTED + stream.between(0, 86_400), usegmt=True),
        "Message-ID": message_id,
        "MIME-Version": "1.0",
        "Content-Type": "application/octet-stream",
        "Content-Transfer-Encoding": "quoted-printable" if dotted else "base64",
    }
    return "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()


def body(data: bytes, dotted: bool) -> bytes:
    """The dot-stuffed body."""
    lines = _quoted_printable(data) if dotted else base64.encodebytes(data).splitlines()
    return b"".join((b"." + line if line.startswith(b".") else line) + b"\r\n" for line in lines)


def _quoted_printable(data: bytes) -> list[bytes]:
    """Every line ends in a soft break, placed before a dot wherever the line has one."""
    text = _NEEDS_ESCAPE.sub(lambda byte: b"=%02X" % byte[0][0], data)
    lines, at = [], 0
    while at < len(text):
        end = min(at + _LONGEST_LINE - 1, len(text))
        if (dot := text.rfind(b".", at + 1, end)) > 0:
            end = dot
        elif (escape := text.rfind(b"=", end - 2, end)) > at:
            end = escape
        lines.append(text[at:end] + b"=")
        at = end
    return lines
