"""Making declarations, as people copy them from headers, fit for a parser of plain C."""

import re
from pathlib import Path

from degenbench import UsageError
from degenbench.kit import decode_text, read_file

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_DEFINE = re.compile(r"[ \t]*#[ \t]*define[ \t]+(\w+)(?![\w(])(.*)", re.DOTALL)
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
_COUNTED_BY = re.compile(r"\*\s*(\w+)\s+__counted_by\s*\(([^()]*)\)")
_VECTOR = re.compile(r"\b(?:__)?vector\s+((?:(?:un)?signed\s+|bool\s+)?(?:char|short|int|float))\b")
_NOISE = re.compile(r'\b(?:__restrict(?:__)?|__inline(?:__)?|__extension__)\b|extern\s*"C"')
# The manual pages write a length that is declared later as `[.n]`; the parser misreads `[*n]`.
_FORWARD = re.compile(r"(?<=\[)(\s*(?:restrict\s+)?)[.*]+(?=[A-Za-z_])")
_MOST_CHARACTERS = 1 << 20


def read_declarations(given: str) -> str:
    """`given` is C, or else the name of a file of it."""
    is_c = re.search(r"\)\s*(;|$)", given) and not Path(given[:255]).is_file()
    return given if is_c else decode_text(read_file(given), strict=False)


def plain_c(text: str) -> str:
    """Without comments, directives and extensions. Every line keeps its number."""
    text = _COMMENT.sub(_line_ends, "\n".join(text.splitlines()))
    macros = [found for line in _DIRECTIVE.findall(text) if (found := _DEFINE.match(line))]
    text = _DIRECTIVE.sub(_line_ends, text)
    for macro in reversed(macros):
        if len(text) > _MOST_CHARACTERS:
            break
        body = " ".join(macro[2].replace("\\", " ").split())
        text = re.sub(rf"\b{macro[1]}\b", body, text)
    if len(text) > _MOST_CHARACTERS:
        raise UsageError(f"the declarations have more than {_MOST_CHARACTERS:,} characters")
    for attribute in _ATTRIBUTE.findall(text):
        if re.search("packed|aligned|vector_size|mode", attribute):
            raise UsageError(f"cannot lay out {attribute}; spell the layout out with byte arrays")
    text = _NOISE.sub("", _FORWARD.sub(r"\1", _ATTRIBUTE.sub(_line_ends, text)))
    text = _VECTOR.sub(lambda found: f"__vector_{'_'.join(found[1].split())}", text)
    # A prototype that is typed on a command line seldom has its semicolon.
    return _COUNTED_BY.sub(r"(*\1)[\2]", text).rstrip() + ";"


def _line_ends(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n")
