"""Results on disk as they arrive, one JSON object a line, so that a second call can resume."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import tee
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from pydantic import ValidationError

from degenbench._base.errors import UsageError
from degenbench._base.stored import Document


class Line(Document):
    """One result. `key` stands for the item that it is the result of."""

    key: str


T = TypeVar("T")
L = TypeVar("L", bound=Line)

_START = b'{"format":1,"key":"'


def key_of(*parts: object) -> str:
    """A short name for plain values, such as paths."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class Journal(Generic[L]):
    """A file that only grows. Of several lines with one key, the last counts."""

    def __init__(self, file: BinaryIO, model: type[L]) -> None:
        self.resumed = 0
        self._file = file
        self._model = model
        self._offsets: dict[str, int] = {}
        file.seek(offset := 0)
        for number, text in enumerate(file, start=1):
            if not text.endswith(b"\n") and text[: len(_START)] == _START[: len(text)]:
                # The process was killed in the middle of this line.
                file.truncate(offset)
                break
            try:
                self._offsets[model.model_validate_json(text).key] = offset
            except ValidationError as error:
                raise UsageError(
                    f"cannot resume from {file.name}: line {number:,} is not a result of ours; "
                    "move the file away to start afresh"
                ) from error
            offset += len(text)

    def complete(
        self,
        items: Iterable[T],
        key: Callable[[T], str],
        still_holds: Callable[[T, L], bool],
        work_off: Callable[[Iterable[T]], Generator[L, None, None]],
    ) -> Generator[L, None, None]:
        """Yield each item's line: the stored one if it still holds, else a new one, once stored."""

        def look_up(item: T) -> tuple[T, int | None]:
            offset = self._offsets.get(key(item)) if self._offsets else None
            return item, None if offset is None or not still_holds(
                item, self._at(offset)
            ) else offset

        ahead, behind = tee(map(look_up, items))
        with closing(work_off(item for item, offset in ahead if offset is None)) as fresh:
            for _, offset in behind:
                if offset is None:
                    line = next(fresh)
                    self._file.seek(0, os.SEEK_END)
                    self._file.write(line.model_dump_json().encode() + b"\n")
                    self._file.flush()
                else:
                    line = self._at(offset)
                    self.resumed += 1
                yield line

    def _at(self, offset: int) -> L:
        self._file.seek(offset)
        return self._model.model_validate_json(self._file.readline())


@contextmanager
def open_journal(path: Path, model: type[L]) -> Iterator[Journal[L]]:
    """Open or create a journal, and keep other calls out of it."""
    is_new = not path.exists()
    if not is_new and not path.is_file():
        raise UsageError(f"cannot write results to {path}: it is not a regular file")
    try:
        if is_new:
            # It holds verdicts, which are as private as their tasks.
            path.touch(0o600)
        file = path.open("a+b")
    except OSError as error:
        raise UsageError(f"cannot write results to {path}: {error.strerror}") from error
    with file:
        _lock(file)
        try:
            yield Journal(file, model)
        finally:
            if is_new and not os.fstat(file.fileno()).st_size:
                path.unlink(missing_ok=True)


def _lock(file: BinaryIO) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    # Some cluster file systems have no locks.
    with suppress(OSError):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UsageError(f"another call is writing {file.name}; wait for its end") from error
