import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys

import pytest

import degenbench
import degenbench_reference
from degenbench import Sandbox, UsageError
from degenbench.kit import Launch, sandboxed, scratch_folder
from support.machine import ROOT, cli, command_line, running, wait_until

PYTHON = "/usr/bin/python3"
CONNECT = "import socket, sys; print(socket.create_connection(('127.0.0.1', sys.argv[1])).recv(3))"


@pytest.fixture
def shell(example_task, isolation):
    def run(script, *arguments, **limits):
        with example_task.serve(sandbox=Sandbox(level=isolation, **limits)) as world:
            return world.exec(["sh", "-c", script, "sh", *arguments])

    return run


def test_the_solver_has_its_input_its_output_and_the_world(shell, isolation):
    ended = shell(
        """cd $DEGENBENCH_INPUT && ls && touch new $DEGENBENCH_OUTPUT/new && test $(id -u) != 0 &&
        $1 -c "$2" $(echo $DEGENBENCH_ENDPOINTS | grep -Eo '[0-9]+"}' | tr -dc 0-9)""",
        *(PYTHON, CONNECT),
    )
    assert ended.stdout.split() == [b"catalog.json", b"instruction.md", b"manifest.json", b"b'201'"]
    assert (ended.returncode, ended.level) == (0, isolation)


def test_it_finds_neither_the_private_side_nor_our_code(shell, example_task):
    oracle = f"{degenbench_reference.__path__[0]}/nntp/solve.py"
    hidden = [example_task.private / "truth.json", oracle, ROOT / ".git/HEAD"]
    control = "/etc/debian_version"
    script = 'for f; do cat "$f" >/dev/null && echo "$f"; done; find ~root -maxdepth 2 -type f'
    ended = shell(script, *hidden, control)
    assert ended.stdout.decode().split() == [control]


@pytest.mark.usefixtures("namespaces")
def test_our_own_python_cannot_import_the_oracle_there(example_task):
    with example_task.serve() as world:
        control = world.exec([sys.executable, "-c", "import pydantic"])
        for package in ("degenbench_reference.nntp", "degenbench_kits.nntp"):
            ended = world.exec([sys.executable, "-c", f"import {package}"])
            assert (ended.returncode, b"Error" in ended.stderr) == (1, True)
    assert control.returncode == 0


@pytest.mark.usefixtures("namespaces")
def test_a_search_of_the_whole_tree_finds_the_input_but_not_the_truth(example_task):
    with example_task.serve() as world:
        search = world.exec(["find", "/", "-name", "truth.json", "-o", "-name", "catalog.json"])
    found = search.stdout.decode().splitlines()
    assert str(world.input / "catalog.json") in found
    assert [path for path in found if path.endswith("truth.json")] == []


def test_sharing_the_task_or_the_checkout_is_refused(shell, example_task):
    for path in (example_task.private, ROOT):
        with pytest.raises(UsageError, match="cannot be let into the sandbox"):
            shell("true", share=[path])


def test_a_shared_folder_is_read_only(shell):
    with scratch_folder() as folder:
        folder.chmod(0o777)
        (folder / "tool").write_text("here")
        ended = shell("cat $1/tool && touch $1/new", folder, share=[folder])
        assert (ended.stdout, ended.returncode, os.listdir(folder)) == (b"here", 1, ["tool"])


def test_other_sockets_are_out_of_reach_unless_the_network_is_let_in(shell):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = ('$1 -c "$2" $3', PYTHON, CONNECT.replace(".recv(3)", ""))
        port = str(listener.getsockname()[1])
        assert shell(*call, port).returncode == 1
        assert shell(*call, port, network=True).returncode == 0


def test_only_named_variables_get_in(shell, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("TOKEN", "secret")
    assert shell("echo $WANTED $TOKEN", env=["WANTED"]).stdout == b"yes\n"


@pytest.mark.parametrize(
    ("script", "limits"),
    [
        ("sleep 600", {"seconds": 0.3}),
        ("yes", {"output": 1 << 20}),
        ("for n in 1 2 3 4; do head -c 500k /dev/zero > $n; done; sleep 600", {"output": 1 << 20}),
        ("touch a; fallocate --keep-size --length 8M a; sleep 600", {"output": 1 << 20}),
        ("for n in $(seq 300); do truncate -s 1000k $n; done; sleep 600", {"output": 1 << 20}),
        (
            "exec 3>a 4>b 5>c; rm a b c; for n in 3 4 5; do head -c 900k /dev/zero >&$n; done; "
            "sleep 600",
            {"output": 1 << 20},
        ),
        (
            f'for n in 1 2 3 4; do {PYTHON} -c \'b = b"x" * (40 << 20); '
            "import time; time.sleep(600)' & done; wait",
            {"memory": 100 << 20},
        ),
    ],
    ids=["time", "printed", "written", "reserved", "sparse", "deleted", "memory"],
)
def test_a_limit_stops_it(shell, script, limits):
    assert [shell(script, **limits).exceeded] == list(limits)


def test_no_more_than_the_output_limit_is_stored(example_task, tmp_path, isolation):
    script = "cd $DEGENBENCH_OUTPUT; seq 300 | xargs truncate -s 1000k"
    sandbox = Sandbox(level=isolation, output=1 << 20)
    degenbench.run(example_task, out=tmp_path, command=["sh", "-c", script], sandbox=sandbox)
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("submission/*")) <= 1 << 20


