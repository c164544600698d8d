"""An mbox file or a folder of them, as mail folders with their distinct messages."""

import codecs
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench.formats._mail.maildir import INBOX, with_inbox
from degenbench.formats._mail.mbox import Mail, MboxFile, scan_file

_MBOX_START = re.compile(rb"(\xef\xbb\xbf)?[\r\n]*From ")
_MBOX_NAME = re.compile(r"(?i)[^.].*\.(mbox|mbx)(\.(gz|bz2|xz|zst|zip))?")
_GZIP = b"\x1f\x8b"
_CLIENT_SUFFIX = re.compile(r"(?i)(?<=.)\.(mbox|mbx|sbd)$")
_UNFIT_FOR_A_NAME = re.compile(r"[.\x00-\x1f\x7f]")


class MboxCollection:
    """Scans every file at once, so that a bad one shows before any work is done.

    A single file is the folder INBOX. In a folder of files, each is named after its path.
    """

    def __init__(self, path: StrPath, *, dialect: str | None = None) -> None:
        self._root = root = Path(path)
        self.skipped: list[str] = []
        """What lies in the folder and is no mbox."""
        if not root.exists():
            raise UsageError(f"{root} does not exist")
        if (root / "cur").is_dir() and (root / "new").is_dir():
            raise UsageError(f"{root} is a Maildir, not an mbox")
        named = self._find(root) if root.is_dir() else [(root, INBOX)]
        self.files: list[MboxFile] = [scan_file(file, folder, dialect) for file, folder in named]
        if not self.files:
            raise UsageError(f"{root} holds no mbox file")
        self.folders = list(dict.fromkeys(file.folder for file in self.files))
        self.total = sum(len(file.messages) for file in self.files)

    def read(
        self, folder: str, on_message: Callable[[], object] = lambda: None
    ) -> list[list[Mail]]:
        """The copies of each distinct message in a folder, in the files' order."""
        copies: dict[str, list[Mail]] = {}
        for file in (file for file in self.files if file.folder == folder):
            for mail in file.read():
                copies.setdefault(mail.key, []).append(mail)
                on_message()
        return list(copies.values())

    def assumptions(self) -> list[str]:
        """A line on how each file was read, once its folder was read, and one on each skipped."""
        lines = []
        for file in self.files:
            name = file.path.name if file.path == self._root else file.path.relative_to(self._root)
            headers = ", ".join(sorted(file.flag_headers))
            flags = f"flags from {headers}" if headers else "no flag headers"
            if "X-Gmail-Labels" in file.flag_headers and not file.labels.tells_unread:
                flags += "; in doubt: we do not know the label for unread in this file's language"
            lines.append(f"{name}: folder {file.folder}; {file.dialect} ({file.because}); {flags}")
        return [*lines, *(f"{name}: skipped, not an mbox" for name in self.skipped)]

    def _find(self, root: Path) -> Iterator[tuple[Path, str]]:
        pending, seen = [root], {root.resolve()}
        while pending:
            for path in sorted(pending.pop().iterdir()):
                if path.is_dir():
                    # Links are followed, but each folder is read once.
                    if path.resolve() not in seen:
                        seen.add(path.resolve())
                        pending.append(path)
                elif _is_mbox(path):
                    yield path, _folder_name(path.relative_to(root))
                else:
                    self.skipped.append(str(path.relative_to(root)))


def _is_mbox(path: Path) -> bool:
    """What is named like an mbox, or is a gzipped one, is never skipped: it gets an error."""
    if _MBOX_NAME.fullmatch(path.name):
        return True
    if not path.is_file():
        return False
    # Thunderbird's index vouches for the file beside it.
    if os.path.isfile(f"{path}.msf"):
        return True
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(_GZIP):
        with suppress(zlib.error):
            start = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, 4096) or start
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "replace").encode() or start
    return bool(_MBOX_START.match(start)) if start else "." not in path.name


def _folder_name(path: Path) -> str:
    """Thunderbird keeps subfolders in NAME.sbd/, and Apple Mail exports NAME.mbox/mbox."""
    steps = list(path.parts)
    if steps[-1] == "mbox" and (len(steps) == 1 or steps[-2].lower().endswith(".mbox")):
        steps.pop()
    names = (_UNFIT_FOR_A_NAME.sub("_", _CLIENT_SUFFIX.sub("", _text(step))) for step in steps)
    return with_inbox("/".join(names))


def _text(name: str) -> str:
    try:
        return unicodedata.normalize("NFC", os.fsencode(name).decode())
    except UnicodeDecodeError:
        return os.fsencode(name).decode("latin-1")
