"""Deleted files from the journal. Linux wipes their inodes and names, but not earlier copies."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import or_

from degenbench_reference.disk.entry import ORPHANS, Entry
from degenbench_reference.disk.ext.folders import FILE, inline_names, names_in
from degenbench_reference.disk.ext.inodes import BlockMap, Inode, describe
from degenbench_reference.disk.ext.journal import Journal
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.volume import MOST_DEPTH

_NOW = 1 << 32
"""The disk as it stands, as if it were a last transaction."""


@dataclass(eq=False, slots=True)
class Life:
    """One file's hold on an inode. It began after `before`, and had ended by `gone`."""

    number: int
    before: int
    seen: int
    inode: Inode
    """As the transaction `seen` left it, the last in which it was there."""
    gone: int = _NOW + 1
    name: tuple["Life", str] | None = None
    named: int = -1
    """The transaction in which it had that name, in that folder."""
    inline: tuple[tuple[int, bytes], ...] = ()
    """Of a folder that fits in its inode, what it held after each change."""
    states: list[tuple[int, Inode]] = field(default_factory=list)
    """Its inode after each change, with the transaction."""


class History:
    """What the journal shows of the files that are no longer there."""

    def __init__(self, volume: Ext, journal: Journal) -> None:
        self._volume, self._journal = volume, journal
        self._taken = lru_cache(32)(self._taken_since)
        self._lives: dict[int, list[Life]] = {}
        self._bare: set[tuple[Life, str]] = set()
        for block in journal.copies:
            self._follow_inodes(block)
        for life in (life for lives in self._lives.values() for life in lives):
            if life.inode.is_folder:
                self._follow_names(life)

    def deleted(self, listed: list[Entry]) -> Iterator[Entry]:
        """`listed` has what the disk itself shows: live folders, and perhaps old names."""
        paths = {entry.inode: entry.parts for entry in listed if not entry.deleted}
        old_names = {e.inode: e.parts for e in listed if e.deleted and e.parts[0] != ORPHANS}
        kept = {entry.inode for entry in listed if entry.deleted and entry.size}

        def path_of(life: Life) -> tuple[str, ...]:
            below: list[str] = []
            while life.seen < _NOW and life.name and len(below) < MOST_DEPTH:
                life, name = life.name
                below.insert(0, name)
            known = paths if life.seen == _NOW else old_names if self._is_last(life) else {}
            return (*known.get(life.number, (ORPHANS, f"OrphanFile-{life.number}")), *below)

        for number, lives in self._lives.items():
            for count, life in enumerate(lives, start=1):
                is_on_disk = life.seen == _NOW or (self._is_last(life) and number in kept)
                if life.inode.is_file and not is_on_disk:
                    # Each life gets a number of its own, so that they contend for blocks.
                    yield self._entry(life, path_of(life), number | count << 32)
        for folder, name in self._bare:
            entry = Entry((*path_of(folder), name), 0, deleted=True, is_file=True)
            entry.note("its inode was wiped, and the journal has no earlier copy")
            yield entry

    def life_of(self, entry: Entry) -> Life | None:
        """None if the journal has no copy of its inode."""
        count, number = divmod(entry.inode, 1 << 32)
        lives = self._lives.get(number)
        return lives[count - 1] if lives and (count or not entry.deleted) else None

    def map_at(self, inode: Inode, transaction: int) -> BlockMap:
        """An inode's blocks, as a transaction left them."""

        def read(block: int) -> bytes:
            copy = self._journal.as_of(block, transaction) if transaction < _NOW else None
            return self._journal.read(copy) if copy else self._volume.block(block)

        return BlockMap(self._volume, inode, read)

    def _is_last(self, life: Life) -> bool:
        return self._lives[life.number][-1] is life

    def _follow_inodes(self, block: int) -> None:
        numbers, size = self._volume.inodes_in(block), self._volume.inode_bytes
        if not numbers:
            return
        held: dict[int, Life] = {}
        before = -1
        for number in numbers:
            self._lives[number] = []
        for transaction, data in self._versions(block):
            for at, number in zip(range(0, len(data), size), numbers, strict=False):
                raw, life = data[at : at + size], held.get(number)
                inode = life.inode if life and life.inode.raw == raw else Inode(raw)
                is_changed = not life or inode is not life.inode
                if life and is_changed and inode.identity != life.inode.identity:
                    held.pop(number).gone, life = transaction, None
                if not life and inode.identity:
                    life = held[number] = Life(number, before, transaction, inode)
                    self._lives[number].append(life)
                if life:
                    life.seen, life.inode = transaction, inode
                    if is_changed:
                        life.states.append((transaction, inode))
                    if is_changed and inode.is_folder and (names := inode.inline_data()):
                        life.inline += ((transaction, names),)
            before = transaction

    def _versions(self, block: int) -> Iterator[tuple[int, bytes]]:
        for copy in self._journal.copies.get(block, ()):
            if self._journal.has_whole(copy):
                yield copy.transaction, self._journal.read(copy)
        yield _NOW, self._volume.block(block)

    def _follow_names(self, folder: Life) -> None:
        """A file gets the last name that it had."""
        size = self._volume.block_bytes
        for transaction, data in folder.inline:
            self._take_names(folder, inline_names(data), transaction, transaction)
        for run in self.map_at(folder.inode, folder.seen).runs:
            for block in range(run.at // size, (run.at + run.size) // size):
                for transaction, data in self._versions(block):
                    if transaction < _NOW and folder.before < transaction < folder.gone:
                        self._take_names(folder, data, transaction, transaction)
                    elif transaction == _NOW > folder.seen and not self._is_reused(block, folder):
                        # The last changes to a deleted folder are seldom written out.
                        self._take_names(folder, data, folder.seen, 0)

    def _is_reused(self, block: int, life: Life) -> bool:
        place = block * self._volume.block_bytes, (block + 1) * self._volume.block_bytes
        return any(self._volume.in_use(*place)) or any(self._taken_after(life.seen, *place))

    def _take_names(self, folder: Life, data: bytes, when: int, rank: int) -> None:
        for number, name, kind, is_deleted in names_in(data, self._volume.inodes):
            if is_deleted:
                continue
            lives = self._lives.get(number, ())
            life = next((life for life in lives if life.before < when < life.gone), None)
            if life and rank >= life.named:
                life.name, life.named = (folder, name), rank
            elif not life and number in self._lives and kind == FILE:
                self._bare.add((folder, name))

    def _entry(self, life: Life, parts: tuple[str, ...], number: int) -> Entry:
        entry = Entry(parts, number, deleted=True, is_file=True)
        if not life.inode.size:
            entry.note("it was empty, or was deleted before its data was written")
            return entry
        found = self.map_at(life.inode, life.seen)
        # Linux marks new data as written in a later transaction, which may be the deleting one.
        for run in found.unwritten:
            entry.guessed.add(run.in_file, run.in_file + run.size, None)
        found.runs += found.unwritten
        found.unwritten = []
        describe(self._volume, entry, life.inode, found)
        entry.note("its inode comes from the journal")
        size = self._volume.block_bytes
        on_disk = (p for p in entry.upkeep if not self._journal.as_of(p[0] // size, life.seen))
        entry.upkeep, entry.written = tuple(on_disk), life.inode.changed << 32 | life.seen
        for run in entry.runs:
            for start, end in self._taken_after(life.seen, run.at, run.at + run.size):
                entry.lose(start - run.at + run.in_file, end - run.at + run.in_file, "reused")
        if entry.runs and life.seen < self._journal.whole_since:
            entry.note("later transactions are missing, in which its blocks may have been reused")
            entry.guessed.add(0, life.inode.size, None)
        return entry

    def _taken_after(self, transaction: int, start: int, end: int) -> Iterator[tuple[int, int]]:
        """What was handed out anew since, even to a file that has left no other trace."""
        size = self._volume.cluster_bytes
        for bitmap, block, first, count in self._volume.bitmaps_of(start, end):
            transactions, masks = self._taken(bitmap)
            bits = masks[bisect_right(transactions, transaction)] >> first & (1 << count) - 1
            for found in re.finditer("1+", f"{bits:b}"[::-1]):
                yield (block + found.start()) * size, (block + found.end()) * size

    def _taken_since(self, bitmap: int) -> tuple[list[int], list[int]]:
        """For each change to a bitmap, the bits that it or a later one has set."""
        versions = [(when, int.from_bytes(data, "little")) for when, data in self._versions(bitmap)]
        newly = [new & ~old for (_, old), (_, new) in pairwise(versions)]
        masks = list(accumulate(reversed(newly), or_, initial=0))
        return [when for when, _ in versions[1:]], masks[::-1]
