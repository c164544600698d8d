"""Which sectors the members determine, from the record of who wrote what and when.

Each version of each sector is an unknown, and each sector that was read gives one of them or, as
parity, the sum of several. A version survives if those equations can be solved for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from degenbench_kits.disk.generate.array.lvm import NOW, Placement
from degenbench_kits.disk.generate.habits import Illusion
from degenbench_kits.disk.generate.volumes.journalled import Journalled
from degenbench_kits.disk.shared.files import SECTOR
from degenbench_kits.disk.shared.striping import Striping

Version = tuple[int, int]
"""Where in the volume a sector was first written, and when. Others have negative offsets."""


@dataclass(frozen=True)
class Reading:
    """What a solver makes of the images. The defaults are what the instruction calls for."""

    uses_parity: bool = True
    uses_stale_data: bool = True
    uses_stale_parity: bool = True
    uses_old_extents: bool = True
    dates_stale_member: bool = True
    dates_old_extents: bool = True
    sees_later_volume: bool = True
    uses_journalled_data: bool = True
    illusion: Illusion | None = None
    foresees: bool = False
    """Whether it also knows all metadata, free extents and sectors of zeros without reading."""


class Row(NamedTuple):
    """The sectors at one offset of all members."""

    place: int
    members: list[int]
    """Parity's comes last."""
    offsets: range
    """In the array, of those that hold data."""


class Past:
    """An array's rows that hold files, with a member that is `absent` since `dropped_at`."""

    def __init__(
        self,
        volume: Journalled,
        placement: Placement,
        striping: Striping,
        absent: int | None,
        dropped_at: int | None,
    ) -> None:
        self._volume, self.absent, self.dropped_at = volume, absent, dropped_at
        self.unread: set[tuple[int, int]] = set()
        low, high = volume.data_area
        self.held = {
            place + within: (at + within, until, is_taken)
            for place, at, until, is_taken in placement.holdings()
            for within in range(0, placement.extent_bytes, SECTOR)
            if low <= at + within < high
        }
        """For the array's sectors that held the volume's data area: as `holdings` has it."""
        chunk, width = striping.chunk_bytes, striping.stripe_bytes
        self.rows = [
            Row(
                striping.data_offset + stripe * chunk + within,
                members,
                range(stripe * width + within, (stripe + 1) * width, chunk),
            )
            for stripe in sorted({offset // width for offset in self.held})
            for members in [striping.roles(stripe)]
            for within in range(0, chunk, SECTOR)
        ]

    def misreadings(self, placement: Placement, is_moved: bool) -> dict[str, Reading]:
        """The mistakes that this past should expose."""
        found = {"parity_unused": Reading(uses_parity=False)}
        if self.dropped_at:
            found["stale_member_discarded"] = Reading(
                uses_stale_data=False, uses_stale_parity=False
            )
            found["stale_parity_unused"] = Reading(uses_stale_parity=False)
            found["stale_member_taken_as_current"] = Reading(dates_stale_member=False)
        if placement.taken:
            found["later_volume_ignored"] = Reading(sees_later_volume=False)
        if is_moved:
            found["old_extents_ignored"] = Reading(uses_old_extents=False)
            found["old_extents_taken_as_current"] = Reading(dates_old_extents=False)
        return found

    def written(self, at: int, when: int, reading: Reading) -> Version | None:
        """What a sector of the volume held at a time; None if that goes without saying."""
        block, within = divmod(at, self._volume.cluster_bytes)
        writes = self._volume.writes.get(block, [])
        if (illusion := reading.illusion) and block in illusion.blocks:
            real, seems = illusion.written, illusion.seems
            latest = max((time for time, _ in writes if time <= when and time != real), default=0)
            if seems and latest < seems <= when:
                return (at, real) if real else (-1 - at, seems)
            if real and latest < real <= when and (not seems or when < seems):
                return -1 - at, real
            writes = [write for write in writes if write[0] != real]
        for time, data in reversed(writes):
            if time <= when:
                if reading.foresees and data.startswith(bytes(SECTOR), within):
                    return None
                origin, first = self._volume.copies.get((block, time), (block, time))
                return self._volume.offset_of(origin) + within, first
        return at, 0

    def determined(self, reading: Reading) -> set[Version]:
        """The versions that can be solved for, by Gauss-Jordan elimination over GF(2)."""
        equations = list(self._equations(reading))
        known = {terms[0] for terms in equations if len(terms) == 1}
        solved: dict[Version, set[Version]] = {}
        mentions: dict[Version, set[Version]] = {}
        for terms in equations:
            left = set(terms) - known
            for pivot in left & solved.keys():
                left ^= solved[pivot]
            if left:
                pivot = min(left)
                solved[pivot] = left
                changed = {p for p in mentions.pop(pivot, ()) if pivot in solved[p]}
                for other in changed:
                    solved[other] = solved[other] ^ left
                for term in left - {pivot}:
                    mentions.setdefault(term, set()).update(changed, [pivot])
        return known | {pivot for pivot, terms in solved.items() if len(terms) == 1}

    def tells_apart(self, absent: int, one: int, other: int) -> bool:
        """Whether some row's parity holds if a member dropped out at one time, not the other."""
        for row in self.rows:
            is_read = not any((member, row.place) in self.unread for member in row.members)
            if is_read and all(
                self._version(at, NOW, Reading(foresees=True)) for at in row.offsets
            ):
                index = row.members.index(absent)
                own = row.offsets[index : index + 1] or row.offsets
                then, instead, now = (
                    [self._version(offset, when, Reading()) for offset in own]
                    for when in (one, other, NOW)
                )
                if (then == now) != (instead == now):
                    return True
        return False

    def _equations(self, reading: Reading) -> Iterator[list[Version]]:
        for block, time in self._volume.logged if reading.uses_journalled_data else ():
            start, end = map(self._volume.offset_of, (block, block + 1))
            yield from ([(at, time)] for at in range(start, end, SECTOR))
        for row in self.rows:
            for index, member in enumerate(row.members):
                is_parity, when = index == len(row.offsets), NOW
                if (member, row.place) in self.unread or (is_parity and not reading.uses_parity):
                    continue
                if member == self.absent:
                    is_used = reading.uses_stale_parity if is_parity else reading.uses_stale_data
                    if not (self.dropped_at and is_used):
                        continue
                    when = self.dropped_at if reading.dates_stale_member else NOW
                offsets = row.offsets if is_parity else (row.offsets[index],)
                yield [term for at in offsets if (term := self._version(at, when, reading))]

    def _version(self, offset: int, when: int, reading: Reading) -> Version | None:
        """What a sector of the array held at a time; None if that goes without saying."""
        if offset not in self.held:
            return None if reading.foresees else (-1 - offset, when)
        at, until, is_taken = self.held[offset]
        if (is_taken and when == NOW and reading.sees_later_volume) or (
            until < NOW and not reading.uses_old_extents
        ):
            return -1 - offset, when
        if reading.dates_old_extents:
            when = min(when, until)
        return self.written(at, when, reading)
