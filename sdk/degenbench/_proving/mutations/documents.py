"""JSON, JSON Lines and CSV as trees of values, to be changed and written back in kind."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from degenbench._base.text import decode_text
from degenbench._model.submission import MOST_DEPTH
from degenbench._proving.mutations import Mutations, writing

Place = tuple[str | int, ...]

_LONGEST_TEXT = 16 << 20


@dataclass(frozen=True)
class Document:
    """A file's values, and how to spell others as it does."""

    tree: Any
    spell: Callable[[Any], str]
    is_json: bool = False

    def with_every_leaf(self, name: str, change: Callable[[Any], object]) -> Mutations:
        """The mutation that changes all values, unless that changes nothing."""
        return self._becoming(name, _map_leaves(self.tree, change))

    def with_one(self, name: str, place: Place, value: object) -> Mutations:
        """The same for the value at one place."""
        return self._becoming(name, replaced(self.tree, place, value))

    def fields(self) -> dict[str, tuple[Place, Any]]:
        """Each list and leaf by name. Of a list's items the last stands for all."""
        return {name_of(place): (place, value) for place, value in walk(self.tree, ())}

    def _becoming(self, name: str, tree: object) -> Mutations:
        if (text := self.spell(tree)) != self.spell(self.tree):
            yield name, writing(text.encode())


def read_text(path: Path) -> str | None:
    """None for a folder, for binary data, and for a file too large to rewrite."""
    if not path.is_file() or path.stat().st_size > _LONGEST_TEXT:
        return None
    try:
        text = decode_text(path.read_bytes())
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def read_document(path: Path) -> Document | None:
    """None unless the file holds structured data."""
    return parse_document(text, path.suffix.lower()) if (text := read_text(path)) else None


def parse_document(text: str, suffix: str) -> Document | None:
    """The same for the text of a file whose name ends in `suffix`."""
    try:
        document = _parse(text, suffix)
        deepest = max((len(place) for place, _ in walk(document.tree, ())), default=0)
    except (ValueError, RecursionError, csv.Error):
        return None
    return document if deepest <= MOST_DEPTH else None


def _parse(text: str, suffix: str) -> Document:
    if suffix in (".jsonl", ".ndjson"):
        rows = [json.loads(line) for line in text.split("\n") if line.strip()]
        return Document(rows, lambda tree: "".join(json.dumps(row) + "\n" for row in tree))
    if suffix in (".csv", ".tsv"):
        return _parse_table(text)
    tree = json.loads(text)
    if suffix != ".json" and not isinstance(tree, dict | list):
        raise ValueError("a bare number is plain text")
    return Document(tree, json.dumps, is_json=True)


def _parse_table(text: str) -> Document:
    first_line = text.partition("\n")[0]
    delimiter = max(",;\t", key=first_line.count)
    heading, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    if not rows or len(set(heading)) < len(heading):
        raise ValueError("there is no heading")
    line_end = "\r\n" if first_line.endswith("\r") else "\n"
    tree = [dict(zip(heading, row, strict=True)) for row in rows]
    return Document(tree, partial(_spell_table, heading, delimiter, line_end))


def _spell_table(heading: list[str], delimiter: str, line_end: str, tree: Any) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end)
    writer.writerows([heading, *(row.values() for row in tree)])
    return text.getvalue()


def walk(tree: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """Each list and leaf of a tree that lies at `place`."""
    if not isinstance(tree, dict):
        yield place, tree
    if isinstance(tree, dict | list):
        for step, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from walk(item, (*place, step))


def name_of(place: Place) -> str:
    """Such as `rows[].size`."""
    return "".join("[]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")


def replaced(tree: Any, place: Place, value: object) -> object:
    """A copy of the tree with `value` at that place."""
    if not place:
        return value
    copy = tree.copy()
    copy[place[0]] = replaced(tree[place[0]], place[1:], value)
    return copy


def _map_leaves(tree: Any, change: Callable[[Any], object]) -> object:
    if isinstance(tree, dict):
        return {key: _map_leaves(item, change) for key, item in tree.items()}
    return [_map_leaves(item, change) for item in tree] if isinstance(tree, list) else change(tree)
