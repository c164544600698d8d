"""The disk around the volume, and what befell it before and while it was copied."""

import struct
from collections.abc import Iterator
from itertools import cycle

from degenbench import DegenbenchError
from degenbench.kit import Stream
from degenbench_kits.disk.generate.contents import File
from degenbench_kits.disk.generate.volumes.volume import Volume
from degenbench_kits.disk.shared.files import SECTOR, Cause, Loss
from degenbench_kits.disk.shared.ranges import Range, merged, without

# ddrescue leaves what it cannot read as zeros, unless it is told to fill it.
_FILLINGS = (bytes(SECTOR), b"BAD SECTOR      " * (SECTOR // 16))
_NOT_RESCUED = "-/*?"
_BEYOND_CHS = b"\xfe\xff\xff"


class Disk:
    """An image in memory, with a record of each stretch that was destroyed."""

    def __init__(self, volume: Volume, start: int, stream: Stream) -> None:
        self._volume, self._start, self._stream = volume, start, stream
        self._unread: list[Range] = []
        self._row: list[int] = []
        self.image = bytearray(start + volume.path.stat().st_size)
        with volume.path.open("rb") as file:
            file.readinto(memoryview(self.image)[start:])

    def add_partition_table(self) -> None:
        """A DOS table with the volume as its one partition."""
        place = struct.pack("<II", self._start // SECTOR, (len(self.image) - self._start) // SECTOR)
        kind = bytes([self._volume.partition_type])
        self.image[440:444] = self._stream.bytes(4)
        self.image[446:462] = b"\0" + _BEYOND_CHS + kind + _BEYOND_CHS + place
        self.image[510:512] = b"\x55\xaa"

    def sectors_of(self, file: File) -> list[int]:
        """Where in the image each 512 bytes of a file were written."""
        within = range(0, self._volume.cluster_bytes, SECTOR)
        starts = (self._start + self._volume.offset_of(cluster) for cluster in file.clusters)
        return [start + at for start in starts for at in within][: -(-len(file.data) // SECTOR)]

    def extents_of(self, file: File) -> list[Range]:
        """The same as ranges, which ascend as the file does."""
        return merged((at, at + end - start) for at, (start, end) in self._pieces(file))

    def write(self, file: File) -> None:
        """Put a file's bytes in the sectors that it still has, in place of their stand-in."""
        reused = self._reused(file)
        for at, (start, end) in self._pieces(file):
            if start not in reused:
                self.image[at : at + end - start] = file.data[start:end]

    def zero_sectors_of(self, file: File) -> Range:
        """Give a file some sectors of zeros. debugfs would have left a hole in their place."""
        sectors = self.sectors_of(file)[:-1]
        reused, unread = self._reused(file), self._unread_sectors()
        own = [n for n in range(len(sectors)) if n * SECTOR not in reused]
        first = self._stream.choice([n for n in own if sectors[n] not in unread] or own)
        end = first
        for at in sectors[first : first + self._stream.between(1, 6)]:
            if end * SECTOR in reused:
                break
            self.image[at : at + SECTOR] = bytes(SECTOR)
            end += 1
        zeros = bytes((end - first) * SECTOR)
        file.data = file.data[: first * SECTOR] + zeros + file.data[end * SECTOR :]
        return first * SECTOR, end * SECTOR

    def spoil_sectors_of(self, file: File) -> None:
        """Make one or two stretches of a file unreadable: its start, its end or any other."""
        sectors, stream = self.sectors_of(file), self._stream
        for _ in range(stream.between(1, 2)):
            length = stream.between(1, 5)
            last = len(sectors) - length
            first = stream.choice((0, last, stream.between(0, last), stream.between(0, last)))
            self._unread += ((at, at + SECTOR) for at in sectors[first : first + length])

    def spoil_row_of(self, file: File) -> None:
        """Make so many of a file's own sectors unreadable that the map has each mark for one."""
        own = self._own_sectors(file)
        first = self._stream.between(0, len(own) - len(_NOT_RESCUED))
        self._row = own[first : first + len(_NOT_RESCUED)]
        self._unread += ((at, at + SECTOR) for at in self._row)

    def spoil_all_of(self, file: File) -> None:
        """Make a whole file unreadable."""
        self._unread += ((at, at + SECTOR) for at in self.sectors_of(file))

    def spoil_free_sector(self, files: list[File]) -> None:
        """Make a sector unreadable that no file ever used, if there is one between them."""
        used = [(c, c + 1) for file in files for c in file.taken]
        span = [(min(used)[0], max(used)[1])]
        if between := without(without(span, used), without(span, self._volume.free())):
            at = self._start + self._volume.offset_of(self._stream.choice(between)[0])
            self._unread.append((at, at + SECTOR))

    def zero(self, place: Range) -> None:
        """Wipe a structure of the volume."""
        self.image[self._start + place[0] : self._start + place[1]] = bytes(place[1] - place[0])

    def rescue(self) -> str:
        """Copy the disk as ddrescue would, and return its map file."""
        return rescue(self.image, self._unread, self._row, self._stream)

    def truncate_in(self, file: File) -> None:
        """End the image somewhere inside a file."""
        del self.image[self._stream.choice(self._own_sectors(file)[1:]) :]

    def losses_of(self, file: File) -> list[Loss]:
        """What the record says that a file has lost. The rest is held against the image."""
        reused, unread = self._reused(file), self._unread_sectors()
        found: dict[Cause, list[Range]] = {"reused": [], "bad_sector": [], "truncated": []}
        for at, (start, end) in self._pieces(file):
            if start in reused:
                found["reused"].append((start, end))
            elif at >= len(self.image):
                found["truncated"].append((start, end))
            elif at in unread:
                found["bad_sector"].append((start, end))
            elif self.image[at : at + end - start] != file.data[start:end]:
                raise DegenbenchError(
                    f"the tools did not write {file.path} where they were told to"
                )
        return [
            Loss(start=start, end=end, cause=cause)
            for cause, ranges in found.items()
            for start, end in merged(ranges)
        ]

    def _unread_sectors(self) -> set[int]:
        return {at for start, end in self._unread for at in range(start, end, SECTOR)}

    def _own_sectors(self, file: File) -> list[int]:
        reused = self._reused(file)
        return [at for at, (start, _) in self._pieces(file) if start not in reused]

    def _reused(self, file: File) -> range:
        size = self._volume.cluster_bytes
        return range(file.reused.start * size, file.reused.stop * size)

    def _pieces(self, file: File) -> Iterator[tuple[int, Range]]:
        for index, at in enumerate(self.sectors_of(file)):
            yield at, (index * SECTOR, min((index + 1) * SECTOR, len(file.data)))


def rescue(image: bytearray, bad: list[Range], mixed: list[int], stream: Stream) -> str:
    """Blot out what is `bad`, and return the map. The sectors in `mixed` get a mark each."""
    unread, filling = merged(bad), stream.choice(_FILLINGS)
    for start, end in unread:
        image[start:end] = filling * ((end - start) // SECTOR)
    row = [(at, at + SECTOR) for at in mixed]
    marks = cycle(stream.shuffled(_NOT_RESCUED))
    blocks = [(*place, next(marks)) for place in (*row, *without(unread, row))]
    blocks += [(*place, "+") for place in without([(0, len(image))], unread)]
    lines = [
        "# Mapfile. Created by GNU ddrescue version 1.27",
        "# current_pos  current_status  current_pass",
        f"0x{unread[0][0] if unread else 0:08X}     {'?' if unread else '+'}               1",
        "#      pos        size  status",
        *(f"0x{start:08X}  0x{end - start:08X}  {mark}" for start, end, mark in sorted(blocks)),
    ]
    return "\n".join(lines) + "\n"
