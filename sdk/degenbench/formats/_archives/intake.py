"""Taking in the data of an archive's members: counted against limits, hashed and maybe kept."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Literal

from degenbench._base.errors import FormatError, UsageError
from degenbench.formats._archives.library import CHUNK
from degenbench.formats._hashing import sha256_many

Kind = Literal["file", "folder", "symlink", "hardlink", "special"]
Checksum = tuple[Callable[[bytes, int], int], int]
"""A running sum, such as `zlib.crc32`, and the value that it must reach."""

_FREE_BYTES = 1 << 30
_MOST_RATIO = 200
_SMALL = 1 << 16
_BATCH = 256


@dataclass(frozen=True, kw_only=True)
class ArchiveLimits:
    """How much one archive may unpack to, over all of its layers."""

    most_bytes: int | None = None
    """By default 1 GiB plus 200 times the size of the file."""
    most_members: int = 1_000_000
    most_depth: int = 32
    """Layers within each other. Each compression is one, and so is each archive."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not 0 < limit < 1 << 62:
                raise UsageError(f"{name} must be above 0 and finite, not {limit}")
        if self.most_depth > 100:
            raise UsageError(f"most_depth cannot exceed 100, and is {self.most_depth}")


@dataclass(slots=True)
class Data:
    """The contents of a file, which all of its hard links share."""

    size: int = 0
    sha256: str = ""
    stored: Path | None = None


@dataclass(slots=True)
class Member:
    """One record of an archive, with its names still undecoded."""

    name: bytes
    kind: Kind
    mode: int | None
    mtime: int | None
    link: bytes = b""
    data: Data | None = None
    is_utf8: bool = False
    """Whether the format itself says how the name is encoded."""
    from_windows: bool = False


class Intake:
    """What has been taken in so far. Hashes are complete only after `flush`."""

    def __init__(
        self,
        limits: ArchiveLimits,
        file_size: int,
        store: Path | None,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._limits = limits
        self._most_bytes = limits.most_bytes or _FREE_BYTES + _MOST_RATIO * file_size
        self.bytes_left, self._members_left = self._most_bytes, limits.most_members
        self.store = store
        self.progress = progress or (lambda done, total: None)
        self.notes: list[str] = []
        """What is odd about the layer at hand, and does no harm."""
        self._numbers = count()
        self._unhashed: list[tuple[Data, bytes]] = []

    def admit(self, members: int = 0, size: int = 0) -> None:
        """Count what is about to be read, and refuse it if it is too much."""
        self._members_left -= members
        self.bytes_left -= size
        if self._members_left < 0:
            most = self._limits.most_members
            raise UsageError(f"has more than {most:,} members; --most-members raises the limit")
        if self.bytes_left < 0:
            raise self.too_large()

    def too_large(self) -> UsageError:
        """The refusal of more bytes than the limit allows."""
        most = self._most_bytes
        return UsageError(f"unpacks to more than {most:,} bytes; --most-bytes raises the limit")

    def admit_depth(self, depth: int) -> None:
        """Refuse a layer that lies too deep."""
        if depth > (most := self._limits.most_depth):
            raise UsageError(f"has more than {most} layers; --most-depth raises the limit")

    def tracker(self, position: Callable[[], int], file_size: int) -> Callable[[], int]:
        """`position`, which now also reports progress."""

        def track() -> int:
            self.progress(done := position(), file_size)
            return done

        return track

    def take(self, chunks: Iterable[bytes]) -> Data:
        """Hash one member's data, and keep it if there is a store."""
        data = Data(stored=self.store and self.store / str(next(self._numbers)))
        rest = _saving(chunks, data.stored) if data.stored else iter(chunks)
        start = b""
        for chunk in rest:
            start += chunk
            if len(start) > _SMALL:
                break
        else:
            data.size = len(start)
            self._unhashed.append((data, start))
            if len(self._unhashed) == _BATCH:
                self.flush()
            return data
        digest = hashlib.sha256()
        for chunk in chain([start], rest):
            digest.update(chunk)
            data.size += len(chunk)
        data.sha256 = digest.hexdigest()
        return data

    def flush(self) -> None:
        """Hash the small members that are waiting, which is faster for many at once."""
        digests = sha256_many(contents for _, contents in self._unhashed)
        for (data, _), digest in zip(self._unhashed, digests, strict=True):
            data.sha256 = digest
        self._unhashed.clear()


def verified(
    chunks: Iterable[bytes],
    name: str,
    size: int,
    checksum: Checksum | None,
    position: Callable[[], int],
) -> Iterator[bytes]:
    """A member's data, which must have the size and the checksum that were declared."""
    seen = total = 0
    try:
        for chunk in chunks:
            if (seen := seen + len(chunk)) > size:
                break
            total = checksum[0](chunk, total) if checksum else 0
            position()
            yield chunk
        if seen != size:
            raise FormatError(f"its data is not the declared {size:,} bytes", position())
        if checksum and total != checksum[1]:
            raise FormatError("bad CRC", position())
    except FormatError as error:
        raise FormatError(f"{name}: {error.cause}", error.offset) from None


def is_utf8(name: bytes) -> bool:
    """Whether the bytes can be read as UTF-8."""
    return name.isascii() or name.decode(errors="ignore").encode() == name


def _saving(chunks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    with path.open("xb") as file:
        for chunk in chunks:
            if len(chunk) == CHUNK and chunk == bytes(CHUNK):
                file.seek(CHUNK, os.SEEK_CUR)
                file.truncate()
            else:
                file.write(chunk)
            yield chunk
