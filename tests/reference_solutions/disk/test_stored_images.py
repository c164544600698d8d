"""Volumes that real drivers wrote to and deleted from; see `images/README.md`."""

import json
import lzma
from pathlib import Path

import pytest

from degenbench import UsageError
from degenbench_reference.disk import recover
from support.disks import FatImage, noise, offset_of, overwrite, tool
from support.files import sha256

IMAGES = Path(__file__).with_name("images")
CASES = json.loads((IMAGES / "expected.json").read_bytes())
PICTURE = "DCIM/deleted picture with a long name.jpg"


def numbers(first, size):
    return b"".join(b"%d\n" % n for n in range(first, first + size // 8))


def by_turns(first):
    return b"".join(numbers(first + 100_000 * piece, 8192) for piece in range(10))


KEPT = {
    "kept für später.txt": numbers(1_000_000, 9000),
    "tiny.txt": numbers(1_100_000, 40),
    "DCIM/kept.mov": by_turns(2_000_000),
}
DELETED = {
    PICTURE: numbers(1_200_000, 70_000),
    "old/deep/letter.txt": numbers(1_300_000, 5000),
    "final.txt": numbers(1_400_000, 6000),
    "DCIM/deleted.mov": by_turns(3_000_000),
}


@pytest.fixture
def image(tmp_path):
    def unpack(name):
        path = tmp_path / f"{name}.img"
        path.write_bytes(lzma.decompress((IMAGES / f"{name}.img.xz").read_bytes()))
        return path

    return unpack


def saved(found):
    return {path: found.data(path) for path, file in found.files.items() if file.sha256}


def map_without(image, start, size=512):
    path = image.with_name("map")
    path.write_text(f"0 +\n0 {start} +\n{start + size} {1 << 30} +\n")
    return path


@pytest.mark.parametrize("name", CASES)
def test_case(image, recovered, name):
    found = recovered(image(name))
    assert {path: sha256(data) for path, data in saved(found).items()} == CASES[name]
    assert found.recovery.complete


@pytest.mark.parametrize(
    "name",
    [
        *("exfat-linux", "ntfs", "ntfs-compressed"),
        *("ext3", "ext4", "ext4-inline", "ext4-bigalloc", "ext4-mounted"),
    ],
)
def test_live_and_deleted_files_come_back_intact(image, recovered, name):
    found = recovered(image(name))
    assert saved(found) == KEPT | DELETED
    assert {path for path, file in found.files.items() if file.deleted} == set(DELETED)
    assert found.recovery.complete


@pytest.mark.parametrize("name", ["exfat-fuse", "fat16-linux"])
def test_where_deletion_wipes_the_chain_the_rest_is_a_guess(image, recovered, name):
    found = recovered(image(name))
    files = saved(found)
    # Linux deleted the renamed file before it had written its size into the new entry.
    is_wiped = name == "fat16-linux"
    assert (found.files["final.txt"].status == "lost") == is_wiped
    files["final.txt"] = files.pop("draft.txt")
    assert files == KEPT | DELETED
    assert found.files["DCIM/deleted.mov"].status == "guessed"


def test_exfat_in_a_partition_without_its_boot_sector(image, tmp_path, recovered):
    disk = tmp_path / "disk.img"
    disk.write_bytes(bytes((1 << 20) + 512) + image("exfat-linux").read_bytes()[512:])
    tool("sfdisk", "-q", "--no-reread", "--no-tell-kernel", disk, stdin="2048,,7\n")
    found = recovered(disk)
    assert (saved(found), found.notes) == (
        KEPT | DELETED,
        "the boot sector is damaged; its backup was used",
    )


def test_exfat_whose_boot_code_looks_like_a_partition_table(image, recovered):
    overwrite(path := image("exfat-linux"), 446, b"\xff" * 64)
    assert recovered(path).recovery.complete


def test_exfat_reads_zeros_beyond_the_valid_length_and_doubts_a_bad_checksum(image, recovered):
    path = image("exfat-linux")
    stream = offset_of(path, "kept für".encode("utf-16-le")) - 34
    overwrite(path, stream + 8, (100).to_bytes(8, "little"))
    found, name = recovered(path), "kept für später.txt"
    assert found.data(name) == KEPT[name][:100].ljust(9000, b"\0")
    assert found.guessed(name) == [(0, 9000)]


def test_a_damaged_name_does_not_stop_the_recovery(image, recovered):
    path = image("exfat-linux")
    overwrite(path, offset_of(path, "tiny.txt".encode("utf-16-le")), b"\0\0/")
    assert recovered(path).data("__ny.txt") == KEPT["tiny.txt"]


@pytest.mark.parametrize("name", ["exfat-linux", "fat16-linux"])
def test_a_wiped_folder_is_noticed_by_the_clusters_of_its_files(image, recovered, name):
    path = image(name)
    at = path.read_bytes().index("kept.".encode("utf-16-le"))
    overwrite(path, at - at % 512, bytes(512))
    found = recovered(path)
    assert "81,920 bytes are in use, but no name leads to them" in found.notes
    assert not found.recovery.complete


def test_a_wiped_ext_folder_leaves_its_files_as_orphans(image, recovered):
    path = image("ext4")
    block = int(tool("debugfs", "-R", "bmap DCIM 0", path))
    overwrite(path, 4096 * block, bytes(4096))
    found = recovered(path)
    (orphan,) = (path for path in found.files if path.startswith("$OrphanFiles/"))
    assert (found.data(orphan), found.files[orphan].deleted) == (KEPT["DCIM/kept.mov"], False)
    assert not found.recovery.complete


def test_without_the_journal_the_deleted_files_are_counted(image, recovered):
    path = image("ext4")
    tool("tune2fs", "-O", "^has_journal", path)
    found = recovered(path)
    assert saved(found) == KEPT
    assert "4 deleted files have left neither a name nor a block map" in found.notes


def test_a_file_from_the_journal_loses_what_a_later_one_took(image, tmp_path, recovered):
    path = image("ext4")
    (tmp_path / "new").write_bytes(noise("new", 4096))
    block = offset_of(path, DELETED[PICTURE]) // 4096 + 1
    script = f"write {tmp_path}/new new\nbmap new 0 {block}\nsetb {block}\n"
    tool("debugfs", "-w", "-f", "-", path, stdin=script)
    found = recovered(path)
    assert (4096, 8192, "reused") in found.lost(PICTURE)
    assert found.data(PICTURE)[8192:] == DELETED[PICTURE][8192:]


def test_what_a_drive_has_trimmed_is_not_intact(image, recovered):
    path = image("ext4")
    overwrite(path, offset_of(path, DELETED["old/deep/letter.txt"]), bytes(5000))
    assert recovered(path).files["old/deep/letter.txt"].status == "guessed"


def test_an_unread_ntfs_record_is_named_by_its_folder(image, recovered):
    path = image("ntfs")
    at = offset_of(path, KEPT["tiny.txt"])
    found = recovered(path, map=map_without(path, at - at % 1024))
    assert (found.files["tiny.txt"].status, found.files["tiny.txt"].deleted) == ("lost", False)
    assert "part of the MFT is unreadable" in found.notes


def test_ntfs_falls_back_on_the_mirror_and_then_names_the_cause(image, tmp_path, recovered):
    path = image("ntfs")
    mft, mirror = (4096 * int.from_bytes(path.read_bytes()[at:][:8], "little") for at in (48, 56))
    overwrite(path, mft, bytes(1024))
    assert saved(recovered(path)) == KEPT | DELETED
    overwrite(path, mirror, bytes(1024))
    with pytest.raises(UsageError, match="ntfs volume at byte 0 cannot be read: the first record"):
        recover(path, tmp_path / "other")


def test_a_damaged_compression_unit_is_lost_and_the_next_is_not(image, recovered):
    path = image("ntfs-compressed")
    data = path.read_bytes()
    start = min(at for at in range(0, len(data), 4096) if data.startswith(b"120", at + 3))
    overwrite(path, start + 2, b"\xff" * 9)
    found = recovered(path)
    assert found.lost(PICTURE) == [(0, 65_536, "unmapped")]
    assert found.data(PICTURE)[65_536:] == DELETED[PICTURE][65_536:]


@pytest.mark.parametrize(
    ("stored", "codepage", "name"),
    [
        (b"A B     C D", 850, "A B.C D"),
        (b"\x05RE     TXT", 850, "ÕRE.TXT"),
        ("ОТЧЁТ   TXT".encode("cp866"), 866, "ОТЧЁТ.TXT"),
        ("表示    TXT".encode("cp932"), 932, "表示.TXT"),
    ],
)
def test_short_names(fat, recovered, stored, codepage, name):
    data = fat.write("PLAIN.TXT", 10)
    overwrite(fat.path, offset_of(fat.path, b"PLAIN   TXT"), stored)
    found = recovered(fat.path, codepage=codepage)
    assert saved(found) == {name: data}
    assert bool(found.files[name].notes) != name.isascii()


def test_a_deleted_file_does_not_take_a_stale_long_name(fat, recovered):
    data = fat.write("a long name.txt", 10)
    fat.delete("a long name.txt")
    overwrite(fat.path, offset_of(fat.path, b"LONGN~1TXT"), b"HORT   TXT")
    assert saved(recovered(fat.path)) == {"_HORT.TXT": data}


def test_the_old_name_of_a_renamed_file_is_no_loss(tmp_path, recovered):
    fat = FatImage(tmp_path / "fat.img", 12)
    fat.do("mmd", "::new")
    data = fat.write("letter.txt", 3000)
    fat.do("mmove", "::letter.txt", "::new")
    found = recovered(fat.path)
    assert (saved(found), found.recovery.complete) == ({"new/letter.txt": data}, True)
