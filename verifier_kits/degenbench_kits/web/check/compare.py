"""Pairing the records of two datasets by key, and scoring each field."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from degenbench import Check
from degenbench.kit import Findings, Mismatch, Outcome, Result, some

Judge = Callable[[object, object], str | None]
"""Given an expected and an actual value, names how they differ, or returns None if they agree."""


class Row(NamedTuple):
    """A record. Equal `identity` pairs two of them; `key` and `place` are for messages."""

    identity: Hashable
    key: str
    place: str
    values: Mapping[str, object]


@dataclass(frozen=True)
class Score:
    """How many records, or values of one field, each side has, and how many of them agree."""

    agreeing: int
    expected: int
    actual: int

    @property
    def precision(self) -> float | None:
        """The share of the actual ones that are right; None if there are none."""
        return self.agreeing / self.actual if self.actual else None

    @property
    def recall(self) -> float | None:
        """The share of the expected ones that were found; None if there are none."""
        return self.agreeing / self.expected if self.expected else None


@dataclass(frozen=True)
class Difference:
    """A cell on which two paired records disagree. `place` is in the actual dataset."""

    key: str
    place: str
    field: str
    expected: object
    actual: object
    cause: str


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """How an actual dataset departs from the expected one. Null and empty text are no values."""

    records: Score
    fields: Mapping[str, Score]
    missing: Sequence[str]
    """The keys of the expected records that are not there."""
    unexpected: Sequence[str]
    repeated: Sequence[str]
    """A key for each record after the first that has it."""
    differences: Sequence[Difference]
    missing_columns: Sequence[str] = ()
    ignored_columns: Sequence[str] = ()
    fault: str = ""
    """Why the actual file could not be taken for a dataset, if so. It then has no records."""

    @property
    def outcome(self) -> Outcome:
        """`passed` if both have the same records, with the same value in each expected field."""
        keys_differ = self.missing or self.unexpected or self.repeated
        return "failed" if self.fault or keys_differ or self.differences else "passed"

    @property
    def checks(self) -> tuple[Check, ...]:
        """`dataset`, `records` and `fields`."""
        findings = Findings(checks=("dataset", "records", "fields"))
        if not findings.check("dataset", "a readable table", _lacks, self.fault):
            return findings.skip_rest("there is no dataset to read").verdict().checks
        keys = {"missing": self.missing, "unexpected": self.unexpected, "repeated": self.repeated}
        wrong_keys = "; ".join(f"{fault}: {some(each)}" for fault, each in keys.items() if each)
        findings.check("records", f"{self.records.expected:,}, each once", _lacks, wrong_keys)
        cells = (
            f"{d.field} of {d.key} is {d.actual!r}, not {d.expected!r}" for d in self.differences
        )
        findings.check("fields", "the same values", _lacks, some(cells))
        return findings.verdict().checks


def compare(
    expected: Sequence[Row], actual: Sequence[Row], judges: Mapping[str, Judge]
) -> Comparison:
    """Compare the fields in `judges`. No two expected rows may have the same identity."""
    wanted = {row.identity: row for row in expected}
    seen: set[Hashable] = set()
    unexpected, repeated, differences = [], [], []
    agreeing = Counter[str]()
    for row in actual:
        if row.identity in seen:
            repeated.append(row.key)
        elif (partner := wanted.get(row.identity)) is None:
            unexpected.append(row.key)
        else:
            for field, judge in judges.items():
                due, found = partner.values.get(field), row.values.get(field)
                if cause := judge(due, found):
                    differences.append(Difference(row.key, row.place, field, due, found, cause))
                elif is_value(due) and is_value(found):
                    agreeing[field] += 1
        seen.add(row.identity)
    missing = [row.key for row in expected if row.identity not in seen]
    return Comparison(
        records=Score(len(expected) - len(missing), len(expected), len(actual)),
        fields={f: Score(agreeing[f], _count(expected, f), _count(actual, f)) for f in judges},
        missing=missing,
        unexpected=unexpected,
        repeated=repeated,
        differences=differences,
    )


def is_value(value: object) -> bool:
    """Zero and false are values."""
    return value is not None and value != ""


def _count(rows: Sequence[Row], field: str) -> int:
    return sum(is_value(row.values.get(field)) for row in rows)


def _lacks(fault: str) -> str:
    if fault:
        raise Mismatch(fault)
    return "as expected"
