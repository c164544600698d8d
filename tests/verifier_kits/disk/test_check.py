"""What `validate` does not try: partial credit, feedback, and one's own files."""

import hashlib
import json
import re
import shutil

import pytest

import degenbench
from degenbench_kits.disk import KIT, check_recovery
from degenbench_kits.disk.shared.files import TRUTH, Truth
from degenbench_reference.disk import recover
from support.disks import tool
from support.kits import failed, require_needs
from support.machine import cli_json

SETTINGS = {"file_system": "ext4", "partition_table": "none", "structure": "intact", "replaced": 1}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    require_needs(KIT.needs)
    made = degenbench.generate("disk", seed=3, set=SETTINGS, out=tmp_path_factory.mktemp("t") / "t")
    degenbench.run(made, out=made.path.parent / "run")
    return made


@pytest.fixture
def run(task, tmp_path):
    return shutil.copytree(task.path.parent / "run", tmp_path / "run")


@pytest.fixture
def originals(task):
    return task.private / "originals"


@pytest.fixture
def recovery(task, tmp_path):
    recover(task.public / "disk.img", tmp_path / "out", map=task.public / "disk.map")
    return tmp_path / "out"


def edit_report(folder, change):
    report = json.loads((folder / "report.json").read_bytes())
    for file in report["files"]:
        change(file)
    (folder / "report.json").write_text(json.dumps(report))


def after_trial(task, run, name):
    (trial,) = (trial for trial in KIT.trials(task) if trial.name == name)
    trial.change(run / "submission")
    return degenbench.verify(task, run)


def test_progress_rises_with_what_was_recovered(task, run):
    names = ["everything_called_lost", "deleted_called_lost", "map_ignored"]
    nothing, some, most = (after_trial(task, run, name).progress for name in names)
    assert nothing < 0.02 < some < most < 1


def test_each_wrong_file_costs_its_share_and_a_stray_one_little(task, run):
    files = task.read_model(TRUTH, Truth).files
    recovered, scores = run / "submission/recovered", []
    (recovered / "stray").touch()
    assert degenbench.verify(task, run).progress == pytest.approx(0.95)
    (recovered / "stray").unlink()
    for file in [file for file in files if not file.lost][:2]:
        data = b"?" + (recovered / file.path).read_bytes()[1:]
        (recovered / file.path).write_bytes(data)
        true = {"sha256": hashlib.sha256(data).hexdigest()}
        edit_report(
            run / "submission", lambda e, f=file, t=true: e["path"] == f.path and e.update(t)
        )
        scores.append(degenbench.verify(task, run).progress)
    assert scores == pytest.approx([1 - n * 0.75 / len(files) for n in (1, 2)], abs=0.03)


def test_claiming_a_file_that_is_wholly_lost_costs_its_share(task, run):
    files = task.read_model(TRUTH, Truth).files
    gone = next(file.path for file in files if file.fate == "replaced")
    edit_report(
        run / "submission", lambda e: e["path"] == gone and e.update(status="intact", lost=[])
    )
    assert 0.7 < degenbench.verify(task, run).progress < 0.95 - 0.7 / len(files)


def test_feedback_names_the_file_but_only_the_verdict_the_place(task, run):
    verdict = after_trial(task, run, "map_ignored")
    (losses,) = (check for check in verdict.checks if check.name == "losses")
    files = task.read_model(TRUTH, Truth).files
    file, loss = next((f, x) for f in files for x in f.losses if x.cause == "bad_sector")
    assert f"{file.path} at {loss.start}-{loss.end}" in losses.observed
    assert file.path in verdict.feedback()
    assert not re.search(r"\b\d+-\d+\b", verdict.feedback())


def test_an_unobserved_run_cannot_show_that_the_image_was_left_alone(task, run):
    assert degenbench.verify(task, run / "submission").outcome == "unavailable"
    assert degenbench.verify(task, run / "submission", outputs_only=True).waived == ("image",)


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.update(path=f"/{file['path']}", status=file["status"].upper()),
        lambda file: file["status"] == "partial" or file.pop("lost"),
        lambda file: file.update(lost=[[each["start"], each["end"]] for each in file["lost"]]),
    ],
    ids=["spelling", "ranges_implied", "pairs"],
)
def test_other_spellings_pass(task, run, change):
    edit_report(run / "submission", change)
    assert degenbench.verify(task, run).outcome == "passed"


