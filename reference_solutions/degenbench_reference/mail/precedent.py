"""What an earlier migration did with each message, read from a backup and its server's log."""

import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

from degenbench_reference.mail.program import Group, groups_in, key_of

_MESSAGE = re.compile(r"home/([^/]+)/Maildir/(?:\.([^/]+)/)?(?:cur|new)/[^:]+(?::2,(.*))?")
_EVENT = re.compile(
    r"imap\((.+?)\)\S*: (?:copy from (.+?)|(expunge|flag_change)): box=(.+?), .*?msgid=(<.*?>)"
    r".*flags=\((.*)\)"
)
_IMAP_FLAGS = {"Answered": "R", "Flagged": "F", "Deleted": "T", "Seen": "S", "Draft": "D"}


@dataclass
class Example:
    """A message of the source, and what is still known of its delivery."""

    group: Group
    folder: str | None = None
    """None if it was left out."""
    flags: set[str] | None = None
    date: float | None = None
    logged_flags: frozenset[str] = frozenset()
    """Those with which it was moved or deleted. IMAP does not carry all."""


def examples_in(source: Path, backup: Path) -> list[Example]:
    """Whatever the account's user has done since is taken back, or counts as unknown."""
    examples = {key: Example(group) for key, group in groups_in(str(source))}
    account, events = "", []
    with tarfile.open(backup) as archive:
        for entry in sorted(archive, key=lambda entry: entry.mtime):
            data = file.read() if (file := archive.extractfile(entry)) else b""
            if entry.name.startswith("var/log/"):
                events += _EVENT.findall(data.decode())
            elif (found := _MESSAGE.fullmatch(entry.name)) and key_of(data) in examples:
                account, example = found[1], examples[key_of(data)]
                example.folder = (found[2] or "INBOX").replace(".", "/")
                example.flags, example.date = set(found[3] or ""), entry.mtime
    by_id = {"".join(each.group.headers("message-id")): each for each in examples.values()}
    for user, origin, event, box, message_id, names in reversed(events):
        if user == account and message_id in by_id:
            by_id[message_id].folder = (origin or box).replace(".", "/")
            if event == "flag_change":
                by_id[message_id].flags = None
            else:
                logged = (flag for name, flag in _IMAP_FLAGS.items() if name in names)
                by_id[message_id].logged_flags = frozenset(logged)
    return list(examples.values())
