import asyncio
import json
import os
import resource
import secrets
import shutil
import sys
import threading
from contextlib import ExitStack

import pytest

import degenbench
from degenbench import Episode, Sandbox, Unavailable, UsageError
from degenbench_reference.nntp import ORACLE
from support.machine import cli_json, running, wait_until
from support.toys import register_toys

pytestmark = pytest.mark.usefixtures("namespaces")

STEPS = {
    "schema_version": "ATIF-v1.8",
    "agent": {"name": "mine", "version": "1"},
    "steps": [{"step_id": 1, "source": "agent", "message": "done"}],
}


@pytest.fixture
def episode(example_task, tmp_path):
    return Episode(example_task, out=tmp_path / "run", solver="mine")


def shell(episode, script, **options):
    return episode.exec(["sh", "-c", script], **options)


def stored(episode, name):
    return json.loads((episode.out / name).read_bytes())


def commands(episode):
    lines = (episode.out / "commands.jsonl").read_text().splitlines()
    assert json.loads(lines[0]) == {"format": 1}
    return [json.loads(line) for line in lines[1:]]


def test_leaving_the_block_captures_verifies_and_stores(episode, example_task):
    with episode:
        assert episode.instruction == example_task.instruction
        assert sorted(episode.endpoints) == ["mirror", "primary"]
        shell(episode, "echo draft > $DEGENBENCH_OUTPUT/note")
        with pytest.raises(UsageError, match="only after"):
            _ = episode.record
    record = episode.record
    assert (record.verdict.outcome, record.stop, record.solver["name"]) == (
        "failed",
        "finished",
        "mine",
    )
    assert degenbench.Record.model_validate(stored(episode, "record.json")) == record
    assert degenbench.verify(example_task, episode.out) == record.verdict
    assert (episode.out / "submission/note").read_text() == "draft\n"
    for again in (lambda: episode.exec(["true"]), episode.finish, episode.__enter__):
        with pytest.raises(UsageError):
            again()


def test_commands_are_logged_and_make_the_trajectory(episode):
    with episode:
        shell(episode, "cat; echo no >&2; exit 3", stdin=b"\xff in")
        shell(episode, "seq 100000; sleep 600", seconds=1)
    first, second = commands(episode)
    assert first["stdin"].encode(errors="surrogateescape") == b"\xff in"
    assert (first["stdout"], first["stderr"], first["returncode"]) == ("\ufffd in", "no\n", 3)
    assert first["started_at"] < second["started_at"] or first["seconds"] < 0.001
    assert (second["exceeded"], second["seconds"] >= 1) == ("seconds", True)
    assert second["stdout"].startswith("1\n2\n")
    assert "bytes left out" in second["stdout"]
    steps = stored(episode, episode.record.trajectory)["steps"]
    assert [step["tool_calls"][0]["arguments"]["argv"] for step in steps] == [
        first["argv"],
        second["argv"],
    ]
    assert steps[0]["observation"]["results"][0]["content"].endswith("no\n[exit code 3]")


def test_finish_tells_the_record_what_the_harness_knows(episode):
    with episode:
        shell(episode, "true")
        episode.finish("budget", cost={"usd": 0.5}, trajectory=STEPS, claimed=False)
    record = episode.record
    assert (record.stop, record.cost.usd, record.solver["claimed"]) == ("budget", 0.5, False)
    assert (stored(episode, "trajectory.json"), len(commands(episode))) == (STEPS, 1)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"stop": "done"}, "unknown stop"),
        ({"stop": "unavailable"}, "needs a reason"),
        ({"cost": {"dollars": 1}}, "usd"),
        ({"claimed": "yes"}, "true or false"),
    ],
)
def test_a_wrong_call_of_finish_is_refused_and_costs_no_work(episode, options, complaint):
    def work():
        with episode:
            (episode.world.output / "note").touch()
            episode.finish(**options)

    with pytest.raises(UsageError, match=complaint):
        work()
    assert os.listdir(episode.out / "submission") == ["note"]


@pytest.mark.parametrize(
    ("error", "stop", "outcome"),
    [
        (RuntimeError("the cause"), "crashed", "failed"),
        (KeyboardInterrupt("the cause"), "unavailable", "unavailable"),
        (Unavailable("the cause"), "unavailable", "unavailable"),
    ],
)
def test_an_exception_keeps_the_work_and_says_why(episode, error, stop, outcome):
    def work():
        with episode:
            shell(episode, "touch $DEGENBENCH_OUTPUT/note")
            raise error

    with pytest.raises(type(error)) as raised:
        work()
    record = episode.record
    assert (raised.value, record.stop, record.verdict.outcome) == (error, stop, outcome)
    assert "the cause" in record.verdict.reason + "".join(record.notes)
    assert os.listdir(episode.out / "submission") == ["note"]


def test_an_outage_is_not_tried_however_the_run_is_read(episode, example_task, tmp_path):
    with episode:
        shell(episode, "touch $DEGENBENCH_OUTPUT/note")
        episode.finish("unavailable", reason="HTTP 503")
    options = ("--stop", "unavailable", "--reason", "HTTP 503", "--out", tmp_path / "recorded")
    code, recorded = cli_json("record", example_task.path, episode.out / "submission", *options)
    assert (code, recorded["verdict"]) == (3, episode.record.verdict.model_dump(mode="json"))
    assert (recorded["verdict"]["reward"], recorded["verdict"]["reason"]) == (None, "HTTP 503")
    degenbench.regrade(tmp_path, tasks=[example_task.path])
    assert [run.outcome for run in degenbench.report(tmp_path).runs] == ["unavailable"] * 2
    assert degenbench.verify(example_task, episode.out).outcome == "unavailable"


