"""Finding and reading the file systems of images that the generator did not make."""

import gzip
import json
import os
import struct

import pytest
from hypothesis import given, settings

from degenbench import UsageError
from degenbench_kits.disk import check_recovery
from degenbench_reference.disk import recover
from support.disks import ExtImage, FatImage, noise, offset_of, overwrite, tool
from support.machine import cli, cli_json
from support.strategies import changed, changes

MIB = 1 << 20


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    (root / "a/b").mkdir(parents=True)
    contents = {
        "a/doubly indirect.bin": noise("big", 1_200_000),
        "empty": b"",
        "tiny.txt": b"hi",
        "line\nbreak\x1b[31m": b"escape",
        "é" * 127: b"longest name",
        os.fsdecode(b"caf\xe9.txt"): b"Latin-1",
    }
    for name, data in contents.items():
        (root / name).write_bytes(data)
    with (root / "a/b/sparse.bin").open("wb") as file:
        for index in range(1, 12):
            file.seek(index * 50_000)
            file.write(noise(str(index), 3000))
    (root / "a/hard link").hardlink_to(root / "tiny.txt")
    (root / "link").symlink_to("tiny.txt")
    return root


@pytest.mark.parametrize(
    "options",
    ["-t ext2", "-t ext3", "-t ext4 -b 4096", "-t ext4 -O inline_data,meta_bg,^resize_inode"],
)
def test_an_ordinary_tree_on_ext_comes_back_whole(tree, tmp_path, options):
    image = ExtImage(tmp_path / "ext.img", *options.split(), "-d", tree).path
    recovery = recover(image, tmp_path / "out")
    assert {(file.status, file.guessed) for file in recovery.files} == {("intact", ())}
    verdict = check_recovery(tree, tmp_path / "out")
    assert (verdict.outcome, verdict.measures[0].count, len(recovery.files)) == ("passed", 8, 8)


def make_ntfs(path, files):
    with path.open("wb") as file:
        file.truncate(4 * MIB)
    tool("mkntfs", "-q", "-F", "-Q", path)
    for name, data in files.items():
        path.with_name("source").write_bytes(data)
        tool("ntfscp", path, path.with_name("source"), name)
    return path


def test_ntfs_gives_resident_and_ordinary_files_and_none_of_its_own(tmp_path, recovered):
    files = {"note.txt": b"resident", "big.bin": noise("big", 300_000)}
    image = make_ntfs(tmp_path / "ntfs.img", files)
    for _ in ("sound", "without its boot sector"):
        found = recovered(image)
        assert {path: found.data(path) for path in found.files} == files
        overwrite(image, 0, bytes(512))
    assert "its backup was used" in found.notes


@pytest.mark.parametrize(("bits", "told"), [(16, "geometry is inferred"), (32, "backup was used")])
def test_fat_without_its_boot_sector(tmp_path, recovered, bits, told):
    fat = FatImage(tmp_path / "fat.img", bits)
    fat.do("mmd", "::DCIM")
    data = fat.write("DCIM/picture one.jpg", 9000)
    overwrite(fat.path, 0, bytes(512))
    found = recovered(fat.path)
    assert found.data("DCIM/picture one.jpg") == data
    assert told in found.notes
    assert found.guessed("DCIM/picture one.jpg") == ([(0, 9000)] if bits == 16 else [])


def test_fat16_without_a_boot_sector_or_a_folder(fat, recovered):
    data = fat.write("picture one.jpg", 9000)
    overwrite(fat.path, 0, bytes(512))
    assert recovered(fat.path).data("picture one.jpg") == data


def test_fat_without_its_first_fat(fat, recovered):
    data = fat.write("long enough.bin", 400_000)
    image = fat.path.read_bytes()
    first, second = image.index(b"\xf8\xff\xff\xff"), image.rindex(b"\xf8\xff\xff\xff")
    overwrite(fat.path, first, bytes(second - first))
    found = recovered(fat.path)
    assert found.data("long enough.bin") == data
    assert "second FAT" in found.notes


