"""The programs of the sidecar and of the verifier, run here on folders of our own."""

import gc
import json
import os
import shutil
import socket
import stat
import tarfile
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

import degenbench
from degenbench._generating import quiz
from degenbench._generating.recipe import known_kit
from degenbench._harnesses.harbor import bridge, evidence, sidecar, verifier
from degenbench.kit import LiveWorld, listen, scratch_folder, serve_tcp, url_of
from harnesses.harbor import shed
from harnesses.harbor.installing import install_shed
from support.machine import cli, wait_until
from support.toys import register_toy_chains


@pytest.fixture(scope="module")
def shed_task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shed")
    environment = install_shed(folder / "site")
    cli("generate", "shed", "--seed", 0, "--out", folder / "task", env=environment, check=True)
    return degenbench.load(folder / "task")


@pytest.fixture
def use_kit(monkeypatch):
    def use(kit):
        monkeypatch.setattr(quiz, "kit_of", lambda family: kit)

    return use


@pytest.fixture
def trial():
    """The containers' folders. They lie high up, because a socket's path must be short."""
    with scratch_folder() as root:
        names = ("workspace", "channel", "evidence", "logs", "run")
        for name in (*names, "workspace/input", "workspace/output", "workspace/logs"):
            (root / name).mkdir()
        yield SimpleNamespace(finish=root / "finish", **{name: root / name for name in names})


@contextmanager
def attending(task, trial):
    """The block is the agent's turn."""
    for path in task.public.iterdir():
        (trial.workspace / "input" / path.name).write_bytes(path.read_bytes())
    places = {"workspace": trial.workspace, "channel": trial.channel, "finish": trial.finish}
    thread = threading.Thread(
        target=sidecar.attend, args=[task], kwargs={**places, "out": trial.evidence}
    )
    thread.start()
    try:
        wait_until(lambda: (trial.channel / bridge.OFFER).exists() or not thread.is_alive())
        yield
    finally:
        trial.finish.touch()
        thread.join()


def graded(task, trial):
    """The outcome, and the contents of `reward.json` if it is there."""
    verifier.grade(task, trial.evidence, trial.logs)
    verdict = json.loads((trial.logs / "verdict.json").read_bytes())
    tests = json.loads((trial.logs / "ctrf.json").read_bytes())["results"]["tests"]
    statuses = [check["status"] for check in verdict["checks"]] + ["other"] * (
        verdict["reward"] is None
    )
    assert [test["status"] for test in tests] == statuses
    reward = trial.logs / "reward.json"
    return verdict["outcome"], json.loads(reward.read_bytes()) if reward.exists() else None


