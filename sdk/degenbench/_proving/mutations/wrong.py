"""Answers that look right and are not."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from degenbench._proving.mutations import Mutations, lookalikes, writing
from degenbench._proving.mutations.documents import Document, read_document, read_text

T = TypeVar("T")

_MOST_FIELDS = 40


def wrong_values(output: Path) -> Mutations:
    """Structured data that keeps its shape and loses all its values. No checker may pass these."""
    if document := read_document(output):
        yield from document.with_every_leaf("all_null", lambda leaf: None)
        yield from document.with_every_leaf("wrong_values", lookalikes.wrong)
        yield from document.with_every_leaf("every_candidate", lookalikes.candidates)


def near_misses(output: Path) -> Mutations:
    """Smaller changes to a file. One may hit what a task leaves free, so a person must judge."""
    text = read_text(output)
    if document := read_document(output):
        yield from document.with_every_leaf("dummy", lookalikes.dummy)
        yield from _one_field_wrong(document)
    elif text and text.strip():
        yield from ((name, writing(other.encode())) for name, other in _wrong_texts(text).items())
    yield from _wrong_bytes(output, is_text=text is not None)


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    """All items, or so many at even steps from the first to the last."""
    if len(items) <= most:
        return items
    return [items[step * (len(items) - 1) // (most - 1)] for step in range(most)]


def change_byte(offset: int, path: Path) -> None:
    """A digit stays a digit, and a letter a letter."""
    with path.open("r+b") as file:
        file.seek(offset)
        old = file.read(1)
        file.seek(offset)
        is_plain = old.isalnum()
        file.write(
            str(lookalikes.wrong(old.decode())).encode() if is_plain else bytes([old[0] ^ 1])
        )


def _one_field_wrong(document: Document) -> Mutations:
    for name, (place, value) in spread(list(document.fields().items()), _MOST_FIELDS):
        changed: dict[str, object] = {"wrong": lookalikes.wrong(value)}
        if isinstance(value, list):
            changed = {"item_dropped": value[:-1], "item_repeated": value + value[-1:]}
            changed |= {"no_items": []} if len(value) > 1 else {}
        for kind, other in changed.items():
            yield from document.with_one(f"{kind} {name}".strip(), place, other)


def _wrong_texts(text: str) -> dict[str, str]:
    values, lines = lookalikes.values_in(text), text.strip().splitlines(keepends=True)
    if not values:
        return {}
    dummy, end = lookalikes.with_others(text, values), values[-1].end()
    listed = (dummy, text, lookalikes.with_others(dummy, lookalikes.values_in(dummy)))
    texts = {
        "dummy": dummy,
        "every_candidate": "".join(f"{each.rstrip()}\n" for each in listed),
        "negated": f"not {text}",
        "value_lengthened": f"{text[:end]}7{text[end:]}",
        "line_repeated": f"{text.rstrip()}\n{lines[-1]}\n",
    }
    if len(lines) > 1:
        texts["line_dropped"] = "".join(lines[:-1])
    if len(values) > 1:
        for value in spread(values, _MOST_FIELDS):
            texts[f"wrong {value[0][:40]}"] = lookalikes.with_others(text, [value])
    return texts


def _wrong_bytes(output: Path, *, is_text: bool) -> Mutations:
    # White space and punctuation in a text may mean nothing.
    telling: Sequence[int] = range(output.stat().st_size)
    if is_text:
        data = output.read_bytes()
        ends = (len(data) // 2, len(data))
        found = (
            next((n for n in range(end)[::-1] if data[n : n + 1].isalnum()), -1) for end in ends
        )
        telling = [offset for offset in found if offset >= 0]
    if telling:
        middle, last = telling[(len(telling) - 1) // 2], telling[-1]
        yield "cut_short", lambda path: os.truncate(path, last)
        yield "last_byte_changed", partial(change_byte, last)
        if middle != last:
            yield "cut_in_half", lambda path: os.truncate(path, middle)
            yield "byte_changed", partial(change_byte, middle)
    yield "trailing_bytes", _append


def _append(path: Path) -> None:
    with path.open("ab") as file:
        file.write(b"surplus\n")
