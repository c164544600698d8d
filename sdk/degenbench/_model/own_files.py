"""Reading a file that the user named. Unlike a submission's, it may be a link or a pipe."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from degenbench._base.errors import FormatError, UsageError
from degenbench._base.folders import StrPath
from degenbench._base.messages import tidy
from degenbench._model.findings import Findings, Mismatch
from degenbench._model.submission import MOST_DOCUMENT_BYTES, M, as_model
from degenbench._model.verdict import Verdict

_READABLE = "readable"
_CHUNK = 1 << 20
_MACHINE_TROUBLE = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENFILE}


def read_file(path: StrPath, *, most_bytes: int = MOST_DOCUMENT_BYTES) -> bytes:
    """The whole contents. A file that cannot be read, or is too large, raises `UsageError`."""
    chunks: list[bytes] = []
    try:
        with open(path, "rb") as file:
            # A pipe or a device states no size, so what arrives is counted too.
            stated, size = os.fstat(file.fileno()).st_size, 0
            while max(stated, size) <= most_bytes:
                if not (chunk := file.read(_CHUNK)):
                    return b"".join(chunks)
                chunks.append(chunk)
                size += len(chunk)
    except OSError as error:
        raise UsageError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    raise UsageError(f"{os.fspath(path)} is larger than {most_bytes:,} bytes")


def read_model(path: StrPath, model: type[M], *, most_bytes: int = MOST_DOCUMENT_BYTES) -> M:
    """A JSON file that must fit a pydantic model, read as strictly as a submission's."""
    try:
        return as_model(read_file(path, most_bytes=most_bytes), os.fspath(path), model)
    except Mismatch as mismatch:
        raise UsageError(tidy(mismatch.hint)) from mismatch


@contextmanager
def reading_answer() -> Iterator[None]:
    """Turn an answer that is missing or broken into a `Mismatch`. The machine's trouble passes."""
    try:
        yield
    except (UsageError, FormatError, OSError) as error:
        if getattr(error.__cause__ or error, "errno", None) in _MACHINE_TROUBLE:
            raise
        if isinstance(error, OSError) and error.filename:
            raise Mismatch(f"cannot read {error.filename}: {error.strerror}") from error
        raise Mismatch(str(error)) from error


def unreadable_answer(cause: Mismatch) -> Verdict:
    """The failed verdict on an answer of which nothing can be compared."""
    findings = Findings()
    findings.fail(_READABLE, "an answer of its own that can be read", cause)
    return findings.verdict()


def require_readable(verdict: Verdict) -> Verdict:
    """For a command, which exits with 2 where its checker returned `unreadable_answer`."""
    if verdict.checks[0].name == _READABLE:
        raise UsageError(verdict.checks[0].hint)
    return verdict


def refuse_link_to(answer: StrPath, expected: StrPath) -> None:
    """Raise `Mismatch` if a symbolic link, at any step of `answer`, leads to or into `expected`.

    A caller who spells out the expected data as the answer has not been tricked, and is left alone.
    """
    named, reached = Path(os.path.abspath(answer)), Path(os.path.realpath(answer))
    data = Path(os.path.realpath(expected))
    if reached.is_relative_to(data):
        spelt_out = Path(os.path.abspath(expected), reached.relative_to(data))
        if named not in (reached, spelt_out):
            raise Mismatch(f"{os.fspath(answer)} is a link to the expected data")
