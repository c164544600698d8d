"""Working out an array's shape, and which member is missing or stale, from the ext journal on it.

A journal is a long row of numbered headers, so a chunk that is out of place or out of date shows.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations, product

from degenbench import UsageError
from degenbench_reference.disk.ext.inodes import BlockMap, Inode
from degenbench_reference.disk.ext.journal import COMMIT, MAGIC
from degenbench_reference.disk.ext.volume import Ext, ext_at
from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.raid.lvm import LABEL, logical_volumes
from degenbench_reference.disk.raid.striped import LAYOUTS, Shape, Striped, xor
from degenbench_reference.disk.volume import Unreadable

MOST_MEMBERS = 5

_CHUNK_SIZES = [4096 << shift for shift in range(9)]
_FARTHEST_DATA = 260 << 20
_MOST_OF_A_JOURNAL = 32 << 20
_SUPERBLOCK_AT = 1024
_STEP = 1 << 20


def assemble(members: Sequence[Image], notes: list[str]) -> Striped:
    """The one array that fits best. A doubt about its members is added to `notes`."""
    best, arrays = 0, list[Striped]()
    for array in _candidates(members, _data_offset(members)):
        if (score := _score(array, best)) > best:
            best, arrays = score, [array]
        elif best and score == best:
            arrays.append(array)
    if not arrays:
        raise UsageError(
            f"no RAID 5 of up to {MOST_MEMBERS} members, of which these are all or all but one, "
            "holds an ext3 or ext4 volume with a used journal"
        )
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise UsageError(f"the journal is too short to tell {len(shapes):,} shapes of array apart")
    if len(arrays) > 1 and _has_bad_parity(members, arrays[0].shape.data_offset):
        notes.append("the parity does not add up, and the journal does not show which member errs")
    arrays[0].mark_unread()
    return arrays[0]


def ext_on(image: Image) -> Ext | None:
    """The ext volume that fills an image."""
    for volume in ext_at(image, _SUPERBLOCK_AT):
        try:
            volume.open()
        except Unreadable:
            return None
        return None if volume.start else volume
    return None


def _data_offset(members: Sequence[Image]) -> int:
    """Where a member, or the one that their parity implies, first has a label or a superblock."""
    for base in range(0, min(_FARTHEST_DATA, *(each.size for each in members)), _STEP):
        pieces = [each.read(base, _STEP + 3 * SECTOR) for each in members]
        pieces.append(xor(pieces, len(pieces[0])))
        for at in range(0, _STEP, SECTOR):
            if any(_begins_an_array(piece[at : at + 3 * SECTOR]) for piece in pieces):
                return base + at
    raise UsageError("none of the images begins with an LVM label or an ext superblock")


def _begins_an_array(data: bytes) -> bool:
    is_first_group = data.startswith(bytes(2), _SUPERBLOCK_AT + 90)
    is_ext = is_first_group and data.startswith(b"\x53\xef", _SUPERBLOCK_AT + 56)
    return is_ext or data.startswith(LABEL, SECTOR)


def _candidates(members: Sequence[Image], offset: int) -> Iterator[Striped]:
    """Those that use every member come first."""
    given, room = len(members), min(each.size for each in members) - offset
    states = [(given, absent) for absent in (None, *range(given))] + [(given + 1, given)]
    for count, absent in states:
        if not 3 <= count <= MOST_MEMBERS:
            continue
        heads = {n: each.read(offset, 3 * SECTOR) for n, each in enumerate(members) if n != absent}
        if absent is not None:
            heads[absent] = xor(heads.values(), 3 * SECTOR)
        firsts = {member for member, head in heads.items() if _begins_an_array(head)}
        sizes = [size for size in _CHUNK_SIZES if size * count <= room]
        for chunk, layout, order in product(sizes, LAYOUTS, permutations(range(count))):
            shape = Shape(order, layout, chunk, offset)
            if shape.roles(0)[0] in firsts:
                yield Striped(members, shape, absent)


def _score(array: Striped, best: int) -> int:
    """How many of the journals' headers follow from the one before, less those that do not."""
    score = 0
    for volume in filter(None, map(ext_on, logical_volumes(array, []))):
        breaks = 0
        for (kind, number), (_, following) in pairwise(_headers(volume)):
            follows = following == number + (kind == COMMIT)
            score += 1 if follows else -1
            breaks += not follows
            # Once some array fits, one whose journal is in disorder need not be read to its end.
            if best and breaks > 8 and score < breaks:
                break
    return score


def _headers(volume: Ext) -> Iterator[tuple[int, int]]:
    if not volume.journal_inode:
        return
    inode, step = Inode(volume.inode(volume.journal_inode)), volume.block_bytes
    runs = sorted(BlockMap(volume, inode, volume.block).runs)
    if not volume.read_runs(runs, 0, SECTOR).startswith(MAGIC):
        return
    for start in range(step, min(inode.size, _MOST_OF_A_JOURNAL), 64 * step):
        data = volume.read_runs(runs, start, 64 * step)
        for at in range(0, len(data), step):
            if data.startswith(MAGIC, at):
                yield struct.unpack_from(">II", data, at + len(MAGIC))


def _has_bad_parity(members: Sequence[Image], start: int) -> bool:
    end = min(each.size for each in members)
    for base in range(start, end, _STEP):
        size = min(_STEP, end - base)
        total = bytearray(xor((each.read(base, size) for each in members), size))
        for low, high, _ in (gap for m in members for gap in m.missing.within(base, base + size)):
            total[low - base : high - base] = bytes(high - low)
        if total != bytes(size):
            return True
    return False
