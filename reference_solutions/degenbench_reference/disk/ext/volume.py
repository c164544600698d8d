"""ext2, ext3 and ext4: superblocks, their backups, and the tables and bitmaps of each group."""

import itertools
import stat
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from degenbench_reference.disk.image import Image
from degenbench_reference.disk.volume import Unreadable, Volume, is_power_of_two, set_bits

MAGIC_AT = 56
ROOT = 2

_SUPERBLOCK_AT = _SUPERBLOCK_BYTES = 1024
_SUPERBLOCK = struct.Struct("<4xI12xII4xI20x2s32xHIII150xH80xI")
_GROUP_NUMBER_AT = 90
_LOST_AND_FOUND = 11
_HAS_JOURNAL = 0x4
_META_BG, _EXTENTS, _64BIT = 0x10, 0x40, 0x80
_READ_FEATURES = 0x3E7D6
"""All but compression, being another volume's journal, and Lustre's data in folders."""
_SPARSE_SUPER, _HAS_UNUSED_COUNT, _BIGALLOC = 0x1, 0x410, 0x200
_INODE_UNINIT, _BLOCK_UNINIT = 0x1, 0x2
_DESCRIPTOR = struct.Struct("<I4xI6xH8xH2xI4xI6xH")
# Of the quota files and the list of orphans, which no folder names.
_SYSTEM_INODES_AT = (0x240, 0x244, 0x26C, 0x280)


class Group(NamedTuple):
    """A block group's descriptor."""

    bitmap: int
    """The block of its block bitmap, or 0 if that was never written."""
    table: int
    written_inodes: int


