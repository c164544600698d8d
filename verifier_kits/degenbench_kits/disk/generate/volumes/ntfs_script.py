"""A program that takes steps on an NTFS image through libntfs-3g, and prints its $Bitmap.

It runs under faketime and imports only the standard library. The steps arrive as JSON.
"""

import ctypes
import json
import os
import stat
import sys
import time
from ctypes import c_char_p, c_int, c_int64, c_void_p
from typing import Any

_DATA = 0x80
_BITMAP_RECORD = 6
_RECORD_BYTES = 1024
_ALL_TIMES = 7
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "mount": (c_void_p, c_char_p, ctypes.c_ulong),
    "umount": (c_int, c_void_p, c_int),
    "pathname_to_inode": (c_void_p, c_void_p, c_void_p, c_char_p),
    "inode_open": (c_void_p, c_void_p, c_int64),
    "inode_update_times": (None, c_void_p, c_int),
    "inode_close": (c_int, c_void_p),
    "create": (c_void_p, c_void_p, c_int, c_char_p, ctypes.c_uint8, c_int),
    "delete": (c_int, c_void_p, c_char_p, c_void_p, c_void_p, c_char_p, ctypes.c_uint8),
    "attr_open": (c_void_p, c_void_p, c_int, c_void_p, c_int),
    "attr_pread": (c_int64, c_void_p, c_int64, c_int64, c_char_p),
    "attr_pwrite": (c_int64, c_void_p, c_int64, c_int64, c_char_p),
    "attr_force_non_resident": (c_int, c_void_p),
    "attr_close": (None, c_void_p),
}


def _load() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libntfs-3g.so.89", use_errno=True)
    except OSError:
        from ctypes.util import find_library

        return ctypes.CDLL(find_library("ntfs-3g") or "libntfs-3g.so", use_errno=True)


class _Image:
    def __init__(self, path: str, cluster_bytes: int) -> None:
        self._library = _load()
        self._cluster_bytes = cluster_bytes
        self._volume = self._call("mount", os.fsencode(path), 0)
        self._bitmap_inode = self._call("inode_open", self._volume, _BITMAP_RECORD)
        self._bitmap = self._open_data(self._bitmap_inode)
        self._buffer = ctypes.create_string_buffer(os.path.getsize(path) // cluster_bytes // 8 + 8)

    def take(self, step: dict[str, Any]) -> None:
        os.environ["FAKETIME"] = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(step["when"]))
        action, path = step["action"], step["path"]
        folder, _, name = path.rpartition("/")
        wide = name.encode("utf-16-le")
        if action in ("mkdir", "create"):
            parent, kind = self._inode(folder), stat.S_IFDIR if action == "mkdir" else stat.S_IFREG
            inode = self._call("create", parent, 0, wide, len(wide) // 2, kind)
            self._call("inode_close", parent)
            self._call("inode_close", inode)
        elif action == "fill":
            self._fill(self._inode(path), bytes.fromhex(step["data"]), step["runs"])
        elif action == "delete":
            both = self._inode(path), self._inode(folder)
            self._call("delete", self._volume, f"/{path}".encode(), *both, wide, len(wide) // 2)
        if action in ("hide", "delete", "reveal"):
            for start, end in step["runs"]:
                self._mark(start, end, used=action != "reveal")

    def close(self) -> int:
        bits, _ = self._read_bitmap()
        self._call("attr_close", self._bitmap)
        self._call("inode_close", self._bitmap_inode)
        self._call("umount", self._volume, 0)
        return bits

    def _fill(self, inode: int, data: bytes, runs: list[list[int]]) -> None:
        """Run by run, because the allocator would take the longest first."""
        stream, done = self._open_data(inode), 0
        if not runs:
            self._call("attr_pwrite", stream, 0, len(data), data)
        elif len(data) < _RECORD_BYTES:
            self._call("attr_force_non_resident", stream)
        for start, end in runs:
            self._mark(start, end, used=False)
            piece = data[done : done + (end - start) * self._cluster_bytes]
            done += self._call("attr_pwrite", stream, done, len(piece), piece)
        self._call("attr_close", stream)
        self._call("inode_update_times", inode, _ALL_TIMES)
        self._call("inode_close", inode)

    def _mark(self, start: int, end: int, *, used: bool) -> None:
        bits, size = self._read_bitmap()
        mask = (1 << end) - (1 << start)
        changed = bits | mask if used else bits & ~mask
        self._call("attr_pwrite", self._bitmap, 0, size, changed.to_bytes(size, "little"))

    def _read_bitmap(self) -> tuple[int, int]:
        size = self._call("attr_pread", self._bitmap, 0, len(self._buffer), self._buffer)
        return int.from_bytes(self._buffer.raw[:size], "little"), size

    def _inode(self, path: str) -> int:
        return self._call("pathname_to_inode", self._volume, None, f"/{path}".encode())

    def _open_data(self, inode: int) -> int:
        unnamed = ctypes.addressof(c_int.in_dll(self._library, "AT_UNNAMED"))
        return self._call("attr_open", inode, _DATA, unnamed, 0)

    def _call(self, name: str, *arguments: object) -> int:
        function = getattr(self._library, f"ntfs_{name}")
        function.restype, *function.argtypes = _SIGNATURES[name]
        result = function(*arguments)
        if result == -1 or (result is None and function.restype):
            sys.exit(f"ntfs_{name}: {os.strerror(ctypes.get_errno())}")
        return result or 0


def main() -> None:
    """Work on the image that the one argument names."""
    order = json.load(sys.stdin)
    image = _Image(sys.argv[1], order["cluster_bytes"])
    for step in order["steps"]:
        image.take(step)
    print(f"{image.close():x}")


if __name__ == "__main__":
    main()
