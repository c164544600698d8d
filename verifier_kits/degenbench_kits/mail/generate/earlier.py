"""The backup of an account that was migrated before, and whose user has been at work since.

The habits look just like filing rules. Only the IMAP server's log tells them apart.
"""

import io
import tarfile
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from degenbench.kit import Stream
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.marks import header_lines
from degenbench_kits.mail.generate.policy import SENDER_FOLDERS, SENDERS, Migrated
from degenbench_kits.mail.shared.files import INBOX, Filing, Message, Policy

_ACCOUNTS = ("works", "office", "depot", "lab", "yard")
_IMAP_FLAGS = {"R": "Answered", "F": "Flagged", "T": "Deleted", "S": "Seen", "D": "Draft"}
_MIGRATED_AT = 1_709_280_000
_LOGS = ("mail.log.2", "mail.log.1", "mail.log")


@dataclass
class Use:
    """What the user did, by message: a move to a folder, a deletion (None), or other flags."""

    moved: dict[Composed, str | None] = field(default_factory=dict)
    flagged: Collection[Composed] = ()
    mistaken: Policy | None = None
    """The rules that the Maildir now seems to follow."""


def draw_use(
    migrated: Sequence[Migrated],
    policy: Policy,
    everyday: Sequence[Composed],
    habits: int,
    stream: Stream,
) -> Use:
    """Each habit takes in every message of some kind, so that no exception gives it away."""
    if not habits:
        return Use()
    moved: dict[Composed, str | None] = {}
    seeming = list(policy.filing)
    # The log does not say when a message arrived, so the rules that turn on that are left alone.
    rules = stream.shuffled(r for r in seeming if r.folder and r.when in ("list", "spam", "sender"))
    rules.sort(key=lambda rule: bool(rule.adds))
    senders = stream.shuffled(s for s in SENDERS if all(s != rule.sender for rule in seeming))
    folders = stream.shuffled(f for f in SENDER_FOLDERS if all(f != r.folder for r in seeming))
    for habit in sorted(stream.sample(("empties", "files", "renames"), habits)):
        target = None if habit == "empties" else folders.pop()
        if habit != "files" and rules:
            rule = rules.pop()
            seeming[seeming.index(rule)] = rule.model_copy(update={"folder": target})
            chosen = [each for each in migrated if each.rule == rule]
        else:
            sender = senders.pop()
            seeming.append(Filing(when="sender", sender=sender, folder=target))
            chosen = [e for e in migrated if not e.rule and e.copies[0].message.sender == sender]
        moved |= {each.copies[0].message: target for each in chosen}
    flagged = [message for message in everyday if message not in moved and stream.chance(0.3)]
    return Use(moved, flagged, policy.model_copy(update={"filing": tuple(seeming)}))


def write_backup(path: Path, migrated: Sequence[Migrated], use: Use, stream: Stream) -> None:
    """A tar file, because copies of a task do not keep modification times."""
    account, *others = stream.sample(_ACCOUNTS, 3)
    home, folders = f"home/{account}/Maildir", {INBOX}
    files: dict[str, tuple[bytes, int]] = {}
    sessions: list[tuple[str, list[str]]] = []
    for each in migrated:
        if not (message := each.message):
            continue
        copy, flags = each.copies[0], message.flags
        data = copy.message.whole(header_lines(copy.marks)).render(each.store.line_end)
        folder = use.moved.get(copy.message, message.folder)
        about = f"msgid={copy.message.message_id}, size={len(data)}"
        if copy.message in use.flagged:
            flags = "".join(sorted(set(flags) ^ {stream.choice("FRS")}))
            sessions.append((account, [_event("flag_change", message.folder, about, flags)]))
        elif copy.message in use.moved:
            sessions.append((account, list(_move(message, folder, about))))
        elif use.moved and copy.message.message_id and stream.chance(0.08):
            # Colleagues got some of the same mail, and keep it in their own way.
            theirs = message.model_copy(update={"folder": INBOX})
            target = stream.choice((None, *SENDER_FOLDERS))
            sessions.append((stream.choice(others), list(_move(theirs, target, about))))
        folders |= {message.folder, folder or INBOX}
        if folder:
            name = f"{_MIGRATED_AT}.R{stream.token(16)}.mx,S={len(data)}:2,{flags}"
            files[f"{_directory(home, folder)}/cur/{name}"] = data, message.date
    if sessions:
        files |= _logs(stream.shuffled(sessions), stream)
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as backup:
        for folder in sorted(folders):
            for place in ("cur", "new", "tmp"):
                entry = tarfile.TarInfo(f"{_directory(home, folder)}/{place}")
                entry.type, entry.mode, entry.mtime = tarfile.DIRTYPE, 0o755, _MIGRATED_AT
                backup.addfile(entry)
        for name, (data, date) in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(data), date
            backup.addfile(entry, io.BytesIO(data))


def _directory(home: str, folder: str) -> str:
    return home if folder == INBOX else f"{home}/.{folder.replace('/', '.')}"


def _move(message: Message, target: str | None, about: str) -> Iterator[str]:
    if target:
        yield _event(f"copy from {message.folder.replace('/', '.')}", target, about, message.flags)
    yield _event("expunge", message.folder, about, message.flags)


def _event(what: str, folder: str, about: str, flags: str) -> str:
    """In the manner of Dovecot's mail_log plug-in."""
    names = " ".join(f"\\{name}" for flag, name in _IMAP_FLAGS.items() if flag in flags)
    return f"{what}: box={folder.replace('/', '.')}, {about}, flags=({names})"


def _logs(
    sessions: Sequence[tuple[str, list[str]]], stream: Stream
) -> dict[str, tuple[bytes, int]]:
    logs: dict[str, tuple[bytes, int]] = {}
    now = _MIGRATED_AT
    for number, (account, events) in enumerate(sessions):
        now += stream.between(600, 20_000)
        start = f"{time.asctime(time.gmtime(now))[4:19]} mx dovecot: "
        process, session = stream.between(1000, 60_000), stream.token(16)
        lines = [f"imap-login: Login: user=<{account}>, mpid={process}, session=<{session}>"]
        lines += (f"imap({account})<{process}><{session}>: {e}" for e in [*events, "Logged out"])
        name = f"var/log/{_LOGS[number * len(_LOGS) // len(sessions)]}"
        text = "".join(f"{start}{line}\n" for line in lines).encode()
        logs[name] = logs.get(name, (b"", 0))[0] + text, now
    return logs