def exchange(path, request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as replies:
            return replies.read()


def open_the_shed(trial):
    assert exchange(trial.channel / "0", b"ding" * 500_000) == b"DING" * 500_000
    bridge.run_in_world(["sh", "-c", 'printf %s "$PASSWORD" > latch'], channel=trial.channel)


def metadata(folder):
    found = {}
    for path in folder.rglob("*"):
        facts = path.lstat()
        size = 0 if stat.S_ISDIR(facts.st_mode) else facts.st_size
        target = os.readlink(path) if path.is_symlink() else None
        found[path.relative_to(folder)] = (
            facts.st_mode,
            facts.st_mtime_ns,
            facts.st_nlink,
            size,
            target,
        )
    return found


def test_doing_nothing_earns_zero(example_task, trial):
    with attending(example_task, trial):
        pass
    assert graded(example_task, trial) == ("not_attempted", {"reward": 0})


def test_right_files_without_requests_earn_zero(example_task, example_run, trial):
    with attending(example_task, trial):
        for path in (example_run / "submission").iterdir():
            (trial.workspace / "output" / path.name).write_bytes(path.read_bytes())
    assert graded(example_task, trial) == ("failed", {"reward": 0})
    progress = verifier.grade(example_task, trial.evidence, trial.logs, "progress").progress
    assert 0 < progress == json.loads((trial.logs / "reward.json").read_bytes())["reward"]


def test_metadata_survives_the_transfer(example_task, trial):
    output = trial.workspace / "output"
    with attending(example_task, trial):
        for name, mode in (("secret", 0o400), ("open", 0o777), (os.fsdecode(b"caf\xe9"), 0o640)):
            (output / name).write_text("text")
            (output / name).chmod(mode)
        (output / "closed/empty").mkdir(parents=True)
        (output / "closed/absolute").symlink_to("/etc/passwd")
        (output / "closed/outward").symlink_to("../../nowhere")
        (output / "closed/twin").hardlink_to(output / "secret")
        (output / ("long" * 60)).touch()
        with (output / "holes").open("wb") as file:
            file.truncate(64 << 20)
        os.mkfifo(output / "pipe")
        (output / "closed").chmod(0o1550)
        for number, path in enumerate(sorted(output.rglob("*")), start=-1):
            os.utime(path, ns=(0, number * 400_000_000_123_456_789), follow_symlinks=False)
    evidence.unpack(trial.evidence, trial.run)
    assert metadata(trial.run / "submission") == metadata(output)
    assert (trial.evidence / evidence.RUN).stat().st_size < 1 << 20


@pytest.mark.parametrize("name", ["input", "output"])
@pytest.mark.parametrize("replacement", ["nothing", "file", "link"])
def test_folder_that_the_agent_replaced_counts_as_empty(name, replacement, example_task, trial):
    folder = trial.workspace / name
    with attending(example_task, trial):
        folder.rename(trial.workspace / "elsewhere")
        if replacement == "file":
            folder.touch()
        elif replacement == "link":
            folder.symlink_to(example_task.public if name == "input" else example_task.private)
    evidence.unpack(trial.evidence, trial.run)
    observation = json.loads((trial.run / "observed/observation.json").read_bytes())
    assert bool(observation["changed_inputs"]) == (name == "input")
    assert graded(example_task, trial) == ("not_attempted", {"reward": 0})


def test_half_closed_connection_waits_for_a_slow_reply(example_task, trial, use_kit):
    def answer(connection):
        with connection.makefile("rb") as incoming:
            heard = incoming.read()
        time.sleep(0.2)
        gc.collect()
        connection.sendall(heard)

    @contextmanager
    def world(site):
        with serve_tcp(listener := listen(site.host), answer):
            yield LiveWorld(endpoints={"echo": url_of("tcp", listener)})

    use_kit(replace(known_kit("nntp"), world=world))
    with attending(example_task, trial):
        assert exchange(trial.channel / "0", b"hello") == b"hello"


def test_missing_evidence_writes_no_reward(example_task, trial):
    assert graded(example_task, trial) == ("unavailable", None)


def test_damaged_evidence_writes_no_reward(example_task, trial):
    (trial.evidence / evidence.RUN).write_bytes(b"not a TAR" * 100)
    assert graded(example_task, trial) == ("error", None)


@pytest.mark.parametrize("part", ["world", "check"])
@pytest.mark.parametrize(
    ("fault", "outcome"), [(degenbench.Unavailable, "unavailable"), (RuntimeError, "error")]
)
def test_fault_of_ours_writes_no_reward(part, fault, outcome, example_task, trial, use_kit):
    def broken(argument):
        raise fault("the cause")

    use_kit(replace(known_kit("nntp"), **{part: broken}))
    with attending(example_task, trial):
        assert (trial.channel / bridge.OFFER).exists() == (part == "check")
    assert graded(example_task, trial) == (outcome, None)
    assert "the cause" in (trial.logs / "verdict.json").read_text()


def test_undeclared_way_in_is_an_error(shed_task, trial, use_kit):
    use_kit(replace(shed.KIT, solver_inside=False))
    with attending(shed_task, trial):
        pass
    assert graded(shed_task, trial) == ("error", None)


@pytest.mark.usefixtures("namespaces")
class TestInsideTheWorld:
    @pytest.fixture(autouse=True)
    def _shed(self, use_kit):
        use_kit(shed.KIT)

    def test_captured_state_and_logs_earn_one(self, shed_task, trial):
        with attending(shed_task, trial):
            open_the_shed(trial)
        assert graded(shed_task, trial) == ("passed", {"reward": 1})

    def test_changed_input_is_observed(self, shed_task, trial):
        with attending(shed_task, trial):
            open_the_shed(trial)
            (trial.workspace / "input/note.txt").write_text("changed")
        assert graded(shed_task, trial) == ("failed", {"reward": 0})

    def test_command_gets_its_input_and_gives_both_streams(self, shed_task, trial):
        command = ["sh", "-c", "cat; cat $DEGENBENCH_INPUT/note.txt >&2; exit 7"]
        with attending(shed_task, trial):
            ended = bridge.run_in_world(command, b"\xff\n\0", trial.channel)
        assert ended == (7, b"\xff\n\0", b"Leave this note as it is.\n")

    def test_what_it_logs_is_packed_with_the_run(self, shed_task, trial):
        with attending(shed_task, trial):
            bridge.run_in_world(["sh", "-c", 'touch "$DEGENBENCH_LOGS/draft"'], b"", trial.channel)
        with tarfile.open(trial.evidence / evidence.RUN) as packed:
            assert "logs/draft" in packed.getnames()

    def test_commands_cannot_read_the_truth(self, shed_task, trial):
        password = shed_task.private / "password"
        with attending(shed_task, trial):
            for program in ("cat", "sh"):
                code, *streams = bridge.run_in_world([program, str(password)], b"", trial.channel)
                assert code
                assert password.read_bytes() not in b"".join(streams)

    def test_bad_requests_cost_no_verdict(self, shed_task, trial):
        requests = [b"", b"[]\n", b'{"argv": [1], "stdin": 0}\n', b'{"argv": ["id"], "stdin": 9}\n']
        requests += [b'{"argv": ["no-such-program"], "stdin": 0}\n', b'{"argv": [], "stdin": -1}\n']
        with attending(shed_task, trial):
            for request in requests:
                reply = exchange(trial.channel / bridge.COMMANDS, request)
                assert reply.startswith(b'{"returncode": 127, "stdout": 0}\nin-world: ')
            open_the_shed(trial)
        assert graded(shed_task, trial) == ("passed", {"reward": 1})

    def test_command_that_outlives_the_agent_costs_no_verdict(self, shed_task, trial, monkeypatch):
        monkeypatch.setattr(sidecar, "COMMAND_SECONDS", 3)
        endless = ["sh", "-c", "touch $DEGENBENCH_OUTPUT/started; sleep 1000"]
        with attending(shed_task, trial), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(trial.channel / bridge.COMMANDS))
            connection.sendall(json.dumps({"argv": endless, "stdin": 0}).encode() + b"\n")
            wait_until((trial.workspace / "output/started").exists)
        assert graded(shed_task, trial) == ("failed", {"reward": 0})


