"""libarchive as a strict reader: a warning is an error, and no locale has a say in names."""

import ctypes
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from degenbench._base.errors import FormatError, Unavailable

CHUNK = 1 << 20

_OK, _EOF = 0, 1
# The oldest version that was seen to read all the sound 7z, RAR and ISO files of its own tests.
_TRUSTED_VERSION = 3_008_009
_LC_CTYPE_MASK = 1 if sys.platform == "linux" else 2
_SIGNATURES: dict[str, tuple[type, list[type]]] = {
    "read_new": (c_void_p, []),
    "read_free": (c_int, [c_void_p]),
    "read_open_fd": (c_int, [c_void_p, c_int, c_size_t]),
    "read_next_header": (c_int, [c_void_p, c_void_p]),
    "read_header_position": (c_int64, [c_void_p]),
    "read_data_block": (c_int, [c_void_p, c_void_p, c_void_p, c_void_p]),
    "filter_bytes": (c_int64, [c_void_p, c_int]),
    "filter_count": (c_int, [c_void_p]),
    "version_number": (c_int, []),
    "error_string": (c_char_p, [c_void_p]),
}


@dataclass(frozen=True, slots=True)
class Header:
    """A member as libarchive describes it. Names are bytes, or None if it cannot give them."""

    name: bytes | None
    mode: int
    size: int
    mtime: int | None
    symlink: bytes | None
    hardlink: bytes | None


@cache
def _library() -> SimpleNamespace:
    try:
        from libarchive import ffi

        # Indexing gives functions of our own, without the hook that turns warnings into logs.
        functions = {name: ffi.libarchive[f"archive_{name}"] for name in _SIGNATURES}
    except (ImportError, OSError, AttributeError, TypeError) as error:
        raise Unavailable(
            "libarchive is missing; to get it: sudo apt-get install libarchive13 "
            "(elsewhere, install it and set LIBARCHIVE to the library's path)"
        ) from error
    for name, function in functions.items():
        function.restype, function.argtypes = _SIGNATURES[name]
    return SimpleNamespace(ffi=ffi, **functions)


def has_libarchive() -> bool:
    """Whether the system's libarchive, which `read_archive` needs, can be loaded."""
    try:
        _library()
    except Unavailable:
        return False
    return True


def doubt() -> str:
    """What to add to a complaint about a 7z, a RAR or an ISO, if libarchive may be at fault."""
    if (number := _library().version_number()) >= _TRUSTED_VERSION:
        return ""
    version = f"{number // 1_000_000}.{number // 1000 % 1000}.{number % 1000}"
    return (
        f"; it is damaged, or libarchive {version} misreads it ($LIBARCHIVE can name a newer one)"
    )


@cache
def _utf8_locale() -> tuple[ctypes.CDLL, int] | None:
    if os.name != "posix":
        return None
    libc = ctypes.CDLL(None)
    libc.newlocale.restype, libc.newlocale.argtypes = c_void_p, [c_int, c_char_p, c_void_p]
    libc.uselocale.restype, libc.uselocale.argtypes = c_void_p, [c_void_p]
    for name in (b"C.UTF-8", b"en_US.UTF-8", b"UTF-8"):
        if locale := libc.newlocale(_LC_CTYPE_MASK, name, None):
            return libc, locale
    return None


@contextmanager
def _in_utf8() -> Iterator[None]:
    """Names are converted to the locale's charset. This sets it for the calling thread alone."""
    if (found := _utf8_locale()) is None:
        yield
        return
    libc, locale = found
    before = libc.uselocale(locale)
    try:
        yield
    finally:
        libc.uselocale(before)


class Reader:
    """One pass over a file. Take a member's `chunks` before the next of the `headers`."""

    def __init__(self, handle: int, start: int, file_size: int) -> None:
        self.file_size = file_size
        self._c, self._handle, self._start = _library(), handle, start
        self._where = c_void_p(), c_size_t(), c_int64()

    @property
    def position(self) -> int:
        """How far the file has been used."""
        return self._start + max(int(self._c.filter_bytes(self._handle, -1)), 0)

    @property
    def header_position(self) -> int:
        """Where the current member starts."""
        return self._start + int(self._c.read_header_position(self._handle))

    @property
    def is_filtered(self) -> bool:
        """False if no filter knew the data, which would then come out as it is."""
        return bool(self._c.filter_count(self._handle) > 1)

    def headers(self) -> Iterator[Header]:
        """Each member in turn."""
        entry = c_void_p()
        while True:
            with _in_utf8():
                status = self._c.read_next_header(self._handle, byref(entry))
                if status == _EOF:
                    return
                self.require(status)
                header = self._describe(entry)
            yield header

    def chunks(self) -> Iterator[bytes]:
        """The current member's data, with holes as zeros."""
        address, size, offset = self._where
        pointers, done = [byref(each) for each in self._where], 0
        while (status := self._c.read_data_block(self._handle, *pointers)) != _EOF:
            self.require(status)
            if size.value:
                yield from _zeros(offset.value - done)
                done = offset.value + size.value
                yield ctypes.string_at(address, size.value)

    def require(self, status: int) -> None:
        """Raise on anything but success: libarchive reports a bad CRC as a mere warning."""
        if status != _OK:
            raise FormatError(self._complaint(), self.position)

    def _complaint(self) -> str:
        text: bytes = self._c.error_string(self._handle) or b"damaged or truncated data"
        return text.decode(errors="replace").strip()

    def _describe(self, entry: c_void_p) -> Header:
        ffi = self._c.ffi
        mode = ffi.entry_mode(entry)
        return Header(
            name=ffi.entry_pathname(entry),
            mode=mode,
            size=ffi.entry_size(entry),
            mtime=ffi.entry_mtime(entry) if ffi.entry_mtime_is_set(entry) else None,
            symlink=ffi.entry_symlink(entry) if stat.S_ISLNK(mode) else None,
            hardlink=ffi.entry_hardlink(entry),
        )


@contextmanager
def reading(path: Path, supports: Iterable[str], *, start: int = 0) -> Iterator[Reader]:
    """Open a file with only the named formats and filters, so that libarchive guesses nothing."""
    library = _library()
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        handle = library.read_new()
        try:
            reader = Reader(handle, start, os.fstat(file.fileno()).st_size)
            for name in supports:
                enable = library.ffi.libarchive[f"archive_read_support_{name}"]
                if enable(c_void_p(handle)) != _OK:
                    raise Unavailable(f"this libarchive was built without its {name}")
            with _in_utf8():
                reader.require(library.read_open_fd(handle, file.fileno(), 1 << 16))
            yield reader
        finally:
            library.read_free(handle)


def _zeros(count: int) -> Iterator[bytes]:
    return (bytes(min(CHUNK, count - done)) for done in range(0, count, CHUNK))
