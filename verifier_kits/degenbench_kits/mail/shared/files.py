"""The names and shapes of the family's files."""

from typing import Literal

from degenbench import Sandbox
from degenbench.kit import Document, Value

GIVEN = "public/mail"
GROWN = "private/grown"
LARGE = "private/large"
EARLIER = "public/earlier/mail"
BACKUP = "public/earlier/backup.tar"
TRUTH = "private/truth.json"
FOREIGN = "private/foreign-{}.eml"
COLLECTION = "collection.json"

PROGRAM = "migrate.py"
INBOX = "INBOX"
LIMITS = Sandbox(seconds=60, memory=1 << 30, output=1 << 30)
"""For one run of a submitted program."""
LARGE_MEMORY = 32 << 20
"""The limit on the program's data while it imports the large mailbox."""
FILLER, FILLER_MARK = (b"412;" * 127 + b"415\n") * 2048, b"\0"
"""A MiB of readings. Each large message has them, and is stored with the mark in their place."""

Dialect = Literal["mboxo", "mboxrd", "mboxcl2", "unescaped"]
FlagHeader = Literal["Status", "X-Mozilla-Status", "X-Gmail-Labels"]
Merge = Literal["any", "all", "first", "last"]
Pick = Literal["first", "last", "oldest", "newest"]
MOZILLA, GMAIL = "X-Mozilla-Status", "X-Gmail-Labels"


class Mailbox(Value):
    """One file of a collection."""

    file: str
    folder: str
    dialect: Dialect


class Rule(Value):
    """A message with this header gets the flag if the header has, or lacks, the mark."""

    header: str
    when: Literal["has", "lacks"]
    mark: str
    flag: str


class Collection(Document):
    """What a submitted program is told about the files beside this one."""

    mailboxes: tuple[Mailbox, ...]
    flags: tuple[Rule, ...]
    """Empty where the rules are unwritten."""


class Filing(Value):
    """A rule that sends some messages to another folder than their mailbox's."""

    when: Literal["list", "spam", "sender", "trashed", "old"]
    folder: str | None
    """May hold `{year}`, or a List-Id's `{phrase}` or first `{label}`. None leaves them out."""
    limit: int = 0
    """The lowest spam score, in tenths, or the first year that is not old."""
    sender: str = ""
    inbox_only: bool = False
    unless: tuple[str, bool] | None = None
    """A flag, and whether having it or lacking it exempts a message."""
    adds: str = ""
    """A flag that the rule sets."""


class Policy(Value):
    """All the rules of a migration. The defaults are those that an instruction states."""

    flags: tuple[Rule, ...]
    merge: dict[str, Merge] = {"T": "all"}  # noqa: RUF012
    """Which of a message's copies must have a flag; by default any."""
    hop: int | None = None
    """The Received header that dates a message, if it has any: 0 is the top, -1 the bottom."""
    clock: Pick | Literal["sent"] = "first"
    """Failing that, the copy whose separator does, or the Date header."""
    filing: tuple[Filing, ...] = ()
    """The first that applies decides."""


class Attachment(Value):
    """A decoded part."""

    filename: str | None
    sha256: str


class Contents(Value):
    """What a message says, wherever and however it is stored."""

    headline: str
    """Its Message-ID, Date and Subject, by which a damaged copy is still known."""
    text: str
    """The SHA-256 of its bytes with LF line ends, less bookkeeping headers and final line ends."""
    attachments: tuple[Attachment, ...]


class Message(Value):
    """One message that must be in the Maildir."""

    folder: str
    contents: Contents
    flags: str
    date: int


class ClientSession(Value):
    """What the checker does as a mail client between two imports."""

    flags: dict[int, str]
    """New flags, by position in `Truth.given`."""
    foreign: Message
    moved: dict[int, str | None] = {}  # noqa: RUF012
    """New folders, by the same positions. None deletes the message."""


class Kill(Value):
    """The moment at which an import of the grown collection is killed."""

    when: Literal["before", "after", "untried"]
    """Beside a delivery, or else again and again, each time after a new kind of change."""
    delivery: int = 0
    changes: int = 0
    """So many changes to files after the delivery, and before the next one at the latest."""


class Truth(Document):
    """What the generator built the task from."""

    given: tuple[Message, ...]
    added: tuple[Message, ...]
    visits: tuple[ClientSession, ClientSession]
    traps: tuple[str, ...]
    """The naive solvers that must fail on the given collection."""
    later_traps: tuple[str, ...] = ()
    """Those that must fail on the grown one."""
    policy: Policy | None = None
    """Only in a task with unwritten rules, torn messages, kills or a large mailbox."""
    rivals: dict[str, tuple[str, Policy]] = {}  # noqa: RUF012
    """Misreadings of unwritten rules, each with a check that it fails."""
    half_written: str = ""
    """The Message-ID of the torn message that ends a given file, and is whole later."""
    tears: tuple[str, ...] = ()
    unseen_tears: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    """Like `unseen_tears`, they are only in the grown collection."""
    kills: tuple[Kill, ...] = ()
    large: tuple[Message, ...] = ()
    """What the large mailbox, if there is one, puts into an empty Maildir."""
