import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import degenbench
from support.machine import cli, cli_json, command_line, wait_until
from support.manual import page_blocks, run_as_written
from support.toys import register_toys

JOURNAL = Path("runs/.degenbench-regrade.jsonl")


@pytest.fixture
def store(tmp_path, tmp_path_factory, monkeypatch):
    """Stores runs in runs/ under a checker that passes any word; later ones are strict."""
    register_toys(tmp_path_factory, monkeypatch)
    monkeypatch.chdir(tmp_path)
    task = degenbench.generate("room", seed=1, out="tasks/deep/one")

    def store_run(name, word=None, extra=None):
        answer = tmp_path_factory.mktemp("answer")
        (answer / "board").write_text(word or (task.public / "word").read_text())
        if extra:
            (answer / extra).touch()
        with monkeypatch.context() as patch:
            patch.setenv("TOY_CHECKER", "lax")
            degenbench.record(task, answer, out=f"runs/{name}")
        return Path("runs", name)

    return store_run


def regrade(**options):
    return degenbench.regrade("runs", tasks="tasks", **options)


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def record_of(run):
    return json.loads((run / "record.json").read_bytes())


def interrupt_at(stop):
    def progress(done, total):
        if done == stop:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stricter_checker_changes_the_wrong_run_and_keeps_its_old_record(store, jobs):
    right, wrong = store("right"), store("wrong", "other")
    (wrong / "record.json").write_text(json.dumps({**record_of(wrong), "mine": 1}))
    (wrong / "record.json").chmod(0o600)
    untouched, old = files_in(right), (wrong / "record.json").read_bytes()
    code, found = cli_json("regrade", "runs", "--tasks", "tasks", "--jobs", jobs)
    (change,) = found["changed"]
    assert (code, found["runs"], found["unchanged"], found["updated"]) == (0, 2, 1, 1)
    assert (change["run"], change["before"]["reward"]) == ("runs/wrong", 1.0)
    assert (change["after"]["reward"], change["after"]["failed_checks"]) == (0.0, ["word"])
    assert (files_in(right), (wrong / "record.1.json").read_bytes()) == (untouched, old)
    new = record_of(wrong)
    assert (new["verdict"]["outcome"], new["mine"]) == ("failed", 1)
    assert "record.1.json" in degenbench.Record.model_validate(new).notes[-1]
    assert (wrong / "record.json").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir("runs")) == ["right", "wrong"]


def test_each_finished_call_is_a_new_pass_and_every_old_verdict_stays(store, monkeypatch):
    run = store("wrong", "other")
    assert (len(regrade().changed), len(regrade().changed)) == (1, 0)
    monkeypatch.setenv("TOY_CHECKER", "lax")
    assert len(regrade().changed) == 1
    records = (json.loads(path.read_bytes()) for path in sorted(run.glob("record*")))
    assert [each["verdict"]["outcome"] for each in records] == ["passed", "failed", "passed"]


def test_a_new_checker_version_is_recorded_but_is_no_change(store):
    run = store("right")
    _, found = cli_json("regrade", ".", "--jobs", 1, env={"TOY_VERSION": "2"})
    assert (found["changed"], found["updated"]) == ([], 1)
    assert record_of(run)["verdict"]["checker_version"] == 2


def test_a_dry_run_lists_names_as_text_and_writes_nothing(store):
    store(os.fsdecode(b"\x1b[2J\xff"), "other")
    before = files_in(".")
    result = cli("regrade", "runs", "--tasks", "tasks", "--dry-run", "--jobs", 1)
    assert r"runs/\x1b[2J\udcff  passed  failed (0)  word now fails" in result.stdout
    assert files_in(".") == before
    assert len(regrade().changed) == 1


def test_tasks_are_found_by_digest_wherever_they_lie(store):
    run = store("right")
    assert [each.kind for each in degenbench.regrade("runs").skipped] == ["no_task"]
    degenbench.generate("room", seed=2, out="runs/another")
    assert [each.kind for each in degenbench.regrade("runs").skipped] == ["no_task"]
    shutil.copytree("tasks/deep/one", "runs/renamed")
    (Path("tasks/deep/one/public/word")).write_text("damaged")
    assert (regrade().unchanged, degenbench.regrade(run).unchanged) == (1, 1)
    shutil.rmtree("runs/renamed")
    assert "damaged task" in regrade().skipped[0].reason


