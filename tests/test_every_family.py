"""What holds in every family, whatever the machine and however a solver is started."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

import degenbench
from support.adapters import KITS, require_family
from support.machine import ROOT, cli, cli_json
from support.manual import run_python


@pytest.fixture(scope="module", params=sorted(KITS))
def task(request, tmp_path_factory, namespaces):
    require_family(request.param)
    out = tmp_path_factory.mktemp(request.param) / "task"
    return degenbench.generate(request.param, seed=3, preset="easy", out=out)


@pytest.mark.parametrize(
    ("command", "script"),
    [("sh solve.sh", "echo here"), ("python3 solve.py", "print('here')")],
    ids=["sh", "python"],
)
def test_a_script_in_the_working_directory_is_found(task, tmp_path, command, script):
    (tmp_path / command.split()[1]).write_text(script)
    ended = cli("run", task.path, "--out", "run", "--json", "--", *command.split(), cwd=tmp_path)
    record = json.loads(ended.stdout)
    assert (record["stop"], (tmp_path / "run/stdout.log").read_text()) == ("finished", "here\n")


def test_the_harness_of_the_manual_runs(task, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shown = 'degenbench.generate("nntp", seed=1, out="task")'
    episode = run_python("your-own-harness.md", {shown: "given"}, given=task)["episode"]
    assert capsys.readouterr().out == "not_attempted 0.0\n"
    assert episode.record.trajectory == "trajectory.json"
    assert degenbench.regrade("run", tasks=[task.path]).unchanged == 1


def test_tmp_and_background_processes_last_from_command_to_command(task):
    with task.serve() as world:
        world.exec(["sh", "-c", "sleep 600 & echo $! > /tmp/pid"])
        assert world.exec(["sh", "-c", "kill $(cat /tmp/pid)"]).returncode == 0


def test_any_temporary_folder_will_do(task, tmp_path, odd_tmpdir):
    env = {"TMPDIR": odd_tmpdir}
    _, record = cli_json("run", task.path, "--out", tmp_path, "--oracle", env=env)
    assert record["verdict"]["outcome"] == "passed"


def test_a_small_disk_is_never_booked_to_the_solver(task, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("mounting for a sandbox's spare user needs root")
    degenbench.run(task, out=tmp_path / "run")
    disk = tempfile.mkdtemp()
    program = [sys.executable, ROOT / "tests/support/small_disk.py"]
    try:
        printed = subprocess.check_output(
            ["unshare", "-m", *program, task.path, tmp_path / "run", disk]
        )
    finally:
        shutil.rmtree(disk)
    *short, ample = json.loads(printed).values()
    assert short[0][1] == "unavailable"
    assert {outcome for outcomes in short for outcome in outcomes} <= {"passed", "unavailable"}
    assert {regraded for _, _, regraded in short} == {"passed"}
    assert ample == ["passed"] * 3


def test_an_oracle_tells_its_steps_and_a_replay_gives_the_verdict_again(task, tmp_path):
    record = degenbench.run(task, out=tmp_path / "oracle")
    assert any(step.message for step in degenbench.show(tmp_path / "oracle").steps)
    assert record.mechanisms or task.family in ("web", "nntp")
    with degenbench.Episode(task, out=tmp_path / "mine") as episode:
        episode.exec(["sh", "-c", f"ls {episode.world.input} | tee {episode.world.output}/list"])
    again = degenbench.replay(tmp_path / "mine", task=task, out=tmp_path / "again")
    # There, only a change to the machine is an attempt.
    outcome = "not_attempted" if task.family == "packages" else "failed"
    assert (bool(again), again.record.verdict.outcome) == (True, outcome)
    assert again.difference.parting is None
