"""The shell scripts that trials are made of."""

import base64
import shlex
from contextlib import suppress
from pathlib import PurePosixPath

_END = "END_OF_TRIAL"


def printing(data: bytes, redirection: str = "") -> str:
    """Prints exactly these bytes, which stay legible if they are text."""
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode()):
            return f"printf %s {shlex.quote(text)} {redirection}".rstrip() + "\n"
    return f"base64 -d {redirection} <<{_END}\n{base64.encodebytes(data).decode()}{_END}\n"


def writing(path: str, data: bytes) -> str:
    """Gives a file these contents. One that exists keeps its owner and mode."""
    folder = shlex.quote(str(PurePosixPath(path).parent))
    return f"mkdir -p {folder}\n{printing(data, f'>{shlex.quote(path)}')}"