def test_each_run_counts_once_and_none_that_a_solver_planted(store):
    run = store("right")
    shutil.copytree(run, "planted/inner")
    degenbench.record("tasks/deep/one", "planted", out="runs/planter")
    Path("runs/link").symlink_to("right")
    Path("runs/loop").symlink_to("..")
    shutil.rmtree("planted")
    found = degenbench.regrade(["runs", run, Path("runs").resolve()], tasks="tasks")
    assert (found.runs, found.unchanged) == (2, 2)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda run: (run / "submission/board").write_text("x"), "submission/board"),
        (lambda run: (run / "submission/new").touch(), "submission/new"),
        (lambda run: shutil.rmtree(run / "submission"), "submission/board"),
        (lambda run: (run / "record.json").write_text('{"format": 1, "ta'), "not JSON"),
        (lambda run: (run / "record.json").write_text("[" * 100_000), "not JSON"),
        (lambda run: (run / "record.json").write_text("{}"), "degenbench_version"),
        (lambda run: (run / "record.json").write_text('{"format": 2}'), "upgrade"),
    ],
)
def test_a_damaged_run_is_named_and_left_alone(store, damage, reason):
    damage(run := store("damaged"))
    store("right")
    before = files_in(run)
    found = regrade()
    assert (found.unchanged, [each.kind for each in found.skipped]) == (1, ["damaged"])
    assert reason in found.skipped[0].reason
    assert files_in(run) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_that_an_editor_saved_still_works(store, encoding):
    path = store("wrong", "other") / "record.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert len(regrade().changed) == 1


@pytest.mark.parametrize(("mood", "exit_code"), [("unavailable", 3), ("crash", 4)])
def test_trouble_on_our_side_never_replaces_a_verdict(store, mood, exit_code):
    store("right")
    before = files_in("runs")
    code, found = cli_json("regrade", ".", "--jobs", 1, env={"TOY_CHECKER": mood})
    assert (code, len(found["skipped"]), files_in("runs")) == (exit_code, 1, before)


@pytest.mark.usefixtures("namespaces")
def test_a_checker_error_is_made_good_but_a_world_that_never_started_is_not(store, monkeypatch):
    for name, mood in (("checker", "crash"), ("world", "no world")):
        with monkeypatch.context() as patch:
            patch.setenv("TOY_CHECKER", mood)
            degenbench.run("tasks/deep/one", out=f"runs/{name}")
    found = regrade()
    assert [(c.before.outcome, c.after.outcome) for c in found.changed] == [("error", "passed")]
    assert [(each.run, each.kind) for each in found.skipped] == [("runs/world", "never_ran")]


@pytest.mark.usefixtures("namespaces")
def test_observations_waivers_and_dropped_empty_folders(example_task, run_copy, tmp_path):
    degenbench.record(
        example_task, run_copy / "submission", out=tmp_path / "waived", outputs_only=True
    )
    degenbench.run(example_task, command=["true"], out=tmp_path / "idle")
    (tmp_path / "idle/submission").rmdir()
    quiz = degenbench.generate("nntp", seed=1, condition="knowledge", out=tmp_path / "quiz")
    degenbench.run(quiz, out=tmp_path / "answered")
    found = degenbench.regrade(tmp_path, tasks=[example_task])
    assert (found.runs, found.unchanged, found.updated) == (4, 4, 0)


def test_a_run_that_kills_its_workers_is_an_error_and_the_rest_is_done(store, monkeypatch):
    for name in "abc":
        store(name, "other", extra="die" if name == "b" else None)
    monkeypatch.setenv("TOY_CHECKER", "die")
    found = regrade(jobs=2)
    assert [each.run for each in found.changed] == ["runs/a", "runs/c"]
    assert [(each.run, each.kind) for each in found.skipped] == [("runs/b", "error")]


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 2), (signal.SIGKILL, 1)])
def test_a_second_call_resumes_and_lists_every_change(store, stop, jobs):
    runs = [store(name, "other", extra="hold" if name == "c" else None) for name in "abcd"]
    with subprocess.Popen(
        command_line("regrade", "runs", "--tasks", "tasks", "--jobs", jobs),
        env={**os.environ, "TOY_CHECKER": "hold"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        try:
            wait_until(lambda: JOURNAL.exists() and JOURNAL.read_text().count("\n") == 2)
            with pytest.raises(degenbench.UsageError, match="another call"):
                regrade()
        finally:
            first.send_signal(stop)
    assert first.returncode == (130 if stop == signal.SIGINT else -stop)
    with JOURNAL.open("a") as journal:
        journal.write('{"format":1,"key":"cut o')
    found = regrade()
    assert (found.resumed, [each.run for each in found.changed]) == (2, list(map(str, runs)))
    assert [len(list(run.glob("record*"))) for run in runs] == [2] * 4
    assert not JOURNAL.exists()


def test_a_change_that_was_journaled_but_not_stored_is_made_on_resuming(store):
    run = store("a", "other")
    with pytest.raises(KeyboardInterrupt):
        regrade(progress=interrupt_at(1))
    shutil.copy(run / "record.1.json", run / "record.json")
    found = regrade()
    assert (found.resumed, len(found.changed)) == (1, 1)
    assert (record_of(run)["verdict"]["outcome"], len(list(run.glob("record*")))) == ("failed", 2)


def test_resuming_trusts_no_result_of_another_record_or_checker(store):
    for name in "abc":
        store(name)
    with pytest.raises(KeyboardInterrupt):
        regrade(progress=interrupt_at(2))
    journal = JOURNAL.read_bytes()
    shutil.rmtree("runs/a")
    store("a", "other")
    found = regrade()
    assert (found.resumed, [each.run for each in found.changed]) == (1, ["runs/a"])
    JOURNAL.write_bytes(journal)
    _, found = cli_json("regrade", "runs", "--tasks", "tasks", env={"TOY_VERSION": "2"})
    assert (found["resumed"], found["updated"]) == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent"], "does not exist"),
        (["tasks"], "there is no run"),
        (["runs", "--tasks", "absent"], "does not exist"),
        (["runs", "--jobs", "0"], "from 1 to"),
    ],
)
def test_a_wrong_call_is_refused(store, arguments, complaint):
    store("right")
    code, document = cli_json("regrade", *arguments)
    assert (code, complaint in document["error"], os.listdir("runs")) == (2, True, ["right"])


