"""Noting where certain names appear below a folder, also if they are gone a moment later."""

import ctypes
import os
import select
import struct
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# From <sys/inotify.h>.
_MOVED_TO, _CREATE, _OVERFLOW, _IGNORED, _IS_FOLDER = 0x80, 0x100, 0x4000, 0x8000, 0x4000_0000
_ONLY_FOLDER, _DONT_FOLLOW = 0x100_0000, 0x200_0000
_EVENT = struct.Struct("iIII")

# All programs of a user share one allowance of watches.
_MOST_WATCHES = 8192
_MOST_SIGHTINGS = 50_000


@contextmanager
def watching(folder: Path, names: Collection[str]) -> Iterator[set[str]]:
    """Yield a set that, after the block, has each path that ended in one of the names.

    Where inotify is not to be had, that is only what is left at the end.
    """
    with ExitStack() as stack:
        watch = _Watch(folder, names)
        stack.callback(watch.scan, "")
        if (events := watch.start()) is not None:
            stack.callback(watch.stop)
            stopped, stop = os.pipe()
            stack.callback(os.close, stopped)
            thread = threading.Thread(target=watch.follow, args=(events, stopped), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(os.close, stop)
            # A forked child may hold the pipe open, so closing it would not be enough.
            stack.callback(os.write, stop, b".")
        yield watch.seen


class _Watch:
    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self.seen: set[str] = set()
        self._folder, self._names = folder, names
        self._libc = ctypes.CDLL(None)
        self._events: int | None = None
        self._prefixes: dict[int, str] = {}

    def start(self) -> int | None:
        """The descriptor on which events arrive, if there is one."""
        if sys.platform == "linux":
            descriptor = self._libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
            self._events = descriptor if descriptor >= 0 else None
        self.scan("")
        return self._events

    def stop(self) -> None:
        if self._events is not None:
            os.close(self._events)
        self._events = None

    def follow(self, events: int, stopped: int) -> None:
        """Take events until `stopped` can be read, and then those that are still waiting."""
        sources = select.poll()
        for descriptor in (events, stopped):
            sources.register(descriptor, select.POLLIN)
        while stopped not in dict(sources.poll()):
            self._take(events, 1 << 16)
        self._take(events, 1 << 23)

    def scan(self, top: str) -> None:
        """Each folder is watched before it is listed, so that no name falls between the two."""
        pending = [top]
        while pending:
            prefix = pending.pop()
            path = self._folder / prefix
            if self._events is not None and len(self._prefixes) < _MOST_WATCHES:
                mask = _CREATE | _MOVED_TO | _ONLY_FOLDER | _DONT_FOLLOW
                if (number := self._libc.inotify_add_watch(self._events, bytes(path), mask)) >= 0:
                    self._prefixes[number] = prefix
            # The solver renames, deletes and closes folders meanwhile.
            with suppress(OSError), os.scandir(path) as listing:
                for entry in listing:
                    self._note(prefix, entry.name)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{prefix}{entry.name}/")

    def _take(self, events: int, most_bytes: int) -> None:
        data, at = b"", 0
        with suppress(BlockingIOError):
            data = os.read(events, most_bytes)
        while at < len(data):
            number, mask, _, size = _EVENT.unpack_from(data, at)
            at += _EVENT.size + size
            name = os.fsdecode(data[at - size : at].rstrip(b"\0"))
            if mask & _OVERFLOW:
                self.scan("")
            elif mask & _IGNORED:
                self._prefixes.pop(number, None)
            elif (prefix := self._prefixes.get(number)) is not None:
                self._note(prefix, name)
                if mask & _IS_FOLDER and not os.path.islink(self._folder / prefix / name):
                    self.scan(f"{prefix}{name}/")

    def _note(self, prefix: str, name: str) -> None:
        if name in self._names and len(self.seen) < _MOST_SIGHTINGS:
            self.seen.add(prefix + name)