def test_a_missing_sandbox_is_no_failure_even_if_the_harness_swallows_it(episode, monkeypatch):
    def missing(wanted):
        raise Unavailable("no sandbox")

    monkeypatch.setattr("degenbench._sandbox.on_demand.best_level", missing)
    with episode, pytest.raises(Unavailable):
        episode.exec(["true"])
    assert (episode.record.verdict.outcome, episode.record.verdict.reason) == (
        "unavailable",
        "no sandbox",
    )


def test_a_world_that_cannot_start_is_stored_and_raised(tmp_path_factory, monkeypatch, tmp_path):
    register_toys(tmp_path_factory, monkeypatch)
    task = degenbench.generate("room", seed=1, out=tmp_path / "task")
    monkeypatch.setenv("TOY_CHECKER", "no world")
    episode = Episode(task, out=tmp_path / "run")
    with pytest.raises(Unavailable, match="locked"), episode:
        pytest.fail("the solver was put to work")
    assert stored(episode, "record.json")["verdict"]["outcome"] == "unavailable"


def test_no_world_starts_for_a_run_that_cannot_be_stored(episode):
    (episode.out / "mine").mkdir(parents=True)
    with pytest.raises(UsageError, match="not empty"), episode:
        pytest.fail("the solver was put to work")


def test_a_command_that_still_runs_is_stopped_and_logged(episode):
    with episode:
        script = "touch $DEGENBENCH_OUTPUT/started; sleep 600"
        (thread := threading.Thread(target=shell, args=[episode, script])).start()
        wait_until((episode.world.output / "started").exists)
    thread.join()
    assert [command["exceeded"] for command in commands(episode)] == ["seconds"]


def test_in_an_event_loop_a_cancelled_command_stops(episode):
    marker = f"600.{secrets.randbelow(10**9)}"

    async def work():
        async with episode:
            command = asyncio.create_task(episode.exec_async(["sleep", marker]))
            await asyncio.to_thread(wait_until, lambda: running(f"sleep\0{marker}"))
            command.cancel()
            await asyncio.to_thread(wait_until, lambda: not running(f"sleep\0{marker}"))
            return await episode.exec_async(["echo", "still here"])

    assert asyncio.run(work()).stdout == b"still here\n"
    assert episode.record.verdict.outcome == "not_attempted"


def test_an_episode_cancelled_again_and_again_while_it_starts_is_stored(episode):
    async def work():
        entering = asyncio.create_task(episode.__aenter__())
        while not entering.done():
            await asyncio.sleep(0)
            entering.cancel()
        await asyncio.to_thread(wait_until, lambda: episode.is_stored)

    asyncio.run(work())
    assert episode.record.verdict.outcome == "unavailable"


def test_background_processes_last_until_the_end_and_no_longer(example_task, tmp_path, isolation):
    marker = f"600.{secrets.randbelow(10**9)}"
    with Episode(example_task, out=tmp_path, sandbox=Sandbox(level=isolation)) as episode:
        shell(episode, f"sleep {marker} & echo $! > $TMPDIR/pid")
        assert shell(episode, "kill -0 $(cat $TMPDIR/pid)").returncode == 0
    assert not running(f"sleep\0{marker}")


def test_a_limit_ends_the_sandbox_but_not_the_episode(example_task, tmp_path):
    with Episode(example_task, out=tmp_path, sandbox=Sandbox(output=1 << 20)) as episode:
        assert shell(episode, "truncate -s 600k a b").exceeded == "output"
        ended = shell(episode, "ls")
    assert (ended.stdout, ended.exceeded) == (b"a\nb\n", None)


def test_a_script_runs_without_a_first_line_and_as_last_saved(episode, tmp_path):
    (script := tmp_path / "solve").touch(0o755)
    with episode:
        for word in ("one", "other"):
            script.write_text(f"echo {word}")
            assert episode.exec([script]).stdout.decode().strip() == word


def test_a_python_that_is_named_late_still_runs(episode, tmp_path):
    (tmp_path / "env/bin").mkdir(parents=True)
    (tmp_path / "env/bin/python").symlink_to(os.path.realpath(sys.executable))
    shutil.copy(f"{sys.prefix}/pyvenv.cfg", tmp_path / "env")
    with episode:
        episode.exec(["true"])
        ended = episode.exec([tmp_path / "env/bin/python", "-c", "import sys; print(sys.prefix)"])
    assert ended.stdout.decode().strip() == str(tmp_path / "env")


@pytest.fixture
def few_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 100, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.usefixtures("few_descriptors")
def test_64_are_open_at_once_and_none_sees_another(example_task, tmp_path):
    with ExitStack() as stack:
        episodes = [Episode(example_task, out=tmp_path / str(number)) for number in range(64)]
        for number, each in enumerate(episodes):
            shell(stack.enter_context(each), f"touch /tmp/mark-{number}")
        seen = [shell(each, "cd /tmp; ls mark-*").stdout for each in episodes]
        episodes[-1].solve(ORACLE.solve)
    assert seen == [b"mark-%d\n" % number for number in range(64)]
    assert [each.record.verdict.ok for each in episodes] == [False] * 63 + [True]


def test_a_providers_outage_is_no_failure_even_if_nobody_catches_it(episode):
    class InternalServerError(Exception):
        status_code = 503

    with pytest.raises(InternalServerError), episode:
        raise InternalServerError("overloaded")
    assert (episode.record.stop, episode.record.verdict.outcome) == ("unavailable", "unavailable")
