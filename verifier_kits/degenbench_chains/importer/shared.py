"""The files that the generator and the checker exchange."""

from typing import Literal

from degenbench.kit import Document, Value

PROGRAM = "import_mail.py"
CASES, TRUTH = "private/cases.json", "private/truth.json"

Client = Literal["", "reads", "deletes"]


class Run(Value):
    """One start of the program, on the Maildir that the run before it has left."""

    source: dict[str, str]
    """The collection's files, in base64."""
    folders: tuple[str, ...]
    """The mail folders that its mailboxes name."""
    client: Client = ""
    """What a mail client does first or, if the run is killed, after the kill."""
    is_killed: bool = False
    """Whether it is also killed at each of its changes, and then started again."""
    is_anew: bool = False
    """Whether it gets no Maildir after all."""


class Case(Value):
    """Runs that belong together."""

    name: str
    is_core: bool
    runs: tuple[Run, ...]


class Cases(Document):
    """The cases that one step adds."""

    cases: tuple[Case, ...]
    domain: str
    """It is in each of their Message-IDs, and in no others."""


class Delivered(Value):
    """A message in a Maildir."""

    folder: str
    sha256: str
    flags: str
    date: int


class Truth(Document):
    """What each run of each case must add under one step's rules, by `STEP/CASE`."""

    deliveries: dict[str, tuple[tuple[Delivered, ...], ...]]
