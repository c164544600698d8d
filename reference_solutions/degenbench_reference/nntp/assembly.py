"""Joining the parts of one file on disk, and telling whether it is whole."""

import os
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from pathlib import Path

from degenbench.formats import Article
from degenbench.kit import some
from degenbench_reference.nntp.crc import joined_crc32
from degenbench_reference.nntp.names import Subject
from degenbench_reference.nntp.payload import header, holds_a_file
from degenbench_reference.nntp.resume import Journal, Piece

MOST_FILE_BYTES = 256 << 30


@dataclass(eq=False)
class Joined:
    """A file under a working name. It is whole if it has no `faults`."""

    path: Path
    name: str
    faults: list[str] = field(default_factory=list)
    checked_by: str | None = None
    notes: list[str] = field(default_factory=list)
    is_repaired: bool = False
    stated_size: int | None = None


def objection(article: Article) -> str | None:
    """Why an article that decodes is still of no use, if it is not."""
    if not holds_a_file(article):
        return "the article holds only text"
    is_inline = article.yenc or article.uuencode
    if not is_inline and header(article, "content-type").lower().startswith("message/partial"):
        return "message/partial articles are not supported"
    if article.yenc and article.yenc.offset > MOST_FILE_BYTES:
        return f"the part would lie beyond {MOST_FILE_BYTES:,} bytes, the limit for a file"
    return None


class Assembly:
    """yEnc parts go straight to their offsets. Others wait, and then follow their numbers."""

    def __init__(self, path: Path, subject: Subject, journal: Journal | None = None) -> None:
        self._journal = journal
        self._path = path
        self._waiting = path.with_suffix(".waiting")
        self._subject = subject
        self._placed: dict[int, Piece] = {}
        self._unplaced: dict[int | None, Piece] = {}
        self._lost: dict[int, str] = {}
        self._faults: list[str] = []
        path.touch()

    def resume(self) -> set[int | None]:
        """Take the parts that the journal vouches for, and return their numbers."""
        for piece in self._journal.intact(self._path, self._waiting) if self._journal else ():
            if piece.yenc:
                self._placed[piece.offset] = piece
            else:
                self._unplaced[piece.number] = piece
        return {piece.number for piece in (*self._placed.values(), *self._unplaced.values())}

    def add(self, article: Article, number: int | None) -> None:
        """Take a part. Another copy of one that is there already changes nothing."""
        yenc, size = article.yenc, len(article.data)
        piece = Piece(number, 0, size, article.crc32, article.name, yenc, article.uuencode)
        earlier = self._placed.get(yenc.offset) if yenc else self._unplaced.get(number)
        if earlier:
            if (earlier.size, earlier.crc32) != (piece.size, piece.crc32):
                place = f"the bytes from {yenc.offset:,}" if yenc else f"part {number}"
                self._faults.append(f"two articles differ on {place}")
            return
        if yenc:
            self._place(piece := piece._replace(offset=yenc.offset), article.data)
        else:
            with self._waiting.open("ab") as file:
                self._unplaced[number] = piece = piece._replace(offset=file.tell())
                file.write(article.data)
        if self._journal:
            self._journal.add(piece)

    def lose(self, number: int, cause: str) -> None:
        """Note why a part is not coming."""
        self._lost[number] = cause

    def finish(self) -> Joined:
        """The file, with zeros where parts are known to be missing."""
        self._place_the_waiting()
        pieces = [self._placed[offset] for offset in sorted(self._placed)]
        # An earlier run may have written further than its journal says.
        os.truncate(self._path, max((piece.offset + piece.size for piece in pieces), default=0))
        joined = Joined(
            self._path, self._name(pieces), self._faults, stated_size=_stated_size(pieces)
        )
        if not pieces:
            joined.faults.append("no part of it could be had")
        else:
            joined.faults += _gaps(pieces)
            joined.faults += self._missing_numbers(pieces)
            self._check_end(pieces, joined)
        # A part that was listed but leaves no gap was only another posting of the same bytes.
        if joined.faults or not _fills_stated_size(pieces):
            joined.faults[:0] = (f"part {n}: {cause}" for n, cause in sorted(self._lost.items()))
        if not joined.faults:
            _check_crc(pieces, joined)
        return joined

    def _place(self, piece: Piece, data: bytes) -> None:
        self._placed[piece.offset] = piece
        with self._path.open("r+b") as file:
            file.seek(piece.offset)
            file.write(data)

    def _place_the_waiting(self) -> None:
        if not self._unplaced:
            return
        end = 0
        with self._waiting.open("rb") as waiting:
            pieces = [*self._placed.values(), *self._unplaced.values()]
            for piece in sorted(pieces, key=lambda piece: piece.number or 0):
                if not piece.yenc:
                    waiting.seek(piece.offset)
                    piece = piece._replace(offset=end)
                    if self._placed.get(end, piece).size != piece.size:
                        self._faults.append(f"two articles differ on the bytes from {end:,}")
                    self._place(piece, waiting.read(piece.size))
                end = piece.offset + piece.size
        if not self._journal:
            self._waiting.unlink()

    def _name(self, pieces: list[Piece]) -> str:
        """Made-up names differ from part to part, or have no extension."""
        names = list(dict.fromkeys(piece.name for piece in pieces if piece.name))
        if len(names) == 1 and "." in names[0]:
            return names[0]
        return self._subject.name or next(iter(names), self._subject.stem)

    def _missing_numbers(self, pieces: list[Piece]) -> list[str]:
        """Where no offset tells of a gap, only the numbers can."""
        if not self._unplaced:
            return []
        faults = []
        numbers = sorted({*self._lost, *(piece.number or 0 for piece in pieces)} - {0})
        ends = [0, *numbers, (self._subject.total or 0) + 1]
        spans = [(low + 1, high - 1) for low, high in pairwise(ends) if high - low > 1]
        if spans:
            spelt = (str(low) if low == high else f"{low}-{high}" for low, high in spans)
            faults.append(f"missing parts: {some(spelt)}")
        first, last = pieces[0].uuencode, pieces[-1].uuencode
        if first and first.name is None:
            faults.append("the uuencoded data has no begin line")
        if last and not last.has_end:
            faults.append("the uuencoded data has no end line")
        return faults

    def _check_end(self, pieces: list[Piece], joined: Joined) -> None:
        """`size=` may be made up, so a full count of parts or the file's CRC outweighs it."""
        end, stated = pieces[-1].offset + pieces[-1].size, _stated_size(pieces)
        total = self._subject.total
        if stated == end or not any(piece.yenc for piece in pieces):
            return
        # Where all agree on more, and so does a full last part or `total=`, the count is wrong.
        ends_full = len(pieces) > 1 and pieces[-1].size == pieces[0].size
        own_total = max(piece.yenc.total or 0 for piece in pieces if piece.yenc)
        goes_on = (stated or 0) > end and (ends_full or own_total > len(pieces))
        is_all_there = (len(pieces) == total and not goes_on) or (
            _file_crc32(pieces) == _crc32(pieces)
        )
        if stated and stated > end and not is_all_there:
            joined.faults.append(f"missing bytes {end:,} to {stated - 1:,}")
        elif total and len(pieces) + len(self._lost) < total and not is_all_there:
            joined.faults.append(f"only {len(pieces):,} of its {total:,} parts are listed")
        elif not (joined.faults or self._lost):
            joined.notes.append("the size that its articles state is not true, and was ignored")


