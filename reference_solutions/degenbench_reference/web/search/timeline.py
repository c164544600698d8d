"""Rows that were seen at different revisions, and the journal that leads from one to another."""

from collections.abc import Iterable
from typing import Any

from degenbench_reference.web.client import ScrapeError

Row = dict[str, Any]
Change = dict[str, Any]


class Timeline:
    """One sighting of a row gives it at every revision that the journal reaches."""

    def __init__(self, key: str) -> None:
        self._key = key
        self.changes: dict[int, Change] = {}
        self.sightings: dict[str, tuple[int, Row]] = {}

    def see(self, rows: Iterable[Row], revision: int) -> None:
        """Note rows as they were at a revision."""
        for row in rows:
            self.sightings.setdefault(row[self._key], (revision, row))

    def record(self, changes: Iterable[Change]) -> None:
        """Note entries of the journal."""
        for change in changes:
            self.changes[change["rev"]] = change
            if "item" in change:
                self.see([change["item"]], change["rev"] - (change["op"] == "remove"))

    def between(self, first: int, last: int) -> list[Change]:
        """The changes that lead from one revision to a later one."""
        try:
            return [self.changes[revision] for revision in range(first + 1, last + 1)]
        except KeyError as lost:
            raise ScrapeError(f"the journal no longer has revision {lost}") from None

    def row_at(self, reference: str, revision: int) -> Row | None:
        """A row at a revision, or None if it did not exist then."""
        seen, row = self.sightings[reference]
        onward = revision > seen
        for change in self.between(*sorted((seen, revision)))[:: 1 if onward else -1]:
            field = change.get("field", "")
            if "item" in change and change["item"][self._key] == reference:
                return None
            if change.get("ref") == reference:
                row = {**row, field: change["to" if onward else "from"]}
            elif "where" in change and change["where"].items() <= row.items() and row[field]:
                row = {**row, field: row[field] + change["by"] * (1 if onward else -1)}
        return row