def test_ext_without_its_superblock(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext4")
    data = ext.write("file.bin", 9000)
    overwrite(ext.path, 1024, bytes(1024))
    found = recovered(ext.path)
    assert found.data("file.bin") == data
    assert "backup in group 1" in found.notes


@pytest.mark.parametrize("table", ["dos", "gpt", "zeroed"])
def test_each_volume_of_a_partitioned_disk_gets_a_folder(fat, tmp_path, recovered, table):
    first = fat.write("same name.bin", 3000)
    second = noise("second", 5000)
    ntfs = make_ntfs(tmp_path / "ntfs.img", {"same name.bin": second})
    disk = tmp_path / "disk.img"
    with disk.open("wb") as file:
        file.truncate(14 * MIB)
    extended = "" if table == "gpt" else "12288,,E\n"
    script = f"label: {table.replace('zeroed', 'dos')}\n2048,8800\n{extended}14336,8192\n"
    tool("sfdisk", "-q", "--no-reread", "--no-tell-kernel", disk, stdin=script)
    overwrite(disk, MIB, fat.path.read_bytes())
    overwrite(disk, 7 * MIB, ntfs.read_bytes())
    if table == "zeroed":
        overwrite(disk, 0, bytes(512))
    found = recovered(disk)
    assert [(v.file_system, v.start) for v in found.recovery.volumes] == [
        ("fat16", MIB),
        ("ntfs", 7 * MIB),
    ]
    assert [found.data(f"volume-{n}/same name.bin") for n in (1, 2)] == [first, second]
    assert ("found by searching" in found.notes) == (table == "zeroed")


def test_a_partition_table_that_leads_nowhere_is_set_aside(fat, recovered):
    data = fat.write("file.bin", 3000)
    overwrite(fat.path, 446, b"\0\0\0\0\x83\0\0\0" + struct.pack("<II", 4000, 2000))
    found = recovered(fat.path)
    assert found.data("file.bin") == data
    assert "the partition at byte 2,048,000 holds no" in found.recovery.notes[0]


def test_an_image_stored_as_a_file_is_not_taken_for_a_volume(tmp_path, recovered):
    floppy = FatImage(tmp_path / "floppy.img", 12)
    floppy.write("inner.txt", 100)
    image = make_ntfs(tmp_path / "ntfs.img", {"floppy.img": floppy.path.read_bytes()[:200_000]})
    assert list(recovered(image).files) == ["floppy.img"]


def test_names_cannot_leave_the_folder_or_displace_each_other(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext2")
    names = {"aa-aa-aa-out": b"../../../out", "twin-1.txt": b"twin-2.txt"}
    contents = {ext.write(name, 100) for name in (*names, "twin-2.txt")}
    for name, new in names.items():
        overwrite(ext.path, offset_of(ext.path, name.encode()), new)
    found = recovered(ext.path)
    assert list(found.files) == [".._.._.._out", "twin-2.txt", "twin-2~2.txt"]
    assert {found.data(path) for path in found.files} == contents
    assert found.files["twin-2~2.txt"].notes == ("on the disk it is /twin-2.txt",)


def test_an_absurd_size_is_reported_and_not_written(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext4")
    ext.write("file.bin", 100)
    ext.do(f"sif file.bin size {1 << 42}")
    file = recovered(ext.path).files["file.bin"]
    assert (file.status, file.notes[-1]) == ("lost", "its size is too large to be true")


def test_an_unreadable_folder_is_mentioned(fat, tmp_path, recovered):
    fat.do("mmd", "::letters")
    fat.write("letters/one.txt", 100)
    bad = offset_of(fat.path, b".          \x10")
    (tmp_path / "map").write_text(f"0 +\n0 {bad} +\n{bad + 512} {5 * MIB} +\n")
    found = recovered(fat.path, map=tmp_path / "map")
    assert (found.files, "part of the folder /letters is unreadable" in found.notes) == ({}, True)


def test_scrambled_metadata_gives_a_report_or_a_refusal(tmp_path):
    fat = FatImage(tmp_path / "fat.img", 12)
    fat.do("mmd", "::folder")
    fat.write("folder/some file.bin", 9000)
    fat.write("deleted file.bin", 9000)
    fat.delete("deleted file.bin")
    sound, reports = fat.path.read_bytes()[:60_000], []
    in_use = [at for at in range(25_000) if sound[at] and not 62 <= at < 510][:700]

    @settings(max_examples=60)
    @given(changes(in_use, range(256), 9))
    def survives(damage):
        fat.path.write_bytes(changed(sound, damage))
        try:
            recovery = recover(fat.path, tmp_path / "out", force=True)
        except UsageError:
            return
        reports.append(json.loads((tmp_path / "out/report.json").read_bytes()))
        assert len(reports[-1]["files"]) == len(recovery.files)

    survives()
    assert len(reports) > 30


@pytest.mark.parametrize(
    ("offset", "damage", "told"),
    [
        (1024 + 96, b"\x03", "it needs the features 0x1"),
        (1024 + 88, b"\x81", "its superblock is damaged"),
        (2048, bytes(64), "its group descriptors are damaged"),
    ],
    ids=["unknown_feature", "inode_size", "descriptors"],
)
def test_a_volume_that_does_not_open_is_refused_with_the_cause(tmp_path, offset, damage, told):
    # One block group has no backup of the superblock, so nothing else can be tried.
    image = tmp_path / "ext.img"
    tool("mke2fs", "-q", "-t", "ext2", "-b", 1024, "-I", 256, image, "1M")
    overwrite(image, offset, damage)
    with pytest.raises(UsageError, match=f"the ext2 volume at byte 0 cannot be read: {told}"):
        recover(image, tmp_path / "out")


def test_the_search_goes_on_past_a_superblock_that_does_not_open(tmp_path, recovered):
    ext = ExtImage(tmp_path / "ext.img", "-t", "ext2")
    data = ext.write("kept.bin", 5000)
    overwrite(ext.path, 1024 + 88, b"\x81")
    found = recovered(ext.path)
    assert found.data("kept.bin") == data
    assert "its backup in group 1 was used" in found.notes


@pytest.mark.parametrize(
    ("contents", "told"),
    [
        (b"", "holds no FAT, exFAT, ext or NTFS"),
        (noise("junk", MIB), "holds no FAT, exFAT, ext or NTFS"),
        (gzip.compress(b"image"), "gunzip"),
        (b"QFI\xfb" + bytes(999), "qemu-img"),
        (b"XFSB" + bytes(999), "holds XFS"),
    ],
    ids=["empty", "noise", "gzip", "qcow", "xfs"],
)
def test_what_is_no_readable_image_is_refused_and_nothing_is_left(tmp_path, contents, told):
    (tmp_path / "image").write_bytes(contents)
    with pytest.raises(UsageError, match=told):
        recover(tmp_path / "image", tmp_path / "out")
    assert os.listdir(tmp_path) == ["image"]


def test_a_fifo_or_a_folder_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path / "fifo", tmp_path):
        with pytest.raises(UsageError, match="neither a file nor a block device"):
            recover(path, tmp_path / "out")


def test_the_command_counts_guesses_and_overwrites_nothing(fat, tmp_path):
    fat.write("kept file.bin", 3000)
    fat.write("deleted file.bin", 3000)
    fat.delete("deleted file.bin")
    out = tmp_path / "out"
    code, document = cli_json("disk", "recover", fat.path, out)
    assert (code, document["counts"]) == (1, {"intact": 1, "guessed": 1, "partial": 0, "lost": 0})
    assert cli("disk", "recover", fat.path, out).returncode == 2
    assert "guessed  deleted file.bin" in cli("disk", "recover", fat.path, out, "--force").stdout
    with pytest.raises(UsageError, match="would delete"):
        recover(fat.path, tmp_path, force=True)


def test_the_exit_code_tells_of_loss(fat, tmp_path):
    def exit_code(*options):
        return cli("disk", "recover", fat.path, tmp_path / "out", "--force", *options).returncode

    data = fat.write("file.bin", 3000)
    assert exit_code() == 0
    start = fat.path.read_bytes().index(data[:512])
    (tmp_path / "map").write_text(f"0 + 1\n0 {start} +\n{start} 512 -\n{start + 512} 99999744 +\n")
    assert exit_code("--map", tmp_path / "map") == 1


def test_a_folder_that_was_left_out_is_a_loss(fat, tmp_path):
    fat.do("mmd", *("::" + "/".join("d" * depth) for depth in range(1, 93)))
    recovery = recover(fat.path, tmp_path / "out")
    assert (recovery.files, recovery.complete) == ((), False)
