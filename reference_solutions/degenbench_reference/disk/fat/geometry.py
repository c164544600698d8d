"""Working out a FAT16 volume whose boot sector is gone. FAT16 keeps no backup of it."""

import struct
from collections.abc import Iterator, Sequence

from degenbench_reference.disk.fat.clusters import ENTRY_BYTES
from degenbench_reference.disk.fat.volume import (
    DELETED,
    FEWEST_IN_FAT16,
    FEWEST_IN_FAT32,
    Boot,
    Fat,
)
from degenbench_reference.disk.image import SECTOR, Image

Geometry = tuple[int, int]
"""The sizes of a cluster and of the root folder, in bytes."""

_ENTRY = struct.Struct("<B10xB14xHI")
_NOT_A_FILE = 0x18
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
    boot = Boot(
        jump=b"\xeb\x3c\x90",
        maker=b"REBUILT ",
        sector_bytes=SECTOR,
        per_cluster=cluster_bytes // SECTOR,
        reserved=1,
        fats=2,
        root_entries=root_bytes // ENTRY_BYTES,
        few_sectors=0,
        medium=head[0],
        short_fat=sectors,
        many_sectors=1 + 2 * sectors + (root_bytes + clusters * cluster_bytes) // SECTOR,
        long_fat=0,
    )
    volume = Fat(image, at - SECTOR, boot)
    volume.notes.append("the boot sector is gone; the geometry is inferred")
    volume.is_guessed = True
    volume.surely_ends_after = volume.offset_of(len(table.rstrip(b"\0")) // 2)
    yield volume


def _geometry(image: Image, root: int, table: bytes) -> Geometry | None:
    """Each folder's "." entry narrows it down, and so does the chain of each file."""
    chains = struct.unpack(f"<{len(table) // 2}H", table)
    sizes = _sizes_that_fit(image.read(root, _USUAL_ROOT_BYTES), chains, _CLUSTER_SIZES)
    possible = {(size, n) for size in sizes for n in range(SECTOR, _MOST_ROOT_BYTES + 1, SECTOR)}
    for offset, listing in _folders(image, root, min(image.size, root + len(chains) * max(sizes))):
        *_, cluster, _ = _ENTRY.unpack_from(listing)
        if 2 <= cluster < len(chains) and chains[cluster]:
            sizes = _sizes_that_fit(listing, chains, sizes)
            fitting = {(size, offset - root - (cluster - 2) * size) for size in sizes}
            if len(possible := possible & fitting or possible) == 1:
                return possible.pop()
    usual = [geometry for geometry in possible if geometry[1] == _USUAL_ROOT_BYTES]
    return usual[0] if len(usual) == 1 else None


def _sizes_that_fit(listing: bytes, chains: Sequence[int], sizes: list[int]) -> list[int]:
    """The cluster sizes at which the live files in a listing need just the chains they have."""
    for first_letter, attributes, cluster, size in _ENTRY.iter_unpack(listing):
        if not first_letter or len(sizes) == 1:
            break
        if first_letter != DELETED and not attributes & _NOT_A_FILE:
            count = 0
            while 2 <= cluster < len(chains) and count < len(chains):
                cluster, count = chains[cluster], count + 1
            sizes = [each for each in sizes if -(-size // each) == count] or sizes
    return sizes


def _folders(image: Image, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Where folders begin, and the first sector of each."""
    for base in range(start, end, _CHUNK):
        chunk = image.read(base, _CHUNK)
        for at in range(0, _CHUNK, SECTOR):
            if chunk.startswith(_DOT, at) and chunk.startswith(_DOT_DOT, at + ENTRY_BYTES):
                yield base + at, chunk[at : at + SECTOR]
