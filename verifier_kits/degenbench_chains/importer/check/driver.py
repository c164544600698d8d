"""Takes a program through cases, and prints one line of JSON on each: `driver.py < ORDER`.

It runs in the sandbox, so it uses only the standard library and knows no right answer. Each run is
a fork of this process, since starting Python would be most of its time. To kill a run at every
moment it need not be killed at all: inotify has the kernel stop it after each change, and what the
Maildir holds then is what a kill would have left.
"""

import ctypes
import fcntl
import gc
import hashlib
import importlib
import json
import os
import re
import resource
import shutil
import signal
import stat
import struct
import sys
import tempfile
import traceback
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, NoReturn

CANNOT_WATCH = 98
"""An exit code that the program cannot bring about."""
MESSAGE = re.compile(r"(?:(\.[^/]+)/)?(cur|new|tmp)/(.+)", re.DOTALL)
"""The folder, the directory and the name in a path below the Maildir."""

_CPU_SECONDS, _MOST_BYTES, _MOST_ENTRIES, _MOST_MOMENTS = 5, 8 << 20, 5000, 1000
_CHANGES = 0xFC6  # IN_MODIFY, IN_ATTRIB, IN_MOVE, IN_CREATE, IN_DELETE and the two of IN_*_SELF.
_MOVE_SELF = 0x800
_EVENT = struct.Struct("iIII")
_PR_SET_DUMPABLE = 4
# No packages: a program that forgets to import one of their modules must fail here too.
_OFTEN_IMPORTED = ("calendar", "dataclasses", "datetime", "plistlib", "socket")
_LIBC = ctypes.CDLL(None, use_errno=True)


class _File(NamedTuple):
    data: bytes
    modified: int
    inode: int


_Tree = dict[str, _File | None]
"""By path, each folder before its contents. None is a folder, and "" the top."""
_Json = dict[str, Any]


class _Failed(Exception):
    """The program's fault."""


def _read(top: str) -> _Tree:
    tree, pending, size = _Tree(), [""] if os.path.lexists(top) else [], 0
    while pending:
        found = os.lstat(path := f"{top}/{(name := pending.pop())}".rstrip("/"))
        if (size := size + found.st_size) > _MOST_BYTES or len(tree) > _MOST_ENTRIES:
            raise _Failed("it leaves far too much")
        if stat.S_ISDIR(found.st_mode):
            tree[name] = None
            pending += (os.path.join(name, inner) for inner in os.listdir(path))
        elif stat.S_ISREG(found.st_mode):
            with open(path, "rb") as file:
                tree[name] = _File(file.read(found.st_size), found.st_mtime_ns, found.st_ino)
        else:
            raise _Failed("it leaves something that is neither a file nor a directory")
    return tree


def _write(top: str, tree: _Tree) -> None:
    first_names: dict[int, str] = {}
    for name, file in tree.items():
        path = f"{top}/{name}"
        os.makedirs(os.path.dirname(path) if file else path, exist_ok=True)
        if file and file.inode in first_names:
            os.link(first_names[file.inode], path)
        elif file:
            with open(path, "xb") as copy:
                copy.write(file.data)
            os.utime(path, ns=(file.modified, file.modified))
            first_names |= {file.inode: path} if file.inode else {}


def _just_before(last: _Tree, now: _Tree, touched: set[int]) -> _Tree:
    """A write through `mmap` stops nothing, and shows only with the next call's change."""
    mapped = {file.inode: file for file in now.values() if file and file.inode not in touched}
    return {name: file and mapped.get(file.inode, file) for name, file in last.items()}


