import json
import os
import signal
import subprocess
import sys
import textwrap
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib import import_module
from itertools import count, islice
from pathlib import Path

import pytest

import degenbench
from degenbench._base.pool import map_in_chunks
from support.machine import cli, cli_json, wait_until

WORK = """
import os, signal, sys, time
from pathlib import Path

def chatter(item):
    print("noise", sys.stdin.read(), flush=True)
    return item

def pid_after(seconds):
    time.sleep(seconds)
    return os.getpid()

def die_once_at(fatal, marker, item):
    if item == fatal and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return item

def die_at(fatal, item):
    return os.kill(os.getpid(), signal.SIGKILL) if item == fatal else item

def hold(marker):
    try:
        marker.write_text(str(os.getpid()))
        time.sleep(600)
    finally:
        time.sleep(0.2)
        marker.unlink()
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def work_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "pool_work.py").write_text(WORK)
    return folder


@pytest.fixture
def work(work_folder, monkeypatch):
    monkeypatch.syspath_prepend(work_folder)
    return import_module("pool_work")


def lost(item, death):
    return f"{item}: {death}"


spread = partial(map_in_chunks, lost=lost)


def is_alive(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize("jobs", [None, 1, 3])
def test_results_come_in_order(jobs):
    assert list(spread(str, range(5000), jobs=jobs)) == list(map(str, range(5000)))
    assert list(spread(str, [], jobs=jobs)) == []


def test_one_job_stays_in_this_process_and_two_use_two_others(work):
    assert set(spread(work.pid_after, [0] * 3)) == {os.getpid()}
    assert len(set(spread(work.pid_after, [0.1] * 12, jobs=2)) - {os.getpid()}) == 2


def test_endless_items_are_read_only_a_little_ahead():
    items = count()
    with closing(spread(str, items, jobs=2)) as results:
        assert len(list(islice(results, 20_000))) == 20_000
    assert next(items) <= 25_000


def test_slow_items_after_fast_ones_are_shared_out(work):
    pids = list(spread(work.pid_after, [0] * 100 + [0.3] * 10, jobs=2))
    assert (len(pids), len(set(pids[100:]))) == (110, 2)


def test_work_may_print_and_read(work, capfd):
    assert list(spread(work.chatter, range(3), jobs=2)) == [0, 1, 2]
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("noise")) == ("", 3)


def test_an_error_is_raised_after_the_results_before_it():
    results = []
    with pytest.raises(ValueError, match="invalid literal"):
        results.extend(spread(int, [*"1" * 200, "x", "2"], jobs=2))
    assert results == [1] * 200


def test_a_killed_worker_loses_nothing(work, tmp_path):
    results = spread(partial(work.die_once_at, 300, tmp_path / "died"), range(1000), jobs=2)
    assert list(results) == list(range(1000))
    assert (tmp_path / "died").exists()


def test_an_item_that_kills_every_worker_costs_only_itself(work):
    results = list(spread(partial(work.die_at, 300), range(1000), jobs=2))
    assert results.pop(300) == "300: it ended 3 workers in a row; the last was killed by signal 9"
    assert results == [*range(300), *range(301, 1000)]


def test_workers_that_cannot_start_are_not_blamed_on_the_items(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(degenbench.DegenbenchError, match="cannot start a worker"):
        list(spread(str, range(10), jobs=2))


def start_script(work_folder, body, *arguments):
    """Without a main guard."""
    start = "import sys, pool_work; from degenbench._base.pool import map_in_chunks\n"
    return subprocess.Popen(
        [sys.executable, "-c", start + textwrap.dedent(body), *arguments],
        cwd=work_folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_ctrl_c_lets_the_workers_clean_up(work_folder, tmp_path):
    markers = [tmp_path / "a", tmp_path / "b"]
    body = "list(map_in_chunks(pool_work.hold, map(pool_work.Path, sys.argv[1:]), lost=0, jobs=2))"
    with start_script(work_folder, body, *markers) as script:
        wait_until(lambda: all(path.exists() and path.read_text() for path in markers))
        workers = [path.read_text() for path in markers]
        os.killpg(script.pid, signal.SIGINT)
    assert not any(map(Path.exists, markers))
    assert not any(map(is_alive, workers))


def test_workers_end_when_their_parent_is_killed(work_folder):
    body = """
        for pid in map_in_chunks(pool_work.pid_after, [0.1] * 6000, lost=0, jobs=2):
            print(pid, flush=True)
    """
    with start_script(work_folder, body) as script:
        worker = int(script.stdout.readline())
        assert is_alive(worker)
        script.kill()
    wait_until(lambda: not os.path.exists(f"/proc/{worker}/cwd"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"jobs": 0}, "from 1 to"),
        ({"jobs": 2.0}, "whole number"),
        ({"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"scheduler": ""}, "tcp://HOST:PORT"),
        ({"scheduler": "gopher://127.0.0.1:1"}, "tcp://HOST:PORT"),
    ],
)
def test_wrong_options_are_refused(options, complaint):
    with pytest.raises(degenbench.UsageError, match=complaint):
        list(spread(str, [1], **options))


@pytest.fixture(scope="module")
def one_job_validation():
    return degenbench.validate("nntp", seeds=range(3), preset="easy").model_dump(mode="json")


def test_validation_does_not_depend_on_the_jobs(one_job_validation):
    code, document = cli_json("validate", "nntp", "--seeds", "0:3", "--preset", "easy", "--jobs", 2)
    assert (code, json.dumps(document)) == (0, json.dumps(one_job_validation))


def test_a_stored_task_and_a_wrong_seed_get_through_the_workers(example_task):
    assert degenbench.validate(example_task, jobs=2).ok
    with pytest.raises(degenbench.UsageError, match="not -1"):
        degenbench.validate("nntp", seeds=[-1], jobs=2)


@contextmanager
def dask_cluster(folder, work_folder):
    """A real scheduler and two worker processes. Yields its address and its own process."""
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
            process = subprocess.Popen(
                [*command, "--scheduler-file", file],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": str(work_folder), "TMPDIR": str(folder)},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        from distributed import Client

        with Client(scheduler_file=str(file), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, scheduler


def test_a_dask_cluster(work, work_folder, tmp_path, run_copy, example_task, one_job_validation):
    """One cluster serves all steps, since it is slow to start; the last two take it apart."""
    with dask_cluster(tmp_path, work_folder) as (address, scheduler):
        assert len(set(spread(work.pid_after, [0.1] * 12, scheduler=address)) - {os.getpid()}) == 2
        validation = degenbench.validate("nntp", seeds=range(3), preset="easy", scheduler=address)
        assert validation.model_dump(mode="json") == one_job_validation

        result = cli(
            "regrade", "run", "--tasks", example_task.path, "--scheduler", address, cwd=tmp_path
        )
        assert result.stdout == "1 runs: 0 changed, 1 unchanged, 0 skipped\n"
        (verdict,) = degenbench.verify_many([(example_task, run_copy)], scheduler=address)
        assert verdict.outcome == "passed"
        job = {"seeds": range(3), "out": tmp_path / "job", "scheduler": address}
        assert degenbench.evaluate("nntp", oracle=True, **job).outcomes["passed"] == 3
        with pytest.raises(FileNotFoundError):
            list(spread(os.stat, [tmp_path / "absent"], scheduler=address))

        deadly = partial(work.die_once_at, 300, tmp_path / "died")
        assert list(spread(deadly, range(1000), scheduler=address)) == list(range(1000))
        assert (tmp_path / "died").exists()

        results = spread(work.pid_after, [0.1] * 600, scheduler=address)
        next(results)
        scheduler.kill()
        with pytest.raises(degenbench.Unavailable, match="no answer from the scheduler"):
            list(results)