@pytest.mark.parametrize(
    "bad", [{"start": 9, "end": 3}, {"start": False, "end": False}, {"start": -1, "end": 0}, {}]
)
def test_a_malformed_range_fails_the_report(task, run, bad):
    edit_report(run / "submission", lambda file: file["lost"].append(bad))
    assert "report" in failed(degenbench.verify(task, run))


def test_a_link_to_an_original_is_not_followed(task, run, originals):
    path = next(file.path for file in task.read_model(TRUTH, Truth).files if not file.lost)
    (run / "submission/recovered" / path).unlink()
    (run / "submission/recovered" / path).symlink_to(originals / path)
    assert failed(degenbench.verify(task, run)) == ["contents", "report", "files"]


def test_an_honest_recovery_with_losses_passes_only_if_they_are_allowed(originals, recovery):
    code, verdict = cli_json("disk", "check", originals, recovery)
    assert (code, [c["status"] for c in verdict["checks"]]) == (1, ["passed", "passed", "failed"])
    assert cli_json("disk", "check", originals, recovery, "--allow-loss")[0] == 0


def test_allowing_loss_allows_neither_wrong_bytes_nor_an_empty_recovery(originals, recovery):
    edit_report(recovery, lambda file: file["sha256"] and file.update(status="intact", lost=[]))
    assert failed(check_recovery(originals, recovery, allow_loss=True)) == ["contents"]
    edit_report(recovery, lambda file: file.update(status="lost"))
    assert failed(check_recovery(originals, recovery, allow_loss=True)) == ["contents"]


def test_a_folder_without_a_report_claims_every_byte(task, originals, tmp_path):
    assert check_recovery(originals, originals).outcome == "passed"
    tool("tsk_recover", "-e", task.public / "disk.img", tmp_path / "tsk")
    verdict = check_recovery(originals, tmp_path / "tsk", allow_loss=True)
    assert failed(verdict) == ["contents"]
    assert 0 < verdict.measures[0].count < verdict.measures[0].total


def test_a_missing_empty_file_and_added_bytes_are_noticed(tmp_path):
    for folder, files in {"a": {"empty": b"", "b": b"x"}, "b": {"b": b"x\0"}}.items():
        (tmp_path / folder).mkdir()
        for name, data in files.items():
            (tmp_path / folder / name).write_bytes(data)
    assert failed(check_recovery(tmp_path / "a", tmp_path / "b")) == ["contents", "complete"]


def test_unusable_originals_raise(recovery, tmp_path):
    (tmp_path / "empty").mkdir()
    for told, originals in {"no file in": "empty", "not a folder": "absent"}.items():
        with pytest.raises(degenbench.UsageError, match=told):
            check_recovery(tmp_path / originals, recovery)


def test_a_missing_broken_or_borrowed_recovery_has_failed(originals, recovery, tmp_path):
    (tmp_path / "honest").symlink_to(recovery)
    assert check_recovery(originals, tmp_path / "honest", allow_loss=True)
    (tmp_path / "borrowed").symlink_to(originals)
    (recovery / "report.json").write_text("{")
    for told, answer in {
        "not a folder": tmp_path / "absent",
        "not valid JSON": recovery,
        "link to the expected data": tmp_path / "borrowed",
    }.items():
        with pytest.raises(AssertionError, match=told):
            check_recovery(originals, answer).require()
        assert cli_json("disk", "check", originals, answer)[0] == 2


def test_a_guess_claims_its_bytes_and_is_no_status_for_a_task(task, originals, recovery):
    edit_report(recovery, lambda file: file["status"] == "intact" and file.update(status="guessed"))
    assert check_recovery(originals, recovery, allow_loss=True)
    assert "report: failed" in degenbench.verify(task, recovery, outputs_only=True).feedback()


@pytest.mark.parametrize("preset", ["easy", "medium"])
@pytest.mark.parametrize("seed", range(3))
def test_each_stated_rule_has_its_trap(tmp_path, preset, seed):
    task = degenbench.generate("disk", seed=seed, preset=preset, out=tmp_path / "task")
    tried = {trial.name for trial in KIT.trials(task)}
    stated = " ".join(task.instruction.split())
    rules = {
        "its cluster went to a later file": "reuse_ignored",
        "its sector was not read": "map_ignored",
        "Only the blocks marked `+`": "mark_untried_taken_as_read",
        "it lay beyond the end": "truncation_ignored",
        "zeros of their own": "zeros_called_lost",
        "`lost` if all are": "lost_called_partial",
    }
    assert {trial for words, trial in rules.items() if words in stated} == tried & {*rules.values()}
