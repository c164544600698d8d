"""Deciding which messages of a source are due, and which a Maildir has or once had."""

from collections import Counter
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from degenbench.formats import Mail, MaildirFolder, MboxCollection, maildir_folders
from degenbench_reference.mail.ledger import Ledger

Copies = Sequence[Mail]


@dataclass
class Plan:
    """What to do in one folder."""

    folder: MaildirFolder
    due: list[Copies]
    settled: set[str]
    """The keys under which the other messages are, or were, in the Maildir."""
    already_there: int

    @property
    def removed(self) -> int:
        """How many messages have since been deleted, or moved to another folder."""
        return len(self.settled) - self.already_there


def plan_migration(
    source: MboxCollection,
    root: Path,
    ledger: Ledger,
    advance: Callable[[], None],
    *,
    restore: bool,
) -> list[Plan]:
    """A plan for each folder of the source. With `restore`, all that a folder lacks is due."""
    existing, plans = maildir_folders(root), []
    strays = Counter[str]()
    for name in source.folders:
        # Another tool may have laid the folder out in its own way.
        places = [f for f in existing if f.name == name] or [MaildirFolder.named(root, name)]
        distinct = source.read(name, advance)
        present = {key for folder in places for key in _keys_in(folder)}
        due, settled = _match(distinct, present if restore else present | ledger.keys[name])
        plans.append(Plan(places[0], due, settled, len(settled & present)))
        strays.update(present - settled - ledger.keys[name])
    if not restore and any(plan.due for plan in plans):
        for folder in (folder for folder in existing if folder.name not in source.folders):
            with suppress(PermissionError):
                strays.update(_keys_in(folder) - ledger.keys[folder.name])
        _settle_moved(plans, strays)
    return plans


def _settle_moved(plans: Sequence[Plan], strays: Counter[str]) -> None:
    """A message that lies where no migration put it was moved there. The ledger may lack it."""
    anywhere = set(strays)
    for plan in plans:
        plan.due, moved = _match(plan.due, anywhere)
        plan.settled |= moved
        strays.subtract(moved)
        anywhere -= {key for key in moved if not strays[key]}


def _match(distinct: Sequence[Copies], known: Set[str]) -> tuple[list[Copies], set[str]]:
    """The messages that no known key stands for, and the keys that stand for the others.

    An earlier run may have read the file in another dialect. Each key stands for one message.
    """
    owners = {copies[0].key: copies[0] for copies in distinct if copies[0].key in known}

    def claim(mail: Mail, tried: set[str]) -> bool:
        for key in (key for key in mail.keys_by_dialect() if key in known and key not in tried):
            tried.add(key)
            # One message's key in one dialect can be that of another message in the next.
            if key not in owners or claim(owners[key], tried):
                owners[key] = mail
                return True
        return False

    unknown = [copies for copies in distinct if copies[0].key not in known]
    due = [c for c in unknown if len(owners) == len(known) or not claim(c[0], set())]
    return due, set(owners)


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
