"""Turning a file's bytes into text."""

import codecs

import webencodings


def decode_text(data: bytes, *, strict: bool = True) -> str:
    """Decode a text file as editors and shells save it: UTF-8, or UTF-16 with a BOM.

    Unless `strict`, it never fails, and keeps bytes that are not UTF-8 as `os.fsdecode` does.
    """
    return str(webencodings.decode(data, webencodings.UTF8, "strict" if strict else __name__)[0])


def _kept(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, which fails on damaged UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    damaged = error.object[error.start : error.end]
    return "".join(chr(0xDC00 + byte) if byte > 127 else "\ufffd" for byte in damaged), error.end


codecs.register_error(__name__, _kept)
