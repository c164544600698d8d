"""A logger's card: files written side by side, then a new file system over the old one."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice
from pathlib import Path, PurePosixPath

from degenbench.formats import sha256_many
from degenbench.kit import Stream, scratch_folder
from degenbench_kits.disk.generate import recordings
from degenbench_kits.disk.generate.contents import File, draw_paths
from degenbench_kits.disk.generate.volumes.fat import Fat
from degenbench_kits.disk.generate.volumes.programs import version
from degenbench_kits.disk.generate.volumes.volume import FORMATTED_AT, Step
from degenbench_kits.disk.shared.files import SECTOR, Loss, Original, Truth
from degenbench_kits.disk.shared.ranges import runs_of, without
from degenbench_kits.disk.variant import DiskVariant

_SUFFIXES = (".ogg", ".png", ".csv.gz")
_OPEN_AT_ONCE = 3
_OVERWRITTEN_RUN = 4
# Beyond all that the new file system and the start of its files take.
_FIRST_BYTE = 2 << 20


def reformat(
    variant: DiskVariant, stream: Stream
) -> tuple[bytes, list[File], Truth, dict[str, str]]:
    """The image, the wanted files, the truth, and the versions of the tools."""
    with scratch_folder() as scratch:
        old, new = (_volume(scratch / name, stream.fork(name)) for name in ("old", "new"))
        old.cluster_bytes = stream.choice((2048, 4096))
        new.cluster_bytes = old.cluster_bytes // 2
        files = _draw_files(variant, old.cluster_bytes, stream.fork("files"))
        wanted = sorted(files[: -len(_SUFFIXES)], key=lambda file: file.path)
        victims = [file for file in wanted if file.path.endswith(".ogg")]
        old.format(0, 0)
        runs = _interleave(files, victims, old.cluster_bytes, stream.fork("places"))
        _write(old, files)
        before = old.path.read_bytes()
        new.format(len(before) // new.cluster_bytes, 0)
        with new.path.open("r+b") as image:
            # A quick format writes the tables and the root folder, and nothing after them.
            image.seek(start := new.offset_of(2))
            image.write(before[start:])
        taken = {len(file.data) for file in files}
        places = [range(old.offset_of(run[0]), old.offset_of(run[-1] + 1)) for run in runs]
        _write(new, list(_later_recordings(new, victims, places, taken, stream.fork("later"))))
        after = new.path.read_bytes()
        tools = {name: version(scratch, name, flag) for name, flag in Fat.version_flags.items()}
    truth = Truth(
        file_system="fat16",
        cluster_bytes=old.cluster_bytes,
        volume_start=0,
        table="none",
        structure="intact",
        truncated=False,
        is_reformatted=True,
        files=tuple(_originals(wanted, old, before, after)),
    )
    return after, wanted, truth, {**tools, "zlib": zlib.ZLIB_RUNTIME_VERSION}


def _volume(folder: Path, stream: Stream) -> Fat:
    folder.mkdir()
    return Fat(folder / "volume", "fat16", 0, stream)


def _draw_files(variant: DiskVariant, cluster_bytes: int, stream: Stream) -> list[File]:
    """The last of each kind is not wanted. No two have one size, which is all that names them."""
    suffixes = [*islice(cycle(_SUFFIXES), stream.between(*variant.carved)), *_SUFFIXES]
    files: dict[int, File] = {}
    for serial, (path, suffix) in enumerate(
        zip(draw_paths(stream), suffixes, strict=False), start=1
    ):
        while len(files) < serial:
            size = max(stream.between(*variant.file_bytes), (_OVERWRITTEN_RUN + 4) * cluster_bytes)
            if suffix == ".ogg":
                data = recordings.ogg(size, serial, stream.between(*recordings.PAGE_BYTES), stream)
            elif suffix == ".png":
                data = recordings.png(size, cluster_bytes, stream)
            else:
                data = recordings.table(size, stream)
            files.setdefault(len(data), File(path + suffix, data, "deleted"))
    return list(files.values())


def _interleave(
    files: Sequence[File], victims: Sequence[File], cluster_bytes: int, stream: Stream
) -> list[list[int]]:
    """Give each file its clusters. Returns a run in the middle of each victim."""
    clusters, waiting = count(_FIRST_BYTE // cluster_bytes), stream.shuffled(files)
    runs: dict[str, list[int]] = {}
    while waiting:
        file = stream.choice(waiting[:_OPEN_AT_ONCE])
        left = -(-len(file.data) // cluster_bytes) - len(file.clusters)
        is_due = file in victims and file.clusters and file.path not in runs
        run = list(
            islice(clusters, _OVERWRITTEN_RUN if is_due else min(left, stream.between(1, 3)))
        )
        runs |= {file.path: run} if is_due else {}
        file.clusters += run
        if len(run) == left:
            waiting.remove(file)
    return [runs[file.path] for file in victims]


def _later_recordings(
    volume: Fat, victims: Sequence[File], places: Sequence[range], sizes: set[int], stream: Stream
) -> Iterator[File]:
    """The logger counts its streams anew, so each looks like the very recording that it ends in."""
    size, free = volume.cluster_bytes, count(2)
    for number, (victim, place) in enumerate(zip(victims, places, strict=True), start=1):
        serial, page_bytes = (
            int.from_bytes(victim.data[14:18], "little"),
            29 + sum(victim.data[27:29]),
        )
        data = victim.data
        while len(data) in sizes:
            data = recordings.ogg(len(data) + stream.between(1, 4000), serial, page_bytes, stream)
        sizes.add(len(data))
        first = -(-(place.start - volume.offset_of(0)) // size)
        inside = range(first, (place.stop - volume.offset_of(0)) // size)
        start = stream.between(0, 2)
        tail = inside[start : start + stream.between(2, len(inside) - start)]
        clusters = [*islice(free, -(-len(data) // size) - len(tail)), *tail]
        yield File(f"REC{number:05}.OGG", data, clusters=clusters)


def _write(volume: Fat, files: Sequence[File]) -> None:
    folders = {str(parent) for file in files for parent in PurePosixPath(file.path).parents} - {"."}
    steps = [Step("mkdir", FORMATTED_AT, folder) for folder in sorted(folders)]
    volume.apply([*steps, *(Step("create", FORMATTED_AT, file.path) for file in files)])
    free, used = volume.free(), runs_of(each for file in files for each in file.clusters)
    fills = (Step("fill", FORMATTED_AT, f.path, runs_of(f.clusters), f.data) for f in files)
    hide, reveal = (
        Step("hide", FORMATTED_AT, runs=free),
        Step("reveal", 0, runs=without(free, used)),
    )
    volume.apply([hide, *fills, reveal])
    with volume.path.open("r+b") as image:
        for file in files:
            # mtools stops at a file's last byte, where a driver writes the whole sector.
            image.seek(volume.offset_of(file.clusters[-1]) + len(file.data) % volume.cluster_bytes)
            image.write(bytes(-len(file.data) % SECTOR))


def _originals(files: Sequence[File], old: Fat, before: bytes, after: bytes) -> Iterator[Original]:
    """A sector is lost if the new file system has changed it, as none is written alike twice."""
    for file, digest in zip(files, sha256_many(file.data for file in files), strict=True):
        extents = [
            (old.offset_of(start), old.offset_of(end)) for start, end in runs_of(file.clusters)
        ]
        extents[-1] = extents[-1][0], extents[-1][1] - -len(file.data) % old.cluster_bytes
        sectors = enumerate(at for extent in extents for at in range(*extent, SECTOR))
        changed = [n for n, at in sectors if before[at : at + SECTOR] != after[at : at + SECTOR]]
        losses = [
            Loss(start=a * SECTOR, end=b * SECTOR, cause="reused") for a, b in runs_of(changed)
        ]
        yield Original(
            path=file.path,
            size=len(file.data),
            sha256=digest,
            fate="overwritten" if losses else "deleted",
            extents=tuple(extents),
            losses=tuple(losses),
            zeros=(),
        )
