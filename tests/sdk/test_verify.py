import asyncio
import json
import locale
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import degenbench
from degenbench import UsageError, verify


def test_a_run_folder_stands_for_submission_and_observed(example_task, example_run):
    verdict = verify(example_task, example_run)
    assert (verdict.outcome, verdict.checker_version) == ("passed", 2)
    assert verdict == verify(
        str(example_task.path), f"{example_run}/submission", observed=f"{example_run}/observed"
    )


def test_without_observations_nothing_passes_by_default(example_task, example_run, tmp_path):
    submission = example_run / "submission"
    for observed in (None, tmp_path):
        verdict = verify(example_task, submission, observed=observed)
        assert (verdict.outcome, verdict.reward) == ("unavailable", None)
        assert "--outputs-only" in verdict.reason
    waived = verify(example_task, submission, outputs_only=True)
    assert (waived.outcome, waived.waived) == ("passed", ("trace",))


def test_observations_of_another_task_do_not_count(example_task, example_run, tmp_path):
    other = degenbench.generate("nntp", seed=15, preset="nntp-014", out=tmp_path / "task")
    degenbench.run(other, out=tmp_path / "run")
    verdict = verify(example_task, example_run / "submission", observed=tmp_path / "run/observed")
    assert verdict.outcome == "unavailable"


def test_a_submission_cannot_bring_its_own_observations(example_task, run_copy):
    record = json.loads((run_copy / "record.json").read_text())
    record["task"]["instance"] = "a guess"
    (run_copy / "record.json").write_text(json.dumps(record))
    assert verify(example_task, run_copy).outcome == "failed"


def test_an_empty_folder_is_no_attempt_but_a_missing_one_is_a_wrong_call(example_task, tmp_path):
    assert verify(example_task, tmp_path).outcome == "not_attempted"
    with pytest.raises(UsageError, match="does not exist"):
        verify(example_task, tmp_path / "typo")
    with pytest.raises(UsageError, match="not a task folder"):
        verify(tmp_path, tmp_path)
    with pytest.raises(UsageError, match="unknown back end"):
        verify(example_task, tmp_path, backend="qemu")


@pytest.mark.parametrize("name", ["task.json", "private/truth.json", "public/catalog.json"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_text("[]")])
def test_a_damaged_task_is_our_error(example_task, example_run, tmp_path, name, damage):
    task = shutil.copytree(example_task.path, tmp_path / "task")
    damage(task / name)
    verdict = verify(task, example_run)
    assert (verdict.outcome, verdict.reward) == ("error", None)
    assert name in verdict.reason


def test_damage_after_loading_is_noticed(example_task, example_run, tmp_path):
    task = degenbench.load(shutil.copytree(example_task.path, tmp_path / "task"))
    assert verify(task, example_run).outcome == "passed"
    truth = task.private / "truth.json"
    truth.write_bytes(truth.read_bytes().replace(b"1", b"2"))
    assert verify(task, example_run).outcome == "error"


def test_from_threads_and_an_event_loop_without_changing_the_process(example_task, example_run):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGALRM)]
        return os.getcwd(), locale.setlocale(locale.LC_ALL), handlers, dict(os.environ)

    async def inside_a_loop():
        return verify(example_task, example_run)

    before = state()
    with ThreadPoolExecutor(8) as pool:
        verdicts = set(pool.map(lambda _: verify(example_task, example_run), range(64)))
    assert verdicts == {asyncio.run(inside_a_loop())}
    assert state() == before


def test_a_run_whose_world_failed_is_not_booked_against_the_solver(
    example_task, tmp_path, monkeypatch
):
    def refuse(world):
        raise degenbench.Unavailable("no port is free")

    monkeypatch.setattr(degenbench.World, "__enter__", refuse)
    degenbench.run(example_task, out=tmp_path)
    verdict = verify(example_task, tmp_path)
    assert (verdict.outcome, verdict.reward) == ("unavailable", None)
    assert "no port is free" in verdict.reason


def test_a_record_among_the_submissions_files_is_just_a_file(example_task, run_copy):
    record = json.loads((run_copy / "record.json").read_bytes())
    record["task"] = {"instance": example_task.instance}
    record["verdict"] |= {"outcome": "unavailable", "reward": None}
    (run_copy / "submission/record.json").write_text(json.dumps(record))
    (run_copy / "submission/station-archive.tar").unlink()
    verdict = verify(example_task, run_copy / "submission", observed=run_copy / "observed")
    assert verdict.outcome == "failed"


def test_a_submission_with_a_sparse_file_of_100_gib_has_failed(example_task, run_copy):
    with (run_copy / "submission/stray").open("wb") as file:
        file.truncate(100 << 30)
    verdict = verify(example_task, run_copy)
    assert (verdict.outcome, "larger than" in verdict.feedback()) == ("failed", True)


def test_a_run_may_lose_its_submission_only_if_that_was_empty(example_task, run_copy, tmp_path):
    (tmp_path / "nothing").mkdir()
    degenbench.record(example_task, tmp_path / "nothing", out=tmp_path / "idle")
    for run in (tmp_path / "idle", run_copy):
        shutil.rmtree(run / "submission")
    assert verify(example_task, tmp_path / "idle").outcome == "not_attempted"
    with pytest.raises(UsageError, match="submission does not exist"):
        verify(example_task, run_copy)


@pytest.mark.parametrize("given", [".", "submission"])
def test_a_submission_that_we_may_not_read_is_a_wrong_call(
    example_task, run_copy, monkeypatch, given
):
    # Root could read a folder of any mode.
    monkeypatch.setattr(os, "access", lambda path, mode: path != run_copy / "submission")
    with pytest.raises(UsageError, match="permission denied"):
        verify(example_task, run_copy / given)
