"""Planning, resuming and reporting a job."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import degenbench
from degenbench import UsageError
from support.chat_endpoint import scripted_endpoint, shell
from support.machine import cli, cli_json, command_line, wait_until

SOLUTION = 'cp "$DEGENBENCH_INPUT/word" "$ROOM/board"'


def test_one_command_gives_a_models_profile():
    with scripted_endpoint({"content": "Answer: A"}) as (url, _):
        options = [
            "--seeds",
            "0:2",
            "--preset",
            "easy",
            "--condition",
            "all",
            "--attempts",
            2,
            "--jobs",
            2,
        ]
        described = ["--describe", "series=S", "--describe", "stage=pretrained"]
        code, report = cli_json(
            "eval", "nntp", *options, *described, "--out", "job", "--model", "m", "--base-url", url
        )
    assert (code, [each["label"] for each in report["configurations"]]) == (0, ["m"])
    assert [
        (cell["condition"], cell["tasks"], cell["of_tried"]["total"]) for cell in report["cells"]
    ] == [(condition, 2, 4) for condition in ("guided", "independent", "knowledge")]
    assert sum(point["cell"] is not None for point in report["profile"]) == 3
    assert degenbench.regrade("job").unchanged == 12


def test_stored_tasks_are_taken_by_the_folder_and_a_command_follows_them():
    degenbench.generate_set("room", seeds=range(3), out="tasks")
    for name, solver in {"oracle": ["--oracle"], "sh": ["--", "sh", "-c", SOLUTION]}.items():
        printed = cli("eval", "tasks/", "--jobs", 1, "--out", name, *solver, check=True).stdout
        assert "3 passed" in printed
    assert degenbench.report([".", *Path("sh/runs").iterdir()]).outcomes["passed"] == 6


def test_a_job_that_is_killed_again_and_again_makes_each_attempt_once():
    draw, finished = random.Random(1), {}
    with scripted_endpoint(shell(f"{SOLUTION}; sleep 0.1")) as (url, _):
        options = [
            "--seeds",
            "0:8",
            "--attempts",
            3,
            "--out",
            "job",
            "--model",
            "m",
            "--base-url",
            url,
        ]
        for jobs, number in [
            (1, signal.SIGKILL),
            (2, signal.SIGINT),
            (2, signal.SIGKILL),
            (1, signal.SIGKILL),
        ]:
            before = len(finished)
            with subprocess.Popen(
                command_line("eval", "room", *options, "--jobs", jobs),
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                wait_until(lambda before=before: len(list(Path("job/runs").glob("[!.]*"))) > before)
                time.sleep(draw.uniform(0, 0.3))
                process.send_signal(number)
            outcomes = degenbench.report("job").outcomes
            assert (outcomes["passed"] + outcomes["unfinished"], outcomes["unfinished"] > 0) == (
                24,
                True,
            )
            for path in Path("job/runs").glob("[!.]*/record.json"):
                finished.setdefault(path, path.stat().st_ino)
        code, report = cli_json("eval", "room", *options)
    assert (code, Counter(run["outcome"] for run in report["runs"])) == (0, {"passed": 24})
    assert {path: path.stat().st_ino for path in finished} == finished
    assert (len(os.listdir("job/runs")), len(os.listdir("job/tasks"))) == (24, 8)


def test_what_a_kill_left_beside_a_finished_attempt_goes_on_resuming():
    degenbench.evaluate("room", seeds=[0], out="job", oracle=True)
    whole = sorted(Path("job").glob("*/*"))
    for path in whole:
        path.with_name(f".degenbench-unfinished-{path.name}-turn").mkdir()
    degenbench.evaluate("room", seeds=[0], out="job", oracle=True)
    assert (len(whole), sorted(Path("job").glob("*/*"))) == (2, whole)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"attempts": 2}, "attempts = 1, not 2"),
        ({"seeds": [1]}, "other tasks"),
        ({"key": b"k" * 32}, "other tasks"),
        ({"budget": degenbench.Budget(turns=5)}, "limit on turns = 100, not 5"),
        ({"solver": {"stage": "pretrained"}}, "stage"),
        ({"oracle": False, "command": ["true"]}, "command"),
    ],
)
def test_other_settings_are_refused(change, named):
    options = {"seeds": [0], "out": "job", "oracle": True}
    degenbench.evaluate("room", **options)
    with pytest.raises(UsageError, match=re.escape(named)):
        degenbench.evaluate("room", **options | change)
    assert degenbench.evaluate("room", **options, jobs=1).outcomes["passed"] == 1


def test_an_agent_is_any_function_of_an_episode():
    class RateLimited(Exception):
        status_code = 429

    fates = iter([None, None, RateLimited("wait"), ZeroDivisionError("a bug")])

    def agent(episode):
        episode.exec(["sh", "-c", SOLUTION])
        if fate := next(fates, None):
            raise fate

    async def later(episode):
        await episode.exec_async(["sh", "-c", SOLUTION])

    tallies = []
    options = {"seeds": range(4), "jobs": 2, "progress": lambda tally: tallies.append(tally.done)}
    first = degenbench.evaluate("room", out="job", agent=agent, **options)
    assert sorted(run.stop for run in first.runs) == [
        "crashed",
        "finished",
        "finished",
        "unavailable",
    ]
    assert tallies == [1, 2, 3, 4]
    assert degenbench.evaluate("room", out="job", agent=agent, **options).outcomes["passed"] == 4
    assert degenbench.evaluate("room", out="other", agent=later, **options).outcomes["passed"] == 4


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["room"], "name one solver"),
        (["room", "--oracle", "--", "true"], "name one solver"),
        (["room", "--model", "m"], "--base-url"),
        (["room", "--model", "m", "--base-url", "localhost:8000"], "such as http://"),
        (["room", "--oracle", "--attempts", "0"], "one or more a task"),
        (["rooom", "--oracle"], "did you mean 'room'"),
        (["room", "--oracle", "--refusal", "("], "no regular expression"),
        (["room", "--share", ".", "--", "true"], "could read the answers"),
    ],
)
def test_a_wrong_call_makes_no_job(arguments, complaint):
    result = cli("eval", "--out", "job", *arguments)
    assert (result.returncode, complaint in result.stderr, os.path.exists("job")) == (
        2,
        True,
        False,
    )


def test_a_folder_that_is_no_job_is_left_alone():
    Path("job/mine").mkdir(parents=True)
    with pytest.raises(UsageError, match="not empty"):
        degenbench.evaluate("room", out="job", oracle=True)