@pytest.mark.parametrize("jobs", [None, 2])
def test_verify_many_takes_pairs_triples_and_runs(example_task, run_copy, tmp_path, jobs):
    submission, observed = run_copy / "submission", run_copy / "observed"
    (tmp_path / "empty").mkdir()
    broken = shutil.copytree(example_task.path, tmp_path / "broken/task")
    (broken / "task.json").write_text("{")
    items = [
        (example_task, submission, observed),
        (str(example_task.path), run_copy),
        run_copy,
        (example_task, submission, None),
        [example_task, tmp_path / "empty"],
        (broken, run_copy),
    ]
    verdicts = list(degenbench.verify_many(iter(items), tasks=example_task, jobs=jobs))
    assert verdicts[:3] == [degenbench.verify(example_task, run_copy)] * 3
    assert [each.outcome for each in verdicts[3:]] == ["unavailable", "not_attempted", "error"]
    with pytest.raises(degenbench.UsageError, match="does not exist"):
        list(degenbench.verify_many([(example_task, tmp_path / "absent")], jobs=jobs))


def test_verify_many_finds_a_task_beside_its_run_and_waives_on_request(example_run, example_task):
    items = [example_run, (example_task, example_run / "submission")]
    verdicts = degenbench.verify_many(items, outputs_only=True)
    assert [(each.reward, each.waived) for each in verdicts] == [(1.0, ()), (1.0, ("trace",))]


def test_verify_many_resumes_but_not_for_a_folder_with_new_contents(store, monkeypatch):
    items = [("tasks/deep/one", store(name) / "submission") for name in "abc"]
    verdicts = degenbench.verify_many(items, out="verdicts.jsonl")
    next(verdicts), next(verdicts)
    lines = map(json.loads, Path("verdicts.jsonl").read_text().splitlines())
    assert [line["verdict"]["outcome"] for line in lines] == ["passed"] * 2
    del verdicts
    (items[0][1] / "board").write_text("other")

    def outcomes():
        return [each.outcome for each in degenbench.verify_many(items, out="verdicts.jsonl")]

    with monkeypatch.context() as patch:
        patch.setenv("TOY_CHECKER", "crash")
        assert outcomes() == ["error", "passed", "error"]
    assert outcomes() == ["failed", "passed", "passed"]


@pytest.mark.parametrize("text", ["my notes", "my notes\n", '{"format":1,"key":"k"}\n'])
def test_verify_many_leaves_another_file_alone(example_run, tmp_path, text):
    (out := tmp_path / "mine").write_text(text)
    with pytest.raises(degenbench.UsageError, match="not a result of ours"):
        list(degenbench.verify_many([example_run], out=out))
    assert out.read_text() == text


@pytest.mark.parametrize("items", ["runs", [("task",)], [None]])
def test_verify_many_refuses_other_items(items):
    with pytest.raises(degenbench.UsageError):
        list(degenbench.verify_many(items))


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    printed = run_as_written(page_blocks("regrading.md", "sh")[0])
    assert printed.endswith("1 runs: 0 changed, 1 unchanged, 0 skipped\n")
    Path("script.py").write_text(*page_blocks("regrading.md", "python"))
    subprocess.run([sys.executable, "script.py"], check=True)
    assert Path("verdicts.jsonl").read_text().count("\n") == 2
