import os
import shutil

import pytest

import degenbench
from degenbench import UsageError


def generate(folder, **options):
    return degenbench.generate("nntp", **{"seed": 1, "out": folder / "task", **options})


def test_the_example_has_the_same_bytes_everywhere(example_task):
    assert example_task.digest == "90deb06f8357037c951cee81573f6b4a4e910930dcbfcb5228d20e522c41ab8b"


def test_a_setting_beats_the_file_which_beats_the_preset(tmp_path):
    file = tmp_path / "variant.toml"
    file.write_bytes('# mine\r\npreset = "easy"\r\nfiles = 7\r\nparts = 5\r\n'.encode("utf-8-sig"))
    task = generate(tmp_path, variant=file, set={"parts": [6, 6]})
    assert task.preset == "easy"
    assert [task.variant[key] for key in ("files", "parts", "decoys")] == [[7, 7], [6, 6], [0, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "hrad"}, "did you mean 'hard'"),
        ({"set": {"part": 3}}, "did you mean 'parts'"),
        ({"set": {"parts": [9, 3]}}, "^parts: expected 0 <= low <= high"),
        ({"set": {"parts": 3}}, "each fault needs a part of its own"),
        ({"condition": "guide"}, "did you mean 'guided'"),
        ({"seed": -1}, "whole number"),
        ({"key": b"short"}, "openssl rand"),
        ({"variant": "absent.toml"}, "cannot read the variant file"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        generate(tmp_path, **options)
    assert os.listdir(tmp_path) == []


def test_a_key_is_never_stored_and_survives_an_editor(tmp_path):
    key = b"0123456789abcdef" * 2
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + key + b"\r\n")
    task = generate(tmp_path, key=tmp_path / "key")
    assert task.digest == generate(tmp_path / "again", key=key).digest
    assert not any(key in path.read_bytes() for path in task.path.rglob("*.*"))
    assert not degenbench.run(task, out=tmp_path / "run").task.rebuildable


def test_only_force_replaces_a_folder(tmp_path):
    first = generate(tmp_path)
    with pytest.raises(UsageError, match="--force"):
        generate(tmp_path, seed=2)
    assert degenbench.load(first.path).id == first.id
    assert generate(tmp_path, seed=2, force=True).id != first.id


def test_force_spares_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "task/here").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "task/here")
    with pytest.raises(UsageError, match="would delete"):
        generate(tmp_path, force=True)


def test_a_later_format_asks_for_an_upgrade(example_task, tmp_path):
    file = shutil.copytree(example_task.path, tmp_path / "task") / "task.json"
    file.write_text(file.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(degenbench.TaskError, match="upgrade degenbench"):
        degenbench.load(file.parent)
