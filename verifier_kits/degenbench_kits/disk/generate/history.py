"""The life of the volume: files are written, some are deleted, and later ones take their space."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import PurePosixPath
from typing import Any, Literal

from degenbench import DegenbenchError
from degenbench.kit import Stream
from degenbench_kits.disk.generate.contents import File, make_data
from degenbench_kits.disk.generate.habits import Illusion
from degenbench_kits.disk.generate.volumes.volume import FORMATTED_AT, Step, Volume
from degenbench_kits.disk.shared.files import JOURNAL_MAGIC
from degenbench_kits.disk.shared.ranges import runs_of, without

_MOST_BETWEEN = 3
# So few that an overwriter needs no block map of its own.
_MOST_REUSED = 12


def play(volume: Volume, files: list[File], first_sector: int, stream: Stream) -> list[Illusion]:
    """Format the volume and play its history, noting in each file where it lay and what it lost."""
    history = _History(volume, stream)
    history.play(files, first_sector)
    return history.illusions


class _History:
    def __init__(self, volume: Volume, stream: Stream) -> None:
        self._volume, self._stream = volume, stream
        self._now = FORMATTED_AT + stream.between(0, 10**7)
        self._steps: list[Step] = []
        self._in_use: set[int] = set()
        self.illusions: list[Illusion] = []

    def play(self, files: list[File], first_sector: int) -> None:
        # Three to a folder, so that none has to grow while all free space is hidden.
        names = (f"incoming/{n // 3:02}/{self._stream.token(8)}.dat" for n in count())
        older = {f.path: [File(next(names), b"") for _ in range(f.gaps)] for f in files}
        later = {f.path: File(next(names), b"") for f in files if f.fate not in ("kept", "deleted")}
        space = sum(self._count(f) + (f.gaps + 1) * _MOST_BETWEEN for f in files)
        space += sum(self._count(file) for file in files if file.habit == "defragmented")
        self._volume.format(space, first_sector)

        spacers = [spacer for row in older.values() for spacer in row]
        self._make_folders([*files, *spacers, *later.values()])
        # Made first and left empty, later files cannot take the inodes or names of deleted ones.
        overwriters = [later[f.path] for f in files if f.fate.startswith("overwritten")]
        for file in (*overwriters, *spacers, *self._stream.shuffled(files)):
            self._step("create", file)
        self._flush()

        free = self._volume.free()
        start, end = free[-1]
        if end - start < space:
            raise DegenbenchError(f"the new {self._volume.kind} volume lacks space at its end")
        clusters = count(self._stream.between(start, end - space))
        for file in files:
            self._place(file, older[file.path], clusters)
        self._steps.append(Step("hide", self._now, runs=free))
        order = self._stream.shuffled(files)
        # Older copies of a block matter only if they were made between a file's two changes.
        for file in [file for file in order if file.habit in ("appended", "touched")]:
            order.remove(file)
            order.insert(self._stream.between(0, len(order) // 4), file)
        pair = [file.path for file in files if file.habit == "swapped"]
        first_names = dict(zip(pair, reversed(pair), strict=True))
        for file in (*spacers, *order):
            self._write(file, first_names.get(file.path, file.path))
        for file in files:
            self._change(file, clusters)
        if pair:
            self._steps.append(Step("swap", self._tick(), pair[0], other=pair[1]))
        self._delete_and_reuse(files, later)
        self._steps.append(Step("reveal", self._now, runs=without(free, runs_of(self._in_use))))
        self._flush()

    def _write(self, file: File, path: str) -> None:
        first = replace(file, path=path)
        if file.habit == "appended":
            first.taken = file.taken[: self._stream.between(*self._first_part(file))]
            first.data = file.data[: len(first.taken) * self._volume.cluster_bytes]
        self._step("fill", first, logs_data=file.habit == "journalled")
        file.written = file.completed = first.written

    def _first_part(self, file: File) -> tuple[int, int]:
        """The fewest and most clusters that a file has before it grows."""
        return len(file.taken) // 2, len(file.taken) * 3 // 4

    def _change(self, file: File, clusters: Iterator[int]) -> None:
        """What happens to a file between its writing and its deletion."""
        born, old = file.written, file.clusters
        if file.habit == "touched":
            times = dict.fromkeys(("atime", "mtime", "ctime"), self._tick())
            self._steps.append(Step("touch", self._now, file.path, times=times))
            self.illusions.append(Illusion(file.habit, old, born, self._now))
        elif file.habit == "appended":
            added = [cluster for cluster in old if cluster not in self._in_use]
            self._step("fill", replace(file, taken=added), times={"crtime": born, "atime": born})
            self.illusions.append(Illusion(file.habit, old[: -len(added)], born, self._now))
            file.completed = self._now
        elif file.habit == "defragmented":
            file.taken = file.clusters = list(islice(clusters, len(old)))
            times = dict.fromkeys(("crtime", "atime", "mtime", "ctime"), born)
            self._step("fill", replace(file), times=times, vacated=runs_of(old))
            self._in_use.difference_update(old)
            self.illusions.append(Illusion(file.habit, old, born, None))
            file.completed = self._now

    def _delete_and_reuse(self, files: list[File], later: dict[str, File]) -> None:
        for file in files:
            if file.fate == "replaced":
                self._replace(file, later[file.path])
        for file in files:
            if file.fate not in ("kept", "replaced"):
                self._step("delete", file)
        for file in files:
            if file.fate.startswith("overwritten"):
                self._overwrite(file, later[file.path])
        for file in files:
            if file.fate == "overwritten_by_deleted":
                self._step("delete", later[file.path])

    def _replace(self, victim: File, successor: File) -> None:
        """While the victim's is the only free inode, the next new file is sure to get it."""
        self._step("delete", victim)
        self._step("create", successor)
        victim.reused, successor.taken = range(len(victim.clusters)), victim.taken
        successor.data = make_data(".dat", len(victim.data), self._stream)
        self._step("fill", successor)
        # Only when it opens the volume anew does NTFS-3G look for a record from the start.
        self._flush()

    def _overwrite(self, victim: File, overwriter: File) -> None:
        """Whole clusters are written, so that nothing of the victim stays behind the overwriter."""
        stream, held = self._stream, len(victim.clusters)
        size, habit = self._volume.cluster_bytes, victim.habit
        length = stream.between(4 if habit else 1, min(held // 2, _MOST_REUSED))
        first = stream.choice((0, stream.between(0, held - length), held - length))
        if habit == "appended":
            first = stream.between(0, self._first_part(victim)[0] - length)
        elif habit == "journalled":
            first = min(victim.data.index(JOURNAL_MAGIC) // size, held - length)
        victim.reused = range(first, first + length)
        taken = overwriter.taken = victim.clusters[first : first + length]
        reserved = stream.between(length // 2, length - 1) if habit == "preallocated" else 0
        overwriter.data = make_data(".dat", (length - reserved) * size, stream)
        times = {"mtime": victim.written - stream.between(60, 7200)} if habit == "backdated" else {}
        self._step("fill", overwriter, reserved=reserved, times=times)
        if reserved:
            self.illusions.append(Illusion("preallocated", taken[-reserved:], None, self._now))
        if times:
            self.illusions.append(Illusion("backdated", taken, self._now, times["mtime"]))

    def _place(self, file: File, spacers: list[File], clusters: Iterator[int]) -> None:
        stream, needed = self._stream, self._count(file)
        cuts = sorted(stream.sample(range(1, needed), len(spacers)))
        for cut, spacer in zip(cuts, spacers, strict=True):
            file.taken += islice(clusters, cut - len(file.taken))
            spacer.taken = list(islice(clusters, stream.between(1, _MOST_BETWEEN)))
            spacer.data = make_data(".dat", len(spacer.taken) * self._volume.cluster_bytes, stream)
        file.taken += islice(clusters, needed - len(file.taken))
        maps = self._volume.map_positions(self._data_count(file))
        file.clusters = [cluster for at, cluster in enumerate(file.taken) if at not in maps]
        for _ in range(stream.between(0, _MOST_BETWEEN)):
            next(clusters)

    def _data_count(self, file: File) -> int:
        is_resident = len(file.data) <= self._volume.resident_bytes
        return 0 if is_resident else -(-len(file.data) // self._volume.cluster_bytes)

    def _count(self, file: File) -> int:
        for_data = self._data_count(file)
        return for_data + len(self._volume.map_positions(for_data))

    def _make_folders(self, files: list[File]) -> None:
        folders = {str(parent) for file in files for parent in PurePosixPath(file.path).parents}
        self._steps += (Step("mkdir", self._now, folder) for folder in sorted(folders - {"."}))

    def _tick(self) -> int:
        self._now += self._stream.between(60, 7200)
        return self._now

    def _step(self, action: Literal["create", "fill", "delete"], file: File, **more: Any) -> None:
        self._tick()
        data = file.data if action == "fill" else b""
        if action == "fill" and not data:
            return
        if file.is_own and file.taken:
            # debugfs would leave a hole for each block of zeros, so it gets a stand-in.
            data = b"\xff" * len(data)
        self._steps.append(Step(action, self._now, file.path, runs_of(file.taken), data, **more))
        if action == "fill":
            file.written = self._now
            self._in_use.update(file.taken)
        elif action == "delete":
            self._in_use.difference_update(file.taken)

    def _flush(self) -> None:
        self._volume.apply(self._steps)
        self._steps = []
