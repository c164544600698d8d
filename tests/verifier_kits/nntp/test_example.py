import hashlib
import tarfile

from support.machine import cli, cli_json


def test_the_figures_are_those_of_the_files(tmp_path):
    text = cli("example", "--out", tmp_path, check=True).stdout
    archive = tmp_path / "run/submission/station-archive.tar"
    with tarfile.open(archive) as tar:
        assert [member.isreg() for member in tar] == [True] * 24
    assert text.count(hashlib.sha256(archive.read_bytes()).hexdigest()) == 2
    for line in (
        "13 entries, 12 unique Message-IDs",
        "repeated: <margin.014.07@demo.invalid>",
        "part 07, primary: 430 no such article",
        "part 07, mirror: 220 0 <margin.014.07@demo.invalid> article follows",
        "12 / 12 parts",
        "40,960 bytes",
        "24 regular files, 24 / 24 hashes, 0 unexpected",
    ):
        assert line in text


def test_a_second_run_replaces_only_its_own_output(tmp_path):
    cli("example", "--out", tmp_path, check=True)
    (tmp_path / "run/notes.txt").write_text("mine")
    (tmp_path / "run/record.json").write_text("spoilt")
    code, figures = cli_json("example", "--out", tmp_path)
    assert (code, figures["catalog"]["entries"]) == (0, 13)
    assert (tmp_path / "run/notes.txt").read_text() == "mine"
    assert cli("verify", tmp_path / "task", tmp_path / "run").returncode == 0


def test_someone_elses_file_of_the_same_name_is_kept(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/task.json").write_text("mine")
    result = cli("example", "--out", tmp_path)
    assert (result.returncode, "--force" in result.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
