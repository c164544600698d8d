"""The names and shapes of the family's files."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictStr

from degenbench import Task
from degenbench.kit import Document, Need, Value

CATALOG = "public/catalog.json"
NZB = "public/catalog.nzb"
ACCOUNTS = "public/accounts.json"
AUTHORITY = "public/ca.pem"
MANIFEST = "public/manifest.json"
TRUTH = "private/truth.json"
SPOOLS = "private/spools.json"
ARTICLES = "private/articles.bin"
SETUP = "private/setup.json"
IDENTITY = "private/spools.pem"

ARCHIVE = "station-archive.tar"
REPORT = "integrity-report.json"
TRACE = "request-trace.json"

PRIMARY, MIRROR = "primary", "mirror"
SPOOL_NAMES = (PRIMARY, MIRROR, "reserve", "vault", "annex", "depot")
REBUILT = "par2"
"""What a report gives as the spool of a part that was on none."""
GROUP = "alt.binaries.station-data"
POSTER = "Station uplink <uplink@demo.invalid>"
POSTED = 1_700_100_000

PAR2 = replace(
    Need.program("par2", "par2"), name="par2 (only for tasks with lost parts or volumes)"
)
PAR2_SETTINGS = {"OMP_WAIT_POLICY": "passive"}
"""Without this its idle threads spin, which costs more than the work on a small archive."""

Encoding = Literal["base64", "quoted-printable", "yenc", "uuencode", "multipart"]
Fault = Literal["lacking", "damaged", "truncated", "misdelivered", "dropped"]


def _bracketed(text: str) -> str:
    text = text.strip()
    return text if text.startswith("<") else f"<{text}>"


# What a solver writes is read leniently where only the spelling can differ.
MessageId = Annotated[StrictStr, AfterValidator(_bracketed)]
Sha256 = Annotated[StrictStr, AfterValidator(lambda text: text.strip().lower())]
SpoolName = Annotated[StrictStr, AfterValidator(lambda text: text.strip().lower())]
Count = Annotated[int, Field(ge=0, lt=1 << 63)]


class Contents(Value):
    """The size and hash of some bytes."""

    size: Count
    sha256: Sha256


class Part(Contents):
    """One article's payload."""

    number: Count
    message_id: MessageId


class File(Contents):
    """One regular file in the archive."""

    path: StrictStr


class Manifest(Document):
    """What the archive must be."""

    archive: Contents
    parts: tuple[Part, ...]
    files: tuple[File, ...]


class CatalogEntry(Value):
    """One line of the catalog."""

    message_id: str
    subject: str


class Catalog(Document):
    """The posting as an indexer saw it: unordered, with repeats and strays."""

    group: str
    entries: tuple[CatalogEntry, ...]


class CatalogFigures(Value):
    """What a solver should find in the catalog."""

    entries: Count
    unique: Count
    repeated: tuple[MessageId, ...]


class Truth(Document):
    """What the generator built the task from.

    The solver never sees it. The checker holds a submission against it, and the trials read from it
    which mistakes this task can expose.
    """

    manifest: Manifest
    catalog: CatalogFigures
    intact_on: dict[str, tuple[str, ...]]
    """For each part's Message-ID, the spools that hold a good copy."""
    dotted: tuple[str, ...]
    samples: tuple[str, ...]
    """Stretches of the files' contents, which must not show on the public side."""


class StoredArticle(Value):
    """Where an article lies in `articles.bin`, dot-stuffed and without a terminator."""

    message_id: str
    offset: int
    head_size: int
    size: int


class Spools(Document):
    """Each spool's articles, in the order of their numbers."""

    articles: dict[str, tuple[StoredArticle, ...]]


class Access(Value):
    """What a spool asks of a connection."""

    tls: Literal["none", "implicit", "starttls"] = "none"
    username: str | None = None
    password: str | None = None
    connections: int | None = None
    needs_mode_reader: bool = False


class Setup(Document):
    """All that goes beyond two open spools of MIME articles. A basic task has no such file."""

    access: dict[str, Access] = Field(default_factory=dict)
    encodings: tuple[Encoding, ...] = ()
    has_escapes: bool = False
    faults: dict[str, dict[str, Fault]] = Field(default_factory=dict)
    """By Message-ID, and then by spool."""
    mistaken_for: dict[str, str] = Field(default_factory=dict)
    recovery_data: tuple[str, ...] = ()
    """The Message-IDs of the PAR2 files."""
    recovery_blocks: tuple[str, ...] = ()
    """Those among them that hold more than the index."""

    def having(self, fault: Fault, spool: str = PRIMARY) -> list[str]:
        """The Message-IDs of the parts with this fault on this spool."""
        return [name for name, faults in self.faults.items() if faults.get(spool) == fault]

    def has_tls(self) -> bool:
        """Whether any spool does."""
        return any(access.tls != "none" for access in self.access.values())

    def guarded_passwords(self) -> dict[str, str]:
        """By spool, those that may travel only inside TLS."""
        return {s: a.password for s, a in self.access.items() if a.password and a.tls != "none"}


def setup_of(task: Task) -> Setup:
    """The task's set-up."""
    return task.read_model(SETUP, Setup) if SETUP in task.files else Setup.model_construct()
