"""The parts of the instruction that a task has only if its mail bears them out."""

import re
from collections.abc import Sequence

from degenbench_kits.mail.generate.store import Store
from degenbench_kits.mail.shared.files import GMAIL, MOZILLA

_DIALECTS = {
    "mboxo": "were given a `>`. Remove it from lines that start with `>From `, and from no others.",
    "mboxrd": (
        "were given a `>`, and so were those with any number of `>` before `From `. Remove one."
    ),
    "mboxcl2": (
        "are not quoted, and may look just like a separator. `Content-Length` gives the body's "
        "bytes."
    ),
    "unescaped": "are not quoted, but never look like a whole separator.",
}
_MARKS = {
    "Status": "a letter in `Status` and `X-Status`",
    MOZILLA: f"a hexadecimal bit in `{MOZILLA}`",
    GMAIL: f"a whole label in the comma-separated list of `{GMAIL}`",
}
_BINARY = re.compile(rb"(?i)content-transfer-encoding:\s*binary")


def blanks_for(stores: Sequence[Store]) -> dict[str, str]:
    """`stores` are those of the grown collection."""
    dialects, styles = {s.mailbox.dialect for s in stores}, {s.style for s in stores}
    has_crlf = any(store.line_end == "\r\n" for store in stores)
    has_binary = any(_BINARY.search(store.render()) for store in stores)
    return {
        "zone": "\nunless a zone such as `-0330` stands before the year" * (GMAIL in styles),
        "line_ends": "LF or in CRLF" if has_crlf else "LF",
        "dialects": "\n".join(f"| `{d}` | {t} |" for d, t in _DIALECTS.items() if d in dialects),
        "marks": ";\n".join(text for style, text in _MARKS.items() if style in styles),
        "binary": "\n  In a part that is declared `binary`, CR and LF are data." * has_binary,
    }
