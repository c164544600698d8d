"""`check_tree` and `archive check`, on files that no generator made."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest

from degenbench import UsageError
from degenbench_kits.archive import check_tree
from support.archives import libarchive_is_there, tar_of  # noqa: F401
from support.files import sha256
from support.kits import failed
from support.machine import cli, cli_json

FILES = {"a.txt": b"one", "sub/two words é.txt": b"two"}
SUMS = "".join(f"{sha256(data)}  {path}\n" for path, data in FILES.items())
ENTRY = {"path": "a.txt", "sha256": sha256(b"one")}


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree" / "sub").mkdir(parents=True)
    for path, data in FILES.items():
        (tmp_path / "tree" / path).write_bytes(data)
    return tmp_path / "tree"


@pytest.fixture
def sums(tmp_path):
    (tmp_path / "sums").write_text(SUMS)
    return tmp_path / "sums"


@pytest.mark.parametrize("flags", ["", "-b", "--tag", "-z"])
def test_sha256sum_output_is_a_manifest_also_inside_its_folder(tree, flags):
    for name in ("new\nline", "back\\slash", " space", "*star", os.fsdecode(b"caf\xe9")):
        (tree / name).write_bytes(b"x")
    command = f"find . -type f -exec sha256sum {flags} {{}} + > SUMS"
    subprocess.run(command, shell=True, check=True, cwd=tree)
    verdict = check_tree(tree, tree / "SUMS")
    assert (verdict.outcome, verdict.measures[0].count) == ("passed", 7)
    (tree / "new\nline").write_bytes(b"y")
    assert failed(check_tree(tree, tree / "SUMS")) == ["contents"]


@pytest.mark.parametrize(
    "saved",
    [
        SUMS.replace("\n", "\r\n").encode("utf-8-sig"),
        SUMS.encode("utf-16"),
        f"# made on Monday\n\n{SUMS}{SUMS}".rstrip().encode(),
        SUMS.replace("  ", "\t").replace(sha256(b"one"), sha256(b"one").upper()).encode(),
        "".join(f"SHA2-256({p})= {sha256(d)}\n" for p, d in FILES.items()).encode(),
    ],
    ids=["windows", "utf16", "comments", "tabs", "openssl"],
)
def test_manifests_work_as_people_save_them(tree, sums, saved):
    sums.write_bytes(saved)
    assert check_tree(tree, sums).outcome == "passed"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "lists no file"),
        (SUMS + "d41d8cd98f00b204e9800998ecf8427e  b\n", "line 3: expected a SHA-256"),
        (f"{sha256(b'')}  /etc/a\n", "line 1: .* not a path below"),
        (f"{SUMS}{sha256(b'')}  ./a.txt\n", "two different ways: a.txt"),
        ("{}", "files: Field required"),
        ('{"files": [], "files": []}', "appears twice"),
        (json.dumps({"files": [{**ENTRY, "mode": 644}]}), r"files\[0\].mode: .* octal"),
        (json.dumps({"files": [ENTRY], "hardlinks": [["a.txt", "b"]]}), "not in files: b"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(tree, sums, text, cause):
    sums.write_text(text)
    with pytest.raises(UsageError, match=cause):
        check_tree(tree, sums)


def test_extra_files_fail_unless_allowed_and_missing_ones_always(tree, sums):
    (tree / "extra").touch()
    assert "unexpected: extra" in check_tree(tree, sums).feedback()
    assert check_tree(tree, sums, allow_extra=True).outcome == "passed"
    (tree / "a.txt").unlink()
    os.mkfifo(tree / "a.txt")
    assert failed(check_tree(tree, sums, allow_extra=True)) == ["paths"]


def test_a_listed_link_is_followed_only_within_the_tree(tree, sums):
    sums.write_text(f"{SUMS}{sha256(b'one')}  sub/link\n")
    (tree / "sub" / "link").symlink_to("../a.txt")
    assert check_tree(tree, sums).outcome == "passed"
    (tree / "a.txt").rename(tree.parent / "a.txt")
    (tree / "a.txt").symlink_to("../a.txt")
    assert failed(check_tree(tree, sums)) == ["paths"]


@pytest.mark.parametrize(
    ("right", "listed", "difference"),
    [
        ("\u00e9", "e\u0301", "normalisation"),
        ("a.txt", "a.txt ", "white space"),
        ("a.txt", "A.TXT", "letter case"),
        ("sub/", "sub\\", "\\ for /"),
    ],
)
def test_a_name_that_is_nearly_right_fails_and_is_explained(tree, sums, right, listed, difference):
    sums.write_text(SUMS.replace(right, listed))
    assert difference in check_tree(tree, sums).checks[0].observed


def test_a_listing_with_metadata_holds_both_the_archive_and_its_source(tree, tmp_path):
    (tree / "hard").hardlink_to(tree / "a.txt")
    (tree / "soft").symlink_to("a.txt")
    (tree / os.fsdecode(b"caf\xe9")).touch()
    subprocess.run(["tar", "-czf", tmp_path / "t.tgz", "-C", tree, "."], check=True)
    _, manifest = cli_json("archive", "list", tmp_path / "t.tgz", "--metadata")
    for target in (tree, tmp_path / "t.tgz"):
        verdict = check_tree(target, manifest)
        assert verdict.outcome == "passed"
        assert {"modes", "times", "links"} < {check.name for check in verdict.checks}
    (tree / "hard").unlink()
    (tree / "hard").write_bytes(b"one")
    (tree / "hard").chmod(0o400)
    os.utime(tree / "hard", (0, 0))
    assert failed(check_tree(tree, manifest)) == ["modes", "times", "links"]


def test_files_that_should_be_apart_may_not_be_hard_links(tree):
    (tree / "copy").hardlink_to(tree / "a.txt")
    manifest = {"files": [ENTRY, {**ENTRY, "path": "copy"}], "hardlinks": []}
    assert failed(check_tree(tree, manifest, allow_extra=True)) == ["links"]


def test_the_command_checks_archives_and_reads_a_pipe(tmp_path):
    archive = tmp_path / "a.tar"
    archive.write_bytes(tar_of(*FILES.items()))
    assert cli("archive", "check", archive, "/dev/stdin", input=SUMS).returncode == 0
    archive.write_bytes(tar_of(*FILES.items(), ("../up", b"")))
    result = cli("archive", "check", archive, "/dev/stdin", input=SUMS)
    assert result.returncode == 1
    assert "cannot be extracted: ../up" in result.stdout


def test_a_check_that_fails_for_want_of_an_encoding_says_so(tmp_path, sums):
    (archive := tmp_path / "a.tar").write_bytes(
        tar_of(*FILES.items(), format=tarfile.GNU_FORMAT, encoding="cp437")
    )
    verdict = check_tree(archive, sums)
    assert failed(verdict) == ["paths"]
    assert "cp437 gives sub/two words é.txt" in verdict.checks[0].observed
    assert check_tree(archive, sums, encoding="cp437").outcome == "passed"


def test_a_missing_empty_or_damaged_answer_has_failed(tmp_path, sums):
    (tmp_path / "empty.zip").touch()
    (tmp_path / "cut.tar").write_bytes(tar_of(*FILES.items())[:700])
    for name in ("absent", "empty.zip", "cut.tar"):
        assert failed(check_tree(tmp_path / name, sums)) == ["readable"]
        assert cli("archive", "check", tmp_path / name, sums).returncode == 2
    with pytest.raises(UsageError, match="no encoding"):
        check_tree(tmp_path / "absent", sums, encoding="klingon")


@pytest.mark.parametrize("place", ["tests/sums", "tests/expected/sums", "tests/expected/sub/sums"])
def test_a_link_to_the_original_fails_and_one_to_a_real_answer_passes(tree, tmp_path, place):
    shutil.copytree(tree, tmp_path / "tests/expected")
    (manifest := tmp_path / place).write_text(SUMS)
    (tmp_path / "borrowed").symlink_to("tests/expected")
    with pytest.raises(AssertionError, match="link to the expected data"):
        check_tree(tmp_path / "borrowed", manifest).require()
    (tmp_path / "honest").symlink_to(tree)
    assert check_tree(tmp_path / "honest", manifest)


def test_links_that_the_caller_spells_out_or_keeps_beside_the_manifest_pass(tree, sums, tmp_path):
    (tmp_path / "link").symlink_to(tree)
    assert check_tree(tmp_path / "link", sums)
    sums.rename(tree / "sums")
    assert check_tree(tmp_path / "link", tmp_path / "link/sums")
