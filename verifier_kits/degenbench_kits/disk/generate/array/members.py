"""Drawing an array's shape and past until they leave one right answer, and writing its members."""

import hashlib
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from degenbench import DegenbenchError
from degenbench.kit import Stream
from degenbench_kits.disk.generate.array.lvm import NOW, Placement
from degenbench_kits.disk.generate.array.survival import Past, Reading
from degenbench_kits.disk.generate.contents import File, exposed
from degenbench_kits.disk.generate.damage import rescue
from degenbench_kits.disk.generate.habits import Illusion
from degenbench_kits.disk.generate.volumes.journalled import Journalled
from degenbench_kits.disk.shared.files import SECTOR, Array, Loss, Lvm, Members, Original
from degenbench_kits.disk.shared.ranges import Range, merged, without
from degenbench_kits.disk.shared.striping import Striping, parity
from degenbench_kits.disk.variant import DiskVariant

_MOST_DRAWS = 200
_MOST_CANDIDATES = 4
_MOST_DRAWS_FOR_A_BETTER = 24

Lost = dict[str, list[Range]]


class Story(NamedTuple):
    """A volume whose history has been played."""

    volume: Journalled
    wanted: list[File]
    illusions: list[Illusion]


def spread(
    story: Story,
    variant: DiskVariant,
    state: Members,
    public: Path,
    stream: Stream,
) -> tuple[Array, tuple[Original, ...]]:
    """Write the members' images and maps, and say what became of the array and of each file."""
    lvm, count = stream.choice(variant.lvm), stream.between(*variant.members)
    candidates: list[tuple[_Draw, Lost, dict[str, Lost]]] = []
    oversights = {f"{each.habit}_overlooked": Reading(illusion=each) for each in story.illusions}
    if story.volume.logged:
        oversights["journalled_overlooked"] = Reading(uses_journalled_data=False)
    for number in range(_MOST_DRAWS):
        if candidates and number >= _MOST_DRAWS_FOR_A_BETTER:
            break
        draw = _Draw(story.volume, story.wanted, state, lvm, count, stream.fork(f"draw {number}"))
        draw.spoil(stream.between(*variant.bad_sectors))
        if judged := draw.judge():
            lost, misreadings = judged
            seeming = {name: draw.lost(reading) for name, reading in oversights.items()}
            shown = {name: each for name, each in seeming.items() if each != lost}
            candidates.append((draw, lost, misreadings | shown))
            # Without a stale member, some habits may have no witness on any array.
            if shown == seeming or len(candidates) == _MOST_CANDIDATES:
                break
    if not candidates:
        raise DegenbenchError(
            "no array gives each of its faults a witness; ask for more damaged files"
        )
    draw, lost, misreadings = max(candidates, key=lambda candidate: len(candidate[2]))
    array = Array(
        striping=draw.striping,
        images=tuple(draw.write(public)),
        stale=draw.past.absent if state == "stale" else None,
        lvm=lvm,
        misreadings=misreadings,
    )
    return array, tuple(draw.original(file, lost[file.path]) for file in story.wanted)


