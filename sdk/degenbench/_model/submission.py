"""The one reader through which checkers see a submission, which is never trusted."""

import errno
import json
import math
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, Literal, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError

from degenbench._base.folders import StrPath
from degenbench._base.stored import first_complaint
from degenbench._base.text import decode_text
from degenbench._model.findings import Mismatch

M = TypeVar("M", bound=BaseModel)
Kind = Literal["file", "folder", "link", "special"]

MOST_ENTRIES = 1_000_000
MOST_DEPTH = 100
MOST_BYTES = 64 << 30
MOST_DOCUMENT_BYTES = 64 << 20
OVERSIZE = ".degenbench-oversize"
"""The one file in the stored copy of a submission that was beyond a limit."""

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_UNREADABLE = (OSError, UnicodeEncodeError)
# Naming a size spares the question whether the file is a terminal.
_LEAST_BUFFER = 512
# These say that the machine is in trouble, not that the answer is wrong.
_OUR_TROUBLE = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO}


@dataclass(frozen=True, slots=True)
class Entry:
    """One name in a submission. `path` is relative, with `/`; `target` is a link's text."""

    path: str
    kind: Kind
    stat: os.stat_result
    target: str | None = None


class _Oversize(Mismatch):
    """The submission as a whole is beyond a limit."""


class Submission:
    """A folder that a solver filled. Links are never followed and only regular files opened.

    Whatever is missing, malformed or over a limit raises `Mismatch`, and so fails a check.
    `folder` itself is trusted; with `below`, the submission is a path there that is not.
    """

    def __init__(self, folder: StrPath, *, below: str = "") -> None:
        self._root = os.fspath(folder)
        self._below = _steps(below) if below else []

    def within(self, folder: str) -> "Submission":
        """One of its folders, as a submission for another checker."""
        return Submission(self._root, below="/".join([*self._below, folder]))

    def is_empty(self) -> bool:
        """Whether nothing at all was delivered."""
        try:
            with self._listing([]) as (_, listing):
                return next(listing, None) is None
        except Mismatch:
            return False

    def open(self, path: str, *, most_bytes: int = MOST_BYTES) -> BinaryIO:
        """Open a regular file for reading."""
        return os.fdopen(self._open_file(path, most_bytes)[0], "rb")

    def read_bytes(self, path: str, *, most_bytes: int = MOST_DOCUMENT_BYTES) -> bytes:
        """The contents of a regular file."""
        descriptor, size = self._open_file(path, most_bytes)
        with open(descriptor, "rb", buffering=_LEAST_BUFFER) as file:
            return file.read(size)

    def read_text(self, path: str, *, most_bytes: int = MOST_DOCUMENT_BYTES) -> str:
        """A text file: UTF-8 with or without a BOM, or UTF-16 with one."""
        return _as_text(self.read_bytes(path, most_bytes=most_bytes), path)

    def read_json(self, path: str, *, most_bytes: int = MOST_DOCUMENT_BYTES) -> object:
        """One JSON document, without NaN, infinity, or a repeated key, which gives two answers."""
        return _as_json(self.read_text(path, most_bytes=most_bytes), path)

    def read_model(self, path: str, model: type[M], *, most_bytes: int = MOST_DOCUMENT_BYTES) -> M:
        """A JSON document that must fit a pydantic model."""
        return as_model(self.read_bytes(path, most_bytes=most_bytes), path, model)

    def walk(
        self, folder: str = "", *, unreadable: Callable[[str], object] | None = None
    ) -> Iterator[Entry]:
        """Every entry below `folder`, each folder before its contents.

        With `unreadable`, a folder that cannot be listed is told to it and passed over.
        """
        pending = [_steps(folder) if folder else []]
        count = size = 0
        while pending:
            steps = pending.pop()
            try:
                entries = self._list(steps, MOST_ENTRIES - count)
            except Mismatch as mismatch:
                if unreadable is None or isinstance(mismatch, _Oversize):
                    raise
                unreadable(mismatch.hint)
                continue
            for entry in entries:
                count += 1
                size += entry.stat.st_size if entry.kind == "file" else 0
                if size > MOST_BYTES:
                    raise _Oversize(f"the submission is larger than {MOST_BYTES:,} bytes")
                if len(steps) >= MOST_DEPTH:
                    raise _Oversize(f"the submission is more than {MOST_DEPTH} levels deep")
                yield entry
                if entry.kind == "folder":
                    pending.append(entry.path.split("/"))

    def require_limits(self) -> None:
        """The limits hold for the whole, also for files that no check would open."""
        if any(entry.path == OVERSIZE for entry in self.walk(unreadable=lambda why: None)):
            raise _Oversize("the submission was too large to be stored")

    def _list(self, steps: list[str], allowed: int) -> list[Entry]:
        entries: list[Entry] = []
        with self._listing(steps) as (folder, listing):
            for item in listing:
                if len(entries) >= allowed:
                    raise _Oversize(f"the submission has more than {MOST_ENTRIES:,} entries")
                found = item.stat(follow_symlinks=False)
                kind = _KINDS.get(stat.S_IFMT(found.st_mode), "special")
                target = os.readlink(item.name, dir_fd=folder) if kind == "link" else None
                entries.append(Entry("/".join([*steps, item.name]), kind, found, target))
        return sorted(entries, key=lambda entry: entry.path)

    def _open_file(self, path: str, most_bytes: int) -> tuple[int, int]:
        """Its descriptor and its size."""
        *folders, name = _steps(path)
        parent = self._open_folder(folders)
        try:
            _require_file(path, os.stat(name, dir_fd=parent, follow_symlinks=False), most_bytes)
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except _UNREADABLE as error:
            _raise_mismatch(path, error)
        finally:
            os.close(parent)
        try:
            _require_file(path, found := os.fstat(descriptor), most_bytes)
        except Mismatch:
            os.close(descriptor)
            raise
        return descriptor, found.st_size

    def _open_folder(self, steps: list[str]) -> int:
        """Descend by descriptor, so that no link can lead out, even one swapped in meanwhile."""
        depth, flags = -len(self._below), os.O_RDONLY | os.O_DIRECTORY
        try:
            current = os.open(self._root, flags)
            for step in (*self._below, *steps):
                depth, parent = depth + 1, current
                try:
                    current = os.open(step, flags | os.O_NOFOLLOW, dir_fd=parent)
                finally:
                    os.close(parent)
        except _UNREADABLE as error:
            _raise_mismatch("/".join(steps[:depth]) if depth > 0 else "the submission", error)
        return current

    @contextmanager
    def _listing(self, steps: list[str]) -> Iterator[tuple[int, Iterator[os.DirEntry[str]]]]:
        folder = self._open_folder(steps)
        try:
            with os.scandir(folder) as listing:
                yield folder, listing
        except _UNREADABLE as error:
            _raise_mismatch("/".join(steps) or "the submission", error)
        finally:
            os.close(folder)


