"""The service's lasting folders as one TAR: taking them from one sandbox, and laying out another.

A state has only files and folders, so unpacking it can follow no link.
"""

import errno
import io
import os
import re
import tarfile
from collections.abc import Iterator, Mapping
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from degenbench.kit import Entry, Mismatch, Submission
from degenbench_kits.service.shared.files import SETTINGS, STATE
from degenbench_kits.service.shared.machine import SERVICE, plain

KEPT = ("etc", "database", "uploads")
MOST_BYTES = 512 << 20
MOST_MEMBERS = 20_000
MOST_DEPTH = 20

PID_FILE = "database/postmaster.pid"
_NOT_CAPTURED = "not-captured"
_CONFIGURATION = re.compile(r"etc/.*|database/.*\.conf")
_LONGEST_CONFIGURATION = 1 << 20
_WORK_MARK = b"@WORK@/"
_HEADER_BYTES = 8192
_TAR_ERRORS = (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError, MemoryError)
_TOO_LARGE = f"the service has over {MOST_BYTES >> 20} MiB or {MOST_MEMBERS:,} files and folders"


class Member(NamedTuple):
    """A file, or without data a folder."""

    mode: int
    data: bytes | None


State = dict[str, Member]
"""By path in the service's folder."""


def take(work: Path) -> State:
    """Read the service in `work`. If that fails, the state holds only the reason."""
    reader, left = Submission(work), MOST_BYTES
    state: State = {}
    try:
        for entry in _entries(reader):
            path, data = entry.path.removeprefix(f"{SERVICE}/"), None
            if len(state) >= MOST_MEMBERS or entry.stat.st_size > left:
                raise Mismatch(_TOO_LARGE)
            if entry.kind == "file":
                data = reader.read_bytes(entry.path, most_bytes=left)
                left -= len(data)
                for name in (work, plain(work)):
                    data = _moved(path, data, os.fsencode(f"{name}/"), _WORK_MARK)
            # These tell of one server process, and its number may be another's in the next sandbox.
            if path != "database/postmaster.opts" and not (path == PID_FILE and data):
                state[path] = Member(entry.stat.st_mode & 0o777, data)
    except Mismatch as mismatch:
        return {_NOT_CAPTURED: Member(0o644, mismatch.hint.encode(errors="backslashreplace"))}
    return state


def _entries(reader: Submission) -> Iterator[Entry]:
    top = list(takewhile(lambda entry: entry.path.count("/") == 1, reader.walk(SERVICE)))
    for folder in top:
        if folder.kind == "folder" and folder.path.removeprefix(f"{SERVICE}/") in KEPT:
            below = (each for each in reader.walk(folder.path) if each.kind in ("file", "folder"))
            yield from chain([folder], below)


def pack(
    state: Mapping[str, Member], file: BinaryIO, times: Mapping[str, int] | None = None
) -> None:
    """Write a TAR without owners, and with no times but those given."""
    with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path, (mode, data) in state.items():
            header = tarfile.TarInfo(path)
            header.mode, header.size = mode, len(data or b"")
            header.mtime = (times or {}).get(path, 0)
            header.type = tarfile.DIRTYPE if data is None else tarfile.REGTYPE
            tar.addfile(header, io.BytesIO(data or b""))


def read(submission: Submission) -> State:
    """The state in a submission, if it has what any service needs."""
    with submission.open(STATE, most_bytes=MOST_BYTES + MOST_MEMBERS * _HEADER_BYTES) as file:
        try:
            state = dict(_members(file))
        except _TAR_ERRORS as error:
            raise Mismatch(f"{STATE} is not a readable TAR", observed=repr(error)) from error
    if _NOT_CAPTURED in state:
        reason = (state[_NOT_CAPTURED].data or b"").decode(errors="replace")
        raise Mismatch(f"the service could not be captured: {reason}")
    for path in (*SETTINGS, "database/PG_VERSION"):
        if path not in state:
            raise Mismatch(f"{path} is missing (links are not kept)")
    return state


def _members(file: BinaryIO) -> Iterator[tuple[str, Member]]:
    left = MOST_BYTES
    with tarfile.open(fileobj=file, mode="r:") as tar:
        for count, header in enumerate(tar):
            steps = [step for step in header.name.split("/") if step != "."]
            if count >= MOST_MEMBERS or not 0 <= header.size <= left:
                raise Mismatch(_TOO_LARGE)
            left -= header.size
            if not steps:
                continue
            if steps[0] not in (*KEPT, _NOT_CAPTURED) or {"", ".."} & set(steps):
                raise Mismatch(f"{header.name!r} is not below {', '.join(KEPT)}")
            if len(steps) > MOST_DEPTH:
                raise Mismatch(f"the service is more than {MOST_DEPTH} levels deep")
            if not (header.isfile() or header.isdir()):
                raise Mismatch(f"{header.name!r} is neither a file nor a folder")
            contents = tar.extractfile(header)
            yield (
                "/".join(steps),
                Member(header.mode & 0o777, contents.read() if contents else None),
            )


def lay_out(state: State, work: Path) -> None:
    """Write the service into a folder that no sandbox has had yet."""
    here = os.fsencode(f"{plain(work)}/")
    top, folders = f"{work}/{SERVICE}", set()
    try:
        for name, (mode, data) in state.items():
            if (folder := name if data is None else os.path.dirname(name)) not in folders:
                os.makedirs(f"{top}/{folder}", exist_ok=True)
                folders.add(folder)
            if data is not None:
                with open(f"{top}/{name}", "wb") as file:
                    file.write(_moved(name, data, _WORK_MARK, here))
                    file.flush()
                    os.fchmod(file.fileno(), mode)
        # Children first, because a folder's mode may shut us out.
        for name in sorted(folders & state.keys(), reverse=True):
            os.chmod(f"{top}/{name}", state[name].mode)
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE):
            raise
        raise Mismatch(f"{name!r} cannot be unpacked") from error


def _moved(path: str, data: bytes, old: bytes, new: bytes) -> bytes:
    """Carry the absolute paths in a configuration file over to another place."""
    is_configuration = _CONFIGURATION.fullmatch(path) and len(data) < _LONGEST_CONFIGURATION
    return data.replace(old, new) if is_configuration else data
