"""Sectors that the array has lost, from a stale member and from the former places of extents.

Each version of each sector of the volume is an unknown. A sector that a member holds is one of them
or, as parity, the sum of several; files' times and LVM's say which. The rest is elimination.
"""

from collections.abc import Hashable, Iterator

from degenbench_reference.disk.entry import Entry, overlaps
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.image import SECTOR
from degenbench_reference.disk.raid.lvm import NOW, Logical
from degenbench_reference.disk.raid.striped import Striped, xor
from degenbench_reference.disk.spans import Spans

_MOST_WITNESSES_A_RUN = 256
_MOST_ROWS_A_SECTOR = 64
_PAGE = 1 << 20

Version = tuple[int, int]
"""A sector's offset in the volume, and when it was written: 0 if no file ever had it."""
Equation = tuple[set[Hashable], int]


class Past:
    """What each sector of an array held when, as far as one volume's metadata tells."""

    def __init__(self, array: Striped, logical: Logical, volume: Ext, files: list[Entry]) -> None:
        self._array, self._logical, self._volume = array, logical, volume
        self._writes: dict[int, list[tuple[int, int, int]]] = {}
        for file in files:
            for _, at, size in file.runs:
                for page in range(at // _PAGE, (at + size) // _PAGE + 1):
                    self._writes.setdefault(page, []).append((at, at + size, file.modified))
        self._dropped = self._date_drop_out(files)

    def salvage(self, file: Entry) -> None:
        """What is found rests on times, and so is marked as guessed."""
        logical = self._logical
        if not self._dropped and all(tenure.run in logical.runs for tenure in logical.tenures):
            return
        losses, file.lost = file.lost, Spans()
        for low, high, cause in losses:
            for run in overlaps(file.runs, low, high - low):
                for step in range(0, run.size, SECTOR):
                    wanted = run.at + step, file.modified
                    # If no known file accounts for the reuse, nothing dates it.
                    is_undated = cause == "reused" and any(
                        self._version(last.at, NOW) == wanted
                        for last in overlaps(logical.runs, run.at + step, SECTOR)
                    )
                    if not is_undated and (data := self._solve(wanted)):
                        file.salvaged[run.in_file + step] = data
        found = Spans[None]()
        for at in file.salvaged:
            found.add(at, at + SECTOR, None)
            file.guessed.add(at, at + SECTOR, None)
            file.note("some of it comes from a stale member, or from where LVM had it before")
        for low, high, cause in losses:
            for gap in found.gaps(low, high):
                file.lost.add(*gap, cause)

    def _date_drop_out(self, files: list[Entry]) -> tuple[int, int] | None:
        """The first and last second that fit. Parity fails where the member missed a write."""
        array, earliest, latest = self._array, 0, NOW - 1
        if array.absent is None or array.absent == len(array.members):
            return None
        for _, start, size in (run for file in files for run in file.runs):
            step = SECTOR * -(-size // SECTOR // _MOST_WITNESSES_A_RUN)
            for offset in (o for at in range(start, start + size, step) for o in self._places(at)):
                place, roles, beside = array.shape.row(offset)
                index = roles.index(array.absent)
                changes = [self._last_change(each) for each in beside[index : index + 1] or beside]
                sectors = [self._read(member, place) for member in roles]
                if None in changes or not all(sectors):
                    continue
                changed = max(filter(None, changes), default=0)
                if xor(sectors, SECTOR) != bytes(SECTOR):
                    latest = min(latest, changed - 1)
                # Zeros may have been written over zeros, as after the ends of two files.
                elif bytes(SECTOR) not in sectors:
                    earliest = max(earliest, changed)
        if earliest <= latest:
            return earliest, latest
        self._volume.notes.append("the files' times do not date the stale member; it is not used")
        return None

    def _last_change(self, offset: int) -> int | None:
        if taken := self._taken(offset, NOW):
            return taken
        if version := self._version(offset, NOW):
            own = (t for t in self._logical.tenures if 0 <= offset - t.run.at < t.run.size)
            return max(version[1], min(tenure.since for tenure in own))
        return None

    def _taken(self, offset: int, when: int) -> int | None:
        """When another volume got a sector, if one did between our last day there and `when`."""
        own = (t for t in self._logical.tenures if 0 <= offset - t.run.at < t.run.size)
        left = max((tenure.until for tenure in own if tenure.since <= when), default=NOW)
        others = (t for t in self._logical.taken if 0 <= offset - t.run.at < t.run.size)
        return min((each.since for each in others if left <= each.since <= when), default=None)

    def _version(self, offset: int, when: int) -> Version | None:
        """What a sector of the array held. None for metadata and for what is not the volume's."""
        own = [
            tenure
            for tenure in self._logical.tenures
            if 0 <= offset - tenure.run.at < tenure.run.size and tenure.since <= when
        ]
        if not own or self._taken(offset, when):
            return None
        at, when = offset - own[-1].run.at + own[-1].run.in_file, min(when, own[-1].until)
        times = [time for low, high, time in self._writes.get(at // _PAGE, ()) if low <= at < high]
        if not times and (at >= self._volume.size or any(self._volume.in_use(at, at + SECTOR))):
            return None
        return at, max((time for time in times if time <= when), default=0)

    def _places(self, at: int) -> set[int]:
        runs = (tenure.run for tenure in self._logical.tenures)
        return {run.at + at - run.in_file for run in runs if 0 <= at - run.in_file < run.size}

    def _read(self, member: int, place: int) -> bytes:
        """Nothing if it was not rescued."""
        images = self._array.members
        if member == len(images) or any(images[member].missing.within(place, place + SECTOR)):
            return b""
        return images[member].read(place, SECTOR)

    def _equations(self, offset: int) -> Iterator[Equation]:
        place, roles, beside = self._array.shape.row(offset)
        for index, member in enumerate(roles):
            times = self._dropped if member == self._array.absent else (NOW,)
            if times and (data := self._read(member, place)):
                terms = set[Hashable]()
                for each in beside[index : index + 1] or beside:
                    version, *others = {self._version(each, when) for when in times}
                    terms ^= {version if version and not others else ("unknown", each, times)}
                yield terms, int.from_bytes(data)

    def _solve(self, wanted: Version) -> bytes | None:
        """Takes in the rows of every place where a term that is still unknown has lain."""
        solved: dict[Hashable, Equation] = {}
        waiting, seen = list(self._places(wanted[0])), set[int]()
        while waiting and len(seen) < _MOST_ROWS_A_SECTOR:
            offset = waiting.pop(0)
            if (place := self._array.shape.row(offset)[0]) in seen:
                continue
            seen.add(place)
            for equation in self._equations(offset):
                _eliminate(solved, *equation)
            if wanted in solved and len(solved[wanted][0]) == 1:
                return solved[wanted][1].to_bytes(SECTOR)
            for term in (term for terms, _ in solved.values() if len(terms) > 1 for term in terms):
                match term:
                    case (int(at), _):
                        waiting += self._places(at)
        return None


def _eliminate(solved: dict[Hashable, Equation], terms: set[Hashable], value: int) -> None:
    """Add an equation to a system over GF(2) in which each pivot occurs once."""
    for pivot in terms & solved.keys():
        terms, value = terms ^ solved[pivot][0], value ^ solved[pivot][1]
    if terms:
        pivot = min(terms, key=repr)
        for other, (its_terms, its_value) in solved.items():
            if pivot in its_terms:
                solved[other] = its_terms ^ terms, its_value ^ value
        solved[pivot] = terms, value
