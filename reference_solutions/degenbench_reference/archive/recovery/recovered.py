"""What the readers of this package hand on."""

import io
import stat
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass

MOST_BYTES = 256 << 20
"""Salvage works in memory, so it reads no more than this, and unpacks no more from a ZIP."""


@dataclass(frozen=True)
class Member:
    """`mode` has the type bits, and `data` is also a symbolic link's text."""

    path: str
    mode: int
    mtime: int
    data: bytes = b""


@dataclass(frozen=True)
class Recovered:
    """A sound TAR, each member that is not in it with the reason, and what was inferred."""

    tar: bytes
    left_out: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()


def as_tar(members: Iterable[Member]) -> bytes:
    """The members in their order, with their paths unchecked."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", encoding="utf-8") as tar:
        for member in members:
            info = tarfile.TarInfo(member.path)
            info.mode, info.mtime = member.mode & 0o777, member.mtime
            if stat.S_ISDIR(member.mode):
                info.type = tarfile.DIRTYPE
            elif stat.S_ISLNK(member.mode):
                info.type = tarfile.SYMTYPE
                info.linkname = member.data.decode(errors="surrogateescape")
            else:
                info.size = len(member.data)
            tar.addfile(info, io.BytesIO(member.data))
    return buffer.getvalue()
