"""Multiple-choice questions on disks and file systems, each with an answer that is computed."""

from collections.abc import Callable

from degenbench.kit import Question, Stream
from degenbench_kits.disk.shared.files import SECTOR
from degenbench_kits.disk.variant import DiskVariant

_EACH_KIND = 3
_OPTIONS = 4

Kind = Callable[[Stream], Question]


def questions(variant: DiskVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    by_family: dict[str, list[Kind]] = {
        "fat": [_fat_offset, _fat_deleted],
        "ext": [_ext_backup, _ext_indirect],
        "ntfs": [_ntfs_runs],
    }
    kinds: list[Kind] = [_bad_sector, _slack]
    for family, own in by_family.items():
        if any(name.startswith(family) for name in variant.file_system):
            kinds += own
    if set(variant.partition_table) != {"none"}:
        kinds.append(_partition_start)
    if set(variant.array) != {"none"}:
        kinds += [_parity_member, _logical_extent]
    return stream.shuffled(kind(stream) for kind in kinds for _ in range(_EACH_KIND))


def _among(stream: Stream, fewest: int, step: int, prompt: Callable[[int], str]) -> Question:
    """Evenly spaced numbers as the options."""
    options = (str(fewest + step * more) for more in range(_OPTIONS))
    return Question.among(stream, options, lambda right: prompt(int(right)))


def _bad_sector(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        first = stream.between(3000, 9000)
        return (
            f"A file lies in one piece from sector {first} of a disk with 512-byte sectors. The "
            f"only line of its ddrescue map without a + is `0x{first * SECTOR + right:08X} "
            "0x00000200 -`. At which offset in the file do the unread bytes begin?"
        )

    return _among(stream, stream.between(20, 90) * SECTOR, SECTOR, prompt)


def _slack(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        size = stream.between(3, 20) * 4096 - right
        return f"How many bytes of its last 4096-byte cluster does a {size}-byte file leave unused?"

    return _among(stream, stream.between(1000, 2500), SECTOR, prompt)


def _partition_start(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        start, size = (n.to_bytes(4, "little") for n in (right, stream.between(10_000, 90_000)))
        entry = b"\0\xfe\xff\xff\x83\xfe\xff\xff" + start + size
        return f"A DOS partition entry reads `{entry.hex(' ')}`. In which sector does it begin?"

    return _among(stream, stream.between(1000, 8000), 256, prompt)


def _parity_member(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        stripe = 4 * stream.between(10, 90) + 3 - right
        return (
            "A Linux RAID 5 array of 4 members has the layout left-symmetric. Counting both from "
            f"0, which member holds the parity of stripe {stripe}?"
        )

    return _among(stream, 0, 1, prompt)


def _logical_extent(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        first, within = stream.between(20, 90), stream.between(3, 40)
        return (
            f"An LVM segment has `start_extent = {first}`, `extent_count = 50` and `stripes = "
            f'["pv0", {right - within}]`. Which physical extent holds the logical extent '
            f"{first + within}?"
        )

    return _among(stream, stream.between(100, 900), stream.between(1, 20), prompt)


def _fat_offset(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        reserved, fat = stream.choice((1, 5, 9)), 2 * stream.between(10, 60)
        cluster = (right - reserved - 2 * fat - 32) // 4 + 2
        return (
            f"On a FAT16 volume, sectors have 512 bytes and clusters 4 sectors; {reserved} sectors "
            f"are reserved, each of the 2 FATs takes {fat}, and the root folder has 512 entries. "
            f"In which sector of the volume, counting from 0, does cluster {cluster} begin?"
        )

    return _among(stream, 4 * stream.between(300, 2000) + 1, 4, prompt)


def _fat_deleted(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        count, skipped = stream.between(6, 12), stream.between(2, 4)
        first = right - count - skipped + 1
        return (
            "A FAT driver gives a file the free clusters upwards from its first. A file of "
            f"{count} clusters began at {first}, when only clusters {first + 2} to "
            f"{first + 1 + skipped} were in use. Which was its last cluster?"
        )

    return _among(stream, stream.between(200, 900), 1, prompt)


def _ext_backup(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        return (
            f"An ext2 volume has blocks of 1024 bytes, {(right - 1) // 3} to a group, and the "
            "feature sparse_super. Which block holds the second backup of its superblock?"
        )

    return _among(stream, 24 * stream.between(420, 1000) + 1, 24, prompt)


def _ext_indirect(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        offset = (12 + right) * 1024 + stream.between(0, 1023)
        return (
            f"On ext2 with blocks of 1024 bytes, which entry of a file's single indirect block, "
            f"counting from 0, leads to the byte at offset {offset}?"
        )

    return _among(stream, stream.between(100, 200), stream.choice((1, 12)), prompt)


def _ntfs_runs(stream: Stream) -> Question:
    def prompt(right: int) -> str:
        step = stream.choice((-1, 1)) * stream.between(20, 120)
        first = bytes([0x21, stream.between(2, 15)]) + (right - step).to_bytes(2, "little")
        runs = first + bytes([0x11, stream.between(2, 15), step % 256, 0])
        return (
            f"An NTFS run list reads `{runs.hex(' ')}`. At which cluster does its second run begin?"
        )

    return _among(stream, stream.between(1200, 8000), 256, prompt)
