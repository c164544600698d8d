"""Delivering to a Maildir so that a crash at any point leaves only whole messages in it."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import Mail, MaildirFolder, mail_headers

PLACES = ("cur", "new", "tmp")

_OURS = ".degenbench"
_BATCH_FILES = 4000
_BATCH_BYTES = 128 << 20
# Flushing a file system also waits for other programs' writes, which a few files are not worth.
_FEWEST_FOR_SYNCFS = 32
_ENOUGH_HEAD = 64 << 10
_BOUNDARY = re.compile(r'(?i)multipart/.*;\s*boundary\s*=\s*(?:"([^"]+)"|([^;\s]+))')


@contextmanager
def locked(maildir: Path) -> Iterator[None]:
    """Keep our other commands out. The kernel frees the lock however this process ends."""
    import fcntl

    with _opened(maildir) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UsageError(f"another degenbench is writing to {maildir}; let it end") from error
        except OSError:
            # NFS cannot lock a directory; running alone is then up to the caller.
            pass
        yield


def sync(path: str | Path) -> None:
    """Wait until a file, or the names in a directory, are on disk."""
    with _opened(path) as descriptor:
        os.fsync(descriptor)


def prepare(folder: MaildirFolder) -> None:
    """Make a folder if need be, and clear away what a killed run of ours left in its `tmp`."""
    folder.path.mkdir(mode=0o700, exist_ok=True)
    for place in PLACES:
        (folder.path / place).mkdir(mode=0o700, exist_ok=True)
    for leftover in (folder.path / "tmp").glob(f"*{_OURS}"):
        leftover.unlink()
    sync(folder.path)
    # A user may be allowed to pass through the folder above the Maildir, but not to open it.
    with suppress(PermissionError):
        sync(folder.path.parent)


class Delivery:
    """Messages gather in `tmp`, go to disk together, and only then are renamed into `cur`."""

    def __init__(self, folder: MaildirFolder, record: Callable[[list[str]], None]) -> None:
        """`record` gets the keys of the messages that have arrived."""
        self._folder, self._record = str(folder.path), record
        self._run = os.urandom(8).hex()
        self._count = self._bytes = 0
        self._batch: dict[str, tuple[str, str]] = {}
        self.cut_off: list[Mail] = []
        """The messages whose multipart never ends, as where a client crashed while it wrote."""

    def __enter__(self) -> "Delivery":
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self._commit()
        finally:
            for unfinished in self._batch:
                with suppress(OSError):
                    os.unlink(unfinished)

    def add(self, mail: Mail, flags: str) -> None:
        """Write one message. Names begin with the date, so that clients number mail in order."""
        self._count += 1
        when, size = int(time.time()) if mail.date is None else mail.date, mail.stored.size
        name = f"{max(when, 0)}.M{self._count}R{self._run}{_OURS}"
        unfinished = f"{self._folder}/tmp/{name}"
        descriptor = os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self._batch[unfinished] = f"{self._folder}/cur/{name},S={size}:2,{flags}", mail.key
        try:
            awaited = b""
            for number, block in enumerate(mail.blocks()):
                awaited = awaited if number else _closing_boundary(block)
                awaited = b"" if block.rfind(awaited) >= 0 else awaited
                written = os.write(descriptor, block)
                while written < len(block):
                    written += os.write(descriptor, block[written:])
            os.utime(descriptor, (when, when))
        finally:
            os.close(descriptor)
        if awaited:
            self.cut_off.append(mail)
        self._bytes += size
        if len(self._batch) >= _BATCH_FILES or self._bytes >= _BATCH_BYTES:
            self._commit()

    def _commit(self) -> None:
        _sync_all(list(self._batch), self._folder)
        arrived = []
        try:
            for unfinished, (final, key) in self._batch.items():
                os.rename(unfinished, final)
                arrived.append(key)
            self._batch, self._bytes = {}, 0
        finally:
            sync(f"{self._folder}/cur")
            self._record(arrived)


def _closing_boundary(message: bytes) -> bytes:
    """The line that must end a multipart message; for any other, nothing."""
    if b"ultipart/" not in message[:_ENOUGH_HEAD]:
        return b""
    found = _BOUNDARY.match(mail_headers(message).get("content-type", ""))
    return f"--{found[1] or found[2]}--".encode() if found else b""


def _sync_all(paths: Sequence[str], folder: str) -> None:
    syncfs = _syncfs() if len(paths) >= _FEWEST_FOR_SYNCFS else None
    with _opened(folder) as descriptor:
        # After a failure, each file's own fsync says whether that file is the one in trouble.
        if syncfs is None or syncfs(descriptor):
            for path in paths:
                sync(path)


@cache
def _syncfs() -> Callable[[int], int] | None:
    """One flush for a whole batch. Before Linux 5.8 it did not report failed writes."""
    import ctypes

    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    is_reliable = sys.platform == "linux" and release >= (5, 8)
    return getattr(ctypes.CDLL(None), "syncfs", None) if is_reliable else None


@contextmanager
def _opened(path: str | Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
