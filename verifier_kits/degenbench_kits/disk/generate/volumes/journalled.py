"""ext4 as Linux leaves it: deletion wipes an inode, and earlier copies linger in the journal."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from degenbench import DegenbenchError
from degenbench.kit import Stream
from degenbench_kits.disk.generate.volumes.ext import Ext
from degenbench_kits.disk.generate.volumes.programs import run
from degenbench_kits.disk.generate.volumes.volume import Step
from degenbench_kits.disk.shared.files import JOURNAL_MAGIC, FileSystem
from degenbench_kits.disk.shared.ranges import Range, merged, runs_of, without

_DESCRIPTOR, _COMMIT = 1, 2
_ESCAPED, _SAME_UUID, _LAST_TAG = 0x1, 0x2, 0x8
_SEQUENCE_AT, _UUID_AT = 24, 48
_WORDS_OF_EXTENTS = range(3, 12)
_WORDS = (*range(12), "IND", "DIND", "TIND")
_EXTENT_MAGIC, _UNWRITTEN = 0xF30A, 0x8000
_EXTENTS_AND_JOURNAL_DATA = 0x84000


class Journalled(Ext):
    """Each change to a file is a transaction, and each write to a block is remembered."""

    def __init__(self, path: Path, kind: FileSystem, bulk: int, stream: Stream) -> None:
        super().__init__(path, kind, bulk, stream)
        # Larger blocks would only make the journal larger.
        self.cluster_bytes = min(self.cluster_bytes, 2048)
        self.data_area: Range = 0, 0
        """The bytes that only ever hold files, or the noise of the disk's former use."""
        self.writes: dict[int, list[tuple[int, bytes]]] = {}
        """For each block, when it was written and with what."""
        self.copies: dict[tuple[int, int], tuple[int, int]] = {}
        """For a block and the time of a write, those of the write that it is a copy of."""
        self.logged: list[tuple[int, int]] = []
        """The writes of data that went through the journal."""
        self._stream = stream
        self._hidden: list[Range] = []
        self._pending: list[Step] = []

    def apply(self, steps: Sequence[Step]) -> None:
        """What precedes `hide` is older than the journal's ring."""
        for step in steps:
            if step.action == "hide":
                self._begin(step.runs)
            elif step.action != "reveal":
                self._pending.append(step)
            if step.action in ("fill", "delete", "touch", "swap"):
                self._commit(step)
        if self._pending:
            super().apply(self._pending)
            self._pending = []

    @property
    def size(self) -> int:
        """In bytes."""
        return len(self._base)

    def as_of(self, when: int) -> bytes:
        """The whole volume at a time."""
        image, size = bytearray(self._base), self.cluster_bytes
        for block, writes in self.writes.items():
            if earlier := [data for written, data in writes if written <= when]:
                image[block * size : (block + 1) * size] = earlier[-1]
        return bytes(image)

    def _begin(self, free: Sequence[Range]) -> None:
        self._hidden = list(free)
        start, end = self.data_area = self.offset_of(free[-1][0]), self.offset_of(free[-1][1])
        # Zeros would be a known term in every parity sum.
        self._put(free[-1][0], self._stream.bytes(end - start))
        listed = run(self.path.parent, "debugfs", "-R", "blocks <8>", self.path.name).stdout
        self._head, *ring = map(int, listed.split())
        self._journal = {self._head, *ring}
        turn = self._stream.between(0, len(ring) - 1)
        self._ring = ring[turn:] + ring[:turn]
        self._sequence = self._stream.between(200, 90_000)
        self._base = self._before = self.path.read_bytes()

    def _commit(self, step: Step) -> None:
        """Free space is hidden only within a step, so that the logged bitmaps are true."""
        hide = Step("hide", step.when, runs=self._hidden)
        is_fill = step.action == "fill"
        self._hidden = (
            without(self._hidden, step.runs) if is_fill else merged([*self._hidden, *step.runs])
        )
        self._hidden = merged([*self._hidden, *step.vacated])
        own = _blocks(step.runs)
        for old, new in zip(_blocks(step.vacated), own, strict=False):
            self.copies[new, step.when] = old, self.writes[old][-1][0]
        if step.logs_data:
            self.logged += ((block, step.when) for block in own)
        if step.reserved:
            # debugfs writes whatever it allocates, so it gets what is there already.
            kept = b"".join(self.writes[block][-1][1] for block in own[-step.reserved :])
            self._pending[-1] = replace(step, data=step.data + kept)
        super().apply([hide, *self._pending, Step("reveal", step.when, runs=self._hidden)])
        self._pending = []
        size, image = self.cluster_bytes, self.path.read_bytes()
        name = step.path.rpartition("/")[2].encode()
        changed, logged = dict[int, bytes](), dict[int, bytes]()
        for block, at in enumerate(range(0, len(image), size)):
            data = image[at : at + size]
            if not self._before.startswith(data, at):
                changed[block] = data
            is_metadata = 1024 < at < self.data_area[0] and block not in self._journal
            # A file's name was made ahead of time, but belongs in this transaction.
            if is_metadata and (block in changed or name in data):
                logged[block] = data
            if step.logs_data and block in own:
                logged[block] = data
        head = bytearray(image[self._head * size :][:size])
        records = list(self._records(logged, bytes(head[_UUID_AT : _UUID_AT + 16]), step.when))
        if len(records) > len(self._ring):
            raise DegenbenchError("the journal cannot hold so long a history; ask for fewer files")
        self._sequence += 1
        struct.pack_into(">I", head, _SEQUENCE_AT, self._sequence)
        for block, data in ((self._head, bytes(head)), *zip(self._ring, records, strict=False)):
            changed[block] = data.ljust(size, b"\0")
            self._put(block, changed[block])
        del self._ring[: len(records)]
        for block, data in changed.items():
            self.writes.setdefault(block, []).append((step.when, data))
        self._before = self.path.read_bytes()

    def _records(self, blocks: dict[int, bytes], uuid: bytes, when: int) -> Iterator[bytes]:
        tags = b""
        for number, block in enumerate(blocks, start=1):
            flags = (_SAME_UUID if tags else 0) | (_LAST_TAG if number == len(blocks) else 0)
            flags |= _ESCAPED if blocks[block].startswith(JOURNAL_MAGIC) else 0
            tags += struct.pack(">I2xH", block, flags) + (b"" if tags else uuid)
        yield struct.pack(">4sII", JOURNAL_MAGIC, _DESCRIPTOR, self._sequence) + tags
        for data in blocks.values():
            yield data.removeprefix(JOURNAL_MAGIC).rjust(len(data), b"\0")
        yield struct.pack(">4sII36xQ", JOURNAL_MAGIC, _COMMIT, self._sequence, when)

    def _put(self, block: int, data: bytes) -> None:
        with self.path.open("r+b") as file:
            file.seek(self.offset_of(block))
            file.write(data)

    def _tell(self, number: int, step: Step) -> Iterator[str]:
        for line in super()._tell(number, step):
            if step.action == "delete" and line.startswith("rm "):
                name = line.removeprefix("rm ")
                yield from (f"punch {name} 0", f"sif {name} size 0")
                yield from (f"sif {name} block[{word}] 0" for word in _WORDS_OF_EXTENTS)
            yield line
            if line.startswith("rm "):
                yield from (f"setb {start} {end - start}" for start, end in step.vacated)
        path, other = f'"/{step.path}"', f'"/{step.other}"'
        if step.action == "swap":
            for old, new in ((path, "swap"), (other, path), ("swap", other)):
                yield from (f"ln {old} {new}", f"unlink {old}")
            yield from (f"sif {each} ctime @{step.when}" for each in (path, other))
        yield from (f"sif {path} {name} @{time}" for name, time in step.times.items())
        if step.logs_data:
            yield f"sif {path} flags {_EXTENTS_AND_JOURNAL_DATA}"
        if step.reserved:
            words = zip(_WORDS, _extent_words(_blocks(step.runs), step.reserved), strict=False)
            yield from (f"sif {path} block[{name}] {word}" for name, word in words)
        if step.action in ("fill", "delete", "swap") and "crtime" not in step.times:
            yield from (f"sif . {field} @{step.when}" for field in ("mtime", "ctime"))


def _blocks(runs: Sequence[Range]) -> list[int]:
    return [block for run in runs for block in range(*run)]


def _extent_words(blocks: list[int], reserved: int) -> list[int]:
    """The root of an extent tree whose last blocks are unwritten."""
    words, done = list[int](), 0
    for part, flag in ((blocks[:-reserved], 0), (blocks[-reserved:], _UNWRITTEN)):
        for start, end in runs_of(part):
            words += done, end - start | flag, start
            done += end - start
    return [_EXTENT_MAGIC | len(words) // 3 << 16, 4, 0, *words]
