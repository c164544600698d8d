"""Reading the file of one message, which Dovecot's zlib plug-in may have compressed."""

import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from importlib import import_module

from degenbench._base.errors import FormatError
from degenbench.formats._mail.message import BLOCK, read_blocks
from degenbench.formats._source import open_regular

MOST_UNPACKED = 1 << 30

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# The group's name is the module that opens the file.
_PACKED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd)"
)
_NOT_READ = {
    b"Dovecot-LZ4\r": "Dovecot compressed this message with LZ4",
    b"CRYPTED\x03\x07": "Dovecot's mail-crypt plug-in encrypted this message",
}


def message_blocks(path: str) -> Iterator[bytes]:
    """The message as a client gets it, cut as `read_blocks` does."""
    descriptor, found = open_regular(path)
    try:
        start = os.pread(descriptor, 16, 0)
        for magic, cause in _NOT_READ.items():
            if start.startswith(magic):
                raise FormatError(f"{cause}; work on a plain copy from doveadm backup", 0, path)
        if packed := _PACKED.match(start):
            yield from _unpacked(descriptor, str(packed.lastgroup), path)
        else:
            yield from read_blocks(descriptor, 0, found.st_size)
    finally:
        os.close(descriptor)


def _unpacked(descriptor: int, kind: str, path: str) -> Iterator[bytes]:
    module = import_module(_ZSTD if kind == "zstd" else kind)
    damage = (EOFError, OSError, zlib.error, getattr(module, "ZstdError", lzma.LZMAError))
    try:
        with open(descriptor, "rb", closefd=False) as stored, module.open(stored) as file:
            rest = b""
            while len(block := rest + file.read(BLOCK - len(rest))) == BLOCK:
                if file.tell() > MOST_UNPACKED:
                    raise FormatError("the message unpacks to more than 1 GiB", 0, path)
                cut = block.rfind(b"\n") + 1 or len(block.removesuffix(b"\r"))
                yield block[:cut]
                rest = block[cut:]
            yield block
    except damage as error:
        raise FormatError(f"the compressed message is damaged: {error}", 0, path) from error
