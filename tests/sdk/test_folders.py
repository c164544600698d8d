import os
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest

from degenbench import UsageError
from degenbench._base.new_folder import MARKER, recover_in
from degenbench.kit import new_folder

OLD = {"a": "old", "both": "old", "d/x": "old"}
NEW = {"b": "new", "both": "new", "e/y": "new"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def write(out, files=NEW, **options):
    with new_folder(out, **options) as folder:
        fill(folder, files)


def stopped_before_call(number, stop, work):
    """In a child, stop `work` before its nth call into the system. False if it made fewer."""
    if (child := os.fork()) == 0:
        calls = count()

        def profile(frame, event, function):
            is_system = event == "c_call" and function.__module__ in ("posix", "fcntl", "io", "_io")
            if is_system and function.__name__ != "fspath" and next(calls) == number:
                if stop == "kill":
                    os._exit(1)
                raise KeyboardInterrupt

        try:
            sys.setprofile(profile)
            work()
            sys.setprofile(None)
            os._exit(int(next(calls) > number))
        finally:
            os._exit(1)
    return bool(os.waitpid(child, 0)[1])


@pytest.fixture
def in_place(monkeypatch):
    """As on a mount point, which cannot be renamed."""
    monkeypatch.setattr(os.path, "ismount", lambda path: True)


def each_stop(tmp_path, before, stop):
    for number in count():
        out = tmp_path / str(number) / "out"
        (out.parent if before is None else out).mkdir(parents=True)
        fill(out, before or {})
        if not stopped_before_call(number, stop, lambda out=out: write(out, force=True)):
            assert number > 20
            assert held(out) == NEW
            return
        yield out


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("stop", ["interrupt", "kill"])
@pytest.mark.parametrize("before", [None, {}, OLD], ids=["absent", "empty", "full"])
def test_an_output_is_old_or_new_wherever_it_is_stopped(tmp_path, before, stop):
    for out in each_stop(tmp_path, before, stop):
        assert held(out) in (before or {}, NEW)
        assert before is None or out.is_dir()
        write(out, {"next": ""}, force=True)
        assert os.listdir(out.parent) == ["out"]
        assert os.listdir(out) == ["next"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("in_place")
@pytest.mark.parametrize("stop", ["interrupt", "kill"])
@pytest.mark.parametrize("before", [{}, OLD], ids=["empty", "full"])
def test_a_mount_point_is_whole_or_marked_and_the_next_writer_mends_it(tmp_path, before, stop):
    def shown(out):
        return {name: text for name, text in held(out).items() if not name.startswith(".")}

    for out in each_stop(tmp_path, before, stop):
        is_marked = stop == "kill" and MARKER in shown(out)
        assert is_marked or shown(out) in (before, NEW)
        with pytest.raises(ZeroDivisionError), new_folder(out, force=True):
            raise ZeroDivisionError
        assert shown(out) in (before, NEW)
        write(out, {"next": ""}, force=True)
        assert os.listdir(out) == ["next"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("can_exchange", [True, False], ids=["local", "nfs"])
@pytest.mark.parametrize("before", [None, OLD], ids=["absent", "full"])
def test_recovery_leaves_only_the_whole_output(tmp_path, monkeypatch, before, can_exchange):
    if not can_exchange:
        monkeypatch.setattr("degenbench._base.new_folder._exchange", lambda *paths: False)
    for out in each_stop(tmp_path, before, "kill"):
        recover_in(out.parent)
        assert held(out) in (before or {}, NEW)
        assert os.listdir(out.parent) == (["out"] if held(out) else [])


def test_recovery_spares_a_live_writer(tmp_path):
    with new_folder(tmp_path / "out") as folder:
        fill(folder, NEW)
        recover_in(tmp_path)
    assert held(tmp_path / "out") == NEW


@pytest.mark.parametrize("is_mount_point", [False, True])
def test_of_two_writers_one_wins_and_the_other_is_kept(tmp_path, request, is_mount_point):
    def race(out, name):
        try:
            with new_folder(out) as folder:
                fill(folder, {f"{name}{n}": "" for n in range(20)})
                both_ready.wait()
            places[name] = out
        except UsageError as refusal:
            places[name] = Path(str(refusal).partition("kept in ")[2])

    if is_mount_point:
        request.getfixturevalue("in_place")
    for number in range(40):
        (out := tmp_path / str(number)).mkdir()
        both_ready, places = threading.Barrier(2), {}
        threads = [threading.Thread(target=race, args=[out, name]) for name in "pq"]
        for act in (threading.Thread.start, threading.Thread.join):
            list(map(act, threads))
        assert list(places.values()).count(out) == 1
        for name, place in places.items():
            names = {each for each in os.listdir(place) if not each.startswith(".")}
            assert names == {f"{name}{n}" for n in range(20)}


def test_an_empty_folder_stays_the_same_folder(tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir(0o750)
    monkeypatch.chdir(out)
    write(".")
    assert (held(Path()), out.stat().st_mode & 0o777) == (NEW, 0o750)


def test_a_replaced_folder_keeps_its_mode(tmp_path):
    (out := tmp_path / "out").mkdir(0o750)
    fill(out, OLD)
    write(out, force=True)
    assert (held(out), out.stat().st_mode & 0o777) == (NEW, 0o750)


@pytest.mark.usefixtures("namespaces")
def test_a_bind_mount_is_filled(tmp_path):
    fill(source := tmp_path / "source", OLD)
    (out := tmp_path / "out").mkdir()
    code = (
        "import sys; from degenbench.kit import new_folder\n"
        "with new_folder(sys.argv[1], force=True) as folder: (folder / 'new').touch()"
    )
    script = 'mount --bind "$1" "$2" && "$3" -c "$4" "$2"'
    arguments = [source, out, sys.executable, code]
    subprocess.run(["unshare", "-Urm", "sh", "-c", script, "sh", *arguments], check=True)
    assert os.listdir(source) == ["new"]


def test_what_an_earlier_release_left_unfinished_stays_out_of_the_result(tmp_path):
    fill(out := tmp_path / "out", {".degenbench-unfinished-0123456789ab/half": ""})
    write(out)
    assert held(out) == NEW


def test_a_link_in_place_of_a_staging_area_is_not_followed(tmp_path):
    with new_folder(tmp_path / "out") as folder:
        area = folder.parent
    fill(tmp_path / "precious", OLD)
    area.symlink_to("precious")
    write(tmp_path / "out")
    assert (held(tmp_path / "precious"), held(tmp_path / "out")) == (OLD, NEW)


@pytest.mark.usefixtures("in_place")
def test_what_cannot_be_replaced_is_put_back(tmp_path, monkeypatch):
    def rename(source, target, real=Path.rename):
        if source.parent == tmp_path and os.listdir(target.parent):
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
    def write_slowly():
        with new_folder(tmp_path / "out") as slow:
            (slow / "slow").touch()
            write(tmp_path / "out", {"quick": ""})

    with pytest.raises(UsageError, match="kept in") as refusal:
        write_slowly()
    write(tmp_path / "out", {"later": ""}, force=True)
    assert os.listdir(str(refusal.value).partition("kept in ")[2]) == ["slow"]
