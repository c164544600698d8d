"""A full disk and a busy or paused machine are neither the solver's fault nor its loss."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import degenbench
from degenbench import Sandbox
from degenbench.kit import Launch, sandboxed, scratch_folder
from support.machine import command_line, running, wait_until

pytestmark = pytest.mark.usefixtures("namespaces")


@pytest.fixture
def with_small_disk(tmp_path):
    """Runs a shell script for which `$DISK` is a tmpfs, and `"$@"` a command line of ours."""
    if os.geteuid() != 0:
        pytest.skip("mounting for a sandbox's spare user needs root")

    def run(size, script, *arguments):
        with scratch_folder() as disk:
            script = f'mount -t tmpfs -o size={size} small "$DISK" || exit; {script}'
            return subprocess.run(
                ["unshare", "-m", "sh", "-c", script, "sh", *command_line(*arguments)],
                env={**os.environ, "DISK": str(disk)},
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )

    return run


def stored(tmp_path):
    return degenbench.Record.model_validate_json((tmp_path / "run/record.json").read_bytes())


def test_a_full_output_disk_does_not_cost_the_finished_work(example_task, with_small_disk):
    result = with_small_disk("16k", '"$@" --out "$DISK/run"', "run", example_task.path, "--oracle")
    kept = Path(re.search(r"the whole run is kept in (\S+)", result.stderr)[1])
    try:
        assert (result.returncode, degenbench.verify(example_task, kept).outcome) == (3, "passed")
    finally:
        shutil.rmtree(kept)


def test_a_full_disk_is_named_and_is_not_our_fault(with_small_disk):
    result = with_small_disk("16k", '"$@" --out "$DISK/task"', "generate", "nntp", "--seed", "1")
    assert re.fullmatch(r"degenbench: no space is left for /\S+/task; .*\n", result.stderr)
    assert result.returncode == 3


def test_a_solver_that_fills_the_disk_stays_in_the_count(example_task, with_small_disk, tmp_path):
    solver = ["sh", "-c", 'cat /dev/zero > "$DEGENBENCH_OUTPUT/answer"']
    with_small_disk(
        "140m", 'TMPDIR=$DISK "$@"', "run", example_task.path, "--out", "run", "--", *solver
    )
    assert (stored(tmp_path).verdict.outcome, stored(tmp_path).stop) == ("failed", "budget")


def test_a_disk_that_others_fill_meanwhile_is_not_the_solvers_fault(
    example_task, with_small_disk, tmp_path
):
    solver = ["sh", "-c", "touch started; while head -c 4k /dev/zero >>a; do sleep .01; done"]
    script = """{ TMPDIR=$DISK "$@" & }
        until find "$DISK" -name started | grep -q .; do sleep .05; done
        cat /dev/zero > "$DISK/other"; wait"""
    with_small_disk("140m", script, "run", example_task.path, "--out", "run", "--", *solver)
    assert stored(tmp_path).verdict.outcome == "unavailable"


@pytest.mark.parametrize(("by_solver", "exceeded"), [(False, None), (True, "seconds")])
def test_a_checkers_time_limit_does_not_run_while_its_command_is_held_up(by_solver, exceeded):
    marker = f"0.5{time.time_ns()}"

    def hold_up():
        wait_until(lambda: running(f"sleep\0{marker}"))
        (pid,) = running(f"sleep\0{marker}")
        os.kill(pid, signal.SIGSTOP)
        time.sleep(3)
        if running(f"sleep\0{marker}"):
            os.kill(pid, signal.SIGCONT)

    (thread := threading.Thread(target=hold_up)).start()
    with scratch_folder() as work:
        argv = ["sh", "-c", f"sleep {marker}; true"]
        ended = sandboxed(
            Launch(argv=argv, work=work, sandbox=Sandbox(seconds=2), by_solver=by_solver)
        )
    thread.join()
    assert ended.exceeded == exceeded


@pytest.mark.parametrize("script", ["sleep 600", "while :; do :; done"])
def test_a_checkers_time_limit_still_ends_what_sleeps_or_spins(script):
    with scratch_folder() as work:
        launch = Launch(argv=["sh", "-c", script], work=work, sandbox=Sandbox(seconds=0.3))
        assert sandboxed(launch).exceeded == "seconds"
