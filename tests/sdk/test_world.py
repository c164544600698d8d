import asyncio
import hashlib
import json
import os
import shutil
import socket
import stat
from functools import partial
from urllib.parse import urlsplit

import pytest

import degenbench
from degenbench import UsageError
from degenbench.kit import Mismatch, Submission
from support.machine import cli, cli_json


def greeting(url):
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        return connection.recv(100)[:3]


def test_many_worlds_at_once_and_observed_outlives_them(example_task):
    with example_task.serve() as first, example_task.serve() as second:
        urls = [*first.endpoints.values(), *second.endpoints.values()]
        assert len(set(urls)) == 4
        assert {(urlsplit(url).hostname, greeting(url)) for url in urls} == {("127.0.0.1", b"201")}
    assert (first.observed / "requests.jsonl").exists()
    with pytest.raises(ConnectionRefusedError):
        greeting(urls[0])
    with pytest.raises(UsageError, match="not running"):
        first.exec(["true"])


def test_async_with_and_another_host(example_task):
    async def visit():
        async with example_task.serve(host="127.0.0.7") as world:
            return world.endpoints["mirror"], greeting(world.endpoints["mirror"])

    url, code = asyncio.run(visit())
    assert (urlsplit(url).hostname, code) == ("127.0.0.7", b"201")


def test_old_logs_are_never_added_to(example_task, run_copy):
    with pytest.raises(UsageError, match="not empty"):
        example_task.serve(observed=run_copy / "observed").__enter__()


@pytest.mark.usefixtures("namespaces")
def test_an_agent_loop_of_ones_own(example_task, tmp_path):
    with example_task.serve() as world:
        world.exec(["sh", "-c", 'cat > note; rm "$DEGENBENCH_INPUT/catalog.json"'], stdin=b"kept")
        world.exec(["sh", "-c", 'cp note "$DEGENBENCH_OUTPUT"'])
        submission = world.capture(tmp_path / "submission")
    solver = {"name": "mine", "temperature": 0.5}
    record = degenbench.record(
        example_task, submission, observed=world.observed, solver=solver, out=tmp_path / "run"
    )
    assert (record.verdict.outcome, record.stop) == ("failed", "unknown")
    assert record.solver.items() >= {**solver, "stage": "unknown"}.items()
    assert record.digests["submission/note"] == hashlib.sha256(b"kept").hexdigest()
    assert (
        degenbench.Record.model_validate_json((tmp_path / "run/record.json").read_text()) == record
    )
    observation = json.loads((world.observed / "observation.json").read_text())
    assert observation["changed_inputs"] == ["catalog.json"]
    assert (example_task.public / "catalog.json").exists()


@pytest.mark.usefixtures("namespaces")
def test_a_world_to_work_inside_is_captured(third_party, tmp_path):
    cli("generate", "inside", "--seed", 1, "--out", tmp_path / "task", env=third_party, check=True)
    script = """test $WHERE = in && echo '{"sum":' $(($(paste -sd+ $DEGENBENCH_INPUT/n*))) }"""
    result = cli(
        *("run", tmp_path / "task", "--out", tmp_path / "run", "--", "sh", "-c", script),
        env=third_party,
    )
    assert result.stdout.startswith("passed")
    code, verdict = cli_json("verify", tmp_path / "task", tmp_path / "run", env=third_party)
    assert (code, verdict["checker_version"]) == (0, 7)


def test_a_file_that_cannot_be_read_leaves_its_name(example_task, tmp_path, monkeypatch):
    def refuse(self, path, real=Submission.open, **limits):
        if path == "closed":
            raise Mismatch("closed cannot be read")
        return real(self, path, **limits)

    (tmp_path / "submission").mkdir()
    (tmp_path / "submission/closed").touch()
    # Root could read a file of any mode.
    monkeypatch.setattr(Submission, "open", refuse)
    record = degenbench.record(example_task, tmp_path / "submission", out=tmp_path / "run")
    assert record.notes == ("not stored: closed cannot be read",)
    assert (tmp_path / "run/submission/closed").is_fifo()


def test_a_stored_submission_keeps_what_a_checker_may_look_at(example_task, tmp_path):
    source = tmp_path / "submission"
    source.mkdir()
    (source / "tool").write_text("x")
    (source / "tool").chmod(0o4750)
    os.utime(source / "tool", (5, 7))
    (source / "twin").hardlink_to(source / "tool")
    (source / "link").symlink_to("/etc/passwd")
    (source / os.fsdecode(b"\xff")).touch()
    os.mkfifo(source / "pipe")
    record = degenbench.record(example_task, source, out=tmp_path / "run")
    stored = tmp_path / "run/submission"
    tool = (stored / "tool").stat()
    assert (stat.S_IMODE(tool.st_mode), tool.st_mtime, tool.st_nlink) == (0o750, 7, 2)
    assert os.readlink(stored / "link") == "/etc/passwd"
    files = ["instruction.md", "submission/\\xff", "submission/tool", "submission/twin"]
    assert sorted(record.digests) == files


@pytest.mark.parametrize("place", ["private", "public/new"])
def test_no_output_goes_into_the_task(example_task, example_run, tmp_path, place):
    task = degenbench.load(shutil.copytree(example_task.path, tmp_path / "task"))
    out = task.path / place
    with task.serve() as world:
        for write in (
            partial(world.capture, out, force=True),
            partial(degenbench.record, task, example_run / "submission", out=out, force=True),
            partial(degenbench.run, task, out=out, force=True),
            partial(degenbench.export_harbor, task, out=out, force=True),
            task.serve(observed=out).__enter__,
        ):
            with pytest.raises(UsageError, match="must lie outside"):
                write()
    assert degenbench.diff(example_task.path, task.path).unchanged == 1


def test_a_fault_in_taking_the_world_down_spares_the_work(example_task, tmp_path, monkeypatch):
    def stumble(world, *exception, real=degenbench.World.__exit__):
        real(world)
        raise RuntimeError("a server hangs")

    monkeypatch.setattr(degenbench.World, "__exit__", stumble)
    record = degenbench.run(example_task, out=tmp_path)
    assert (record.verdict.outcome, record.stop) == ("error", "finished")
    assert "a server hangs" in record.verdict.reason
    assert (tmp_path / "submission/station-archive.tar").exists()
