"""The names and shapes of the family's files."""

from typing import Annotated

from pydantic import AfterValidator, Field, StrictStr

from degenbench.kit import Document, Value

CATALOG = "public/catalog.json"
MANIFEST = "public/manifest.json"
TRUTH = "private/truth.json"
SPOOLS = "private/spools.json"
ARTICLES = "private/articles.bin"

ARCHIVE = "station-archive.tar"
REPORT = "integrity-report.json"
TRACE = "request-trace.json"

PRIMARY, MIRROR = "primary", "mirror"
GROUP = "alt.binaries.station-data"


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
    """What the generator built the task from."""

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
