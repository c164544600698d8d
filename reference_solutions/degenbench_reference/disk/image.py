"""An image that is only ever read, and that knows which of its bytes are not the disk's."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from degenbench import UsageError
from degenbench_reference.disk.mapfile import read_rescued
from degenbench_reference.disk.report import Cause
from degenbench_reference.disk.spans import Spans

SECTOR = 512

_BEYOND_ANY_DISK = 1 << 128
# Most of these hold a file system's sectors in the clear but out of place.
_CONTAINERS = {
    b"QFI\xfb": ("a QCOW image", "qemu-img convert -O raw"),
    b"KDMV": ("a VMDK image", "qemu-img convert -O raw"),
    b"vhdxfile": ("a VHDX image", "qemu-img convert -O raw"),
    b"conectix": ("a dynamic VHD image", "qemu-img convert -O raw"),
    b"<<< ": ("a VDI image", "qemu-img convert -O raw"),
    b"EVF": ("an EWF image", "ewfexport"),
    b"\x3a\xff\x26\xed": ("an Android sparse image", "simg2img"),
    b"\0ntfsclone-image": ("an ntfsclone image", "ntfsclone --restore-image"),
    b"partclone-image": ("a Partclone image", "partclone.restore"),
    b"\x1f\x8b\x08": ("compressed", "gunzip"),
    b"\xfd7zXZ": ("compressed", "unxz"),
    b"\x28\xb5\x2f\xfd": ("compressed", "unzstd"),
    b"BZh": ("compressed", "bunzip2"),
    b"PK\x03\x04": ("a ZIP archive", "unzip"),
}


class Image(ABC):
    """A disk's bytes. What was not rescued, or lies beyond its end, reads as zeros."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.missing: Spans[Cause] = Spans()
        self.missing.add(self.size, _BEYOND_ANY_DISK, "truncated")

    def read(self, offset: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        if size and not any(self.missing.within(offset, offset + size)):
            return self.read_present(offset, size)
        data = bytearray(size)
        for start, end in self.missing.gaps(offset, offset + size):
            data[start - offset : end - offset] = self.read_present(start, end - start)
        return bytes(data)

    @abstractmethod
    def read_present(self, offset: int, size: int) -> bytes:
        """Bytes of which none is `missing`."""


class _RawImage(Image):
    def __init__(self, descriptor: int, rescued: list[tuple[int, int]] | None) -> None:
        super().__init__(os.lseek(descriptor, 0, os.SEEK_END))
        self._descriptor = descriptor
        if rescued is not None:
            ends = [0, *(end for _, end in rescued)]
            for start, end in zip(ends, [*(start for start, _ in rescued), self.size], strict=True):
                self.missing.add(start, min(end, self.size), "bad_sector")

    def read_present(self, offset: int, size: int) -> bytes:
        try:
            data = os.pread(self._descriptor, size, offset)
        except OSError as error:
            raise UsageError(
                f"cannot read the image at byte {offset:,}: {error.strerror}; "
                "copy it with ddrescue, and pass the copy and its map file"
            ) from error
        if len(data) < size:
            raise UsageError("the image shrank while it was read")
        return data


@contextmanager
def open_image(path: Path, map_file: Path | None) -> Iterator[Image]:
    """Open a file or a block device for reading, without ever waiting on a FIFO."""
    rescued = None if map_file is None else read_rescued(map_file)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise UsageError(f"cannot read the image {path}: {error.strerror}") from error
    try:
        if stat.S_IFMT(os.fstat(descriptor).st_mode) not in (stat.S_IFREG, stat.S_IFBLK):
            raise UsageError(f"the image {path} is neither a file nor a block device")
        image = _RawImage(descriptor, rescued)
        head = image.read(0, SECTOR)
        for magic, (what, tool) in _CONTAINERS.items():
            if head.startswith(magic):
                raise UsageError(f"{path} is {what}; make a raw image of it with {tool}")
        yield image
    finally:
        os.close(descriptor)
