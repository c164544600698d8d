"""The cases in which pytsk3 alone returns wrong bytes without an error."""

import os

import pytest

from degenbench.kit import Stream
from degenbench_kits.disk.generate.volumes.ntfs import Ntfs
from degenbench_kits.disk.generate.volumes.volume import Step
from support.disks import ExtImage, FatImage, noise, offset_of, overwrite, tool
from support.machine import require_program

KB = 1024
NAME = "holiday photo.jpg"


def holed(data, start, end):
    return data[:start] + bytes(end - start) + data[end:]


def fragmented_around_a_neighbour(fat):
    fat.do("mmd", "::other")
    fat.write("placeholder.bin", 3 * KB)
    neighbour = fat.write("other/neighbour.bin", 2 * KB)
    fat.delete("placeholder.bin")
    return fat.write(NAME, 8 * KB), neighbour


@pytest.mark.parametrize("bits", [12, 16])
def test_deleted_fat_file_passes_over_an_older_one_and_is_marked_a_guess(tmp_path, recovered, bits):
    fat = FatImage(tmp_path / "fat.img", bits)
    data, _ = fragmented_around_a_neighbour(fat)
    fat.delete(NAME)
    found = recovered(fat.path)
    assert (found.data(NAME), found.files[NAME].deleted) == (data, True)
    assert (found.guessed(NAME), found.guessed("other/neighbour.bin")) == ([(KB, 8 * KB)], [])


def test_with_the_gap_free_too_both_files_are_guesses_that_name_each_other(fat, recovered):
    _, neighbour = fragmented_around_a_neighbour(fat)
    fat.delete(NAME, "other/neighbour.bin")
    found = recovered(fat.path)
    assert found.guessed(NAME) == [(KB, 8 * KB)]
    assert "/other/neighbour.bin lays claim" in found.files[NAME].notes[0]
    assert found.data("other/neighbour.bin") == neighbour
    assert found.guessed("other/neighbour.bin") == [(0, 2 * KB)]


@pytest.mark.parametrize("deleted_too", [False, True])
@pytest.mark.parametrize("skipped", [0, 3 * KB])
def test_fat_clusters_of_a_later_file_are_lost_and_the_rest_stays_in_place(
    fat, recovered, skipped, deleted_too
):
    fat.do("mmd", "::new")
    data = fat.write(NAME, 8 * KB)
    fat.delete(NAME)
    fat.write("new/first.bin", skipped)
    fat.write("new/second.bin", 2 * KB)
    fat.delete("new/first.bin")
    # Undo the first, which only served to steer the second.
    overwrite(fat.path, offset_of(fat.path, data[-KB:]) - 7 * KB, data[:skipped])
    overwrite(fat.path, fat.path.read_bytes().index(b"\xe5IRST   BIN") + 26, bytes(6))
    if deleted_too:
        fat.delete("new/second.bin")
    found = recovered(fat.path)
    assert found.lost(NAME) == [(skipped, skipped + 2 * KB, "reused")]
    assert found.data(NAME) == holed(data, skipped, skipped + 2 * KB)


def test_a_deleted_folder_gives_its_files_unless_a_live_folder_has_its_cluster(fat, recovered):
    fat.do("mmd", "::keep", "::old pictures")
    data = fat.write(f"old pictures/{NAME}", 3 * KB)
    fat.do("mdeltree", "::old pictures")
    assert recovered(fat.path).data(f"old pictures/{NAME}") == data
    fat.do("mmd", "::keep/new")
    fat.write("keep/new/letter.txt", KB)
    found = recovered(fat.path)
    assert list(found.files) == ["keep/new/letter.txt"]
    assert "/old pictures was deleted" in found.notes


@pytest.mark.parametrize("kind", ["ext2", "ext4"])
def test_a_deleted_ext_folder_gives_its_files(tmp_path, recovered, kind):
    ext = ExtImage(tmp_path / "ext.img", "-t", kind)
    ext.do("mkdir old")
    data = ext.write("old/file.bin", 3 * KB)
    ext.do("rm old/file.bin", "rmdir old")
    assert recovered(ext.path).data("old/file.bin") == data


def test_a_deleted_ntfs_folder_gives_its_files(tmp_path, recovered):
    require_program("faketime", "faketime")
    require_program("mkntfs", "ntfs-3g")
    # No tool deletes on NTFS without mounting, so this borrows the generator's driver.
    volume, path = Ntfs(tmp_path / "ntfs.img", "ntfs", 0, Stream(b"")), "old/file.txt"
    volume.format(16, 0)
    steps = [
        ("mkdir", "old"),
        ("create", path),
        ("fill", path),
        ("delete", path),
        ("delete", "old"),
    ]
    volume.apply([Step(action, 1_700_000_000, name, data=b"text") for action, name in steps])
    found = recovered(volume.path)
    assert (list(found.files), found.files[path].deleted, found.data(path)) == (
        [path],
        True,
        b"text",
    )


