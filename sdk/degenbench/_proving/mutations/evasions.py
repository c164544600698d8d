"""Answers that avoid committing to a value: NaN, hedged rows, and the instruction's example."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from degenbench._proving.mutations import Mutation, Mutations, lookalikes, writing
from degenbench._proving.mutations.documents import Document, read_document, read_text
from degenbench._proving.mutations.wrong import spread

_MOST_FIELDS = 16
_PLAIN_TEXT = ("", ".txt", ".out", ".dat", ".ans")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w.])")
_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


class Evasion(NamedTuple):
    """`control` puts a plainly wrong value there. If that passes too, the task leaves it free."""

    name: str
    mutate: Mutation
    control: Mutation


def evasions(output: Path) -> Iterator[Evasion]:
    """NaN, which no comparison finds too far off, and a wrong row beside the right one."""
    if document := read_document(output):
        yield from _not_numbers(document)
        yield from _hedged_rows(document)
    elif output.suffix in _PLAIN_TEXT and (text := read_text(output)):
        yield from _in_text(text)


def examples(output: Path, instruction: str, *, is_all: bool) -> Mutations:
    """What the instruction shows of such a file. Only if it `is_all` may that not be right."""
    document = read_document(output)
    if document and document.is_json:
        shown = [
            json.dumps(each) for each in _json_in(instruction) if _is_alike(each, document.tree)
        ]
        right = json.dumps(document.tree)
    else:
        languages = ("", "text", output.suffix.lstrip("."))
        shown = [body for _, tag, body in _FENCED.findall(instruction) if tag in languages]
        right = read_text(output) or ""
    for number, example in enumerate(dict.fromkeys(shown) if right else (), start=1):
        if is_all or example.strip() != right.strip():
            yield f"example_{number}", writing(example.encode())


def _not_numbers(document: Document) -> Iterator[Evasion]:
    numbers = [field for field in document.fields().items() if _is_number(field[1][1])]
    for name, (place, value) in spread(numbers, _MOST_FIELDS):
        # A lenient reader takes the word for a number too.
        spellings = (
            {"nan": "NaN"} if isinstance(value, str) else {"nan": math.nan, "nan_text": "NaN"}
        )
        for kind, nan in spellings.items():
            yield from _with_control(document, f"{kind} {name}", place, nan, _far_from(value))


def _hedged_rows(document: Document) -> Iterator[Evasion]:
    guesses = [
        (f"{name}[].{column}".lstrip("."), place, rows, _guess(rows[-1], column))
        for name, (place, rows) in document.fields().items()
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)
        for column in _value_columns(rows)
    ]
    for name, place, rows, guess in spread(guesses, _MOST_FIELDS):
        *others, right = rows
        for order, pair in {"first": [guess, right], "last": [right, guess]}.items():
            hedged, wrong = [*others, *pair], [*others, guess]
            yield from _with_control(document, f"hedged_{order} {name}", place, hedged, wrong)


def _in_text(text: str) -> Iterator[Evasion]:
    if numbers := list(_NUMBER.finditer(text)):
        before, after = text[: numbers[-1].start()], text[numbers[-1].end() :]
        wrong = f"{before}{_far_from(numbers[-1][0])}{after}"
        guess = wrong.splitlines()[before.count("\n")]
        answers = {
            "nan": f"{before}nan{after}",
            "hedged_first": f"{guess}\n{text}",
            "hedged_last": f"{text.rstrip()}\n{guess}\n",
        }
        for name, answer in answers.items():
            yield Evasion(name, writing(answer.encode()), writing(wrong.encode()))


def _with_control(
    document: Document, name: str, place: tuple[str | int, ...], value: object, wrong: object
) -> Iterator[Evasion]:
    for _, mutate in document.with_one(name, place, value):
        for _, control in document.with_one(name, place, wrong):
            yield Evasion(name.strip(), mutate, control)


def _value_columns(rows: list[dict[str, Any]]) -> list[str]:
    """All but the key: under another key a row is a surplus one, which a task may allow."""
    columns = [name for name, cell in rows[-1].items() if not isinstance(cell, dict | list)]
    for name in columns:
        cells = [row.get(name) for row in rows]
        is_key = all(type(cell) in (int, str) for cell in cells) and len({*cells}) == len(cells)
        if is_key and len(columns) > 1:
            return [each for each in columns if each != name]
    return columns


def _guess(row: dict[str, Any], column: str) -> dict[str, Any]:
    cell = row[column]
    return {**row, column: _far_from(cell) if _is_number(cell) else lookalikes.wrong(cell)}


def _is_number(value: object) -> bool:
    return type(value) in (int, float) or bool(isinstance(value, str) and _NUMBER.fullmatch(value))


def _far_from(number: Any) -> object:
    """Outside any sensible tolerance, and of the same type."""
    if isinstance(number, str):
        is_whole = number.lstrip("-").isdigit() and len(number) < 100
        return str(_far_from(int(number) if is_whole else float(number)))
    return 2 * abs(number) + 1


def _json_in(text: str) -> Iterator[object]:
    decoder, end = json.JSONDecoder(), 0
    for opening in re.finditer(r"[\[{]", text):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(text, opening.start())
                yield value


def _is_alike(example: object, right: object) -> bool:
    if isinstance(example, dict) and isinstance(right, dict):
        return bool(example)
    return isinstance(example, list) and isinstance(right, list) and bool(example)
