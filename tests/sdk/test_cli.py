import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from degenbench.kit import Job
from degenbench_kits.nntp.trials.solver import Solver
from support.machine import cli, cli_json, command_line, wait_until


def test_the_whole_path(tmp_path):
    def call(*arguments):
        return cli_json(*arguments, cwd=tmp_path)

    code, made = call("generate", "nntp", "--seed", 3, "--set", "parts=10", "--out", "task")
    assert (code, made["format"]) == (0, 1)
    code, record = call("run", "task", "--out", "run", "--oracle", "--describe", "stage=base")
    assert (code, record["solver"]["name"], record["solver"]["stage"]) == (0, "oracle", "base")
    assert call("verify", "task", "run") == (0, record["verdict"])
    assert {"name": "parts_intact", "count": 10, "total": 10} in record["verdict"]["measures"]
    assert call("verify", "task", "run/submission")[0] == 3
    assert call("verify", "task", "run/submission", "--outputs-only")[0] == 0
    (tmp_path / "run/submission/station-archive.tar").write_text("no")
    code, again = call("record", "task", "run/submission", "--out", "again", "--stop", "budget")
    assert (code, again["verdict"]["outcome"], again["stop"]) == (1, "failed", "budget")
    (tmp_path / "task/private/truth.json").unlink()
    assert call("verify", "task", "run")[0] == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", "nttp", "--seed", "1", "--out", "t"], "did you mean 'nntp'"),
        (["generate", "nntp", "--out", "t"], "--seed"),
        (["validate", "nntp", "--seeds", "1-5"], "takes A:B"),
        (["run", ".", "--out", "r"], "either --oracle, or a command"),
        (["verify", ".", "."], "not a task folder"),
        (["verfiy"], "verify"),
    ],
)
def test_a_wrong_call_exits_2_with_one_line(tmp_path, arguments, message):
    result = cli(*arguments, "--json", cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert message in json.loads(result.stdout)["error"]


def test_only_debug_shows_a_traceback(tmp_path):
    assert "Traceback" in cli("verify", tmp_path, tmp_path, "--debug").stderr


def test_doctor_names_the_kernels_and_each_cure(third_party):
    code, found = cli_json("doctor", env={**third_party, "DEGENBENCH_KERNELS": "portable"})
    assert (code, set(found["kernels"].values())) == (0, {"portable"})
    missing = {part["name"]: part["missing"] for part in found["parts"]}
    assert missing["nntp"] == []
    assert missing["unequipped"] == ["no-such-abacus: sudo apt-get install abacus"]


def test_families_lists_a_third_party_like_ours(third_party):
    _, found = cli_json("families", env=third_party)
    assert {"nntp", "sound"} <= {family["name"] for family in found["families"]}
    assert "medium (default)" in cli("families", "nntp").stdout


@pytest.mark.parametrize("ending", ["enter", signal.SIGINT, signal.SIGTERM])
def test_serve_records_an_outside_agent(example_task, tmp_path, ending):
    file = tmp_path / "variables.json"
    arguments = (
        "serve",
        example_task.path,
        "--out",
        tmp_path / "run",
        "--env-file",
        file,
        "--json",
    )
    with subprocess.Popen(
        command_line(*arguments), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        wait_until(file.exists)
        given = {key.split("_")[1]: value for key, value in json.loads(file.read_text()).items()}
        folders = {"input": tmp_path / given["INPUT"], "output": tmp_path / given["OUTPUT"]}
        Solver()(Job(**folders, endpoints=json.loads(given["ENDPOINTS"]), exec=None))
        if ending == "enter":
            os.write(server.stdin.fileno(), b"\n")
        else:
            server.send_signal(ending)
        record = json.load(server.stdout)
    assert (server.returncode, record["verdict"]["outcome"]) == (0, "passed")
    assert not folders["output"].exists()


def test_two_serves_at_once_choose_two_run_folders(example_task, tmp_path):
    with ExitStack() as stack:
        servers = []
        for name in "ab":
            command = command_line("serve", example_task.path, "--env-file", name)
            server = subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path)
            servers.append(stack.enter_context(server))
            wait_until((tmp_path / name).exists)
    assert [server.returncode for server in servers] == [1, 1]
    assert {path.parent.name for path in tmp_path.glob("*/record.json")} == {"run-1", "run-2"}


def test_a_serve_that_cannot_start_leaves_no_run_folder(tmp_path):
    assert (cli("serve", "absent", cwd=tmp_path).returncode, os.listdir(tmp_path)) == (2, [])


def test_importing_the_package_loads_no_family_and_nothing_heavy():
    code = "import sys; old = set(sys.modules); import degenbench; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {
        "degenbench",
        "lazy_loader",
    }
