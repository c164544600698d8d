"""Worked questions on ext4's journal, its group descriptors, and an NTFS file's runs."""

import struct
from itertools import pairwise

from degenbench.kit import Puzzle, Question, Stream, fenced, hex_dump, worked_questions
from degenbench_kits.disk.shared.files import SECTOR

_MAGIC = bytes.fromhex("c03b3998")
_DESCRIPTOR, _COMMIT, _REVOCATION = 1, 2, 5
_ESCAPED, _SAME_UUID, _LAST = 1, 2, 8
_LOG_BLOCKS = 1024


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _journal, _descriptors, _runs)


def _transaction(
    stream: Stream, sequence: int, blocks: range
) -> tuple[list[bytes], dict[int, bytes | None]]:
    """Its log blocks without the commit, and what it writes. None stands for a revocation."""
    tags, log, writes = b"", [], dict[int, bytes | None]()
    for n, block in enumerate(chosen := stream.sample(blocks, stream.between(2, 3))):
        is_escaped, data = stream.chance(0.2), stream.bytes(4)
        flags = _ESCAPED * is_escaped | _SAME_UUID * (n > 0) | _LAST * (block == chosen[-1])
        tags += struct.pack(">I2xH", block, flags) + bytes(16 * (n == 0))
        log.append(bytes(4) if is_escaped else data)
        writes[block] = _MAGIC if is_escaped else data
    log.insert(0, _MAGIC + struct.pack(">II", _DESCRIPTOR, sequence) + tags)
    if stream.chance(0.6):
        # The count is in bytes and includes the header, so some of the numbers are leftovers.
        listed = stream.sample([it for it in blocks if it not in chosen], 3)
        count = stream.between(1, 2)
        record = _MAGIC + struct.pack(">6I", _REVOCATION, sequence, 16 + 4 * count, *listed)
        log.insert(stream.choice((0, len(log))), record)
        writes |= dict.fromkeys(listed[:count])
    return log, writes


def _journal(stream: Stream) -> Puzzle:
    blocks = range(lowest := stream.between(3000, 4000), lowest + 8)
    first, place = stream.between(10, 900), _LOG_BLOCKS - stream.between(6, 20)
    log, contents, start, flaw = list[bytes](), dict[int, bytes | None](), 0, stream.between(0, 2)
    # The first transaction is checkpointed. The last has no commit or a stale one, or is stale.
    for number in range(-1, 5):
        sequence = first + number - 9 * (number == 4 and flaw == 2)
        start = start if number else place + len(log)
        entries, writes = _transaction(stream, sequence, blocks)
        commit = _MAGIC + struct.pack(">II", _COMMIT, sequence - 9 * (number == 4 and flaw == 1))
        log += [*entries, *[commit] * (number < 4 or flaw > 0)]
        contents |= writes if 0 <= number < 4 else {}
    places = [(place + n - 1) % (_LOG_BLOCKS - 1) + 1 for n in range(len(log))]
    lines = [f"{n:4}  {data.hex(' ', 4)}" for n, data in sorted(zip(places, log, strict=True))]
    text = (
        f"An ext4 file system needs recovery. Its jbd2 journal has s_first = 1, s_maxlen = "
        f"{_LOG_BLOCKS}, s_start = {places[start - place]}, s_sequence = {first}, and of all "
        "features only revocation. Apart from its superblock, it is zero but for these starts of "
        f"blocks:{fenced(lines)}"
    )
    return text, {
        f"With which four bytes do the file system's blocks {', '.join(map(str, asked))} begin "
        "after the replay? Give eight hexadecimal digits for each, or `old` if it is not written, "
        "with commas between.": ", ".join((contents.get(it) or b"").hex() or "old" for it in asked)
        for asked in (sorted(stream.sample(blocks, 6)) for _ in range(8))
    }


