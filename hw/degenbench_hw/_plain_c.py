"""Finding the ways by which C source can put words of its own choosing among the code."""

import re

# Directives that survive preprocessing, literals, numbers, names and brackets. Literals are
# matched only so that nothing inside them counts.
_TOKEN = re.compile(
    rb"""^\#.*|(?:u8|[uUL])?R"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    rb"|\.?\d(?:[eEpP][+-]|[\w.$])*|[\w$\\\x80-\xff]+|<:|:>|\S",
    re.MULTILINE,
)
_ASSEMBLY = {b"asm", b"__asm", b"__asm__"}
_ATTRIBUTE = {b"__attribute", b"__attribute__"}
# The text in these goes to the assembler as it stands.
_VERBATIM = {b"section", b"alias", b"weakref", b"symver", b"ifunc"}
_SIGNS = (*_ASSEMBLY, *_VERBATIM, b'R"')
"""Every objection needs one of these somewhere in the text."""
_OPENING, _CLOSING = {b"(", b"[", b"<:"}, {b")", b"]", b":>"}
_SQUARE = {b"[", b"<:"}


def objection(preprocessed: bytes) -> str:
    """What the source uses beyond plain C, if anything. Macros are expanded, so none hides it."""
    if not any(sign in preprocessed for sign in _SIGNS):
        return ""
    depth, previous = 0, b""
    attribute_depth: int | None = None
    for match in _TOKEN.finditer(preprocessed):
        token = match[0]
        if token.startswith(b"#"):
            continue
        if token in _ASSEMBLY:
            return "inline assembly"
        if token.endswith(b'R"') and not token.startswith(b'"'):
            return "a raw string"
        if attribute_depth is None:
            if token in _ATTRIBUTE or {previous, token} <= _SQUARE:
                attribute_depth = depth
        elif token == b"(" and previous.strip(b"_") in _VERBATIM:
            return f"the attribute {previous.strip(b'_').decode()}"
        depth += (token in _OPENING) - (token in _CLOSING)
        if token in _CLOSING and depth == attribute_depth:
            attribute_depth = None
        previous = token
    return ""
