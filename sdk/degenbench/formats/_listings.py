"""TAR and mbox files, as sequences of hashed members and messages."""

from collections.abc import Iterator, Sequence
from typing import TypeVar, overload

import degenbench_native
from degenbench._base.errors import UsageError
from degenbench.formats._source import Bytes, Source, opened, thread_count
from degenbench_native import Malformed, MboxMessage, TarMember

T = TypeVar("T")

_DIALECTS = (None, "mboxo", "mboxrd", "mboxcl", "mboxcl2")
_OTHER_FORMATS = {
    b"\x1f\x8b": "gzip",
    b"\x1f\x9d": "compress (.Z)",
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "ZIP",
    b"7z\xbc\xaf": "7z",
    b"\xff\xfe": "UTF-16",
    b"\xfe\xff": "UTF-16",
}


def hash_tar(
    source: Source,
    *,
    concatenated: bool = False,
    most_hole_bytes: int = 64 << 30,
    end: int | None = None,
    threads: int | None = None,
) -> Sequence[TarMember]:
    """Every member of an uncompressed TAR in order, repeated names included.

    A missing end marker is an error, and so is data after it, unless `concatenated` says to read
    on as `tar -i` does. `most_hole_bytes` bounds the zeros that sparse members may stand for.
    `end` is the offset at which the archive is known to end, with or without a marker.
    """
    if not 0 <= most_hole_bytes < 1 << 62:
        raise UsageError("most_hole_bytes must lie between 0 and 2**62")
    if end is not None and not 0 < end < 1 << 62:
        raise UsageError("end must be above 0 and below 2**62")
    with opened(source) as native:
        try:
            count = thread_count(threads)
            return _Listing(
                degenbench_native.scan_tar(native, concatenated, most_hole_bytes, end or 0, count)
            )
        except Malformed as error:
            raise _naming_the_format(error, native) from None


def scan_mbox(
    source: Source, *, dialect: str | None = None, threads: int | None = None
) -> Sequence[MboxMessage]:
    """Every message of an mbox, without its `From ` line and the empty line after it.

    By default messages are hashed as stored. With the `dialect` mboxo, mboxrd or mboxcl, quoted
    `>From ` lines are unquoted first; with mboxcl and mboxcl2, Content-Length must be right.
    """
    if dialect not in _DIALECTS:
        raise UsageError(
            f"unknown dialect {dialect!r} (known: {', '.join(filter(None, _DIALECTS))})"
        )
    with opened(source) as native:
        try:
            count = thread_count(threads)
            return _Listing(degenbench_native.scan_mbox(native, _DIALECTS.index(dialect), count))
        except Malformed as error:
            raise _naming_the_format(error, native) from None


def _naming_the_format(error: Malformed, native: Bytes | int) -> Malformed:
    """A file that fails in its first block is most often just compressed."""
    if error.offset >= 512:
        return error
    if isinstance(native, int):
        with open(native, "rb", closefd=False, buffering=0) as file:
            file.seek(0)
            start = file.read(8)
            file.seek(0)
    else:
        start = bytes(native[:8])
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            return Malformed(f"this is {name} data; unpack or convert it first", 0)
    return error


class _Listing(Sequence[T]):
    """Rows stay packed until they are read: a million of them would fill memory as objects."""

    def __init__(self, rows: Sequence[T]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[T]:
        return iter(self._rows)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self._rows[each] for each in range(len(self))[index]]
        return self._rows[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[object, ...]:
        return _Listing, (list(self),)

    def __repr__(self) -> str:
        return repr(self[:20]) + (f" and {len(self) - 20:,} more" if len(self) > 20 else "")
