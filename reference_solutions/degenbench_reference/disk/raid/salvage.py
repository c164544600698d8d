"""Sectors that the array has lost, from a stale member, from former places and from the journal.

Each version of each sector of the volume is an unknown. A sector that a member holds is one of them
or, as parity, the sum of several; the journal and LVM's times say which. The rest is elimination.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from degenbench_reference.disk.entry import Entry, overlaps
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.ext.writes import Write, Writes
from degenbench_reference.disk.image import SECTOR
from degenbench_reference.disk.raid.lvm import NOW, Logical
from degenbench_reference.disk.raid.striped import Striped, xor
from degenbench_reference.disk.spans import Spans

_MOST_WITNESSES_A_RUN = 256
_MOST_ROWS_A_SECTOR = 64
_PAGE = 1 << 20

Equation = tuple[set[Hashable], int]


class Version(NamedTuple):
    """A sector's contents, wherever they lie. With no file, what was at an offset of the volume."""

    file: Entry | None
    offset: int
    origin: int


class Past:
    """What each sector of an array held when, as far as one volume's metadata tells."""

    def __init__(self, array: Striped, logical: Logical, volume: Ext, files: list[Entry]) -> None:
        self._array, self._logical, self._volume = array, logical, volume
        self._writes = Writes(volume, files)
        self._pages: dict[int, list[tuple[Entry, Write]]] = {}
        for file, writes in self._writes.of.items():
            for write in writes:
                _, at, size = write.run
                for page in range(at // _PAGE, (at + size) // _PAGE + 1):
                    self._pages.setdefault(page, []).append((file, write))
        self._dropped = self._date_drop_out()

    def salvage(self, file: Entry) -> None:
        """What is found rests on times, and so is marked as guessed."""
        losses, file.lost = file.lost, Spans()
        for low, high, cause in losses:
            for run in overlaps(file.runs, low, high - low):
                for step in range(0, run.size, SECTOR):
                    at, offset = run.at + step, run.in_file + step
                    own = [w.origin for owner, w in self._writes_to(at) if owner is file]
                    wanted = Version(file, offset, own[-1] if own else file.modified)
                    # If no known file accounts for the reuse, nothing dates it.
                    is_undated = (
                        cause == "reused"
                        and not any(self._writes.reserved.within(at, at + SECTOR))
                        and any(
                            self._version(last.at, NOW) == wanted
                            for last in overlaps(self._logical.runs, at, SECTOR)
                        )
                    )
                    if not is_undated and (data := self._solve(wanted)):
                        file.salvaged[offset] = data
        found = Spans[None]()
        for at in file.salvaged:
            found.add(at, at + SECTOR, None)
            file.guessed.add(at, at + SECTOR, None)
            file.note("some of it comes from a stale member, a former place or the journal")
        for low, high, cause in losses:
            for gap in found.gaps(low, high):
                file.lost.add(*gap, cause)

    def _date_drop_out(self) -> tuple[int, int] | None:
        """The first and last second that fit. Parity fails where the member missed a write."""
        array, earliest, latest = self._array, 0, NOW - 1
        if array.absent is None or array.absent == len(array.members):
            return None
        for _, start, size in (
            write.run for writes in self._writes.of.values() for write in writes
        ):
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
        if held := self._held(offset, NOW):
            own = (t for t in self._logical.tenures if 0 <= offset - t.run.at < t.run.size)
            return max(held[1], min(tenure.since for tenure in own))
        return None

    def _taken(self, offset: int, when: int) -> int | None:
        """When another volume got a sector, if one did between our last day there and `when`."""
        own = (t for t in self._logical.tenures if 0 <= offset - t.run.at < t.run.size)
        left = max((tenure.until for tenure in own if tenure.since <= when), default=NOW)
        others = (t for t in self._logical.taken if 0 <= offset - t.run.at < t.run.size)
        return min((each.since for each in others if left <= each.since <= when), default=None)

    def _version(self, offset: int, when: int) -> Version | None:
        held = self._held(offset, when)
        return held[0] if held else None

    def _held(self, offset: int, when: int) -> tuple[Version, int] | None:
        """What a sector of the array held, and since when. None if it was not for files."""
        own = [
            tenure
            for tenure in self._logical.tenures
            if 0 <= offset - tenure.run.at < tenure.run.size and tenure.since <= when
        ]
        if not own or self._taken(offset, when):
            return None
        at, when = offset - own[-1].run.at + own[-1].run.in_file, min(when, own[-1].until)
        writes = self._writes_to(at)
        if not writes and (at >= self._volume.size or any(self._volume.in_use(at, at + SECTOR))):
            return None
        if not (earlier := [each for each in writes if each[1].when <= when]):
            return Version(None, at, 0), 0
        file, write = max(earlier, key=lambda each: each[1].when)
        return Version(file, at - write.run.at + write.run.in_file, write.origin), write.when

    def _writes_to(self, at: int) -> list[tuple[Entry, Write]]:
        near = self._pages.get(at // _PAGE, ())
        return [(file, write) for file, write in near if 0 <= at - write.run.at < write.run.size]

    def _homes(self, version: Version) -> Iterator[tuple[int, Write | None]]:
        """Each offset of the volume at which a version has lain."""
        if version.file is None:
            yield version.offset, None
            return
        for write in self._writes.of[version.file]:
            within = version.offset - write.run.in_file
            if write.origin == version.origin and 0 <= within < write.run.size:
                yield write.run.at + within, write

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
        waiting, seen, sought = list[int](), set[int](), set[Version]()

        def seek(version: Version) -> None:
            sought.add(version)
            for at, write in self._homes(version):
                waiting.extend(self._places(at))
                if write and (data := self._writes.logged(write, at, SECTOR)):
                    _eliminate(solved, {version}, int.from_bytes(data))

        seek(wanted)
        while wanted not in solved or len(solved[wanted][0]) > 1:
            if not waiting or len(seen) == _MOST_ROWS_A_SECTOR:
                return None
            offset = waiting.pop(0)
            if (place := self._array.shape.row(offset)[0]) in seen:
                continue
            seen.add(place)
            for equation in self._equations(offset):
                _eliminate(solved, *equation)
            for term in [term for terms, _ in solved.values() if len(terms) > 1 for term in terms]:
                if isinstance(term, Version) and term not in sought:
                    seek(term)
        return solved[wanted][1].to_bytes(SECTOR)


def _eliminate(solved: dict[Hashable, Equation], terms: set[Hashable], value: int) -> None:
    """Add an equation to a system over GF(2) in which each pivot occurs once."""
    for pivot in terms & solved.keys():
        terms, value = terms ^ solved[pivot][0], value ^ solved[pivot][1]
    if terms:
        pivot = next(iter(terms))
        for other, (its_terms, its_value) in solved.items():
            if pivot in its_terms:
                solved[other] = its_terms ^ terms, its_value ^ value
        solved[pivot] = terms, value
