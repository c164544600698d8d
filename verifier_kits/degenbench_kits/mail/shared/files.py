"""The names and shapes of the family's files."""

from typing import Literal

from degenbench import Sandbox
from degenbench.kit import Document, Value

GIVEN = "public/mail"
GROWN = "private/grown"
TRUTH = "private/truth.json"
FOREIGN = "private/foreign-{}.eml"
COLLECTION = "collection.json"

PROGRAM = "migrate.py"
INBOX = "INBOX"
LIMITS = Sandbox(seconds=60, memory=1 << 30, output=1 << 30)
"""For one run of a submitted program."""

Dialect = Literal["mboxo", "mboxrd", "mboxcl2", "unescaped"]
FlagHeader = Literal["Status", "X-Mozilla-Status", "X-Gmail-Labels"]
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


class Truth(Document):
    """What the generator built the task from."""

    given: tuple[Message, ...]
    added: tuple[Message, ...]
    visits: tuple[ClientSession, ClientSession]
    traps: tuple[str, ...]
    """The naive solvers that must fail on the given collection."""
    later_traps: tuple[str, ...] = ()
    """Those that must fail on the grown one."""
