"""Runs a program, and kills it at one of its deliveries: `killer.py COMMAND...`.

It runs in the sandbox, and so uses only the standard library. No clock has a say, and neither has
the program: inotify makes the kernel stop it as it returns from each change to its work folder, and
this process then lets it go on or not. A delivery adds a file to a mail folder's `cur` or `new`.

Standard input holds the fields of a `Kill`, and the kinds of moment that have been
tried: `DELIVERY WHEN CHANGES KIND...`. The kind of this one is printed.
"""

import ctypes
import fcntl
import os
import re
import resource
import signal
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

KILLED, CANNOT_WATCH = 99, 98
"""Exit codes that the program cannot bring about."""

_MODIFY, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE, _IS_FOLDER = 2, 64, 128, 256, 512, 1 << 30
_EVENT = struct.Struct("iIII")
_PR_SET_DUMPABLE = 4
_WORK = os.path.dirname(__file__)
_IN_A_MAIL_FOLDER = re.compile(rf"{re.escape(_WORK)}/Maildir(?:/\.[^/]*)?/(cur|new|tmp)/[^/]+")


class _Watcher:
    """The changes below a folder. Each sends a signal, from within the call that makes it."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._folders: dict[int, str] = {}
        self._inotify = self._call("inotify_init1", os.O_CLOEXEC)
        fcntl.fcntl(self._inotify, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        # The program has our user, and must not get at this process's memory or descriptors.
        self._call("prctl", _PR_SET_DUMPABLE, ctypes.c_ulong(0))
        self.sizes: dict[str, int] = {}
        """Every file, with its size when it was first seen."""

    def watch(self, folder: str, *, deep: bool = True) -> None:
        mask = _MODIFY | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
        number = self._call("inotify_add_watch", self._inotify, os.fsencode(folder), mask)
        self._folders[number] = folder
        for entry in list(os.scandir(folder)) if deep else ():
            if entry.is_dir(follow_symlinks=False):
                self.watch(entry.path)
            else:
                self.sizes[entry.path] = entry.stat(follow_symlinks=False).st_size

    def signal_to(self, pid: int, number: int) -> None:
        fcntl.fcntl(self._inotify, fcntl.F_SETOWN, pid)
        fcntl.fcntl(self._inotify, fcntl.F_SETSIG, number)

    def events(self) -> Iterator[tuple[int, str]]:
        with suppress(BlockingIOError):
            while data := os.read(self._inotify, 1 << 16):
                while data:
                    number, mask, _, size = _EVENT.unpack_from(data)
                    name, data = data[_EVENT.size :][:size], data[_EVENT.size + size :]
                    if name:
                        yield mask, f"{self._folders[number]}/{os.fsdecode(name.rstrip(bytes(1)))}"

    def _call(self, name: str, *arguments: object) -> int:
        if (result := int(getattr(self._libc, name)(*arguments))) < 0:
            raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")
        return result


def _proven_watcher() -> _Watcher:
    """Some kernels that stand in for Linux have inotify without its signals."""
    watcher = _Watcher()
    watcher.watch(_WORK, deep=False)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    watcher.signal_to(os.getpid(), signal.SIGUSR1)
    os.remove(__file__)
    if not signal.sigtimedwait([signal.SIGUSR1], 0):
        raise OSError("inotify sends no signals")
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    list(watcher.events())
    return watcher


def _start(watcher: _Watcher, argv: list[str]) -> int:
    if not (pid := os.fork()):
        watcher.signal_to(os.getpid(), signal.SIGSTOP)
        # Another process or thread would go on while this one is stopped.
        resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.execv(argv[0], argv)
    return pid


def _is_delivered(path: str) -> bool:
    return bool((found := _IN_A_MAIL_FOLDER.fullmatch(path)) and found[1] != "tmp")


def _deliveries(watcher: _Watcher, events: list[tuple[int, str]]) -> Iterator[tuple[str, str]]:
    """The path of each delivered file, and any old one. Moving delivered mail about makes none."""
    source = ""
    for mask, path in events:
        is_new = mask & (_CREATE | _MOVED_TO) and path not in watcher.sizes
        if is_new and mask & _IS_FOLDER:
            watcher.watch(path)
            if any(each.startswith(f"{path}/") and _is_delivered(each) for each in watcher.sizes):
                sys.exit("messages came together with their folder, and not one by one")
        elif is_new:
            watcher.sizes[path] = 0
            if _is_delivered(path) and not _is_delivered(source):
                yield path, source
        elif mask & (_MOVED_FROM | _DELETE):
            watcher.sizes.pop(path, None)
        source = path if mask & _MOVED_FROM else ""


def _change(watcher: _Watcher, events: list[tuple[int, str]]) -> str:
    """What a call has done, without the names that differ from one message to the next."""
    parts = []
    for mask, path in events:
        if found := _IN_A_MAIL_FOLDER.fullmatch(path):
            parts.append(f"{mask}:{found[1]}")
        else:
            size, before = os.lstat(path).st_size if os.path.lexists(path) else 0, watcher.sizes
            name = os.fsencode(os.path.basename(path)).hex() if before.get(path) else ""
            parts.append(f"{mask}:{name}:{size < before.get(path, 0)}")
    return ",".join(parts)


def _supervise(
    watcher: _Watcher, pid: int, left: int, when: str, changes: int, tried: list[str]
) -> int:
    latest = kind = ""
    while os.WIFSTOPPED(status := os.waitpid(pid, os.WUNTRACED)[1]):
        if events := list(watcher.events()):
            kind = f"{latest}>{(latest := _change(watcher, events))}"
        deliveries = list(_deliveries(watcher, events))
        changes -= bool(events) and not left
        left -= len(deliveries)
        if kind not in ("", *tried) if when == "untried" else left < 0 or left == changes == 0:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            if len(deliveries) > 1 or any(watcher.events()):
                sys.exit("the program went on while it was stopped")
            is_undone = when == "before" or (when == "after" and left < 0)
            for path, source in deliveries if is_undone else ():
                os.rename(path, source) if source else os.remove(path)
            print(kind)
            return KILLED
        os.kill(pid, signal.SIGCONT)
    code = os.waitstatus_to_exitcode(status)
    return 1 if code in (KILLED, CANNOT_WATCH) else code if code >= 0 else 128 - code


def _main(argv: list[str]) -> int:
    delivery, when, changes, *tried = sys.stdin.read().split()
    try:
        watcher = _proven_watcher()
    except OSError as error:
        print(error, file=sys.stderr)
        return CANNOT_WATCH
    watcher.watch(_WORK)
    return _supervise(watcher, _start(watcher, argv), int(delivery), when, int(changes), tried)


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
