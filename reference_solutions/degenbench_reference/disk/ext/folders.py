"""The names in an ext folder."""

import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

UNKNOWN, FILE, FOLDER = range(3)

_HEAD = struct.Struct("<IHBB")
_TYPES = 8
_NAME = re.compile(rb"[^\0]+")
_TREE_ROOT = re.compile(rb"\0{4}[\0-\7]\x08")
_OLD_NAME = re.compile(rb"[^\0-\x1f/]+")


class Name(NamedTuple):
    """A directory entry. Its `kind` is UNKNOWN on old volumes."""

    inode: int
    text: str
    kind: int
    is_deleted: bool


def names_in(data: bytes, inodes: int) -> Iterator[Name]:
    """Those in one block. Deleting a name adds its space to the one before, where it may linger."""
    at = 0
    while at + _HEAD.size <= len(data):
        number, length, letters, _ = _HEAD.unpack_from(data, at)
        # 16 bits cannot hold the size of the largest block.
        end = at + (len(data) if length == 0xFFFF else length)
        if end % 4 or not at + _HEAD.size + letters <= end <= len(data):
            return
        text = data[at + _HEAD.size :][:letters]
        if text not in (b".", b"..") and _NAME.fullmatch(text):
            yield Name(number, os.fsdecode(text), data[at + 7], not number)
        space = data[at + _size(letters) : end]
        # The nodes of a hash tree hide there too: after "..", or in a block's one nameless entry.
        if not (_TREE_ROOT.match(space) if text == b".." else end - at == len(data) and not text):
            yield from _lingering(space, inodes)
        at = end


def inline_names(data: bytes) -> bytes:
    """A folder that fits in its inode begins with the number of its parent, and then as a block."""
    return data[4:]


def _lingering(space: bytes, inodes: int) -> Iterator[Name]:
    at, last = 0, len(space.rstrip(b"\0"))
    while at + _HEAD.size < last:
        number, length, letters, kind = _HEAD.unpack_from(space, at)
        text = space[at + _HEAD.size :][:letters]
        fits = not length % 4 and _size(letters) <= min(length, len(space) - at)
        if fits and number <= inodes and kind < _TYPES and _OLD_NAME.fullmatch(text):
            yield Name(number, os.fsdecode(text), kind, True)
            at += _size(letters)
        else:
            at += 4


def _size(letters: int) -> int:
    return _HEAD.size + letters + -letters % 4
