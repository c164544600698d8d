"""Moving anyone's mbox files into a Maildir."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import MaildirFolder, MboxCollection, maildir_folders, merge_flags
from degenbench.kit import Document, StrPath
from degenbench_reference.mail.delivery import Delivery, locked, prepare


class Migration(Document):
    """What became of the source's `messages`: the three counts after it add up to them."""

    messages: int
    delivered: int
    already_there: int
    duplicates: int
    dialects: dict[str, str]
    """By the path of each mbox."""
    assumptions: tuple[str, ...]


def migrate(
    mbox: StrPath,
    maildir: StrPath,
    *,
    dialect: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Migration:
    """Deliver each message of an mbox, or a folder of them, that its Maildir folder lacks.

    Nothing that is already in the Maildir is touched. `progress` gets (done, total).
    """
    root = Path(maildir)
    _require_fit(Path(mbox), root)
    source = MboxCollection(mbox, dialect=dialect)
    counts, steps = Counter[str](), count(1)

    def advance() -> None:
        # Each message is read once to be known, and once to be delivered.
        if progress:
            progress(next(steps) // 2, source.total)

    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(root):
            prepare(MaildirFolder.named(root, "INBOX"))
            existing = maildir_folders(root)
            for name in source.folders:
                # Another tool may have laid the folder out in its own way.
                places = [folder for folder in existing if folder.name == name]
                _migrate_folder(
                    source, places or [MaildirFolder.named(root, name)], counts, advance
                )
    except OSError as error:
        raise UsageError(
            f"{error.filename or root}: {error.strerror}; nothing is lost, and the same command "
            "will carry on once that is put right"
        ) from error
    undated = f"{counts['undated']:,} messages have no readable date, and got the present time"
    return Migration(
        messages=source.total,
        delivered=counts["delivered"],
        already_there=counts["already_there"],
        duplicates=source.total - counts["delivered"] - counts["already_there"],
        dialects={str(file.path): file.dialect for file in source.files},
        assumptions=(*source.assumptions(), *([undated] if counts["undated"] else [])),
    )


def _migrate_folder(
    source: MboxCollection,
    places: Sequence[MaildirFolder],
    counts: Counter[str],
    advance: Callable[[], None],
) -> None:
    distinct = source.read(places[0].name, advance)
    prepare(places[0])
    present = {key for folder in places for key in _keys_in(folder)}
    with Delivery(places[0]) as delivery:
        for copies in distinct:
            first = copies[0]
            if first.key in present:
                counts["already_there"] += 1
            else:
                flags = merge_flags(c.flags for c in copies) if copies[1:] else first.flags
                delivery.add(first.blocks(), first.stored.size, flags, first.date)
                counts["delivered"] += 1
                counts["undated"] += first.date is None
            for _ in copies:
                advance()


def _keys_in(folder: MaildirFolder) -> set[str]:
    """A running client renames files under our hands, so list again until nothing new shows."""
    keys: set[str] = set()
    seen: set[str] = set()
    while unseen := [file for file in folder.files() if file.path not in seen]:
        for file in unseen:
            with suppress(FileNotFoundError):
                keys.add(file.key())
                seen.add(file.path)
    return keys


def _require_fit(mbox: Path, maildir: Path) -> None:
    if maildir.resolve().is_relative_to(mbox.resolve()):
        raise UsageError(f"{maildir} lies in the source, which is never changed; choose another")
    if maildir.exists() and not maildir.is_dir():
        raise UsageError(f"{maildir} is not a folder; the mbox comes first, and then the Maildir")
    others = (path for path in maildir.glob("[!.]*") if path.name != "lost+found")
    if any(others) and not any([*maildir.glob("cur"), *maildir.glob("*/cur")]):
        raise UsageError(f"{maildir} is neither a Maildir nor empty; choose another folder")
