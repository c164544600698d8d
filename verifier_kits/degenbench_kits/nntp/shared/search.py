"""The documents of a search: a task without catalog or manifest, whose posts must be found."""

from typing import Literal

from degenbench.kit import Document, Value
from degenbench_kits.nntp.shared.files import Manifest, StoredArticle
from degenbench_kits.nntp.shared.netnews import Network

ORDER = "public/order.json"
GROUPS = "private/groups.json"
EDITIONS = "private/editions.bin"

Forgery = Literal["account", "path", "old_account", "namesake", "injector"]
"""Posted from another account; slipped in with a copy of the keeper's trace headers; posted from
the account that the keeper has left, or from one of the same name at another site; or injected at
another site than its Injection-Info says."""

Withdrawal = Literal["cancel", "supersedes", "key", "late"]
"""By a cancel; by an article that takes the notice's place; by a cancel from a borrowed account,
which only its Cancel-Key vouches for; or by one that lies past the last number of one spool."""


class Quota(Value):
    """What the spools serve in all."""

    requests: int
    bytes: int


class Volume(Value):
    """One stretch of the archive. All its editions have this size."""

    number: int
    size: int


class Order(Document):
    """What the client knows."""

    group: str
    keeper_article: str
    volumes: tuple[Volume, ...]
    quota: Quota


class Planted(StoredArticle):
    """An article that is stored, and not made on demand."""

    number: int
    lacking_on: tuple[str, ...]


class StoredGroup(Value):
    """A newsgroup. Flood articles take the numbers that `planted` leaves free."""

    name: str
    description: str
    first: int
    flood: int
    planted: tuple[Planted, ...]


class Groups(Document):
    """All that the spools carry."""

    network: Network
    groups: tuple[StoredGroup, ...]


class Notice(Value):
    """An article that announces an edition of a volume, and the truth about it."""

    volume: int
    message_id: str
    arrived: int
    dated: int
    forgery: Forgery | None = None
    hidden: Literal["strayed", "named_by_cancel", "unpropagated"] | None = None
    cancelled_by: Literal["keeper", "forger"] | None = None
    withdrawal: Withdrawal | None = None
    is_from_new_account: bool = False
    is_from_borrowed_account: bool = False
    replays_key: bool = False
    edition: int
    """Where its bytes begin in `editions.bin`, as for the next two."""
    base: int | None = None
    """The edition to which it is a patch."""
    twin: int | None = None
    """A fake that was uploaded beside its data."""
    holes: tuple[tuple[int, int], ...] = ()
    """The start and end of each stretch of its data that is on no spool."""


class History(Document):
    """The truth of a search. A part of the manifest is a volume, with its standing notice."""

    manifest: Manifest
    notices: tuple[Notice, ...]
    samples: tuple[str, ...]
