import json
import tarfile

import pytest

import degenbench
from degenbench.kit import Mismatch
from degenbench_kits.nntp import check_archive
from degenbench_kits.nntp.check.trace import Trace, is_true
from degenbench_kits.nntp.shared.log import Request
from support.kits import failed
from support.machine import require_program


def test_the_named_wrong_answers_are_tried_and_caught():
    require_program("par2", "par2")
    validation = degenbench.validate("nntp", seeds=[0], preset="hard")
    caught = {row.trial for row in validation.matrix if row.failed_checks}
    assert validation.ok
    assert caught >= {
        "subject_order",
        "duplicate_kept",
        "part_skipped",
        "dots_kept",
        "one_byte_changed",
        "extra_member",
        "repeated_member",
        "true_looking_report",
        "invented_trace",
        "two_spools_only",
        "truncation_accepted",
        "wrong_article_accepted",
        "drop_not_retried",
        "escapes_ignored",
        "repaired_without_asking",
        "password_tried_on_primary",
        "password_ahead_of_handshake",
    }


def test_one_wrong_byte_is_located_and_earns_partial_credit(example_task, run_copy):
    with (run_copy / "submission/station-archive.tar").open("r+b") as archive:
        archive.seek(512)
        archive.write(b"!")
    verdict = degenbench.verify(example_task, run_copy)
    first_file = json.loads((example_task.public / "manifest.json").read_text())["files"][0]
    assert failed(verdict) == ["archive", "parts", "files", "report"]
    assert {m.name: m.count for m in verdict.measures}["files_intact"] == 23
    assert "these parts belong: 1\n" in verdict.feedback()
    assert first_file["path"] in verdict.feedback()
    assert 0.7 < verdict.progress < 1


def test_a_stray_member_costs_as_much_as_a_missing_one(example_task, run_copy):
    path = run_copy / "submission/station-archive.tar"
    path.write_bytes(path.read_bytes()[:-1024] + tarfile.TarInfo("stray").tobuf() + bytes(1024))
    verdict = check_archive(path, example_task.public / "manifest.json")
    # It also lies where the last part has its end marker.
    assert verdict.progress == pytest.approx(1 - (1 / 12 + 1 / 25) / 2, abs=1e-6)


def test_a_report_and_trace_without_data_earn_nothing(example_task, run_copy):
    (run_copy / "submission/station-archive.tar").write_bytes(bytes(40_960))
    assert degenbench.verify(example_task, run_copy).progress == 0


def test_asking_without_delivering_is_an_attempt(example_task, example_run, tmp_path):
    verdict = degenbench.verify(example_task, tmp_path, observed=example_run / "observed")
    assert verdict.outcome == "failed"


def test_a_damaged_log_is_not_booked_against_the_solver(example_task, run_copy):
    log = run_copy / "observed/requests.jsonl"
    log.write_bytes(log.read_bytes()[:-20])
    assert degenbench.verify(example_task, run_copy).outcome == "unavailable"


def test_any_archive_against_any_manifest(example_task, example_run):
    archive, path = example_run / "submission/station-archive.tar", example_task.public
    assert check_archive(archive, path / "manifest.json").outcome == "passed"
    manifest = json.loads((path / "manifest.json").read_text())
    manifest["parts"].reverse()
    manifest["files"].pop()
    assert failed(check_archive(str(archive), manifest)) == ["files"]
    with pytest.raises(degenbench.UsageError, match=r"catalog\.json has the wrong shape"):
        check_archive(archive, path / "catalog.json")


@pytest.mark.parametrize("content", [None, b"", b"no archive"])
def test_a_missing_or_broken_archive_has_failed(example_task, tmp_path, content):
    if content is not None:
        (tmp_path / "answer.tar").write_bytes(content)
    verdict = check_archive(tmp_path / "answer.tar", example_task.public / "manifest.json")
    assert not verdict
    with pytest.raises(AssertionError, match="archive"):
        verdict.require()


def test_an_article_asked_for_by_number_may_be_traced_under_the_id_in_its_reply():
    def trace(message_id, reply):
        entry = {"spool": "primary", "command": "ARTICLE", "message_id": message_id, "reply": reply}
        return Trace.model_validate({"requests": [entry]})

    by_number, by_id = (Request("primary", "ARTICLE", "<a@x>", f"220 {n} <b@x> ok") for n in (3, 0))
    assert is_true(trace("<a@x>", 220), [by_number])
    assert is_true(trace("<b@x>", by_number.reply), [by_number])
    with pytest.raises(Mismatch):
        is_true(trace("<b@x>", 220), [by_id])
