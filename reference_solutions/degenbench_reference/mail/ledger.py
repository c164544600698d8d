"""The list of what has been migrated into a Maildir, which outlasts the messages themselves."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from degenbench_reference.mail.delivery import sync

# With a dot in front, IMAP servers would show it as a folder.
LEDGER = "degenbench-migrated"

# The key comes last, so a line that a crash has cut short matches nothing.
_LINE = re.compile(rb"(.+)\t([0-9a-f]{64})\r?\n?")


class Ledger:
    """A line for each message: its folder, a tab and its `mail_key`. It is only appended to."""

    def __init__(self, maildir: Path) -> None:
        self._path = maildir / LEDGER
        self.keys: dict[str, set[str]] = defaultdict(set)
        """By folder."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in filter(None, map(_LINE.fullmatch, file)):
                self.keys[line[1].decode(errors="replace")].add(line[2].decode())

    def record(self, folder: str, keys: Iterable[str]) -> None:
        """Call it once the messages are on disk: a line without its message would lose mail."""
        if new := sorted(set(keys) - self.keys[folder]):
            with open(self._path, "ab", opener=_private) as file:
                # The first line end parts these lines from one that was cut short.
                file.write("".join(["\n", *(f"{folder}\t{key}\n" for key in new)]).encode())
            sync(self._path)
            sync(self._path.parent)
            self.keys[folder].update(new)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
