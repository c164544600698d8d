"""RAID 5 arrays that the generator did not make."""

import pytest

from degenbench import UsageError
from degenbench_reference.disk import recover_raid
from support.disks import ExtImage, noise, overwrite
from support.machine import cli_json

CHUNK, OFFSET = 16 << 10, 1 << 16
# Three stripes of each layout of Linux: a row for each, with P for parity.
DRAWINGS = {
    "left-symmetric": ("01P", "3P2", "P45"),
    "left-asymmetric": ("01P", "2P3", "P45"),
    "right-symmetric": ("P01", "3P2", "45P"),
    "right-asymmetric": ("P01", "2P3", "45P"),
}


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    ext = ExtImage(
        tmp_path_factory.mktemp("raid") / "ext.img", "-t", "ext4", "-O", "^metadata_csum"
    )
    data = ext.write("kept.bin", 200_000)
    (logged := ext.path.with_name("logged")).write_bytes(noise("logged", 3072))
    ext.do(*(line for _ in range(60) for line in ("jo", f"jw -b 9000-9002 {logged}", "jc")))
    return ext.path.read_bytes(), data


def striped(volume, layout, folder):
    members = [bytearray(OFFSET) for _ in range(3)]
    for start in range(0, len(volume), 6 * CHUNK):
        six = volume[start : start + 6 * CHUNK].ljust(6 * CHUNK, b"\0")
        for row in DRAWINGS[layout]:
            chunks = {n: six[int(n) * CHUNK :][:CHUNK] for n in row if n != "P"}
            one, other = map(int.from_bytes, chunks.values())
            chunks["P"] = (one ^ other).to_bytes(CHUNK)
            for member, name in zip(members, row, strict=True):
                member += chunks[name]
    paths = [folder / f"{name}.img" for name in "cab"]
    for path, member in zip(paths, members, strict=True):
        path.write_bytes(member)
    return paths


@pytest.mark.parametrize("layout", DRAWINGS)
def test_each_layout_is_found_without_the_first_member(tmp_path, volume, layout):
    members = striped(volume[0], layout, tmp_path)[1:]
    recovery = recover_raid(members[::-1], tmp_path / "out")
    assert (tmp_path / "out/recovered/kept.bin").read_bytes() == volume[1]
    shape = f"{layout}, with chunks of 16 KiB from byte 65,536 of (missing), a.img, b.img"
    assert shape in " ".join(recovery.volumes[0].notes)


def test_parity_makes_up_for_one_unread_sector_of_a_row_but_not_for_two(tmp_path, volume):
    members, sector = striped(volume[0], "left-symmetric", tmp_path), volume[1][51_200:51_712]
    members.sort(key=lambda path: sector not in path.read_bytes())
    at = members[0].read_bytes().index(sector)
    for path, code in zip(members, (0, 1), strict=False):
        overwrite(path, at, bytes(512))
        path.with_suffix(".map").write_text(f"0 +\n0 {at} +\n{at + 512} {1 << 30} +\n")
        assert cli_json("disk", "raid", *members, "--out", tmp_path / "out", "--force")[0] == code
        expected = volume[1][51_200:51_712] if code == 0 else bytes(512)
        assert (tmp_path / "out/recovered/kept.bin").read_bytes()[51_200:51_712] == expected


def test_parity_that_fails_outside_the_journal_is_reported(tmp_path, volume):
    members = striped(volume[0], "left-symmetric", tmp_path)
    overwrite(members[0], members[0].stat().st_size - 512, b"changed")
    recovery = recover_raid(members, tmp_path / "out")
    assert not recovery.complete
    assert "the parity does not add up" in recovery.notes[0]


def test_what_is_no_array_is_refused(tmp_path, volume):
    first, second, _ = striped(volume[0], "left-symmetric", tmp_path)
    for name in "xy":
        (tmp_path / name).write_bytes(noise(name, 50_000))
    for told, members in {
        "2 to 5 members, not 1": [first],
        "named twice": [first, second, first],
        "none of the images begins": [tmp_path / "x", tmp_path / "y"],
    }.items():
        with pytest.raises(UsageError, match=told):
            recover_raid(members, tmp_path / "out")
    second.write_bytes(noise("other", second.stat().st_size))
    with pytest.raises(UsageError, match="no RAID 5 of up to 5 members"):
        recover_raid([first, second], tmp_path / "out")
