"""ext2, ext3 and ext4: superblocks, their backups, and block bitmaps."""

import stat
import struct
from collections.abc import Iterator

from degenbench_reference.disk.image import Image
from degenbench_reference.disk.volume import Volume, set_bits

MAGIC_AT = 56
DIRECT_BLOCKS = 12

_SUPERBLOCK_AT = _SUPERBLOCK_BYTES = 1024
_SUPERBLOCK = struct.Struct("<4xI12xII4xI20x2s32xHIII150xH80xI")
_GROUP_NUMBER_AT = 90
_HAS_JOURNAL = 0x4
_META_BG, _EXTENTS, _64BIT = 0x10, 0x40, 0x80
_BIGALLOC = 0x200
_BLOCK_UNINIT = 0x2
_INODE = struct.Struct(f"<H30xI4x{DIRECT_BLOCKS}I")
_NO_POINTERS = 0x10080000
"""The flags of an inode that holds extents, or its data itself."""


class Ext(Volume):
    """A volume made from a superblock, which is that of the block group `group`."""

    library_type = "TSK_FS_TYPE_EXT_DETECT"

    def __init__(self, image: Image, at: int, superblock: bytes) -> None:
        low, first, shift, per_group, _, group, compatible, needed, read_only, descriptor, high = (
            _SUPERBLOCK.unpack_from(superblock)
        )
        self._block_bytes, self._first_block, self._per_group = 1024 << shift, first, per_group
        self._inodes_per_group, self._inode_bytes = struct.unpack_from("<40xI44xH", superblock)
        self._descriptor_bytes = descriptor if needed & _64BIT else 32
        self._has_plain_groups = not (needed & _META_BG or read_only & _BIGALLOC)
        self._blocks = low | (high << 32 if needed & _64BIT else 0)
        before = (first + group * per_group) * self._block_bytes if group else _SUPERBLOCK_AT
        name = "ext4" if needed & _EXTENTS else "ext3" if compatible & _HAS_JOURNAL else "ext2"
        super().__init__(image, at - before, self._blocks * self._block_bytes, name)
        if group:
            primary = bytearray(superblock)
            struct.pack_into("<H", primary, _GROUP_NUMBER_AT, 0)
            note = f"the superblock is damaged; its backup in group {group} was used"
            self.repair(_SUPERBLOCK_AT, bytes(primary), note)

    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Nothing, on the rare volumes whose bitmaps lie elsewhere or count clusters."""
        size, block = self._block_bytes, max(start // self._block_bytes, self._first_block)
        last = min(-(-end // size), self._blocks) if self._has_plain_groups else 0
        while block < last:
            group, first = divmod(block - self._first_block, self._per_group)
            count = min(last - block, self._per_group - first)
            if bitmap := self._descriptor(group)[0]:
                bits = self.read(bitmap * size + first // 8, count // 8 + 2)
                for bit in set_bits(bits, first, first + count):
                    yield (block + bit - first) * size, (block + bit - first + 1) * size
            block += count

    def direct_blocks(self, inode: int) -> list[int]:
        """The block numbers that stand in a regular file's inode itself."""
        if not (self._has_plain_groups and self._inodes_per_group):
            return []
        group, index = divmod(inode - 1, self._inodes_per_group)
        at = self._descriptor(group)[1] * self._block_bytes + index * (self._inode_bytes or 128)
        mode, flags, *blocks = _INODE.unpack(self.read(at, _INODE.size))
        return blocks if stat.S_ISREG(mode) and not flags & _NO_POINTERS else []

    def _descriptor(self, group: int) -> tuple[int, int]:
        """The blocks of a group's bitmap, or 0 if it was never written, and of its inode table."""
        at = (self._first_block + 1) * self._block_bytes + group * self._descriptor_bytes
        stored = self.read(at, min(self._descriptor_bytes, 64)).ljust(64, b"\0")
        bitmap, table, flags, bitmap_high, table_high = struct.unpack_from(
            "<I4xI6xH12xI4xI", stored
        )
        return 0 if flags & _BLOCK_UNINIT else bitmap | bitmap_high << 32, table | table_high << 32


def ext_at(image: Image, at: int) -> Iterator[Ext]:
    """The volume of which a superblock may lie at `at`."""
    superblock = image.read(at, _SUPERBLOCK_BYTES)
    blocks, first, shift, per_group, magic, *_ = _SUPERBLOCK.unpack_from(superblock)
    if magic == b"\x53\xef" and blocks and per_group and first <= 1 and shift <= 6:
        yield Ext(image, at, superblock)