class Ext(Volume):
    """A volume made from a superblock, which is that of the block group `group`."""

    def __init__(self, image: Image, at: int, superblock: bytes) -> None:
        low, first, shift, per_group, _, group, compatible, needed, read_only, descriptor, high = (
            _SUPERBLOCK.unpack_from(superblock)
        )
        self.block_bytes: int = 1024 << shift
        self._first_block, self._per_group, self._features = first, per_group, read_only
        self._inodes_per_group, first_inode, inode_bytes, journal, first_meta = struct.unpack_from(
            "<40xI40xIH134xI32xI", superblock
        )
        self.inode_bytes: int = max(inode_bytes, 128)
        self.journal_inode: int = journal if compatible & _HAS_JOURNAL else 0
        self._system_inodes = {
            *range(min(first_inode, 1024) or 11),
            *(struct.unpack_from("<I", superblock, field)[0] for field in _SYSTEM_INODES_AT),
        }
        self._descriptor_bytes = max(descriptor, 32) if needed & _64BIT else 32
        self._first_meta_group = max(first_meta, 1) if needed & _META_BG else None
        self.inodes, cluster_shift = struct.unpack_from("<I24xI", superblock)
        is_bigalloc = read_only & _BIGALLOC and shift <= cluster_shift <= 20
        self.cluster_bytes: int = 1024 << (cluster_shift if is_bigalloc else shift)
        """What a bit of a block bitmap stands for."""
        self._unknown_features = needed & ~_READ_FEATURES
        self._blocks = low | (high << 32 if needed & _64BIT else 0)
        self._replayed: dict[int, bytes] = {}
        before = (first + group * per_group) * self.block_bytes if group else _SUPERBLOCK_AT
        name = "ext4" if needed & _EXTENTS else "ext3" if compatible & _HAS_JOURNAL else "ext2"
        super().__init__(image, at - before, self._blocks * self.block_bytes, name)
        if group:
            primary = bytearray(superblock)
            struct.pack_into("<H", primary, _GROUP_NUMBER_AT, 0)
            note = f"the superblock is damaged; its backup in group {group} was used"
            self.repair(_SUPERBLOCK_AT, bytes(primary), note)

    def open(self) -> None:
        """Its superblock must lead to its first folders, if those were rescued."""
        if self._unknown_features:
            raise Unreadable(f"it needs the features {self._unknown_features:#x}, which we lack")
        if not (
            self._inodes_per_group and is_power_of_two(self.inode_bytes, 128, self.block_bytes)
        ):
            raise Unreadable("its superblock is damaged")
        if self._descriptor_bytes > self.block_bytes or not self._group(0).table:
            raise Unreadable("its group descriptors are damaged")
        table = self._group(0).table * self.block_bytes
        places = [table + (number - 1) * self.inode_bytes for number in (ROOT, _LOST_AND_FOUND)]
        modes = (int.from_bytes(self.read(at, 2), "little") for at in places)
        is_unread = table < self.image.size and self.lacks_any([(places[0], places[0] + 2)])
        if not (is_unread or any(map(stat.S_ISDIR, modes))):
            raise Unreadable("its inode table is damaged")

    def replay(self, blocks: dict[int, bytes]) -> None:
        """Read these blocks in place of what is there."""
        self._replayed = blocks
        self.notes.append("it was not unmounted, and is read as its journal would leave it")
        for cached in ("_groups", "_tables"):
            vars(self).pop(cached, None)

    def read(self, offset: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        step = self.block_bytes
        blocks = range(offset // step, -(-(offset + size) // step))
        if not self._replayed or self._replayed.keys().isdisjoint(blocks):
            return super().read(offset, size)
        stored = super().read
        data = b"".join(self._replayed.get(n) or stored(n * step, step) for n in blocks)
        return data[offset % step :][:size]

    def block(self, number: int) -> bytes:
        """One whole block."""
        return self.read(number * self.block_bytes, self.block_bytes)

    def inode(self, number: int) -> bytes:
        """As it is stored, or zeros if there is none of that number."""
        group, index = divmod(number - 1, self._inodes_per_group)
        if not (0 <= group < len(self._groups) and (table := self._groups[group].table)):
            return bytes(self.inode_bytes)
        return self.read(table * self.block_bytes + index * self.inode_bytes, self.inode_bytes)

    def inodes_in(self, block: int) -> range:
        """Their numbers, if the block is part of an inode table."""
        if not (index := bisect_right(self._tables, (block, len(self._groups)))):
            return range(0)
        (table, group), count = self._tables[index - 1], self.block_bytes // self.inode_bytes
        first = group * self._inodes_per_group + 1 + (block - table) * count
        return range(first, min(first + count, (group + 1) * self._inodes_per_group + 1))

    def written_inodes(self) -> Iterator[int]:
        """The numbers of those that are or were a user's."""
        for index, group in enumerate(self._groups):
            size, start = group.written_inodes * self.inode_bytes, group.table * self.block_bytes
            if self.lacks_any([(start, start + size)]):
                self.lose_names(f"part of the inode table of group {index} is unreadable")
            # The upper byte of the mode has the type.
            types = self.read(start, size)[1 :: self.inode_bytes] if group.table else b""
            numbers = itertools.compress(itertools.count(index * self._inodes_per_group + 1), types)
            yield from (number for number in numbers if number not in self._system_inodes)

    def bitmaps_of(self, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
        """For each group in a range: its bitmap, the first cluster and its bit, and how many."""
        size = self.cluster_bytes
        per_group = max(self._per_group * self.block_bytes // size, 1)
        block, last = max(start // size, self._first_block), -(-min(end, self.size) // size)
        while block < last:
            group, first = divmod(block - self._first_block, per_group)
            count = min(last - block, per_group - first)
            if group < len(self._groups) and (bitmap := self._groups[group].bitmap):
                yield bitmap, block, first, count
            block += count

    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """As the block bitmaps have it."""
        size = self.cluster_bytes
        for bitmap, block, first, count in self.bitmaps_of(start, end):
            bits = self.read(bitmap * self.block_bytes + first // 8, count // 8 + 2)
            for bit in set_bits(bits, first, first + count):
                yield (block + bit - first) * size, (block + bit - first + 1) * size

    @cached_property
    def _tables(self) -> list[tuple[int, int]]:
        return sorted((each.table, n) for n, each in enumerate(self._groups) if each.table)

    @cached_property
    def _groups(self) -> list[Group]:
        total = -(-(self._blocks - self._first_block) // self._per_group)
        return [self._group(n) for n in range(min(total, self.image.size // self.block_bytes))]

    def _group(self, group: int) -> Group:
        index, within = divmod(group, self.block_bytes // self._descriptor_bytes)
        block = _SUPERBLOCK_AT // self.block_bytes + 1 + index
        if self._first_meta_group and index >= self._first_meta_group:
            # With meta_bg, each block of descriptors lies in the first group that it describes.
            first = group - within
            has_backup = not self._features & _SPARSE_SUPER or any(
                n**32 % first == 0 for n in (3, 5, 7)
            )
            block = self._first_block + first * self._per_group + has_backup
        at = block * self.block_bytes + within * self._descriptor_bytes
        stored = self.read(at, min(self._descriptor_bytes, 64)).ljust(64, b"\0")
        bitmap, table, flags, unused, bitmap_high, table_high, unused_high = (
            _DESCRIPTOR.unpack_from(stored)
        )
        written = min(self._inodes_per_group, 8 * self.block_bytes)
        if self._features & _HAS_UNUSED_COUNT:
            written = 0 if flags & _INODE_UNINIT else max(written - (unused | unused_high << 16), 0)
        bitmap = 0 if flags & _BLOCK_UNINIT else bitmap | bitmap_high << 32
        return Group(bitmap, table | table_high << 32, written)


def ext_at(image: Image, at: int) -> Iterator[Ext]:
    """The volume of which a superblock may lie at `at`."""
    superblock = image.read(at, _SUPERBLOCK_BYTES)
    blocks, first, shift, per_group, magic, *_ = _SUPERBLOCK.unpack_from(superblock)
    if magic == b"\x53\xef" and blocks and per_group and first <= 1 and shift <= 6:
        yield Ext(image, at, superblock)
