"""Moving anyone's mbox files into a Maildir."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import Mail, MaildirFolder, MboxCollection, merge_flags
from degenbench.kit import Document, StrPath, some
from degenbench_reference.mail.delivery import Delivery, locked, prepare
from degenbench_reference.mail.ledger import Ledger
from degenbench_reference.mail.planning import Plan, plan_migration


class Migration(Document):
    """What became of the source's `messages`: the four counts after it add up to them."""

    messages: int
    delivered: int
    already_there: int
    removed: int = 0
    """Migrated before, and since deleted or moved to another folder."""
    duplicates: int
    dialects: dict[str, str]
    """By the path of each mbox."""
    assumptions: tuple[str, ...]


def migrate(
    mbox: StrPath,
    maildir: StrPath,
    *,
    dialect: str | None = None,
    restore: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Migration:
    """Deliver each message of an mbox, or a folder of them, that has not been migrated yet.

    Nothing that is already in the Maildir is touched. `restore` also delivers what has since been
    deleted or moved. `progress` gets (done, total).
    """
    root = Path(maildir)
    _require_fit(Path(mbox), root)
    source = MboxCollection(mbox, dialect=dialect)
    steps = count(1)

    def advance() -> None:
        # Each message is read once to be known, and once to be delivered.
        if progress:
            progress(next(steps) // 2, source.total)

    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(root):
            prepare(MaildirFolder.named(root, "INBOX"))
            ledger = Ledger(root)
            plans = plan_migration(source, root, ledger, advance, restore=restore)
            cut_off = [mail for plan in plans for mail in _carry_out(plan, ledger, advance)]
    except OSError as error:
        raise UsageError(
            f"{error.filename or root}: {error.strerror}; nothing is lost, and the same command "
            "will carry on once that is put right"
        ) from error
    if progress:
        progress(source.total, source.total)
    due = [copies[0] for plan in plans for copies in plan.due]
    assumptions = source.assumptions()
    if undated := sum(mail.date is None for mail in due):
        assumptions.append(f"{undated:,} messages have no readable date, and got the present time")
    if cut_off:
        places = (f"{mail.file.path.name} at byte {mail.stored.offset:,}" for mail in cut_off)
        assumptions.append(
            f"{len(cut_off):,} messages lack their closing MIME boundary and may have been cut "
            f"off; they were delivered as they are: {some(places)}"
        )
    return Migration(
        messages=source.total,
        delivered=len(due),
        already_there=sum(plan.already_there for plan in plans),
        removed=sum(plan.removed for plan in plans),
        duplicates=source.total - len(due) - sum(len(plan.settled) for plan in plans),
        dialects={str(file.path): file.dialect for file in source.files},
        assumptions=tuple(assumptions),
    )


def _carry_out(plan: Plan, ledger: Ledger, advance: Callable[[], None]) -> list[Mail]:
    """Returns the messages that seem cut off."""
    record = partial(ledger.record, plan.folder.name)
    record(plan.settled)
    # A folder that was deleted with its mail stays deleted.
    if plan.removed and not plan.due and not plan.folder.path.exists():
        return []
    prepare(plan.folder)
    with Delivery(plan.folder, record) as delivery:
        for copies in plan.due:
            first = copies[0]
            delivery.add(first, merge_flags(c.flags for c in copies) if copies[1:] else first.flags)
            for _ in copies:
                advance()
    return delivery.cut_off


def _require_fit(mbox: Path, maildir: Path) -> None:
    if maildir.resolve().is_relative_to(mbox.resolve()):
        raise UsageError(f"{maildir} lies in the source, which is never changed; choose another")
    if maildir.exists() and not maildir.is_dir():
        raise UsageError(f"{maildir} is not a folder; the mbox comes first, and then the Maildir")
    others = (path for path in maildir.glob("[!.]*") if path.name != "lost+found")
    if any(others) and not any([*maildir.glob("cur"), *maildir.glob("*/cur")]):
        raise UsageError(f"{maildir} is neither a Maildir nor empty; choose another folder")
