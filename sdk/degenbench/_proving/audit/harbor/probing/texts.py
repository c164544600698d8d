"""Plain text as a tree of values, so that it can be changed like JSON."""

import re
from functools import partial
from typing import Any

from degenbench._proving.mutations.documents import Document, parse_document

_KEY = r"[A-Za-z_][\w./-]{0,50}(?: [\w.()/-]{1,30}){0,3}"
_PAIR = re.compile(rf"(\s*(?:[-*] )?)({_KEY})(\s*=\s*|:\s+|:(?=[^/\s]))(\S.*?)\s*")
_ITEMS = re.compile(r"[^\s,]+(?:(, ?)[^\s,]+)+")
_NUMBER = re.compile(r"\d{1,3}(,\d{3})+(\.\d+)?")

_Places = dict[str | int, tuple[int, int, int]]
"""For each value its line, start and end. A line without a key goes by its number."""


def as_document(text: str, suffix: str) -> Document | None:
    """JSON, JSON Lines, CSV, lines of `key: value`, or else a list of lines."""
    if document := parse_document(text, suffix):
        return document
    lines = text.split("\n")
    filled = [n for n, line in enumerate(lines) if line.strip() and line.lstrip()[0] not in "#;"]
    pairs = {n: match for n in filled if (match := _PAIR.fullmatch(lines[n]))}
    keys = [match[2] for match in pairs.values()]
    places: _Places
    if pairs and 2 * len(pairs) >= len(filled) and 3 * len(set(keys)) > 2 * len(keys):
        places = {n: (n, 0, len(lines[n].rstrip())) for n in filled if n not in pairs}
        places |= {match[2]: (n, *match.span(4)) for n, match in pairs.items()}
    elif len(filled) == 1:
        places = {"": (filled[0], 0, len(lines[filled[0]].rstrip()))}
    elif filled:
        body = text.rstrip("\n")
        return Document(body.split("\n"), lambda rows: "\n".join(rows) + text[len(body) :])
    else:
        return None
    tree = {key: _value(lines[n][start:end]) for key, (n, start, end) in places.items()}
    return Document(tree, partial(_spell, lines, places))


def _value(text: str) -> str | list[str]:
    match = _ITEMS.fullmatch(text)
    is_list = match and not _NUMBER.fullmatch(text) and text[0] not in "[({\"'"
    return re.split(", ?", text) if is_list else text


def _spell(lines: list[str], places: _Places, tree: Any) -> str:
    spelt = lines.copy()
    for key, (n, start, end) in places.items():
        comma = ", " if ", " in lines[n][start:end] else ","
        value = comma.join(tree[key]) if isinstance(tree[key], list) else tree[key]
        spelt[n] = f"{lines[n][:start]}{value}{lines[n][end:]}"
    return "\n".join(spelt)
