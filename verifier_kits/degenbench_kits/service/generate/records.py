"""The records of Daybook's second edition and of the wiki, and what a transaction does to them."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from degenbench_kits.service.shared.files import Mechanism, Row

WIKI_TESTER = "Tester"


class Note(NamedTuple):
    """A row of `notes`, without its id and its count of edits."""

    owner: int
    title: str
    body: str
    folder: str = "inbox"
    due: int | None = None


class File(NamedTuple):
    """A row of `files`, without its id."""

    owner: int
    name: str
    key: str
    stored: int


class Revision(NamedTuple):
    """One edit of a page of the wiki."""

    title: str
    author: str
    summary: str
    text: str
    hidden: int = 0


class Editor(NamedTuple):
    """An account of the wiki."""

    password: str
    groups: frozenset[str] = frozenset()


@dataclass
class Records:
    """What one server has, or would have. Revisions are kept by their time, which is unique."""

    notes: dict[int, Note] = field(default_factory=dict)
    files: dict[int, File] = field(default_factory=dict)
    revisions: dict[int, Revision] = field(default_factory=dict)
    editors: dict[str, Editor] = field(default_factory=dict)
    sessions: frozenset[int] = frozenset()
    """The users who have one in Daybook."""

    def copy(self) -> "Records":
        """One that can change by itself."""
        return Records(**{name: copy(table) for name, table in vars(self).items()})

    def reset(self, other: "Records") -> None:
        """Become that one, for all who hold this."""
        vars(self).update(vars(other.copy()))

    def latest(self) -> dict[str, int]:
        """The time of each page's current revision."""
        return {self.revisions[time].title: time for time in sorted(self.revisions)}

    def texts(self) -> dict[str, str]:
        """The current text of each page."""
        return {title: self.revisions[time].text for title, time in self.latest().items()}

    def rows(self) -> dict[str, tuple[Row, ...]]:
        """As the checker reads them."""
        tables: dict[str, list[Row]] = {
            "notes": [(number, *note) for number, note in sorted(self.notes.items())],
            "files": [(number, *file) for number, file in sorted(self.files.items())],
            "wiki_pages": sorted(self.latest().items()),
            "wiki_revisions": [(time, *each) for time, each in sorted(self.revisions.items())],
            "wiki_users": [
                (name, password, " ".join(sorted(groups)))
                for name, (password, groups) in sorted(self.editors.items())
                if name != WIKI_TESTER
            ],
        }
        return {name: tuple(rows) for name, rows in tables.items() if rows}


Effect = Callable[[Records], object]


def nothing(records: Records) -> None:
    """The effect of what must not count."""


@dataclass
class Change:
    """A transaction, with what it did and what it should have done."""

    sql: str
    actual: Effect
    """On the server that ran it."""
    sound: Effect
    """On a server on which nothing went wrong."""
    misread: dict[Mechanism, Effect] = field(default_factory=dict)
    """In place of `sound`, for a solver that overlooks a mechanism."""


def literals(*values: object) -> str:
    """The values in SQL, with commas between."""
    quoted = (str(value).replace("'", "''") for value in values)
    return ", ".join(
        "NULL" if value is None else f"'{text}'" for value, text in zip(values, quoted, strict=True)
    )