def test_each_step_of_a_chain_is_graded_and_the_last_grades_them_all(
    trial, tmp_path, tmp_path_factory, monkeypatch
):
    register_toy_chains(tmp_path_factory, monkeypatch)
    task = degenbench.generate("words", seed=1, out=tmp_path / "task")
    lines = [(step.public / "line").read_text() for step in task.steps]
    program, earlier = trial.workspace / "output/words.py", []
    with attending(task, trial):
        for step, text in zip(task.steps[1:], (lines[0], lines[1]), strict=True):
            program.write_text(text)
            trial.finish.touch()
            wait_until(lambda: not trial.finish.exists())
            verifier.grade(task, trial.evidence, trial.logs)
            earlier.append({it.name: json.loads(it.read_bytes()) for it in trial.logs.iterdir()})
            shutil.rmtree(trial.workspace / "input")
            shutil.copytree(step.public, trial.workspace / "input")
        program.write_text("".join(lines))
    assert [(it["reward.json"], it["step.json"]["isolated_pass_rate"]) for it in earlier] == [
        ({"reward": 1}, 1),
        ({"reward": 0}, 1),
    ]
    assert "expected" not in json.dumps(earlier)
    assert graded(task, trial) == ("failed", {"reward": 0})
    steps = json.loads((trial.logs / "verdict.json").read_bytes())["steps"]
    assert [step["solved"] for step in steps] == [True, False, True]
