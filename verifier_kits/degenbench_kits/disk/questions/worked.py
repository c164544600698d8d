"""Worked questions on an ext4 inode, an array under LVM, and a FAT."""

import struct
from itertools import pairwise

from degenbench.kit import Puzzle, Question, Stream, fenced, hex_dump, worked_questions
from degenbench_kits.disk.shared.files import SECTOR

_UNWRITTEN = 1 << 15
_LAYOUTS = ("left-symmetric", "left-asymmetric", "right-symmetric", "right-asymmetric")


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _extents, _array, _fat12)


def _extents(stream: Stream) -> Puzzle:
    block, partition = stream.choice((1024, 2048, 4096)), stream.between(63, 500_000)
    tree, logical, sectors = struct.pack("<4HI", 0xF30A, 4, 4, 0, 0), 0, {}
    for is_written in stream.shuffled([True, True, True, False]):
        logical += stream.between(0, 700)
        length, physical = stream.between(300, 20_000), stream.between(40_000, 1 << 33)
        count = length + (0 if is_written else _UNWRITTEN)
        tree += struct.pack("<IHHI", logical, count, *divmod(physical, 1 << 32))
        for inside in (stream.between(0, length * block - 1) for _ in range(2)):
            sector = partition + (physical * block + inside) // SECTOR
            sectors[logical * block + inside] = sector if is_written else 0
        logical += length
    text = (
        f"An ext4 file system with blocks of {block} bytes starts at sector {partition} of a disk "
        f"with sectors of {SECTOR} bytes. A file's inode has this `i_block`:{hex_dump(tree)}"
    )
    return text, {
        f"From which sector of the disk, in decimal, is the file's byte at offset {offset} read? "
        "Give 0 if it reads as zero without one.": sector
        for offset, sector in sectors.items()
    }


def _array(stream: Stream) -> Puzzle:
    count, layout = stream.between(4, 6), stream.choice(_LAYOUTS)
    chunk, offset = stream.choice((64, 128, 512)), 1024 * stream.between(2, 260)
    members = stream.sample([f"sd{letter}" for letter in "bcdefgh"], count)
    extent, first_extent = stream.choice((2048, 8192)), stream.choice((384, 2048))
    lines = [f"Raid Level : raid5, {count} devices", f"Layout : {layout}"]
    lines += [f"Chunk Size : {chunk}K", f"Data Offset : {offset} sectors"]
    lines += sorted(f"{name} Device Role : Active device {n}" for n, name in enumerate(members))
    lines += ["", f"extent_size = {extent}", f"pe_start = {first_extent}"]
    start, places = 0, {}
    for number, band in enumerate(stream.sample(range(9), 3), start=1):
        length, physical = stream.between(20, 90), 100 * band + stream.between(0, 9)
        lines.append(
            f"segment{number} {{ start_extent = {start} extent_count = {length} "
            f'type = "striped" stripe_count = 1 stripes = ["pv0", {physical}] }}'
        )
        for inside in (stream.between(0, length * extent - 1) for _ in range(2)):
            index, within = divmod(first_extent + physical * extent + inside, 2 * chunk)
            stripe, place = divmod(index, count - 1)
            parity = (-1 - stripe if layout.startswith("left") else stripe) % count
            role = place + (place >= parity) if "asym" in layout else (parity + 1 + place) % count
            sector = offset + stripe * 2 * chunk + within
            places[start * extent + inside] = f"{members[role]} {sector}"
        start += length
    text = f"A Linux md array is the one physical volume under a logical volume:{fenced(lines)}"
    return text, {
        f"On which member, and in which of its sectors, lies sector {sector} of the logical "
        "volume? All count from 0. Answer as in `sdx 123`.": place
        for sector, place in places.items()
    }


def _fat12(stream: Stream) -> Puzzle:
    clusters = stream.shuffled(range(2, 96))
    chains = [clusters[start : start + stream.between(16, 22)] for start in range(0, 88, 22)]
    table = {0: 0xFF0, 1: 0xFFF}
    for chain in chains:
        table |= dict(pairwise([*chain, 0xFFF]))
    data = sum(entry << 12 * number for number, entry in table.items()).to_bytes(144, "little")
    size = stream.choice((512, 1024, 2048))
    answers = {}
    for chain in chains:
        offset = stream.between(12 * size, len(chain) * size - 1)
        question = (
            f"A file starts at cluster {chain[0]}. Which cluster, in decimal, holds its byte at "
            f"offset {offset}?"
        )
        answers[question] = chain[offset // size]
    return f"A FAT12 volume has clusters of {size} bytes. Its FAT begins:{hex_dump(data)}", answers
