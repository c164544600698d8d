"""SHA-256 of many things at once, which is faster than of each in turn."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import degenbench_native
from degenbench._base.errors import UsageError
from degenbench.formats._source import (
    Bytes,
    Source,
    open_regular,
    opened,
    require_unchanged,
    thread_count,
)

_OPEN_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class HashedFile:
    """A regular file. `path` is relative to the folder, with `/`."""

    path: str
    size: int
    sha256: str


def sha256_many(messages: Iterable[Bytes], *, threads: int | None = None) -> list[str]:
    """The hexadecimal SHA-256 of each message."""
    # memoryview refuses integers, which the core would take for file descriptors.
    return degenbench_native.sha256_many(tuple(map(memoryview, messages)), thread_count(threads))


def sha256_ranges(
    source: Source, ranges: Iterable[tuple[int, int]], *, threads: int | None = None
) -> list[str]:
    """The hexadecimal SHA-256 of each (offset, size) range of a file or of bytes."""
    try:
        packed = array("Q", chain.from_iterable((offset, size) for offset, size in ranges))
    except OverflowError as error:
        raise UsageError("offsets and sizes must lie between 0 and 2**64") from error
    with opened(source) as native:
        return degenbench_native.sha256_ranges(native, memoryview(packed), thread_count(threads))


def hash_folder(
    folder: str | os.PathLike[str],
    *,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[HashedFile]:
    """Every regular file below a folder, sorted by path. Links are neither followed nor listed."""
    root = os.path.join(folder, "")
    names = sorted(_regular_files(root))
    found = _sizes_and_digests([root + name for name in names], thread_count(threads), progress)
    return [HashedFile(name, *pair) for name, pair in zip(names, found, strict=True)]


def hash_files(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The hexadecimal SHA-256 of each file."""
    return [digest for _, digest in _sizes_and_digests(paths, thread_count(None))]


def _regular_files(root: str) -> Iterator[str]:
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root + prefix) as listing:
            for entry in listing:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    yield prefix + entry.name


def _sizes_and_digests(
    paths: Sequence[str | os.PathLike[str]],
    threads: int,
    progress: Callable[[int, int], None] | None = None,
) -> list[tuple[int, str]]:
    results: list[tuple[int, str]] = []
    for start in range(0, len(paths), _OPEN_AT_ONCE):
        batch = paths[start : start + _OPEN_AT_ONCE]
        files: dict[int, os.stat_result] = {}
        try:
            files.update(map(open_regular, batch))
            try:
                digests = degenbench_native.sha256_many(tuple(files), threads)
            finally:
                # Also after a failure, since the core cannot say which file shrank.
                for path, (descriptor, before) in zip(batch, files.items(), strict=True):
                    require_unchanged(descriptor, before, os.fspath(path))
        finally:
            for descriptor in files:
                os.close(descriptor)
        results += zip((found.st_size for found in files.values()), digests, strict=True)
        if progress:
            progress(len(results), len(paths))
    return results
