"""An mbox file or a folder of them, as mail folders with their distinct messages."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from degenbench._errors import UsageError
from degenbench.formats._maildir import INBOX
from degenbench.formats._mbox import Mail, MboxFile, scan_file

_MBOX_START = re.compile(rb"(\xef\xbb\xbf)?[\r\n]*From ")
_MBOX_NAME = re.compile(r"(?i)[^.].*\.(mbox|mbx)(\.(gz|bz2|xz|zst|zip))?")
_CLIENT_SUFFIX = re.compile(r"(?i)(?<=.)\.(mbox|mbx|sbd)$")
_UNFIT_FOR_A_NAME = re.compile(r"[.\x00-\x1f\x7f]")


class MboxCollection:
    """Scans every file at once, so that a bad one shows before any work is done.

    A single file is the folder INBOX. In a folder of files, each is named after its path.
    """

    def __init__(self, path: str | os.PathLike[str], *, dialect: str | None = None) -> None:
        self._root = root = Path(path)
        self._flag_headers: dict[Path, Counter[str]] = {}
        self.skipped: list[str] = []
        """What lies in the folder and is no mbox."""
        if not root.exists():
            raise UsageError(f"{root} does not exist")
        named = self._find(root) if root.is_dir() else [(root, INBOX)]
        self.files: list[MboxFile] = [scan_file(file, folder, dialect) for file, folder in named]
        if not self.files:
            cause = "is a Maildir, not an mbox" if (root / "cur").is_dir() else "holds no mbox file"
            raise UsageError(f"{root} {cause}")
        self.folders = list(dict.fromkeys(file.folder for file in self.files))
        self.total = sum(len(file.messages) for file in self.files)

    @contextmanager
    def open(
        self, folder: str, on_message: Callable[[], object] = lambda: None
    ) -> Iterator[list[list[Mail]]]:
        """Yield the copies of each distinct message in a folder, in the files' order."""
        with ExitStack() as stack:
            copies: dict[str, list[Mail]] = {}
            for file in (file for file in self.files if file.folder == folder):
                source = stack.enter_context(file.open())
                for mail in source:
                    copies.setdefault(mail.key, []).append(mail)
                    on_message()
                self._flag_headers[file.path] = source.flag_headers
            yield list(copies.values())

    def assumptions(self) -> list[str]:
        """A line on how each file was read, once its folder was opened, and one on each skipped."""
        lines = []
        for file in self.files:
            name = file.path.name if file.path == self._root else file.path.relative_to(self._root)
            headers = ", ".join(sorted(self._flag_headers.get(file.path, ())))
            flags = f"flags from {headers}" if headers else "no flag headers"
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
    """A file that is named like an mbox is never skipped: if it is none, that is an error."""
    if _MBOX_NAME.fullmatch(path.name):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return bool(_MBOX_START.match(start)) if start else "." not in path.name


def _folder_name(path: Path) -> str:
    """Thunderbird keeps subfolders in NAME.sbd/, and Apple Mail exports NAME.mbox/mbox."""
    steps = list(path.parts)
    if steps[-1] == "mbox" and (len(steps) == 1 or steps[-2].lower().endswith(".mbox")):
        steps.pop()
    names = (_UNFIT_FOR_A_NAME.sub("_", _CLIENT_SUFFIX.sub("", _text(step))) for step in steps)
    name = "/".join(names)
    return INBOX if name.upper() in ("", INBOX) else name


def _text(name: str) -> str:
    try:
        return unicodedata.normalize("NFC", os.fsencode(name).decode())
    except UnicodeDecodeError:
        return os.fsencode(name).decode("latin-1")
