"""Which file wrote each block and when, from the states of its inode that the journal holds.

A modification time does not say: it can be set at will, appending moves it for the old blocks too,
and defragmenting leaves it as it was.
"""

from collections.abc import Iterator
from typing import NamedTuple

from degenbench_reference.disk.entry import Entry, Run
from degenbench_reference.disk.ext.history import History, Life
from degenbench_reference.disk.ext.journal import Journal
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.spans import Spans

_LONGEST_TRANSACTION_SECONDS = 30


class Write(NamedTuple):
    """Bytes of a file that reached the volume together."""

    run: Run
    when: int
    origin: int
    """When the file first held these bytes: before `when`, if they were only moved."""
    transactions: range = range(0)
    """Those in which a logged copy of its blocks is the file's."""


class Writes:
    """`of` has each file's writes, oldest first. Writing over a block in place leaves no trace."""

    def __init__(self, volume: Ext, files: list[Entry]) -> None:
        self._volume, self._journal = volume, Journal(volume)
        self._history = History(volume, self._journal)
        self.reserved = Spans[None]()
        """What live files have taken and not written."""
        self.of: dict[Entry, list[Write]] = {}
        for file in files:
            if life := self._history.life_of(file):
                self.of[file] = list(self._follow(life, file))
            else:
                self.of[file] = [Write(run, file.modified, file.modified) for run in file.runs]

    def logged(self, write: Write, at: int, size: int) -> bytes | None:
        """Bytes at an offset of the volume, if the write went through the journal."""
        block, within = divmod(at, self._volume.block_bytes)
        copy = self._journal.as_of(block, write.transactions.stop - 1)
        if copy and copy.transaction in write.transactions and self._journal.has_whole(copy):
            return self._journal.read(copy)[within : within + size]
        return None

    def _follow(self, life: Life, file: Entry) -> Iterator[Write]:
        held, modified = Spans[Write](), None
        for transaction, inode in life.states:
            when = self._journal.times.get(transaction) or inode.modified
            # The oldest copy of an inode may have been logged for its neighbour's sake.
            is_oldest = life.before < 0 and modified is None
            if is_oldest and when - inode.changed > _LONGEST_TRANSACTION_SECONDS:
                when = inode.modified
            found = self._history.map_at(inode, transaction)
            if inode is life.inode and file.deleted:
                # The deleting transaction may be the one that would have marked them as written.
                found.runs += found.unwritten
            elif inode is life.inode:
                for _, at, size in found.unwritten:
                    self.reserved.add(at, at + size, None)
            before, held = held, Spans()
            for start, at, size in found.runs:
                gaps = ((low, high, None) for low, high in before.gaps(start, start + size))
                for low, high, old in (*before.within(start, start + size), *gaps):
                    if old and old.run.at - old.run.in_file == at - start:
                        held.add(low, high, old)
                        continue
                    origin = old.origin if old and inode.modified == modified else when
                    run = Run(low, at + low - start, high - low)
                    write = Write(run, when, origin, range(transaction, life.seen + 1))
                    held.add(low, high, write)
                    yield write
            modified = inode.modified