def _gaps(pieces: list[Piece]) -> list[str]:
    ends = [0, *(piece.offset + piece.size for piece in pieces)]
    return [
        f"missing bytes {end:,} to {piece.offset - 1:,}"
        if piece.offset > end
        else f"two parts overlap at byte {piece.offset:,}"
        for end, piece in zip(ends, pieces, strict=False)
        if piece.offset != end
    ]


def _stated_size(pieces: list[Piece]) -> int | None:
    sizes = {piece.yenc.file_size for piece in pieces if piece.yenc}
    return sizes.pop() if len(sizes) == 1 else None


def _fills_stated_size(pieces: list[Piece]) -> bool:
    is_yenc = all(piece.yenc for piece in pieces)
    return is_yenc and _stated_size(pieces) == sum(piece.size for piece in pieces)


def _crc32(pieces: list[Piece]) -> int:
    return reduce(lambda crc, piece: joined_crc32(crc, piece.crc32, piece.size), pieces, 0)


def _file_crc32(pieces: list[Piece]) -> int | None:
    """Some posters fill `crc32=` with zero, or with the CRC of the part."""
    last = pieces[-1]
    stated = last.yenc.file_crc32 if last.yenc else None
    return None if stated in (0, last.crc32) else stated


def _check_crc(pieces: list[Piece], joined: Joined) -> None:
    stated = _file_crc32(pieces)
    if stated is not None and (crc32 := _crc32(pieces)) != stated:
        joined.faults.append(f"the file has the CRC {crc32:08x}, but should have {stated:08x}")
    elif stated is not None or all(piece.yenc and piece.yenc.crc_checked for piece in pieces):
        joined.checked_by = "crc32"
