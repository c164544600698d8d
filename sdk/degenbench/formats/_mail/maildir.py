"""The folders and files of a Maildir."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench.formats._mail.message import mail_key
from degenbench.formats._mail.packed import message_blocks

INBOX = "INBOX"

# Where a colon cannot be in a file name, clients write one of the other two.
_INFO = re.compile(r"([:;!])2,([A-Za-z]*)$")
_PLACES = ("new", "cur", "tmp")


@dataclass(frozen=True, slots=True)
class MaildirFile:
    """One message, by the path of its file."""

    path: str

    @property
    def flags(self) -> str:
        """The letters in its name, in order. Those in lower case are keywords."""
        info = _INFO.search(self.path)
        return "".join(sorted(set(info[2]))) if info else ""

    def with_flags(self, flags: str) -> str:
        """The path to which a mail client would rename it."""
        place, name = os.path.split(self.path)
        info = _INFO.search(name)
        stem = name[: info.start(2)] if info else f"{name}:2,"
        return os.path.join(os.path.dirname(place), "cur", stem + flags)

    def key(self) -> str:
        """The `mail_key` of its contents."""
        return mail_key(message_blocks(self.path))

    def read(self) -> bytes:
        """The message, unpacked if Dovecot has compressed it."""
        return b"".join(message_blocks(self.path))


@dataclass(frozen=True, slots=True)
class MaildirFolder:
    """A directory with `cur`, `new` and `tmp`. `name` is INBOX, or has `/` between its levels."""

    name: str
    path: Path

    @classmethod
    def named(cls, maildir: Path, name: str) -> "MaildirFolder":
        """Where Maildir++ keeps a folder: `A/B` is `.A.B`, in IMAP's modified UTF-7."""
        if name == INBOX:
            return cls(name, maildir)
        spelt = name
        if "&" in name or not name.isascii():
            from imapclient import imap_utf7

            spelt = imap_utf7.encode(name).decode()
        return cls(name, maildir / f".{spelt.replace('/', '.')}")

    def files(self) -> list[MaildirFile]:
        """Its regular files. `new` comes first, since clients move files from there to `cur`."""
        paths: list[str] = []
        for place in filter(Path.is_dir, (self.path / "new", self.path / "cur")):
            with os.scandir(place) as listing:
                regular = (entry for entry in listing if entry.is_file(follow_symlinks=False))
                paths += sorted(entry.path for entry in regular if not entry.name.startswith("."))
        return list(map(MaildirFile, paths))


def maildir_folders(maildir: StrPath) -> list[MaildirFolder]:
    """Every folder, whether laid out as Maildir++ or as nested directories. No link is followed."""
    root = Path(maildir)
    if not root.is_dir():
        raise UsageError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}")
    folders, pending = [], [root]
    while pending:
        path = pending.pop()
        inside = sorted(e for e in path.iterdir() if e.name != "lost+found" and e.is_dir())
        is_folder = any(entry.name in ("cur", "new") for entry in inside)
        if is_folder:
            folders.append(MaildirFolder(_name(path.relative_to(root)), path))
        below = (entry for entry in inside if not (is_folder and entry.name in _PLACES))
        pending += reversed([entry for entry in below if not entry.is_symlink()])
    if not folders:
        raise UsageError(f"{root} is not a Maildir: there is no cur/ or new/ in it")
    return folders


def with_inbox(name: str) -> str:
    """The top folder is INBOX in any case, and IMAP servers want it in capitals."""
    top, slash, rest = name.partition("/")
    return INBOX + slash + rest if top.upper() in ("", INBOX) else name


def _name(path: Path) -> str:
    name = "/".join(filter(None, re.split(r"[./]", path.as_posix())))
    if name.isascii() and re.fullmatch(r"[^&]*(&[A-Za-z0-9+,]*-[^&]*)+", name):
        from imapclient import imap_utf7

        with suppress(UnicodeDecodeError):
            name = imap_utf7.decode(name.encode())
    return with_inbox(name)
