"""The journal of ext3 and ext4 (jbd2), as a store of earlier copies of metadata blocks."""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from degenbench_reference.disk.entry import overlaps
from degenbench_reference.disk.ext.inodes import BlockMap, Inode
from degenbench_reference.disk.ext.volume import Ext

MAGIC = b"\xc0\x3b\x39\x98"
_HEADER = struct.Struct(">4sII")
_SUPERBLOCK = struct.Struct(">4s12xIIII8xI")
_DESCRIPTOR, COMMIT, _REVOKE = 1, 2, 5
_64BIT, _CHECKSUM_2, _CHECKSUM_3 = 0x2, 0x8, 0x10
_ESCAPED, _SAME_UUID, _LAST_TAG = 0x1, 0x2, 0x8
_UUID_BYTES = 16
_COMMIT_TIME = struct.Struct(">48xQ")
_SKIPPED_BY_A_MOUNT = 3


class Copy(NamedTuple):
    """A block as one transaction left it. `place` is the block of the journal that holds it."""

    transaction: int
    place: int
    is_escaped: bool


class Journal:
    """`copies` has those of committed transactions, by block and oldest first."""

    def __init__(self, volume: Ext) -> None:
        self._volume = volume
        self.copies: dict[int, list[Copy]] = defaultdict(list)
        self.whole_since = 0
        """No transaction is missing after this one."""
        self.times: dict[int, int] = {}
        """When each transaction was committed; 0 on old volumes."""
        self._revoked: dict[int, int] = {}
        inode = Inode(volume.inode(volume.journal_inode))
        self._runs = sorted(BlockMap(volume, inode, volume.block).runs)
        magic, blocks, self._first, self._oldest_due, self._start, self._features = (
            _SUPERBLOCK.unpack_from(self._block(0))
        )
        self._end = min(blocks, sum(run.size for run in self._runs) // volume.block_bytes)
        self.is_readable = magic == MAGIC and 0 < self._first < self._end
        if self.is_readable:
            self._scan()

    def read(self, copy: Copy) -> bytes:
        """A block that began as the journal's own do was stored with zeros there."""
        data = self._block(copy.place)
        return MAGIC + data[len(MAGIC) :] if copy.is_escaped else data

    def has_whole(self, copy: Copy) -> bool:
        """Whether ddrescue read all of it. Zeros would pass for a deletion."""
        step = self._volume.block_bytes
        pieces = overlaps(self._runs, copy.place * step, step)
        return not self._volume.lacks_any((run.at, run.at + run.size) for run in pieces)

    def as_of(self, block: int, transaction: int) -> Copy | None:
        """The last copy up to a transaction."""
        copies = self.copies.get(block, [])
        index = bisect_right(copies, transaction, key=lambda copy: copy.transaction)
        return copies[index - 1] if index else None

    def due(self) -> dict[int, Copy]:
        """What the next mount would write, on a volume that was not unmounted."""
        return {
            block: last
            for block, (*_, last) in self.copies.items()
            if self._start and last.transaction >= self._oldest_due
            if last.transaction > self._revoked.get(block, -1) and self.has_whole(last)
        }

    def _block(self, index: int, size: int = 0) -> bytes:
        step = self._volume.block_bytes
        return self._volume.read_runs(self._runs, index * step, size or step)

    def _scan(self) -> None:
        """The log is a ring, and old transactions stay in it until it comes round."""
        stored = (self._block(index, _HEADER.size) for index in range(self._first, self._end))
        own = {
            index: _HEADER.unpack(header)[1:]
            for index, header in enumerate(stored, self._first)
            if header.startswith(MAGIC)
        }
        committed = {transaction for kind, transaction in own.values() if kind == COMMIT}
        for index, (kind, transaction) in own.items():
            if kind == COMMIT:
                [self.times[transaction]] = _COMMIT_TIME.unpack(
                    self._block(index, _COMMIT_TIME.size)
                )
            elif transaction in committed and kind == _REVOKE:
                for block in self._revocations(self._block(index)):
                    self._revoked[block] = max(transaction, self._revoked.get(block, 0))
            elif transaction in committed and kind == _DESCRIPTOR:
                tags = list(self._tags(self._block(index)))
                ring = self._end - self._first
                *places, following = (
                    self._first + (index + step - self._first) % ring
                    for step in range(1, len(tags) + 2)
                )
                is_whole = following in own and own[following][1] == transaction
                if is_whole and not any(place in own for place in places):
                    for (block, is_escaped), place in zip(tags, places, strict=True):
                        self.copies[block].append(Copy(transaction, place, is_escaped))
        for copies in self.copies.values():
            copies.sort()
        known = pairwise(sorted({*committed, max([self._oldest_due, *committed])}))
        self.whole_since = max((b for a, b in known if b - a > _SKIPPED_BY_A_MOUNT), default=0)

    def _tags(self, data: bytes) -> Iterator[tuple[int, bool]]:
        is_wide = self._features & _64BIT
        size = (12 if is_wide else 8) + (2 if self._features & _CHECKSUM_2 else 0)
        size, at = 16 if self._features & _CHECKSUM_3 else size, _HEADER.size
        while at + size <= len(data):
            low, flags, high = struct.unpack_from(">I2xHI", data[at : at + size].ljust(12))
            yield low | (high << 32 if is_wide else 0), bool(flags & _ESCAPED)
            if flags & _LAST_TAG:
                return
            at += size + (0 if flags & _SAME_UUID else _UUID_BYTES)

    def _revocations(self, data: bytes) -> Iterator[int]:
        size, start = 8 if self._features & _64BIT else 4, _HEADER.size + 4
        end = min(int.from_bytes(data[_HEADER.size : start]), len(data))
        return (int.from_bytes(data[at : at + size]) for at in range(start, end, size))
