"""Files that were cut into `NAME.001`, `NAME.002` and so on before they were posted."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from degenbench_reference.nntp.assembly import Joined
from degenbench_reference.nntp.names import plain_name

_PIECE = re.compile(r"(.+)\.([0-9]{1,6})")


def split_files(files: Iterable[Joined]) -> dict[str, list[Joined]]:
    """The pieces in their order, by the name of the whole."""
    numbered: dict[str, list[tuple[int, Joined]]] = {}
    for file in files:
        if piece := _PIECE.fullmatch(plain_name(file.name)):
            numbered.setdefault(piece[1], []).append((int(piece[2]), file))
    return {
        name: [file for _, file in sorted(pieces, key=lambda pair: pair[0])]
        for name, pieces in numbered.items()
    }


def whole_name(name: str) -> str:
    """Without a piece's number."""
    return piece[1] if (piece := _PIECE.fullmatch(name)) else name


def concatenate(pieces: list[Joined], path: Path) -> None:
    """Write the pieces one after the other."""
    with path.open("wb") as whole:
        for piece in pieces:
            with piece.path.open("rb") as file:
                shutil.copyfileobj(file, whole, 1 << 20)


def absorb(whole: Joined, pieces: list[Joined], files: list[Joined]) -> None:
    """Let a file that is known to be right stand for its pieces."""
    whole.notes.append(f"joined from the pieces {pieces[0].name} to {pieces[-1].name}")
    for piece in pieces:
        whole.notes += (f"{piece.name}: {fault}" for fault in piece.faults)
        piece.is_repaired = whole.is_repaired
        files.remove(piece)
