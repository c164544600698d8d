"""The Sleuth Kit, reading through our own view of the image."""

from collections.abc import Callable
from typing import Any

from degenbench import Unavailable
from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.ntfs import BITMAP_RECORD, Ntfs
from degenbench_reference.disk.volume import Volume

try:
    import pytsk3
except ImportError as error:
    raise Unavailable("pytsk3 is missing; to get it: pip install pytsk3") from error

_LARGEST_SIZE = (1 << 63) - 1


class _View(pytsk3.Img_Info):  # type: ignore[misc]
    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._size = read, size
        super().__init__(url="", type=pytsk3.TSK_IMG_TYPE_EXTERNAL)

    def read(self, offset: int, size: int) -> bytes:
        return self._read(offset, size)

    def get_size(self) -> int:
        return min(self._size, _LARGEST_SIZE)


def partitions(image: Image) -> list[tuple[int, int]]:
    """The byte ranges in the image's partition table, if it has one."""
    try:
        table = pytsk3.Volume_Info(_View(image.read, max(image.size, SECTOR)))
    except OSError:
        return []
    size = table.info.block_size
    return [
        (part.start * size, (part.start + part.len) * size)
        for part in table
        if part.flags == pytsk3.TSK_VS_PART_FLAG_ALLOC
    ]


def open_file_system(volume: Volume) -> Any | None:
    """The volume as pytsk3 sees it, if that can list its root folder."""
    try:
        view = _View(volume.read, volume.size)
        opened = pytsk3.FS_Info(view, 0, getattr(pytsk3, volume.library_type))
        opened.open_dir(inode=opened.info.root_inum)
    except OSError:
        return None

    def read_bitmap(offset: int, size: int) -> bytes:
        try:
            return bytes(opened.open_meta(BITMAP_RECORD).read_random(offset, size))
        except OSError:
            return b""

    if isinstance(volume, Ntfs):
        volume.read_bitmap = read_bitmap
    return opened