def as_model(data: bytes, path: str, model: type[M]) -> M:
    """The contents of the JSON file at `path` as a model, or else `Mismatch`."""
    try:
        return model.model_validate(_as_json(_as_text(data, path), path))
    except ValidationError as error:
        raise Mismatch(f"{path} has the wrong shape: {first_complaint(error)}") from error


def _as_text(data: bytes, path: str) -> str:
    try:
        return decode_text(data)
    except UnicodeDecodeError as error:
        raise Mismatch(f"{path} is not UTF-8 text (at byte {error.start})") from error


def _as_json(text: str, path: str) -> object:
    try:
        return _STRICT_JSON.decode(text)
    except RecursionError as error:
        raise Mismatch(f"{path} is nested too deeply") from error
    except ValueError as error:
        raise Mismatch(f"{path} is not valid JSON: {error}") from error


def _steps(path: str) -> list[str]:
    steps = path.split("/")
    if "\0" in path or any(step in ("", ".", "..") for step in steps):
        raise Mismatch(f"{path!r} is not a plain relative path")
    return steps


def _raise_mismatch(path: str, error: OSError | UnicodeEncodeError) -> NoReturn:
    if isinstance(error, UnicodeEncodeError):
        raise Mismatch(f"{path!r} cannot be the name of a file") from error
    if error.errno in _OUR_TROUBLE:
        raise error
    causes = {errno.ENOENT: "is missing", errno.ENOTDIR: "is not a folder (links are not followed)"}
    cause = causes.get(error.errno or 0, f"cannot be read: {error.strerror}")
    raise Mismatch(f"{path} {cause}") from error


def _require_file(path: str, found: os.stat_result, most_bytes: int) -> None:
    if not stat.S_ISREG(found.st_mode):
        kind = _KINDS.get(stat.S_IFMT(found.st_mode), "special file")
        raise Mismatch(f"{path} is a {kind}, not a regular file")
    if found.st_size > most_bytes:
        raise Mismatch(f"{path} has {found.st_size:,} bytes; the limit is {most_bytes:,}")


def _without_repeated_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} appears twice in one object")
            seen.add(key)
    return mapping


def _refuse_constant(name: str) -> object:
    raise ValueError(f"{name} is not a JSON value")


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"the number {text[:40]} is out of range")
    return number


_STRICT_JSON = json.JSONDecoder(
    object_pairs_hook=_without_repeated_keys, parse_constant=_refuse_constant, parse_float=_finite
)
