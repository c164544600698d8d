"""Partition tables, which the Sleuth Kit reads through our own view of the image."""

from collections.abc import Callable

from degenbench import Unavailable
from degenbench_reference.disk.image import SECTOR, Image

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


def read_partitions(image: Image) -> list[tuple[int, int]]:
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