class _Draw:
    def __init__(
        self,
        volume: Journalled,
        wanted: list[File],
        state: Members,
        lvm: Lvm,
        count: int,
        stream: Stream,
    ) -> None:
        self._volume, self._wanted, self._lvm, self._stream = volume, wanted, lvm, stream
        self.striping = Striping(
            members=count,
            chunk_bytes=stream.choice((4, 8, 16)) << 10,
            data_offset=stream.between(0, 32) << 12,
            is_left=stream.chance(0.5),
            is_symmetric=stream.chance(0.5),
        )
        times = sorted({when for writes in volume.writes.values() for when, _ in writes})
        # The move and the drop-out come while files are still being written, in that order.
        gaps = [gap for gap in pairwise(times) if gap[1] <= max(file.written for file in wanted)]
        move = stream.choice(gaps[len(gaps) // 2 : len(gaps) * 3 // 4])
        self._drop = stream.choice(gaps[len(gaps) * 3 // 4 :])
        blocks = [block for file in wanted for block in file.clusters]
        used = volume.offset_of(min(blocks)), volume.offset_of(max(blocks))
        events = sum(move) // 2, times[-1] + stream.between(600, 90_000)
        self._placement = Placement(volume, lvm, used, events, stream.fork("lvm"))
        absent = None if state == "whole" else stream.between(0, count - 1)
        dropped_at = sum(self._drop) // 2 if state == "stale" else None
        self.past = Past(volume, self._placement, self.striping, absent, dropped_at)

    def spoil(self, count: int) -> None:
        """Make stretches beside files unreadable, but in no row that holds the note or metadata."""
        stream, past = self._stream, self.past
        harmed = exposed(self._wanted)
        notes = (file for file in self._wanted if file not in harmed and file.fate != "replaced")
        spared = {self._place(at)[1] for file in notes for at in self._sectors(file)}
        rows = {row.place for row in past.rows if all(at in past.held for at in row.offsets)}
        for file in stream.sample(harmed, count):
            member, place = self._place(stream.choice(self._sectors(file)))
            second = [stream.between(0, self.striping.members - 1)] if stream.chance(0.4) else []
            for each in (member, *second):
                start = place - stream.between(0, 3) * SECTOR
                stretch = range(start, place + stream.between(1, 6) * SECTOR, SECTOR)
                past.unread.update((each, at) for at in stretch if at in rows and at not in spared)

    def judge(self) -> tuple[Lost, dict[str, Lost]] | None:
        """What is lost and what seems so; None if that is debatable or a fault has no witness."""
        past, (before, after) = self.past, self._drop
        if (
            past.dropped_at
            and past.absent is not None
            and not all(past.tells_apart(past.absent, before, t) for t in (before - 1, after))
        ):
            return None
        lost = self.lost(Reading())
        if all(lost.values()) or lost != self.lost(Reading(foresees=True)):
            return None
        seeming = {}
        for name, reading in past.misreadings(self._placement, self._lvm == "moved").items():
            seeming[name] = self.lost(reading)
            if seeming[name] == lost:
                return None
        return lost, seeming

    def write(self, public: Path) -> list[str | None]:
        """Write each member's image and map, and return the images' names."""
        past, stream = self.past, self._stream
        images = self._members_as_of(NOW)
        if past.dropped_at and past.absent is not None:
            images[past.absent] = self._members_as_of(past.dropped_at)[past.absent]
        names: list[str | None] = []
        contents = {}
        for member, image in enumerate(images):
            if member == past.absent and not past.dropped_at:
                names.append(None)
                continue
            name = f"disk-{stream.token(8)}"
            bad = [(at, at + SECTOR) for each, at in past.unread if each == member]
            contents[f"{name}.map"] = rescue(image, bad, [], stream).encode()
            contents[f"{name}.img"] = bytes(image)
            names.append(f"{name}.img")
        # By name, or the files' times would tell the members' order.
        for name in sorted(contents):
            (public / name).write_bytes(contents[name])
        return names

    def original(self, file: File, lost: list[Range]) -> Original:
        """The record of a file."""
        size, places = self._volume.cluster_bytes, self._places(file)
        reused = [(file.reused.start * size, file.reused.stop * size)]
        reused += [
            (index * SECTOR, (index + 1) * SECTOR)
            for index, place in enumerate(places)
            if self.past.held[place][2]
        ]
        unread = without(lost, reused)
        return Original(
            path=file.path,
            size=len(file.data),
            sha256=hashlib.sha256(file.data).hexdigest(),
            fate=file.fate,
            extents=tuple(_in_order(places)),
            losses=(
                *(Loss(start=a, end=b, cause="reused") for a, b in without(lost, unread)),
                *(Loss(start=a, end=b, cause="bad_sector") for a, b in unread),
            ),
            zeros=(),
            habit=file.habit,
        )

    def lost(self, reading: Reading) -> Lost:
        """What each file seems to have lost."""
        known = self.past.determined(reading)
        return {
            file.path: merged(
                (index * SECTOR, min((index + 1) * SECTOR, len(file.data)))
                for index, at in enumerate(self._sectors(file))
                if self.past.written(at, file.completed, Reading()) not in known
            )
            for file in self._wanted
        }

    def _members_as_of(self, when: int) -> list[bytearray]:
        striping, chunk = self.striping, self.striping.chunk_bytes
        width = striping.stripe_bytes
        array = self._placement.array_as_of(when, -(-self._placement.size // width) * width)
        images = [bytearray(striping.data_offset) for _ in range(striping.members)]
        for stripe, start in enumerate(range(0, len(array), width)):
            chunks = [bytes(array[at : at + chunk]) for at in range(start, start + width, chunk)]
            chunks.append(parity(chunks, chunk))
            for member, data in zip(striping.roles(stripe), chunks, strict=True):
                images[member] += data
        return images

    def _sectors(self, file: File) -> list[int]:
        within = range(0, self._volume.cluster_bytes, SECTOR)
        starts = map(self._volume.offset_of, file.clusters)
        return [start + at for start in starts for at in within][: -(-len(file.data) // SECTOR)]

    def _places(self, file: File) -> list[int]:
        return [self._placement.offset_of(at) for at in self._sectors(file)]

    def _place(self, at: int) -> tuple[int, int]:
        return self.striping.place(self._placement.offset_of(at))


def _in_order(sectors: list[int]) -> list[Range]:
    """Sectors as ranges, which need not ascend."""
    extents: list[Range] = []
    for at in sectors:
        start = extents.pop()[0] if extents and extents[-1][1] == at else at
        extents.append((start, at + SECTOR))
    return extents
