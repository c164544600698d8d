"""Handing bytes, paths and open files to the native core."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from degenbench._base.errors import FormatError, UsageError
from degenbench._base.folders import StrPath
from degenbench_native import Malformed

Bytes = bytes | bytearray | memoryview
Source = Bytes | StrPath | BinaryIO

_MOST_THREADS = 8


def thread_count(threads: int | None) -> int:
    """By default, the CPUs that this process may use."""
    if threads is None:
        usable = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        return min(usable or 1, _MOST_THREADS)
    if threads < 1:
        raise UsageError(f"threads must be 1 or more, not {threads}")
    return min(threads, 1 << 16)


def open_regular(path: StrPath) -> tuple[int, os.stat_result]:
    """Open a file for reading, without ever waiting on a FIFO."""
    flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags)
    try:
        return descriptor, _regular(descriptor, os.fspath(path))
    except UsageError:
        os.close(descriptor)
        raise


def require_unchanged(descriptor: int, before: os.stat_result, name: str) -> None:
    """A file that was written to while it was read may have given a mix of two versions."""
    after = os.fstat(descriptor)
    if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
        change = "shrank" if after.st_size < before.st_size else "changed"
        offset = min(after.st_size, before.st_size)
        raise FormatError(f"the file {change} while it was read", offset, name)


@contextmanager
def opened(source: Source) -> Iterator[Bytes | int]:
    """Yield bytes or a descriptor, and name the file in any error that comes back."""
    is_path = isinstance(source, str | os.PathLike)
    name, before = "", None
    native: Bytes | int
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        native, before = open_regular(source)
    elif isinstance(source, Bytes):
        native = source
    elif descriptor := _plain_descriptor(source):
        native, before = descriptor, _regular(descriptor, "the open file")
    else:
        native = source.read()
    try:
        yield native
    except Malformed as error:
        raise FormatError(error.cause, error.offset, name) from None
    finally:
        if isinstance(native, int) and before:
            try:
                require_unchanged(native, before, name)
            finally:
                if is_path:
                    os.close(native)


def _plain_descriptor(file: BinaryIO) -> int | None:
    """Wrappers such as `GzipFile` have a descriptor too, but not to the bytes that they give."""
    if not isinstance(getattr(file, "raw", file), io.FileIO) or not file.seekable() or file.tell():
        return None
    return file.fileno()


def _regular(descriptor: int, name: str) -> os.stat_result:
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode):
        raise UsageError(f"{name} is not a regular file")
    return found