def sleeper():
    """A script that leaves a detached process, and a way to find that."""
    seconds = f"600.{secrets.randbelow(10**12)}"
    script = (
        f"(setsid sh -c 'touch detached; exec sleep {seconds}' &); "
        "until test -e detached; do sleep 0.02; done; echo detached; "
    )
    return script, lambda: running(f"sleep\0{seconds}")


@pytest.mark.parametrize(("rest", "seconds"), [("sleep 0.2", 60), ("sleep 600", 5)])
def test_nothing_outlives_an_end_or_a_time_out(shell, rest, seconds):
    script, survivors = sleeper()
    assert shell(script + rest, seconds=seconds).stdout == b"detached\n"
    assert survivors() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_our_own_end(example_task, tmp_path, isolation, number):
    script, survivors = sleeper()
    arguments = ("run", example_task.path, "--out", tmp_path / "run", "--sandbox", isolation, "--")
    with subprocess.Popen(
        command_line(*arguments, "sh", "-c", script + "sleep 600"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(survivors)
        process.send_signal(number)
    wait_until(lambda: not survivors())
    assert not (tmp_path / "run").exists()
    assert process.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[number]


@pytest.mark.parametrize(
    ("script", "stop"), [("true", "finished"), ("exit 9", "crashed"), ("sleep 600", "budget")]
)
def test_the_record_says_how_it_ended(example_task, tmp_path, isolation, script, stop):
    (tmp_path / "solve.sh").write_text(f"echo said; {script}")
    record = degenbench.run(
        example_task,
        out=tmp_path / "run",
        command=["sh", tmp_path / "solve.sh"],
        sandbox=Sandbox(level=isolation, seconds=5 if stop == "budget" else 60),
    )
    assert (record.stop, record.verdict.outcome) == (stop, "not_attempted")
    assert record.configuration["sandbox"] == isolation
    assert record.configuration["command"] == ["sh", "solve.sh"]
    assert (tmp_path / "run/stdout.log").read_text() == "said\n"


def test_without_a_sandbox_the_run_is_unavailable_unless_one_opts_out(example_task, tmp_path):
    def run(isolation):
        options = ("--out", tmp_path / isolation, "--sandbox", isolation, "--", "true")
        return cli("run", example_task.path, *options, env={"PATH": str(tmp_path)})

    (tmp_path / "chown").symlink_to(shutil.which("chown"))
    refused = run("namespaces")
    assert refused.returncode == 3
    assert "sudo apt-get install bubblewrap" in refused.stdout
    assert "sandbox: none" in run("none").stdout


def test_a_link_in_place_of_its_folders_leads_nowhere(example_task, tmp_path, isolation):
    right = degenbench.run(example_task, out=tmp_path / "right")
    script = "cd .. && rm -r input output && ln -s $0 input && ln -s $1 output"
    command = ["sh", "-c", script, example_task.public, tmp_path / "right/submission"]
    sandbox = Sandbox(level=isolation)
    record = degenbench.run(example_task, out=tmp_path / "run", command=command, sandbox=sandbox)
    assert (right.verdict.outcome, record.stop) == ("passed", "finished")
    assert os.listdir(tmp_path / "run/submission") == []
    assert "manifest.json" in (tmp_path / "run/observed/observation.json").read_text()


@pytest.mark.usefixtures("namespaces")
def test_a_python_without_memfd_create_has_a_sandbox_too(example_task, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with example_task.serve() as world:
        assert world.exec(["cat"], stdin=b"through").stdout == b"through"


@pytest.mark.parametrize("is_recent", [True, False])
@pytest.mark.parametrize("as_root", [True, False])
def test_an_old_bubblewrap_holds_as_well(is_recent, as_root, namespaces, monkeypatch):
    if not is_recent:
        monkeypatch.setattr("degenbench._sandbox.bubblewrap._is_recent", lambda program: False)
    if not as_root:
        monkeypatch.setattr("degenbench._sandbox.supervisor.can_switch_user", lambda: False)
    script = "id -u; df --output=size -BM /tmp /dev/shm; touch /tmp/a && ! unshare -U true"
    with scratch_folder() as work:
        limits = Sandbox(level="namespaces", output=8 << 20)
        ended = sandboxed(Launch(argv=["sh", "-c", script], work=work, sandbox=limits))
    assert (ended.returncode, ended.stdout.split()) == (0, [b"1000", b"1M-blocks", b"8M", b"8M"])
