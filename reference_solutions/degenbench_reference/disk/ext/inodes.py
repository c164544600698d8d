"""An inode as it is stored, and the block map or extent tree that hangs from it."""

import stat
import struct
from collections.abc import Callable
from itertools import accumulate, count

from degenbench_reference.disk.entry import Entry, Run
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.spans import Spans

_FIELDS = struct.Struct("<H2xI4xIIIxxHII4x60sIII4xH")
_BASE_BYTES, _CREATED_AT = 128, 144
_DIRECT_BLOCKS = 12
_ENCRYPTED, _HUGE, _EXTENTS, _HOLDS_ATTRIBUTE, _INLINE = 0x800, 0x40000, 0x80000, 0x200000, 1 << 28
_NODE, _INDEX, _LEAF = struct.Struct("<HH2xH4x"), struct.Struct("<IIH2x"), struct.Struct("<IHHI")
_NODE_MAGIC, _DEEPEST, _UNWRITTEN = 0xF30A, 5, 32_768
_ATTRIBUTE = struct.Struct("<BBH4xI4x")
_INLINE_NAME = 7, b"data"


class Inode:
    """The fields that recovery needs."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.mode, low, self.changed, self.modified, self.deleted, self.links, *rest = (
            _FIELDS.unpack_from(raw)
        )
        blocks, self.flags, top, self._generation, attributes, high, more_blocks = rest
        self.top: bytes = top
        """The top of its block map."""
        self.size: int = low | high << 32
        self.blocks: int = blocks | more_blocks << 32
        self.has_attribute_block = bool(attributes)
        self._end = _BASE_BYTES + int.from_bytes(raw[_BASE_BYTES : _BASE_BYTES + 2], "little")

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file, and not the store of a large extended attribute."""
        return stat.S_ISREG(self.mode) and not self.flags & _HOLDS_ATTRIBUTE

    @property
    def is_folder(self) -> bool:
        """Whether it is a directory."""
        return stat.S_ISDIR(self.mode)

    @property
    def created(self) -> int:
        """0 on volumes with small inodes."""
        return int.from_bytes(self.raw[: self._end][_CREATED_AT : _CREATED_AT + 4], "little")

    @property
    def identity(self) -> tuple[int, int] | None:
        """What tells one file from the next to get this inode. None if it is free."""
        return (self._generation, self.created) if self.mode and self.links else None

    def inline_data(self) -> bytes:
        """It begins in place of the map, and goes on in the extended attribute system.data."""
        if not self.flags & _INLINE:
            return b""
        area, at = self.raw[self._end + 4 :], 0
        while at + _ATTRIBUTE.size <= len(area) and any(area[at : at + 4]):
            letters, namespace, value_at, size = _ATTRIBUTE.unpack_from(area, at)
            at += _ATTRIBUTE.size
            if (namespace, area[at : at + letters]) == _INLINE_NAME:
                return self.top + area[value_at : value_at + size]
            at += letters + -letters % 4
        return self.top


class BlockMap:
    """Where an inode's data lies. `read` gives a block of the map itself."""

    def __init__(self, volume: Ext, inode: Inode, read: Callable[[int], bytes]) -> None:
        self._step = step = volume.block_bytes
        self._read, self._size, self._blocks = read, inode.size, volume.size // step
        self.runs: list[Run] = []
        self.unwritten: list[Run] = []
        """Reserved for the file, and read as zeros."""
        self.nodes: set[int] = set()
        """The blocks that hold the map itself."""
        if inode.flags & _EXTENTS:
            self._extents(inode.top, _DEEPEST + 1)
        elif not inode.flags & _INLINE:
            self._pointers(inode.top[: 4 * _DIRECT_BLOCKS], 0, 0)
            firsts = accumulate([_DIRECT_BLOCKS, step // 4, (step // 4) ** 2])
            for depth, first in enumerate(firsts):
                self._pointers(inode.top[4 * (_DIRECT_BLOCKS + depth) :][:4], first, depth + 1)
        unit, taken = volume.cluster_bytes, Spans[None]()
        for _, at, size in sorted((*self.runs, *self.unwritten), key=lambda run: run.at):
            taken.add(at // unit, -(-(at + size) // unit), None)
        held = sum(end - start for start, end, _ in taken)
        held = (held + len(self.nodes) + inode.has_attribute_block) * unit
        counted = inode.blocks * (step if inode.flags & _HUGE else 512)
        self.shortfall: int = counted - held
        """How many more bytes the inode says that it takes up than were found."""

    def _add(self, runs: list[Run], index: int, block: int, count: int) -> None:
        if 0 < block <= self._blocks - count:
            run = Run(index * self._step, block * self._step, count * self._step)
            last = runs[-1] if runs else Run(0, -1, 0)
            if (last.in_file + last.size, last.at + last.size) == run[:2]:
                run = runs.pop()._replace(size=last.size + run.size)
            runs.append(run)

    def _node(self, block: int) -> bytes:
        if block in self.nodes or not 0 < block < self._blocks:
            return b""
        self.nodes.add(block)
        return self._read(block)

    def _extents(self, data: bytes, below: int) -> None:
        magic, length, depth = _NODE.unpack_from(data.ljust(_NODE.size))
        if magic != _NODE_MAGIC or depth >= below or _NODE.size * (length + 1) > len(data):
            return
        rows = data[_NODE.size : _NODE.size * (length + 1)]
        if depth:
            for _, low, high in _INDEX.iter_unpack(rows):
                self._extents(self._node(low | high << 32), depth)
            return
        for index, length, high, low in _LEAF.iter_unpack(rows):
            if length > _UNWRITTEN:
                self._add(self.unwritten, index, low | high << 32, length - _UNWRITTEN)
            else:
                self._add(self.runs, index, low | high << 32, length)

    def _pointers(self, data: bytes, first: int, depth: int) -> None:
        indexes = count(first, (self._step // 4) ** depth)
        for index, (block,) in zip(indexes, struct.iter_unpack("<I", data), strict=False):
            if not depth:
                self._add(self.runs, index, block, 1)
            elif index * self._step < self._size:
                self._pointers(self._node(block), index, depth - 1)


def describe(volume: Ext, entry: Entry, inode: Inode, found: BlockMap) -> None:
    """Fill in `entry`. A gap in the map is a hole only if the inode's count of blocks agrees."""
    size = entry.size = inode.size
    entry.modified, entry.written = inode.modified, max(inode.created, inode.modified) << 32
    entry.runs = sorted(found.runs)
    nodes = (
        Run(0, block * volume.block_bytes, volume.block_bytes) for block in sorted(found.nodes)
    )
    entry.upkeep = tuple((run.at, run.at + run.size) for run in nodes)
    entry.direct_bytes = 0 if inode.flags & _EXTENTS else _DIRECT_BLOCKS * volume.block_bytes
    if inode.flags & _ENCRYPTED:
        entry.lose(0, size, "encrypted")
    if inode.flags & _INLINE:
        entry.resident = inode.inline_data()
        entry.mapped.add(0, size, None)
        return
    stretches = [*entry.runs, *found.unwritten]
    for run in stretches:
        entry.mapped.add(run.in_file, run.in_file + run.size, None)
    # Deletion may have wiped the map, which is no reason to take the file for one hole.
    if not found.shortfall and (stretches or not entry.deleted):
        entry.mapped.add(0, size, None)
    elif found.shortfall and found.nodes:
        entry.note("its block map does not add up")
        # Zeros in an indirect block only hide data, but other bytes lead to the wrong data.
        if found.shortfall < 0:
            entry.guessed.add(entry.direct_bytes, size, None)
