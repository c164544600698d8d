"""Working out a FAT16 volume whose boot sector is gone. FAT16 keeps no backup of it."""

from collections.abc import Iterator

from degenbench_reference.disk.fat import (
    BOOT_FIELDS,
    ENTRY_BYTES,
    FEWEST_IN_FAT16,
    FEWEST_IN_FAT32,
    Fat,
)
from degenbench_reference.disk.image import SECTOR, Image

_FAT_SECTORS = range(16, 385)
_CLUSTER_SIZES = [SECTOR << shift for shift in range(8)]
_USUAL_ROOT_BYTES = 512 * ENTRY_BYTES
_MOST_ROOT_BYTES = 2048 * ENTRY_BYTES
_DOT, _DOT_DOT = b".".ljust(11), b"..".ljust(11)
_CHUNK = 1 << 20


def fat16_at(image: Image, at: int) -> Iterator[Fat]:
    """The volume whose first FAT may begin at `at`, under a boot sector made up for it."""
    head = image.read(at, SECTOR)
    # The two top bits of the second entry say whether the volume was left clean.
    if at < SECTOR or head[:3] != b"\xf8\xff\xff" or head[3] & 0x3F != 0x3F:
        return
    sectors = next((n for n in _FAT_SECTORS if image.read(at + n * SECTOR, SECTOR) == head), 0)
    table = image.read(at, sectors * SECTOR)
    if not sectors or not (geometry := _geometry(image, at + 2 * len(table), table)):
        return
    cluster_bytes, root_bytes = geometry
    clusters = min(max(len(table) // 2 - 2, FEWEST_IN_FAT16), FEWEST_IN_FAT32 - 1)
    total = 1 + 2 * sectors + (root_bytes + clusters * cluster_bytes) // SECTOR
    fields = BOOT_FIELDS.pack(
        *(b"\xeb\x3c\x90", b"REBUILT ", SECTOR, cluster_bytes // SECTOR, 1, 2),
        *(root_bytes // ENTRY_BYTES, 0, head[0], sectors, total, 0),
    )
    boot = fields.ljust(SECTOR - 2, b"\0") + b"\x55\xaa"
    volume = Fat(image, at - SECTOR, boot)
    volume.repair(
        0, boot, "the boot sector is gone; the geometry is inferred from FATs and folders"
    )
    volume.is_guessed = True
    volume.surely_ends_after = volume.offset_of(len(table.rstrip(b"\0")) // 2)
    yield volume


def _geometry(image: Image, root: int, table: bytes) -> tuple[int, int] | None:
    """The sizes of a cluster and of the root folder, which each folder's "." entry narrows down."""
    possible: set[tuple[int, int]] = set()
    end = min(image.size, root + len(table) // 2 * _CLUSTER_SIZES[-1])
    for offset, cluster in _folders(image, root, end):
        if cluster < 2 or not any(table[2 * cluster : 2 * cluster + 2]):
            continue
        pairs = ((size, offset - root - (cluster - 2) * size) for size in _CLUSTER_SIZES)
        fitting = {pair for pair in pairs if 0 < pair[1] <= _MOST_ROOT_BYTES}
        if len(agreed := possible & fitting) == 1:
            return agreed.pop()
        possible = agreed or possible or fitting
    usual = [pair for pair in possible if pair[1] == _USUAL_ROOT_BYTES] or list(possible)
    return usual[0] if len(usual) == 1 else None


def _folders(image: Image, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where folders begin, and the cluster number that each gives itself."""
    for base in range(start, end, _CHUNK):
        chunk = image.read(base, _CHUNK)
        for index, byte in enumerate(chunk[::SECTOR]):
            at = index * SECTOR
            if byte == _DOT[0] and (chunk[at : at + 11], chunk[at + 32 : at + 43]) == (
                _DOT,
                _DOT_DOT,
            ):
                yield base + at, int.from_bytes(chunk[at + 26 : at + 28], "little")
