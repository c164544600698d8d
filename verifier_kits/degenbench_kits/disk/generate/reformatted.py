"""A logger's card: files in scattered clusters, then a new file system over the old one.

Only a file's own structure may show how it is joined. So clusters are dealt out at random, and all
files of one format are cut into chunks or pages alike.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from degenbench.formats import sha256_many
from degenbench.kit import Stream, scratch_folder
from degenbench_kits.disk.generate.contents import File, draw_paths
from degenbench_kits.disk.generate.recordings import Logger
from degenbench_kits.disk.generate.volumes.fat import Fat
from degenbench_kits.disk.generate.volumes.programs import version
from degenbench_kits.disk.shared.files import SECTOR, Loss, Original, Truth
from degenbench_kits.disk.shared.ranges import Range, runs_of
from degenbench_kits.disk.variant import DiskVariant

_SUFFIXES = (".ogg", ".png", ".csv.gz")
_FEWEST_CLUSTERS = 8
_HOLES = (2, 3)
# Beyond the tables of the new file system.
_FIRST_CLUSTER = 128


def reformat(
    variant: DiskVariant, stream: Stream
) -> tuple[bytes, list[File], Truth, dict[str, str]]:
    """The image, the wanted files, the truth, and the versions of the tools."""
    with scratch_folder() as scratch:
        old, new = (_volume(scratch / name, stream.fork(name)) for name in ("old", "new"))
        old.cluster_bytes = stream.choice((2048, 4096))
        new.cluster_bytes = old.cluster_bytes // 2
        # Nothing is left of the old volume but its files' clusters, so it only lends its geometry.
        old.format(0, 0)
        new.format(old.path.stat().st_size // new.cluster_bytes, 0)
        files, later = _draw_files(variant, old.cluster_bytes, stream.fork("files"))
        wanted = sorted(files[: -len(_SUFFIXES)], key=lambda file: file.path)
        victims = [file for file in wanted if file.path.endswith(".ogg")]
        spare = _scatter(old, files, sum(_count(new, it) for it in later), stream.fork("places"))
        _scatter_over(old, new, victims, later, spare, stream.fork("later"))
        for file in later:
            new.link(file.path, len(file.data), file.clusters)
        before = _written(new.path.read_bytes(), old, files)
        after = _written(before, new, later)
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


def _draw_files(
    variant: DiskVariant, cluster_bytes: int, stream: Stream
) -> tuple[list[File], list[File]]:
    """The old files, whose last of each kind is not wanted, and a later one for each wanted Ogg.

    No two have one size, which is all that names them.
    """
    logger = Logger(cluster_bytes, stream)
    writers = dict(zip(_SUFFIXES, (logger.ogg, logger.png, logger.table), strict=True))
    sizes: set[int] = set()

    def record(write: Callable[[int], bytes], size: int) -> bytes:
        while len(data := write(size)) in sizes:
            size += stream.between(1, 1000)
        sizes.add(len(data))
        return data

    files = []
    suffixes = [*islice(cycle(_SUFFIXES), stream.between(*variant.carved)), *_SUFFIXES]
    for path, suffix in zip(draw_paths(stream), suffixes, strict=False):
        size = max(stream.between(*variant.file_bytes), _FEWEST_CLUSTERS * cluster_bytes)
        files.append(File(path + suffix, record(writers[suffix], size), "deleted"))
    # Each is longer than the stream that it harms, and so has pages for all of its holes.
    victims = sorted(files[: -len(_SUFFIXES) : len(_SUFFIXES)], key=lambda file: file.path)
    return files, [
        File(f"REC{number:05}.OGG", record(logger.ogg, len(it.data) + stream.between(1, 4000)))
        for number, it in enumerate(victims, start=1)
    ]


def _count(volume: Fat, file: File) -> int:
    return -(-len(file.data) // volume.cluster_bytes)


def _scatter(volume: Fat, files: Sequence[File], spare: int, stream: Stream) -> list[int]:
    """Give each file its clusters. Returns so many `spare` ones from among them."""
    count = spare + sum(_count(volume, file) for file in files)
    first = stream.between(_FIRST_CLUSTER, volume.free()[-1][1] - count)
    free = iter(stream.shuffled(range(first, first + count)))
    for file in files:
        file.clusters += islice(free, _count(volume, file))
    return list(free)


def _scatter_over(
    old: Fat,
    new: Fat,
    victims: Sequence[File],
    later: Sequence[File],
    spare: Sequence[int],
    stream: Stream,
) -> None:
    """Give each later file spare clusters and a few of its victim's, in one of which it ends."""

    def inside(cluster: int) -> range:
        start = old.offset_of(cluster) - new.offset_of(0)
        return range(
            -(-start // new.cluster_bytes), (start + old.cluster_bytes) // new.cluster_bytes
        )

    free = iter(stream.shuffled([each for cluster in spare for each in inside(cluster)]))
    for victim, file in zip(victims, later, strict=True):
        # A stream's last page tells its size, so that stays.
        harmed = stream.shuffled(victim.clusters[1:-1])[: stream.between(*_HOLES)]
        *taken, last = (each for cluster in harmed for each in inside(cluster))
        taken += islice(free, _count(new, file) - len(taken) - 1)
        file.clusters += [*stream.shuffled(taken), last]


def _extents(volume: Fat, file: File) -> Iterator[Range]:
    """Its clusters in the file's order, as far as its last byte."""
    for number, start in enumerate(map(volume.offset_of, file.clusters)):
        left = len(file.data) - number * volume.cluster_bytes
        yield start, start + min(left, volume.cluster_bytes)


def _written(image: bytes, volume: Fat, files: Sequence[File]) -> bytes:
    """A driver writes whole sectors, and leaves the rest of a file's last cluster as it was."""
    result = bytearray(image)
    for file in files:
        data = file.data + bytes(-len(file.data) % SECTOR)
        for number, start in enumerate(map(volume.offset_of, file.clusters)):
            piece = data[number * volume.cluster_bytes : (number + 1) * volume.cluster_bytes]
            result[start : start + len(piece)] = piece
    return bytes(result)


def _originals(files: Sequence[File], old: Fat, before: bytes, after: bytes) -> Iterator[Original]:
    """A sector is lost if the new file system has changed it, as none is written alike twice."""
    for file, digest in zip(files, sha256_many(file.data for file in files), strict=True):
        extents = tuple(_extents(old, file))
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
            extents=extents,
            losses=tuple(losses),
            zeros=(),
        )
