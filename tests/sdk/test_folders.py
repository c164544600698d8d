import os
from pathlib import Path

import pytest

from degenbench import UsageError
from degenbench.kit import new_folder


def test_an_interrupted_output_leaves_the_old_one(tmp_path):
    def write():
        with new_folder(tmp_path, force=True) as folder:
            (folder / "new").touch()
            raise KeyboardInterrupt

    (tmp_path / "old").touch()
    with pytest.raises(KeyboardInterrupt):
        write()
    assert os.listdir(tmp_path) == ["old"]


def test_what_cannot_be_replaced_is_put_back(tmp_path, monkeypatch):
    def rename(source, target, real=Path.rename):
        if len(os.listdir(tmp_path)) == 2 and source.parent == tmp_path:
            raise PermissionError(1, "Operation not permitted", str(source))
        return real(source, target)

    (tmp_path / "a").mkdir(0o555)
    (tmp_path / "b").mkdir(0o555)
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(UsageError, match="cannot replace"), new_folder(tmp_path, force=True):
        pass
    assert {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {
        "a": 0o555,
        "b": 0o555,
    }


def test_an_output_whose_place_was_taken_meanwhile_is_kept(tmp_path):
    def write():
        with new_folder(tmp_path / "out") as slow:
            (slow / "slow").touch()
            with new_folder(tmp_path / "out") as quick:
                (quick / "quick").touch()

    with pytest.raises(UsageError, match="kept in") as refusal:
        write()
    assert os.listdir(tmp_path / "out") == ["quick"]
    assert os.listdir(str(refusal.value).partition("kept in ")[2]) == ["slow"]
