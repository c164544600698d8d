"""Reading ratings as the page, a spreadsheet or a model saves them."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from degenbench import UsageError, formats
from degenbench.kit import StrPath, tidy
from degenbench_kits.conversation.tools.rubric import ABSTAINS, Key

RaterKind = Literal["person", "model"]

_KINDS: dict[str, RaterKind] = {"person": "person", "human": "person", "model": "model"}
_BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null")
_ABSTENTIONS = (ABSTAINS, "abstain", "cannot tell")


@dataclass(frozen=True)
class Rating:
    """One rater's view of one packet. What they left blank is None, or absent from `scores`."""

    packet: str
    rater: str
    kind: RaterKind
    author: str | None
    scores: Mapping[str, int]


def read_ratings(files: Iterable[StrPath], key: Key, encoding: str | None) -> list[Rating]:
    """A rating that comes twice counts once; two that differ are refused."""
    found: dict[tuple[str, str], tuple[Rating, str]] = {}
    raters: dict[str, tuple[str, RaterKind]] = {}
    # A heading may be retyped as "Rater kind". If it is missing, the first row says so.
    columns = [name for name in key.rubric.columns if name != "rater_kind"]
    for file in files:
        table = formats.read_table(file, having=columns, encoding=encoding)
        for record, line in zip(table.records, table.places, strict=True):
            place = f"{os.fspath(file)}: {line}"
            cells = {_text(k).casefold().replace(" ", "_"): _text(v) for k, v in record.items()}
            try:
                rating = _rating(cells, key, raters)
            except ValueError as error:
                raise UsageError(tidy(f"{place}: {error}")) from error
            if rating:
                first, where = found.setdefault((rating.rater, rating.packet), (rating, place))
                if first != rating:
                    twice = f"{rating.rater} rated {rating.packet} otherwise in {where}"
                    raise UsageError(tidy(f"{place}: {twice}; keep one of the two"))
    return [rating for rating, _ in found.values()]


def _text(value: object) -> str:
    return "" if value is None else " ".join(unicodedata.normalize("NFKC", str(value)).split())


def _rating(
    cells: Mapping[str, str], key: Key, raters: dict[str, tuple[str, RaterKind]]
) -> Rating | None:
    """None for a row that was not filled in. `raters` keeps each name's first spelling and kind."""
    questions = ("author", *key.rubric.scales)
    given = {q: cells[q] for q in questions if cells.get(q, "").casefold() not in _BLANKS}
    if not given:
        return None
    packet, name, kind = (cells.get(column, "") for column in ("packet", "rater", "rater_kind"))
    if (entry := key.packets.get(packet.lower())) is None:
        raise ValueError(f"the key has no packet {packet!r}; is it the key to these packets?")
    if not name:
        raise ValueError("rater is blank; every row needs the rater's name")
    if kind.casefold() not in _KINDS:
        raise ValueError(f"rater_kind must be person or model, not {kind!r}")
    rater, known = raters.setdefault(name.casefold(), (name, _KINDS[kind.casefold()]))
    if known != _KINDS[kind.casefold()]:
        raise ValueError(f"{name} is a {known} in an earlier row, and a {kind} here")
    author = _author(given.pop("author"), entry.letters) if "author" in given else None
    scores = {q: _score(q, text, len(key.rubric.scales[q].anchors)) for q, text in given.items()}
    return Rating(packet.lower(), rater, known, author, scores)


def _author(text: str, letters: tuple[str, ...]) -> str:
    if text.casefold() in _ABSTENTIONS:
        return ABSTAINS
    if text.upper() not in letters:
        raise ValueError(f"author must be one of {', '.join(letters)} or {ABSTAINS}, not {text!r}")
    return text.upper()


def _score(question: str, text: str, most: int) -> int:
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))) in range(1, most + 1):
            return int(number)
    raise ValueError(f"{question} must be a whole number from 1 to {most}, not {text!r}")
