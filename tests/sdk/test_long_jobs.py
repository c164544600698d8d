"""What a process meets that serves episodes for days, beside others."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import degenbench
from degenbench.formats import read_table
from support.machine import cli, wait_until

OTHERS = {"degenbench-a.kept", "degenbench-abcdefgh-i0"}
SERVE = """
import sys, degenbench
def serve(path, wait):
    with degenbench.load(path).serve():
        print(flush=True), wait and sys.stdin.read()
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", SERVE + code, *arguments], **options)


def test_commands_that_run_at_once_all_keep_their_folders(example_task, tmp_path, namespaces):
    patient = (
        "touch a; until test -e b; do sleep 0.02; done; sleep 0.5; echo 1 >$DEGENBENCH_OUTPUT/a"
    )
    with example_task.serve() as world, ThreadPoolExecutor() as threads:
        first = threads.submit(world.exec, ["sh", "-c", patient], seconds=60)
        wait_until((world.output.parent / "home/a").exists)
        second = world.exec(["sh", "-c", "echo 2 >$DEGENBENCH_OUTPUT/b; touch b"])
        assert [(each.returncode, each.stderr) for each in (first.result(), second)] == [
            (0, b"")
        ] * 2
        files = sorted(world.capture(tmp_path / "submission").iterdir())
        assert [(f.read_text(), f.stat().st_uid) for f in files] == [
            (text, os.geteuid()) for text in ("1\n", "2\n")
        ]


def test_serving_goes_on_after_the_temporary_folder_is_emptied(example_task, temporary):
    for _ in range(2):
        with example_task.serve() as world:
            assert world.observed.is_dir()
        shutil.rmtree(world.observed.parent)


def test_a_killed_process_leaves_nothing_for_long_and_a_live_one_loses_nothing(
    example_task, temporary
):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with python("serve(sys.argv[1], True)", example_task.path, **pipes) as living:
        living.stdout.readline()
        for name in OTHERS:
            (temporary / name).mkdir()
        in_use = set(os.listdir(temporary))
        with python("serve(sys.argv[1], True)", example_task.path, **pipes) as doomed:
            doomed.stdout.readline()
            doomed.kill()
        assert set(os.listdir(temporary)) > in_use
        assert python("serve(sys.argv[1], False)", example_task.path).wait() == 0
        assert set(os.listdir(temporary)) == in_use
    assert set(os.listdir(temporary)) == OTHERS


def test_the_workers_of_a_pool_leave_nothing(example_task, temporary):
    code = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
with ProcessPoolExecutor(2, get_context("fork")) as pool:
    list(pool.map(serve, [sys.argv[1]] * 4, [False] * 4))
"""
    assert python(code, example_task.path).wait() == 0
    assert os.listdir(temporary) == []


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_verdict_that_cannot_be_written_is_not_called_a_failure(example_task, tmp_path, options):
    degenbench.run(example_task, out=tmp_path / "run")
    command = [sys.executable, "-m", "degenbench", "verify", example_task.path, tmp_path / "run"]
    with open("/dev/full", "w") as full:
        ended = subprocess.run(
            [*command, *options], stdout=full, stderr=subprocess.PIPE, check=False
        )
    cause = b"degenbench: cannot write the result to standard output: No space left on device\n"
    assert (ended.returncode, ended.stderr) == (3, cause)


def test_a_files_name_cannot_steer_the_terminal(tmp_path):
    (path := tmp_path / "a\x1b]0;b\x07\r.csv").touch()
    shown = r"a\x1b]0;b\x07\r.csv"
    for arguments in (
        ("web", "check", path, path, "--key", "id"),
        ("verify", path, path),
        (path.name,),
    ):
        said = cli(*arguments).stderr
        assert shown in said
        assert "\x1b" not in said
    with pytest.raises(degenbench.FormatError) as caught:
        read_table(path)
    assert shown in str(caught.value)
