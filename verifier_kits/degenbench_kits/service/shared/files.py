"""The files of a `service` task, and their shapes."""

from importlib import resources
from typing import Literal

from pydantic import Field

from degenbench.kit import Document, Value

FACTS = "public/site.json"
BACKUPS = "public/backups"
TRUTH = "private/truth.json"
RECOVERY = "private/recovery.json"
STATE = "service.tar"

PROXY_SETTINGS = "etc/nginx.conf"
APPLICATION_SETTINGS = "etc/daybook.conf"
SETTINGS = (PROXY_SETTINGS, APPLICATION_SETTINGS)
WIKI_SETTINGS = "etc/wiki.conf"

Fault = Literal[
    "bad_delete",
    "corrupt_backup",
    "sequences",
    "credential",
    "stale_pid",
    "permissions",
    "uploads_volume",
    "upstream",
    "prefix",
    "body_limit",
]

Complication = Literal[
    "folder_requests",
    "derived_writes",
    "wrong_owner",
    "lookalikes",
    "stray_edits",
    "unissued_ids",
    "piecemeal",
    "trigger",
    "failover",
    "rehearsal",
    "wal_gap",
    "migration",
    "upload_skew",
    "wiki_rights",
    "null_edits",
]
Mechanism = Complication | Literal["late_writes", "wiki"]

Row = tuple[int | str | None, ...]
"""A user is (id, name, email, password hash), a note (id, owner, title, body), and a file (id,
owner, name, key). Daybook's second edition adds a note's folder and due time, and when a file was
stored. The wiki's rows are those of the queries in `check/programs/wiki.py`."""


class Account(Value):
    """A user, with the password in clear."""

    id: int
    name: str
    password: str


class Facts(Document):
    """What the solver is told about the service."""

    prefix: str
    account: str
    password: str


class Setup(Value):
    """What fills the blanks of the configuration: rightly, and under each fault that lies there."""

    sound: dict[str, str]
    mistakes: dict[Fault, dict[str, str]]


class Role(Value):
    """A database role of another program."""

    name: str
    password: str
    gets_in: bool


class Customizations(Value):
    """What the administrators have customized, and a needless repair would undo."""

    header: tuple[str, str]
    """What the proxy adds to each reply."""
    moved: str
    """An earlier prefix, from which it redirects."""
    tuning: dict[str, str]
    roles: tuple[Role, ...]
    password: str | None = None
    """The application's for the database, if the configuration has the right one."""
    last_ids: dict[str, int] = Field(default_factory=dict)
    """By table, for each sequence that is ahead of it."""


class Wiki(Value):
    """Where the wiki is, and how the checker gets into it and its tables."""

    prefix: str
    role: Role
    name: str
    password: str


class Truth(Document):
    """The service as it was before it was lost, which a restored one is compared with.

    The rows and digests are those that the generator wrote, and were never read from a database.
    """

    postgres: int
    """The major version, which alone can read the backups."""
    faults: tuple[Fault, ...]
    setup: Setup
    visitor: Account
    """As whom the checker logs in."""
    tester: Account
    """As whom the solver may. Nothing of this account is compared."""
    rows: dict[str, tuple[Row, ...]]
    digests: dict[str, str]
    """The SHA-256 of each upload, by its key."""
    customs: Customizations | None = None
    """None in tasks of the first generator, whose instruction has no rule about them."""
    stakes: dict[Mechanism, tuple[tuple[str, int | str], ...]] = Field(default_factory=dict)
    """If writes must be merged: the records that come out wrong without each mechanism, by their
    table and first column. The contents of a file are in the table `uploads`, by its key."""
    wiki: Wiki | None = None


class Merge(Value):
    """An answer that is made from the oldest base backup."""

    sql: str
    archives: dict[str, str]
    """For each upload's key, the archive to take it from."""


class Recovery(Document):
    """The way back, for trial answers. Transaction ids depend on the build of PostgreSQL."""

    backup: int
    stop_before: int | None
    purge: int | None = None
    """A deletion of many notes that was meant."""
    damaged: tuple[int, ...] = ()
    """The base backups that differ from their manifests."""
    merge: Merge | None = None
    misreadings: dict[Mechanism, Merge] = Field(default_factory=dict)
    """The answer that is right but for each mechanism."""


def packaged(name: str) -> str:
    """A template or a program, by its path in this kit."""
    return resources.files("degenbench_kits.service").joinpath(name).read_text(encoding="utf-8")