def test_the_lost_first_letter_of_a_short_name_is_said_to_be_unknown(fat, recovered):
    fat.write("_KEPT.TXT", 10)
    fat.write("GONE.TXT", 10)
    fat.write("_long name.txt", 10)
    fat.delete("GONE.TXT", "_long name.txt")
    notes = {path: file.notes for path, file in recovered(fat.path).files.items()}
    unknown = ("the first letter of its name is unknown",)
    assert notes == {"_KEPT.TXT": (), "_ONE.TXT": unknown, "_long name.txt": ()}


def test_a_chain_that_ends_early_in_both_fats_is_partial(fat, recovered):
    data = fat.write(NAME, 8 * KB)
    image = fat.path.read_bytes()
    for start in (image.index(b"\xf8\xff\xff\xff"), image.rindex(b"\xf8\xff\xff\xff")):
        overwrite(fat.path, start + 2 * 4, b"\xff\xff")
    found = recovered(fat.path)
    assert found.lost(NAME) == [(3 * KB, 8 * KB, "unmapped")]
    assert found.data(NAME) == holed(data, 3 * KB, 8 * KB)


@pytest.mark.parametrize("kind", ["ext2", "ext4"])
def test_a_reused_inode_is_not_the_old_file(tmp_path, recovered, kind):
    ext = ExtImage(tmp_path / "ext.img", "-t", kind)
    ext.do("mkdir new")
    ext.write("old.bin", 5 * KB)
    ext.do("rm old.bin")
    data = ext.write("new/young.bin", 5 * KB)
    found = recovered(ext.path)
    assert (found.files["old.bin"].status, found.files["old.bin"].size) == ("lost", None)
    assert not (found.folder / "old.bin").exists()
    assert found.data("new/young.bin") == data


@pytest.mark.parametrize("size", [0, 5 * KB])
@pytest.mark.parametrize("kind", ["ext3", "ext4"])
def test_a_wiped_inode_is_lost_and_neither_empty_nor_a_hole(tmp_path, recovered, kind, size):
    ext = ExtImage(tmp_path / "ext.img", "-t", kind)
    ext.write("old.bin", 5 * KB)
    ext.do("punch old.bin 0", f"sif old.bin size {size}", "rm old.bin")
    assert recovered(ext.path).files["old.bin"].status == "lost"


def test_a_block_in_use_is_lost_even_if_no_name_leads_to_its_owner(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext4")
    data = ext.write("old.bin", 5 * KB)
    ext.do("rm old.bin", f"setb {offset_of(ext.path, data) // KB + 2}")
    assert recovered(ext.path).lost("old.bin") == [(2 * KB, 3 * KB, "reused")]


def test_what_lies_behind_a_damaged_indirect_block_is_lost_and_not_a_hole(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext2")
    data = ext.write("long.bin", 30 * KB)
    indirect = offset_of(ext.path, data) + 12 * KB
    map_file = tmp_path / "map"
    map_file.write_text(f"0 +\n0 {indirect} +\n{indirect} 512 -\n{indirect + 512} {10 << 20} +\n")
    assert recovered(ext.path, map=map_file).lost("long.bin") == [(12 * KB, 30 * KB, "bad_sector")]
    ext.do("rm long.bin", f"setb {indirect // KB}")
    for contents in (b"\x64\0\0\0" * 256, noise("another file", KB)):
        overwrite(ext.path, indirect, contents)
        found = recovered(ext.path)
        assert found.lost("long.bin") == [(12 * KB, 30 * KB, "unmapped")]
        assert found.data("long.bin") == holed(data, 12 * KB, 30 * KB)


def test_an_unwritten_extent_reads_as_zeros_whatever_its_blocks_hold(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext4")
    ext.write("earlier.bin", 8 * KB)
    ext.do("rm earlier.bin")
    data = ext.write("log.bin", KB)
    ext.do("fallocate log.bin 1 5", f"sif log.bin size {6 * KB}")
    assert recovered(ext.path).data("log.bin") == data + bytes(5 * KB)


def test_a_truncated_image_loses_exactly_what_is_beyond_its_end(fat, recovered):
    data = fat.write(NAME, 8 * KB)
    os.truncate(fat.path, offset_of(fat.path, data) + 2500)
    found = recovered(fat.path)
    assert found.lost(NAME) == [(2500, 8 * KB, "truncated")]
    assert found.data(NAME) == holed(data, 2500, 8 * KB)
    assert "the image ends" in found.notes


def test_the_map_of_a_real_ddrescue_run(fat, tmp_path, recovered):
    data = fat.write(NAME, 8 * KB)
    bad = offset_of(fat.path, data) + 1536
    faults = tmp_path / "faults"
    faults.write_text(f"0 + 1\n0 {bad} +\n{bad} 1024 -\n{bad + 1024} {5 << 20} +\n")
    copy, map_file = tmp_path / "copy.img", tmp_path / "copy.map"
    tool("ddrescue", "-q", f"--test-mode={faults}", fat.path, copy, map_file)
    found = recovered(copy, map=map_file)
    assert found.lost(NAME) == [(1536, 2560, "bad_sector")]
    assert found.data(NAME) == holed(data, 1536, 2560)
