"""Wrong answers and harmless rewrites of one data file."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

from degenbench._proving.audit.harbor.probing import values
from degenbench._proving.audit.harbor.probing.instruction import Instruction
from degenbench._proving.audit.harbor.probing.probe import Probe, Severity, mildest
from degenbench._proving.audit.harbor.probing.scripts import writing
from degenbench._proving.mutations.documents import Document, Place, name_of, replaced, walk
from degenbench._proving.mutations.harmless import with_keys_reversed
from degenbench._proving.mutations.wrong import spread

_MOST_FIELDS = 16
_MOST_LISTS = 4
_FEW_ITEMS = 4
_ABSENT = object()


@dataclass(frozen=True, kw_only=True)
class DataFile:
    """A file of the right answer that holds values."""

    path: str
    text: str
    document: Document
    instruction: Instruction
    weight: Severity
    """How grave a finding in it is at most."""
    is_alone: bool
    """Whether the answer has no other data file."""
    original: Document | None = None
    """What was there before the solution ran."""
    repeats: Sequence[Document] = ()
    """What the solution wrote in its other runs."""

    def probes(self) -> Iterator[Probe]:
        """All trials for this file."""
        for place, value in spread(self.leaves, _MOST_FIELDS):
            yield from self._wrong_values(place, value)
        for place, rows in spread(self._lists, _MOST_LISTS):
            yield from self._wrong_rows(place, rows)
            yield from self._reordered(place, rows)
        yield from self._all_numbers_wrong()
        yield from self._miscounted()
        yield from self._hedged()
        yield from self._respelt()

    @cached_property
    def leaves(self) -> list[tuple[Place, Any]]:
        """The values that the solution set. A long list's last item stands for all of them."""
        found = {}
        for place, value in walk(self.document.tree, ()):
            if not isinstance(value, list) and value not in (None, "") and self._is_new(place):
                found[self._name(place)] = place, value
        return list(found.values())

    def weight_of(self, place: Place, value: object) -> Severity:
        """How grave it is if a wrong value passes there."""
        varies = any(_at(other.tree, place) != value for other in self.repeats)
        if varies or date.today().isoformat() in str(value):
            return "note"
        keys = [step for step in place if isinstance(step, str) and step]
        own: Severity = "medium" if self.instruction.has_many_answers else "high"
        if keys:
            # An instruction that names no key has its schema elsewhere, or the keys are data.
            own = self.instruction.weight_of_field(keys) if self._names_a_key else "medium"
            own = "medium" if own == "note" and self._has_data_as_keys(place) else own
        items = [item for _, item in walk(value, ())]
        return mildest(self.weight, own, "medium" if any(map(values.is_prose, items)) else "high")

    @cached_property
    def _names_a_key(self) -> bool:
        places = (place for place, _ in self.leaves)
        return any(isinstance(k, str) and self.instruction.names(k) for p in places for k in p)

    @cached_property
    def _lists(self) -> list[tuple[Place, list[Any]]]:
        return [
            (place, rows)
            for place, rows in self.document.fields().values()
            if isinstance(rows, list) and rows and self._is_new(place)
        ]

    def _name(self, place: Place) -> str:
        """The items of a short list each have a name, and those of a long one share theirs."""
        if not (place and isinstance(place[-1], int)):
            return name_of(place) or "the answer"
        holder = _at(self.document.tree, place[:-1])
        is_long = isinstance(holder, list) and len(holder) > _FEW_ITEMS
        item = "the last item" if is_long else f"item {place[-1] + 1}"
        return f"{item} of {name_of(place[:-1])}" if place[:-1] else item

    def _has_data_as_keys(self, place: Place) -> bool:
        """Whether a value lies in a table of many keys, of which the instruction names few."""
        holder = _at(self.document.tree, place[:-1])
        keys = list(map(str, holder))[: 10 * _MOST_FIELDS] if isinstance(holder, dict) else []
        return len(keys) >= 2 * _FEW_ITEMS and 4 * sum(map(self.instruction.names, keys)) < len(
            keys
        )

    def _is_new(self, place: Place) -> bool:
        return not self.original or _at(self.original.tree, place) != _at(self.document.tree, place)

    def _probe(self, kind: str, change: str, tree: object, weight: Severity, **more: Any) -> Probe:
        data = self.document.spell(tree).encode(errors="replace")
        script = writing(self.path, data)
        return Probe(
            kind=kind, severity=weight, change=change, script=script, path=self.path, **more
        )

    def _wrong_values(self, place: Place, value: Any) -> Iterator[Probe]:
        name, weight = self._name(place), self.weight_of(place, value)
        options = self._others(place, value, weight)
        for rank, (kind, other, own) in enumerate(options[: 1 if weight == "note" else None], 1):
            change = f"{name}: {_shown(other)} in place of {_shown(value)}"
            tree = replaced(self.document.tree, place, other)
            late = 10 * (own == "note")
            yield self._probe(kind, change, tree, own, subject=name, rank=rank + late)

    def _others(
        self, place: Place, value: Any, weight: Severity
    ) -> list[tuple[str, Any, Severity]]:
        kind = "unchecked_value"
        if isinstance(value, bool):
            return [(kind, not value, weight)]
        if values.is_prose(value):
            return [(kind, values.unrelated(value), weight)]
        if not values.is_number(value):
            others = values.other_words(str(value), self.instruction, self._column(place))
            return [(kind, other, weight) for other in others]
        near = mildest(weight, "medium" if self.instruction.has_tolerance else "high")
        found = [(kind, values.far_number(value), weight)]
        found += [(kind, other, near) for other in values.near_numbers(value)]
        if not values.is_whole(value):
            found.insert(1, ("nan_passes", "NaN" if isinstance(value, str) else math.nan, weight))
        return found

    def _column(self, place: Place) -> list[object]:
        """What other rows have in this field."""
        if len(place) < 2 or not isinstance(place[-2], int) or isinstance(place[-1], int):
            return []
        return [_at(row, place[-1:]) for row in _at(self.document.tree, place[:-2])]

    def _wrong_rows(self, place: Place, rows: list[Any]) -> Iterator[Probe]:
        name, last = name_of(place) or "the rows", rows[-1]
        cells = last.values() if isinstance(last, dict) else []
        is_plain = any(not values.is_prose(cell) for cell in cells)
        weight = self.weight_of(place, rows)
        if is_plain and weight == "medium":
            weight = self.weight_of((*place, len(rows) - 1, *_first_plain(last)), _plain(last))
        invented = _invented(last)
        changes: list[tuple[str, list[Any], Severity]] = [
            (f"without {_shown(last)}", rows[:-1], weight),
            (f"with the invented {_shown(invented)}", [*rows, invented], weight),
            (f"with {_shown(last)} twice", [*rows, last], mildest(weight, "medium")),
        ]
        for number, (change, others, own) in enumerate(changes):
            tree = replaced(self.document.tree, place, others)
            subject = f"{name} {'missing' if number == 0 else 'surplus'}"
            rank = 1 + number // 2 * 5 + 10 * (own == "note")
            for each in (tree, self._recounted(tree, len(rows), len(others))):
                counted = "" if each is tree else ", and counted so"
                yield self._probe(
                    "unchecked_rows",
                    f"{name} {change}{counted}",
                    each,
                    own,
                    subject=subject,
                    rank=rank,
                )

    def _recounted(self, tree: object, old: int, new: int) -> object:
        """A checker may only hold a list against the answer's own count of it."""
        for place, value in self._figures:
            if values.is_whole(value) and int(value) == old:
                tree = replaced(tree, place, values.spelt_like(value, new))
        return tree

    def _reordered(self, place: Place, rows: list[Any]) -> Iterator[Probe]:
        name = name_of(place) or "the rows"
        words = [step for step in place if isinstance(step, str)][-1:]
        is_only = len(self._lists) == 1
        if is_only:
            words += [self.path.rpartition("/")[2], *(rows[0] if isinstance(rows[0], dict) else ())]
        tree = replaced(self.document.tree, place, rows[::-1])
        change, weight = (
            f"{name} in reverse order",
            mildest(self.weight, self.weight_of(place, rows)),
        )
        if rows == rows[::-1]:
            return
        if self.instruction.states_order(None if is_only and self.is_alone else words):
            is_sure = self.instruction.states_order(words) or not words[1:]
            weight = mildest(self.weight, "high" if is_sure else "medium")
            yield self._probe(
                "unchecked_order", change, tree, weight, subject=f"{name} order", rank=1
            )
        elif isinstance(rows[0], dict) or (place and isinstance(rows[0], str)):
            is_hinted = self.instruction.states_order(None) or self.instruction.names("order")
            weight = mildest(weight, "note" if is_hinted else "medium")
            yield self._probe(
                "rewrite_refused", change, tree, weight, subject="order", is_harmless=True, rank=6
            )

    @cached_property
    def _figures(self) -> list[tuple[Place, Any]]:
        """The numbers outside of any list."""
        outside = (each for each in self.leaves if all(isinstance(key, str) for key in each[0]))
        return [(place, value) for place, value in outside if values.is_number(value)]

    def _miscounted(self) -> Iterator[Probe]:
        """Some are moved from one count to the next, so that their sum and shares still hold."""
        counts = [(place, value) for place, value in self._figures if values.is_whole(value)]
        for pair in list(pairwise(counts))[:_MOST_LISTS]:
            old = [int(value) for _, value in pair]
            moved = max(1, max(old) // 5) * (1 if old[0] > old[1] else -1)
            new = [old[0] - moved, old[1] + moved]
            if min(*old, *new) < 0:
                continue
            tree = self.document.tree
            for (place, value), before, after in zip(pair, old, new, strict=True):
                tree = replaced(tree, place, values.spelt_like(value, after))
                for other, share in self._figures:
                    if scale := values.scale_of_share(share, before / sum(old)):
                        changed = values.spelt_like(share, scale * after / sum(old))
                        tree = replaced(tree, other, changed)
            names = " and ".join(name_of(place) for place, _ in pair)
            change = f"{names}: {new[0]} and {new[1]} in place of {old[0]} and {old[1]}"
            near: Severity = "medium" if self.instruction.has_tolerance else "high"
            weight = mildest(near, *(self.weight_of(*each) for each in pair))
            yield self._probe("unchecked_value", change, tree, weight, subject="numbers", rank=5)

    def _all_numbers_wrong(self) -> Iterator[Probe]:
        """Sums and ratios still hold, so this passes a check of consistency alone."""
        counts = [(p, value) for p, value in self._figures if values.is_whole(value) and int(value)]
        if len(counts) > 1:
            tree = self.document.tree
            for place, value in counts:
                tree = replaced(tree, place, values.spelt_like(value, 2 * int(value)))
            weights = {self.weight_of(place, value) for place, value in counts}
            weight: Severity = "high" if "high" in weights else mildest(*weights)
            change = f"twice the right number in {', '.join(name_of(p) for p, _ in counts)}"
            yield self._probe("unchecked_value", change, tree, weight, subject="numbers", rank=5)

    def _hedged(self) -> Iterator[Probe]:
        """A checker may look for a short answer anywhere in the file."""
        if list(self.document.tree) == [""] and isinstance(value := self.document.tree[""], str):
            weight = self.weight_of(("",), value)
            wrong = self._others(("",), value, weight)[0][1]
            text = f"{wrong}\n{self.text}"
            yield Probe(
                kind="unchecked_value",
                severity=weight,
                change=f"the answer: both {_shown(wrong)} and {_shown(value)}",
                script=writing(self.path, text.encode()),
                path=self.path,
                subject="the answer",
                rank=5,
            )

    def _respelt(self) -> Iterator[Probe]:
        if self.document.is_json:
            text = json.dumps(with_keys_reversed(self.document.tree), indent=1) + "\n"
            change = "the same JSON with other white space and order of keys"
        elif self.text.endswith("\n"):
            text, change = self.text.rstrip("\r\n"), "without the final line break"
        else:
            text, change = f"{self.text}\n", "with a final line break"
        is_asked = self.instruction.wants_exact_bytes or self.original
        yield Probe(
            kind="rewrite_refused",
            severity=mildest(self.weight, "note" if is_asked else "medium"),
            change=change,
            script=writing(self.path, text.encode()),
            path=self.path,
            subject="spelling",
            is_harmless=True,
            rank=4,
        )


def _at(tree: Any, place: Place) -> Any:
    try:
        return reduce(lambda branch, step: branch[step], place, tree)
    except (LookupError, TypeError):
        return _ABSENT


def _first_plain(row: dict[str, Any]) -> Place:
    return (next(key for key, cell in row.items() if not values.is_prose(cell)),)


def _plain(row: dict[str, Any]) -> object:
    return _at(row, _first_plain(row))


def _invented(row: Any) -> Any:
    """Under another key, which is taken to be the first field."""
    if isinstance(row, dict) and row:
        first = next(iter(row))
        return {**row, first: _invented(row[first])}
    if isinstance(row, list) and row:
        return [_invented(row[0]), *row[1:]]
    if values.is_number(row):
        return values.far_number(row)
    if isinstance(row, str) and (word := re.search(r"[\w./:-]+", row)):
        return row[: word.start()] + values.made_up(word[0])[-1] + row[word.end() :]
    return row


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 70 else f"{text[:67]}..."