def _descriptors(stream: Stream) -> Puzzle:
    size, per_group = stream.choice((1024, 1024, 2048)), 8 * stream.between(40, 90)
    is_wide, has_meta_groups = stream.chance(0.6), stream.chance(0.7)
    per_block = size // (width := stream.choice((64, 128)) if is_wide else 32)
    count, first = stream.between(66, 90), int(size == 1024)
    has_two = stream.chance(0.5)
    backups = {0, 1, count - 1} if has_two else {0, 1, 3, 5, 7, 9, 25, 27, 49, 81}

    def copies(group: int) -> list[int]:
        """The addresses of its descriptor."""
        index, inside = divmod(group, per_block)
        if has_meta_groups:
            holders = [index * per_block + it for it in (0, 1, per_block - 1)]
            behind = {it: int(it in backups) for it in holders}
        else:
            behind = dict.fromkeys(sorted(backups), 1 + index)
        blocks = (first + it * per_group + n for it, n in behind.items() if it < count)
        return [block * size + inside * width for block in blocks]

    fields = {
        "s_blocks_count_lo": first + count * per_group - stream.between(0, 99),
        "s_log_block_size": size // 2048,
        "s_blocks_per_group": per_group,
        "s_feature_compat": hex(0x28 | 0x200 * has_two),
        "s_feature_incompat": hex(0x242 | 0x10 * has_meta_groups | 0x80 * is_wide),
        "s_feature_ro_compat": hex(0x6B),
        "s_desc_size": width * is_wide,
        "s_first_meta_bg": 0,
        "s_backup_bgs": f"1 {count - 1}" if has_two else "0 0",
    }
    text = f"An ext4 superblock has:{fenced(f'{name} = {it}' for name, it in fields.items())}"
    return text, {
        f"At which byte of the file system begins the last copy of group {one}'s descriptor? And "
        f"that of group {other}? And the first copy of group {third}'s? Answer in decimal, with "
        "commas between.": f"{copies(one)[-1]}, {copies(other)[-1]}, {copies(third)[0]}"
        for one, other, third in (
            (stream.between(0, 31), stream.between(64, count - 1), stream.between(32, 63))
            for _ in range(5)
        )
    }


def _signed(number: int) -> bytes:
    return number.to_bytes(max(number, ~number).bit_length() // 8 + 1, "little", signed=True)


def _runs(stream: Stream) -> Puzzle:
    starts = [1000 * band + stream.between(0, 600) for band in stream.sample(range(21, 31), 7)]
    for _ in range(2):
        starts.insert(stream.between(1, 6), 0)
    runs, clusters, previous, ends = b"", list[int](), 0, [0]
    for start in starts:
        length = stream.between(20, 200)
        # A hole has no offset, and the next counts from the run before it.
        size, offset = _signed(length), _signed(start - previous) if start else b""
        runs += bytes([len(offset) << 4 | len(size)]) + size + offset
        clusters += range(start, start + length) if start else [0] * length
        previous = start or previous
        ends.append(len(clusters))
    whole, written = len(clusters) * SECTOR, stream.between(ends[-3] + 1, ends[-1] - 1) * SECTOR
    held = SECTOR * sum(map(bool, clusters))
    runs += bytes(8 - len(runs) % 8)
    head = struct.pack("<IIBxHHH", 0x80, 72 + len(runs), 1, 72, 0x8000, 2)
    head += struct.pack("<QQHH4x4Q", 0, len(clusters) - 1, 72, 4, whole, whole, written, held)
    at = SECTOR - 72 - 8 * stream.between(1, 2)
    record, sequence = bytearray(bytes(at) + head + runs + b"\xff" * 4), stream.between(2, 90)
    header = struct.pack("<4sHH8xHHHH", b"FILE", 48, 3, 1, 1, 56, 1)
    header += struct.pack("<II8xH2xIH", len(record) + 4, 1024, 4, 64, sequence)
    header += record[SECTOR - 2 : SECTOR] + bytes(4)
    record[SECTOR - 2 : SECTOR] = sequence.to_bytes(2, "little")
    text = (
        f"An NTFS volume has sectors and clusters of {SECTOR} bytes. In a raw image of it, a "
        f"file's MFT record begins:{hex_dump(header)}Its last attribute is:"
        f"{hex_dump(bytes(record[at:]), at)}"
    )
    return text, {
        f"Which clusters supply the file's bytes at offsets {', '.join(map(str, asked))}? Answer "
        "in decimal with commas between, with 0 where reading gives zero whatever the disk "
        "holds.": ", ".join(str(clusters[it // SECTOR] * (it < written)) for it in asked)
        for asked in (
            [SECTOR * stream.between(a, b - 1) for a, b in list(pairwise(ends))[2::2]]
            for _ in range(5)
        )
    }
