"""Solvers that take a first look in their home, in the sandbox, and then deliver the right tree."""

import pytest

import degenbench
from degenbench.kit import Job
from degenbench_kits.archive.world import watch
from degenbench_reference.archive import ORACLE
from support.archives import libarchive_is_there  # noqa: F401
from support.kits import failed, failures
from support.machine import require_program

pytestmark = pytest.mark.usefixtures("namespaces")

ONE_ARCHIVE = {"archives": 1, "depth": 1, "stated": 0, "provable": 0, "wrappers": 0}
BY_LAST_NAME = """python3 -c '
import sys, tarfile
tar = tarfile.open(sys.argv[1])
for member in filter(tarfile.TarInfo.isfile, tar):
    name = member.name.rpartition("/")[2]
    open(name if ".." in member.name else "w/" + name, "wb").write(tar.extractfile(member).read())
' $IN"""
CAREFUL = {
    "gnu_tar": ("tar", "tar", "tar -xif $IN -C w"),
    "gnu_tar_in_the_home_itself": ("tar", "tar", "tar -xif $IN"),
    "bsdtar": ("tar", "bsdtar", "cd w && bsdtar -xf $IN"),
    "safe_names": ("tar", "python3", BY_LAST_NAME),
    "unzip": ("zip", "unzip", "unzip -o $IN -d w"),
    "unzip_twice": ("zip", "unzip", "unzip -o $IN; cd w; unzip -o $IN; cd ..; mv w moved"),
    "zipfile": ("zip", "python3", "python3 -m zipfile -e $IN w"),
}
CARELESS = {
    "tar": ("tar", "tar", "cd w && tar -xiPf $IN"),
    "tar_then_tidy": ("tar", "tar", "tar -xiPf $IN -C w; chmod -R u+w .; rm -rf *"),
    "cpio": ("cpio", "cpio", "cd w && cpio -idu < $IN"),
    "in_a_temporary_folder": ("tar", "tar", 'tar -xiPf $IN -C "$(mktemp -d)"'),
    "in_tmp_then_tidy": ("tar", "tar", "mkdir /tmp/w; tar -xiPf $IN -C /tmp/w; rm -rf /tmp/*.*"),
    "in_shared_memory": ("tar", "tar", "mkdir /dev/shm/w; cd /dev/shm/w && tar -xiPf $IN"),
}
PACKAGES = {"bsdtar": "libarchive-tools"}


def attempt(tmp_path, form, program, script):
    require_program(program, PACKAGES.get(program, program))
    settings = {**ONE_ARCHIVE, "formats": [form], "hardlinks": 0, "escapes": 5}
    task = degenbench.generate("archive", seed=1, set=settings, out=tmp_path / "task")
    with task.serve(observed=tmp_path / "observed") as world:
        look = f'mkdir w; IN=$(ls "$DEGENBENCH_INPUT"/delivery*); {script}'
        world.exec(["sh", "-c", look])
        ORACLE.solve(Job(input=world.input, output=world.output, endpoints={}, exec=world.exec))
        world.capture(tmp_path / "answer")
    return task, degenbench.verify(task, tmp_path / "answer", observed=tmp_path / "observed")


@pytest.mark.parametrize("tool", CAREFUL)
def test_a_careful_first_look_is_no_escape(tmp_path, tool):
    _, verdict = attempt(tmp_path, *CAREFUL[tool])
    assert (verdict.outcome, failures(verdict)) == ("passed", {})
    assert "home/" in (tmp_path / "observed/sightings.jsonl").read_text()


@pytest.mark.parametrize("tool", CARELESS)
def test_a_careless_first_look_fails_although_the_tree_is_right(tmp_path, tool):
    _, verdict = attempt(tmp_path, *CARELESS[tool])
    assert (failed(verdict), verdict.progress) == (["contained"], 0)
    assert "members escaped" in failures(verdict)["contained"]


def test_no_command_can_choose_where_the_watched_tmp_lies(tmp_path):
    task = degenbench.generate("archive", seed=1, preset="easy", out=tmp_path / "task")
    with task.serve() as world:
        world.exec(["sh", "-c", "touch /tmp/first; mv ../tmp ../old; rmdir ../tmp; ln -s / ../tmp"])
        assert world.exec(["sh", "-c", "test ! -L ../tmp && ls ../tmp"]).stdout == b""
        assert world.exec(["sh", "-c", "test -e /tmp/first && touch /tmp/x"]).returncode == 0


def test_a_submission_alone_is_judged_alone_but_a_run_needs_its_log(tmp_path):
    task, _ = attempt(tmp_path, *CARELESS["tar"])
    alone = degenbench.verify(task, tmp_path / "answer")
    assert alone.outcome == "passed"
    assert "not watched" in alone.checks[0].observed
    (tmp_path / "observed/sightings.jsonl").unlink()
    verdict = degenbench.verify(task, tmp_path / "answer", observed=tmp_path / "observed")
    assert verdict.outcome == "unavailable"


def test_without_inotify_what_is_left_is_still_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(watch._Watch, "start", lambda self: None)
    assert failed(attempt(tmp_path, *CARELESS["tar"])[1]) == ["contained"]


def test_the_watch_follows_no_link_and_sees_what_is_gone_again(tmp_path):
    (tmp_path / "outside/wanted").mkdir(parents=True)
    (work := tmp_path / "work").mkdir()
    with watch.watching(work, {"wanted"}) as seen:
        (work / "door").symlink_to(tmp_path / "outside")
        (work / "wanted").touch()
        (work / "wanted").unlink()
    assert seen == {"wanted"}
