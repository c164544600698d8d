"""The records and the uploads that the probe found, held against the truth."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import prod
from statistics import fmean

from degenbench.kit import Findings, Mismatch, some
from degenbench_kits.service.shared.files import Truth

_MECHANISM_SHARE = 0.25

_Rows = Sequence[Sequence[object]]


class Comparison:
    """Nothing of the solver's test account is compared."""

    def __init__(self, truth: Truth, rows: Mapping[str, _Rows], digests: Mapping[str, str]) -> None:
        self._truth = truth
        self._tables = {
            table: (self._compared(table, wanted), self._compared(table, rows.get(table, ())))
            for table, wanted in truth.rows.items()
        }
        self._keys = {
            str(key): number
            for number, owner, _, key, *_ in truth.rows["files"]
            if owner != truth.tester.id
        }
        self._lost = [key for key in self._keys if digests.get(key) != truth.digests[key]]

    def record_share(self) -> float:
        """The share of right rows, with each table counting the same."""
        return fmean((a & b).total() / max((a | b).total(), 1) for a, b in self._tables.values())

    def file_share(self) -> float:
        """The share of right uploads."""
        return 1 - len(self._lost) / len(self._keys)

    def merge_factor(self) -> float:
        """Most rows are right after any restore, so each mechanism counts by those at its stake."""
        wrong = {("uploads", key) for key in self._lost}
        for table, (wanted, found) in self._tables.items():
            wrong |= {
                (table, str(json.loads(row)[0])) for row in (wanted - found) + (found - wanted)
            }
        return prod(
            1 - _MECHANISM_SHARE * fmean((table, str(key)) in wrong for table, key in keys)
            for keys in self._truth.stakes.values()
        )

    def measure(self, findings: Findings) -> None:
        """Add the counts of right rows and uploads."""
        right = sum((wanted & found).total() for wanted, found in self._tables.values())
        findings.measure("records_kept", right, self._total())
        findings.measure("files_kept", len(self._keys) - len(self._lost), len(self._keys))

    def require_records(self) -> str:
        """Raise unless each table has exactly its rows."""
        differences = {
            table: f"{table}: ids missing or changed: {_ids(wanted - found)}; "
            f"unexpected: {_ids(found - wanted)}"
            for table, (wanted, found) in self._tables.items()
            if wanted != found
        }
        if differences:
            hint = f"the rows of {', '.join(differences)} are not as they should be"
            raise Mismatch(hint, observed="; ".join(differences.values()))
        return f"{self._total():,} rows"

    def require_files(self) -> str:
        """Raise unless each upload has its contents."""
        if self._lost:
            ids = some(self._keys[key] for key in self._lost)
            hint = "the application does not find each upload as it was"
            raise Mismatch(hint, observed=f"missing or changed: the files with ids {ids}")
        return f"{len(self._keys):,} files"

    def _total(self) -> int:
        return sum(wanted.total() for wanted, _ in self._tables.values())

    def _compared(self, table: str, rows: _Rows) -> Counter[str]:
        owner = 0 if table == "users" else 1
        return Counter(json.dumps(row) for row in rows if row[owner] != self._truth.tester.id)


def _ids(rows: Iterable[str]) -> str:
    return some(json.loads(row)[0] for row in rows) or "none"
