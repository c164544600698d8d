"""What `fetch` keeps of a download that was cut short, so that the next run goes on from there."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from degenbench.formats import UuencodePart, YencPart
from degenbench.kit import StrPath, staging_area

_JOURNAL = ".journal"


class Piece(NamedTuple):
    """A part that lies on the disk."""

    number: int | None
    offset: int
    size: int
    crc32: int
    name: str | None
    yenc: YencPart | None
    uuencode: UuencodePart | None


class Journal:
    """The pieces of one file, a line for each. It is believed only where their CRCs agree."""

    def __init__(self, file: Path) -> None:
        self._path = file.with_suffix(_JOURNAL)

    def add(self, piece: Piece) -> None:
        """Note a piece whose data has been written."""
        with self._path.open("a") as journal:
            # The line break comes first, since a killed run may have left half a line.
            journal.write(f"\n{json.dumps(piece)}")

    def intact(self, placed: Path, waiting: Path) -> Iterator[Piece]:
        """Those whose data is still there: yEnc in `placed`, and the others in `waiting`."""
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, TypeError, FileNotFoundError):
                number, offset, size, crc32, name, yenc, uuencode = json.loads(line)
                yenc, uuencode = yenc and YencPart(*yenc), uuencode and UuencodePart(*uuencode)
                with (placed if yenc else waiting).open("rb") as file:
                    file.seek(offset)
                    data = file.read(size)
                if (len(data), zlib.crc32(data)) == (size, crc32):
                    yield Piece(number, offset, size, crc32, name, yenc, uuencode)


@contextmanager
def parts_folder(out: StrPath, staging: Path) -> Iterator[Path]:
    """A hidden folder on the disk of `staging`, which the next run for `out` finds again.

    It stays if it holds a part. Remove it when that is of no more use.
    """
    label = hashlib.sha256(os.fsencode(Path(out).resolve().name)).hexdigest()[:12]
    with staging_area(staging.parent.parent, f"parts-{label}") as area:
        (folder := area / "parts").mkdir(exist_ok=True)
        # Files take their group and their ACLs from the folder in which they are made.
        with suppress(OSError):
            shutil.chown(folder, group=staging.stat().st_gid)
            shutil.copystat(staging, folder)
        for path in list(folder.iterdir()):
            # The last run gave it out as a damaged file, which is not ours to change.
            if path.stat().st_nlink > 1:
                shutil.copyfile(path, folder / "copy").replace(path)
        try:
            yield folder
        finally:
            if not holds_parts(folder):
                shutil.rmtree(folder, ignore_errors=True)


def holds_parts(folder: Path) -> bool:
    """Whether a next run would gain by it."""
    return any(folder.glob(f"*{_JOURNAL}"))