def _listed(tree: _Tree) -> _Json:
    return {
        name: file and (hashlib.sha256(file.data).hexdigest(), file.modified // 10**9)
        for name, file in tree.items()
    }


def _after_client(tree: _Tree, client: str) -> _Tree:
    """One that reads deletes, flags and moves messages in turn, and delivers one of its own."""
    places = ((MESSAGE.fullmatch(name), file) for name, file in tree.items())
    messages = [(file, at) for at, file in places if client and at and file and at[2] != "tmp"]
    used = dict(tree)
    for turn, (file, at) in enumerate(sorted(messages, key=lambda it: (it[0].data, it[1][0]))):
        if client == "deletes" or turn % 4 < 3:
            del used[at[0]]
        if client == "reads" and turn % 4 == 1:
            used[os.path.join(at[1] or "", "cur", f"{at[3].partition(':')[0]}:2,FS")] = file
        elif client == "reads" and turn % 4 == 2:
            used[f".Filed/cur/{turn}.moved:2,S"] = file
    if client == "reads":
        used |= dict.fromkeys([".Filed/cur", ".Filed/new", ".Filed/tmp"])
        used["new/1.by-the-client"] = _File(b"Subject: From elsewhere\n\nHello\n", 10**18, 0)
    return used


class _Program:
    """The submitted program, and the one inotify instance that watches its runs."""

    def __init__(self, code: CodeType, text: str, inotify: int) -> None:
        self._code, self._text, self._inotify = code, text, inotify
        self._inodes: dict[int, int] = {}
        self.is_alone = False
        """Whether it may start no process or thread, which would go on while it is stopped."""

    def run(self, source: _Tree, before: _Tree, moments: list[_Tree] | None = None) -> _Tree:
        """The Maildir after a run. `moments` gains each state that it had meanwhile."""
        place = tempfile.mkdtemp()
        maildir = f"{place}/mail/Maildir"
        os.mkdir(f"{place}/mail")
        _write(f"{place}/source", source)
        _write(maildir, before)
        given = _read(f"{place}/source")
        if moments is not None:
            for above in Path(maildir).parents[1:]:
                with suppress(PermissionError):
                    _call("inotify_add_watch", self._inotify, bytes(above), _MOVE_SELF)
            self._watch(f"{place}/mail")
        if not (pid := os.fork()):
            self._become(place, maildir, is_watched=moments is not None)
        try:
            code = self._wait(pid, f"{place}/mail", moments)
        except (_Failed, OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            raise
        if code:
            with open(f"{place}/errors", "rb") as errors:
                said = errors.read(1 << 20)[-300:].decode(errors="replace").replace(f"{place}/", "")
            raise _Failed(f"it ends with exit code {code}", said.strip())
        if _read(f"{place}/source") != given:
            raise _Failed("it changes SOURCE")
        after = _read(maildir)
        shutil.rmtree(place, ignore_errors=True)
        return after

    def _wait(self, pid: int, folder: str, moments: list[_Tree] | None) -> int:
        inode = os.stat(folder).st_ino
        while os.WIFSTOPPED(status := os.waitpid(pid, os.WUNTRACED)[1]):
            if moments is not None:
                if not os.path.lexists(folder) or os.lstat(folder).st_ino != inode:
                    raise _Failed("it moves a directory above MAILDIR")
                touched, now = self._watch(folder), _read(f"{folder}/Maildir")
                for state in (*(_just_before(it, now, touched) for it in moments[-1:]), now):
                    moments += [state] * (state not in moments[-1:])
                if len(moments) > _MOST_MOMENTS:
                    raise _Failed(f"it changes MAILDIR more than {_MOST_MOMENTS:,} times")
            os.kill(pid, signal.SIGCONT)
        return os.waitstatus_to_exitcode(status)

    def _watch(self, top: str) -> set[int]:
        """Returns the inodes that calls have changed since the last time, other than by a rename.

        Files are watched too, since they may have other names elsewhere.
        """
        for folder, _, names in os.walk(top):
            for path in (folder, *(f"{folder}/{name}" for name in names)):
                number = _call("inotify_add_watch", self._inotify, os.fsencode(path), _CHANGES)
                self._inodes[number] = os.stat(path).st_ino
        touched = set()
        with suppress(BlockingIOError):
            while data := os.read(self._inotify, 1 << 16):
                while data:
                    number, mask, _, size = _EVENT.unpack_from(data)
                    data = data[_EVENT.size + size :]
                    if mask != _MOVE_SELF:
                        touched.add(self._inodes.get(number, 0))
        return touched

    def _become(self, place: str, maildir: str, *, is_watched: bool) -> NoReturn:
        """Ends by `SystemExit`, so that Python shuts down as it would for the program alone."""
        try:
            os.mkdir(home := f"{place}/home")
            os.chdir(home)
            os.environ.update(HOME=home, TMPDIR=home)
            tempfile.tempdir = None
            with open(path := f"{place}/import_mail.py", "w", encoding="utf-8") as file:
                file.write(self._text)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(os.open(f"{place}/errors", os.O_WRONLY | os.O_CREAT), 2)
            resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
            if self.is_alone:
                resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
            if is_watched:
                fcntl.fcntl(self._inotify, fcntl.F_SETOWN, os.getpid())
            os.close(self._inotify)
            _call("prctl", _PR_SET_DUMPABLE, ctypes.c_ulong(1))
            sys.modules["_driver"], main = sys.modules["__main__"], ModuleType("__main__")
            sys.modules["__main__"], main.__file__ = main, path
            sys.argv = [path, f"{place}/source", maildir]
            exec(self._code, vars(main))
        except Exception:
            traceback.print_exc()
            sys.exit(1)
        sys.exit(0)


def _call(name: str, *arguments: object) -> int:
    if (result := int(getattr(_LIBC, name)(*arguments))) < 0:
        raise OSError(number := ctypes.get_errno(), f"{name}: {os.strerror(number)}")
    return result


def _runs_of(program: _Program, runs: list[_Json]) -> Iterator[list[_Json]]:
    """For each run, the ways in which it went: straight through, and after each kill."""
    maildir, program.is_alone = _Tree(), any(run["is_killed"] for run in runs)
    for run in runs:
        source: _Tree = {
            name: _File(b64decode(it), 10**18, 0) for name, it in run["source"].items()
        }
        maildir, moments = {} if run["is_anew"] else maildir, list[_Tree]()
        before = maildir if run["is_killed"] else _after_client(maildir, run["client"])
        maildir = program.run(source, before, moments if run["is_killed"] else None)
        ways = [{"before": _listed(before), "after": _listed(maildir)}]
        for killed in moments:
            try:
                after = program.run(source, used := _after_client(killed, run["client"]))
            except _Failed as failed:
                raise _Failed(f"after a kill, {failed.args[0]}", *failed.args[1:]) from None
            ways.append(
                {"killed": _listed(killed), "before": _listed(used), "after": _listed(after)}
            )
        yield ways


def _new_inotify(is_needed: bool) -> int:
    """Some kernels that stand in for Linux have inotify without its signals."""
    if not is_needed:
        return os.open(os.devnull, os.O_RDONLY)
    inotify = _call("inotify_init1", os.O_CLOEXEC)
    fcntl.fcntl(inotify, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    fcntl.fcntl(inotify, fcntl.F_SETSIG, signal.SIGSTOP)
    moments: list[_Tree] = []
    probe = compile("import os, sys; os.mkdir(sys.argv[2]); os.rmdir(sys.argv[2])", "", "exec")
    _Program(probe, "", inotify).run({}, {}, moments)
    if len(moments) != 2:
        raise OSError("inotify stops no process")
    return inotify


def _main() -> None:
    order = json.load(sys.stdin)
    try:
        # The program has our user, and must not get at this process's memory or descriptors.
        _call("prctl", _PR_SET_DUMPABLE, ctypes.c_ulong(0))
        inotify = _new_inotify(any(run["is_killed"] for case in order["cases"] for run in case))
    except OSError as error:
        print(error, file=sys.stderr)
        sys.exit(CANNOT_WATCH)
    code = compile(order["program"], "import_mail.py", "exec", dont_inherit=True)
    program = _Program(code, order["program"], inotify)
    for name in _OFTEN_IMPORTED:
        importlib.import_module(name)
    gc.freeze()
    for case in order["cases"]:
        try:
            result: _Json = {"runs": list(_runs_of(program, case))}
        except _Failed as failed:
            result = {"failure": failed.args}
        except OSError as error:
            result = {"failure": ["it leaves files that cannot be used", str(error.strerror)]}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    _main()
