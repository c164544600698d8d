"""`extract`, and the commands `archive list` and `archive extract`."""

import gzip
import os
import subprocess

import pytest

from degenbench import FormatError, UsageError
from degenbench_kits.archive import check_tree
from degenbench_kits.archive.generate.writers import Member, pack
from degenbench_reference.archive import extract
from support.archives import libarchive_is_there, symlink, tar_of, zip_of  # noqa: F401
from support.files import sha256
from support.machine import cli, cli_json
from support.manual import run_python


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive.bin"


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("form", ["tar", "pax", "zip", "cpio", "7z"])
def test_modes_and_times_are_restored_whatever_the_umask_and_zone(archive, tmp_path, form):
    members = [Member("d", "folder", 0o555, 10**9), Member("d/é", "file", 0o4766, 10**9 + 1, b"x")]
    archive.write_bytes(pack(form, members))
    environment = {"TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONUTF8": "0"}
    result = cli("archive", "extract", archive, tmp_path / "out", env=environment, umask=0o077)
    assert result.returncode == 0
    found = [(tmp_path / "out" / member.name).stat() for member in members]
    assert [(each.st_mode & 0o7777, each.st_mtime) for each in found] == [
        (0o555, 10**9),
        (0o766, 10**9 + 1),
    ]


def test_nothing_is_written_outside_and_the_rest_is_extracted(archive, tmp_path):
    (victim := tmp_path / "victim").write_bytes(b"mine")
    archive.write_bytes(
        tar_of(
            ("../victim", b"1"),
            (str(victim), b"2"),
            symlink("door", str(tmp_path)),
            ("door/victim", b"3"),
            symlink("name", "../victim"),
            ("name", b"4"),
        )
    )
    code, told = cli_json("archive", "extract", archive, tmp_path / "out")
    assert code == 1
    assert [each["path"] for each in told["left_out"]] == ["../victim", "door/victim", "door"]
    assert sorted(os.listdir(tmp_path)) == ["archive.bin", "out", "victim"]
    assert (tmp_path / "out" / "name").read_bytes() == b"4"
    assert (tmp_path / "out" / victim.relative_to("/")).read_bytes() == b"2"
    extract(archive, tmp_path / "linked", outside_links=True)
    assert (tmp_path / "linked" / "door").readlink() == tmp_path
    assert victim.read_bytes() == b"mine"


def test_a_damaged_archive_leaves_nothing_and_replaces_nothing(archive, tmp_path):
    archive.write_bytes(tar_of(("good", b"x"), ("inner", zip_of(("a", b"x"))[:-5])))
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "mine").touch()
    for name in ("new", "old"):
        with pytest.raises(FormatError, match="inner: damaged or truncated ZIP"):
            extract(archive, tmp_path / name, nested=True, force=True)
    assert names_in(tmp_path) == ["archive.bin", "old", "old/mine"]


def test_only_force_replaces_a_folder_and_never_the_archive(archive, tmp_path):
    archive.write_bytes(tar_of(("a", b"x")))
    (out := tmp_path / "out").mkdir()
    (out / "mine").touch()
    with pytest.raises(UsageError, match="not empty"):
        extract(archive, out)
    with pytest.raises(UsageError, match="would delete"):
        extract(archive, tmp_path, force=True)
    extract(archive, out, force=True)
    assert names_in(out) == ["a"]


def test_the_listing_has_the_promised_shape(archive):
    archive.write_bytes(tar_of(("b", b"22"), ("d/a", b"1"), symlink("link", "b")))
    assert cli_json("archive", "list", archive)[1]["files"] == [
        {"path": "b", "size": 2, "sha256": sha256(b"22")},
        {"path": "d/a", "size": 1, "sha256": sha256(b"1")},
    ]


def test_the_plain_listing_suits_sha256sum(archive, tmp_path):
    archive.write_bytes(tar_of(*((name, b"x") for name in ("a b", "c\nd", "e\\f", "é\u3000"))))
    extract(archive, tmp_path / "out")
    listing = cli("archive", "list", archive).stdout
    checked = subprocess.run(
        ["sha256sum", "-c"], input=listing, text=True, cwd=tmp_path / "out", capture_output=True
    )
    assert (checked.returncode, checked.stdout.count(": OK")) == (0, 4)


def test_no_name_can_drive_the_terminal_and_the_listing_still_checks(archive, tmp_path):
    archive.write_bytes(tar_of(("\x1b[2Ja", b"x"), ("caf\udce9", b"y"), ("../\x1b[2J", b"")))
    result = cli("archive", "list", archive)
    assert "\x1b" not in result.stdout + result.stderr
    (tmp_path / "sums").write_text(result.stdout)
    extract(archive, tmp_path / "out")
    assert check_tree(tmp_path / "out", tmp_path / "sums").outcome == "passed"


def test_progress_reaches_the_end_of_the_file(archive, tmp_path):
    archive.write_bytes(gzip.compress(tar_of(("a", bytes(3 << 20)))))
    calls = []
    extract(archive, tmp_path / "out", progress=lambda *call: calls.append(call))
    assert (archive.stat().st_size,) * 2 in calls
    assert all(0 <= done <= total for done, total in calls)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "missing: No such file"),
        (["."], "not a regular file"),
        (["archive.bin"], "truncated"),
        (["archive.bin", "--most-depth", "0"], "above 0"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(archive, arguments, cause):
    archive.write_bytes(tar_of(("a", b"x"))[:700])
    result = cli("archive", "list", *arguments, cwd=archive.parent)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_deep_path_is_extracted_and_checked(archive, tmp_path):
    path = "d/" * 499 + "f"
    archive.write_bytes(tar_of((path, b"x")))
    assert extract(archive, tmp_path / "out").left_out == ()
    manifest = {"files": [{"path": path, "sha256": sha256(b"x")}]}
    assert check_tree(tmp_path / "out", manifest).ok
    extract(archive, tmp_path / "out", force=True)


def test_a_name_too_long_for_the_file_system_is_listed_and_stops_extraction(archive, tmp_path):
    archive.write_bytes(zip_of(("a", b"x"), ("表" * 100, b"x")))
    assert [each["path"] for each in cli_json("archive", "list", archive)[1]["files"]][1:] == [
        "表" * 100
    ]
    with pytest.raises(UsageError, match="File name too long"):
        extract(archive, tmp_path / "out")
    assert os.listdir(tmp_path) == ["archive.bin"]


def test_the_example_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "backup.zip").write_bytes(zip_of(("d/a", b"1")))
    (tmp_path / "SHA256SUMS").write_text(f"{sha256(b'1')}  d/a\n")
    run_python("families/archive.md")
    assert (tmp_path / "restored/d/a").read_bytes() == b"1"
