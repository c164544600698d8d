"""Where the volume lay on the array over time, and LVM's record of that."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from degenbench.kit import Stream
from degenbench_kits.disk.generate.volumes.journalled import Journalled
from degenbench_kits.disk.generate.volumes.volume import FORMATTED_AT
from degenbench_kits.disk.shared.files import SECTOR, Lvm
from degenbench_kits.disk.shared.ranges import Range

NOW = 1 << 40

_RING_AT, _FIRST_EXTENT_AT = 4096, 64 << 10
_RING_MAGIC = b" LVM2 x[5A%r0N*>"
_NAMES = ("data", "field", "logger", "scratch", "spool", "store", "survey", "work")


@dataclass(frozen=True)
class _Version:
    when: int
    command: str
    volumes: dict[str, list[int]]


class Placement:
    """The physical extent of each logical one. Without LVM the two are the same."""

    def __init__(
        self, volume: Journalled, kind: Lvm, used: Range, times: tuple[int, int], stream: Stream
    ) -> None:
        """`used` has the bytes that files took; `times` are those of the move and the removal."""
        self._volume, self._kind, self._stream = volume, kind, stream
        self.moved_at, self._removed_at = times
        self.extent_bytes = size = stream.choice((32 << 10, 64 << 10))
        self._start = 0 if kind == "none" else _FIRST_EXTENT_AT
        count = -(-volume.size // size)
        self._first = list(range(count)) if kind == "none" else self._scatter(count)
        self.last = list(self._first)
        self.taken: list[int] = []
        """The physical extents of a later logical volume."""
        inside = range(-(-used[0] // size), used[1] // size)
        length = -(-len(inside) * 2 // 5)
        at = stream.choice(inside[: len(inside) - length + 1])
        if kind == "moved":
            target = max(self._first) + stream.between(1, 3)
            self.last[at : at + length] = range(target, target + length)
        if kind in ("removed", "moved"):
            wide = -(-length * 2 // 3)
            first = min(at + stream.between(0, length - wide + 1), inside.stop - wide)
            self.taken = self.last[first : first + wide]
        self._count = max(self.last) + 1 + (0 if kind == "none" else stream.between(0, 2))
        self.size = self._start + self._count * size

    def offset_of(self, at: int) -> int:
        """Where in the array a byte of the volume lay last."""
        extent, within = divmod(at, self.extent_bytes)
        return self._at(self.last[extent]) + within

    def holdings(self) -> Iterator[tuple[int, int, int, bool]]:
        """For each extent: its place, that in the volume, its last time there, and if taken."""
        for index, (first, last) in enumerate(zip(self._first, self.last, strict=True)):
            yield self._at(last), index * self.extent_bytes, NOW, last in self.taken
            if first != last:
                yield self._at(first), index * self.extent_bytes, self.moved_at, False

    def array_as_of(self, when: int, size: int) -> bytearray:
        """The array's bytes at a time after the move."""
        array, step = bytearray(self._stream.fork("former use").bytes(size)), self.extent_bytes
        states = {time: self._volume.as_of(time) for time in (when, self.moved_at)}
        for place, at, until, is_taken in self.holdings():
            data = states[min(when, until)][at : at + step]
            if is_taken and when > self._removed_at:
                data = self._stream.fork(f"later {at}").bytes(step)
            array[place : place + len(data)] = data
        if self._kind != "none":
            array[: self._start] = self._label_and_ring(when).ljust(self._start, b"\0")
        return array

    def _at(self, extent: int) -> int:
        return self._start + extent * self.extent_bytes

    def _scatter(self, count: int) -> list[int]:
        cuts = sorted(self._stream.sample(range(1, count), self._stream.between(2, 4)))
        extents, free = [0] * count, 0
        for start, end in self._stream.shuffled(pairwise([0, *cuts, count])):
            extents[start:end] = range(free, free + end - start)
            free += end - start + self._stream.between(0, 2)
        return extents

    def _versions(self) -> Iterator[_Version]:
        ours, later = self._stream.fork("names").sample(_NAMES, 2)
        yield _Version(FORMATTED_AT - 900, "vgcreate", {})
        yield _Version(FORMATTED_AT - 600, "lvcreate", {ours: self._first})
        if self._kind == "moved":
            yield _Version(self.moved_at, "pvmove", {ours: self.last})
        if self.taken:
            yield _Version(self._removed_at, "lvremove", {})
            yield _Version(self._removed_at + 300, "lvcreate", {later: self.taken})

    def _label_and_ring(self, when: int) -> bytes:
        versions = (version for version in self._versions() if version.when <= when)
        *older, text = (self._text(n, version) for n, version in enumerate(versions, start=1))
        ring = b"".join(each + bytes(-len(each) % SECTOR) for each in older)
        area = _RING_AT, _FIRST_EXTENT_AT - _RING_AT
        current = SECTOR + len(ring), len(text), _checksum(text)
        head = struct.pack("<16sIQQQQI", _RING_MAGIC, 1, *area, *current).ljust(SECTOR - 4, b"\0")
        identity = self._id("pv0").replace("-", "").encode()
        label = struct.pack(
            "<I8s32sQQ24xQQ", 32, b"LVM2 001", identity, self.size, self._start, *area
        ).ljust(SECTOR - 20, b"\0")
        label = bytes(SECTOR) + struct.pack("<8sQI", b"LABELONE", 1, _checksum(label)) + label
        return (
            label.ljust(_RING_AT, b"\0") + struct.pack("<I", _checksum(head)) + head + ring + text
        )

    def _text(self, number: int, version: _Version) -> bytes:
        lines = [
            *("station {", f'id = "{self._id("group")}"', f"seqno = {number}", 'format = "lvm2"'),
            *('status = ["RESIZEABLE", "READ", "WRITE"]', "flags = []"),
            f"extent_size = {self.extent_bytes // SECTOR}",
            *("max_lv = 0", "max_pv = 0", "metadata_copies = 0", "", "physical_volumes {", ""),
            *("pv0 {", f'id = "{self._id("pv0")}"', 'device = "/dev/sda"', ""),
            *('status = ["ALLOCATABLE"]', "flags = []", f"dev_size = {self.size // SECTOR}"),
            *(f"pe_start = {self._start // SECTOR}", f"pe_count = {self._count}", "}", "}", ""),
        ]
        for name, extents in version.volumes.items():
            runs = [list(run) for _, run in groupby(enumerate(extents), lambda e: e[1] - e[0])]
            lines += ("logical_volumes {", "", f"{name} {{", f'id = "{self._id(name)}"')
            lines += ('status = ["READ", "WRITE", "VISIBLE"]', "flags = []")
            lines += (f"segment_count = {len(runs)}", "")
            for index, run in enumerate(runs, start=1):
                lines += (f"segment{index} {{", f"start_extent = {run[0][0]}")
                lines += (f"extent_count = {len(run)}", "", 'type = "striped"', "stripe_count = 1")
                lines += ("", "stripes = [", f'"pv0", {run[0][1]}', "]", "}")
            lines += ("}", "}", "")
        lines += ("}", "# Generated by LVM2", "", 'contents = "Text Format Volume Group"')
        lines += ("version = 1", "", f'description = "Write from {version.command}."', "")
        lines += ('creation_host = "station"', f"creation_time = {version.when}", "", "\0")
        return "\n".join(lines).encode()

    def _id(self, name: str) -> str:
        digits = self._stream.fork(f"id of {name}").token(32)
        return "-".join(digits[a:b] for a, b in pairwise((0, 6, 10, 14, 18, 22, 26, 32)))


def _checksum(data: bytes) -> int:
    """CRC-32 from LVM's own start value, and not inverted."""
    return zlib.crc32(data, 0xF597A6CF ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
