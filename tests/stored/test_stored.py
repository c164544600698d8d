"""Tasks and runs that a release wrote still open, whole. The archives are never made again."""

import json
import subprocess
from pathlib import Path

import pytest

import degenbench
from degenbench_kits.service.shared.machine import postgres_versions
from support.machine import require

ARCHIVES = sorted(Path(__file__).parent.glob("format-*/*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: f"{path.parent.name}/{path.name}")
def stored(request, tmp_path):
    subprocess.run(["tar", "--no-same-owner", "-xpf", request.param, "-C", tmp_path], check=True)
    return degenbench.load(tmp_path / "task"), tmp_path / "run"


def lost(old, new, place=""):
    """The places at which a document no longer says what it did. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [gap for key in old for gap in lost(old[key], new.get(key), f"{place}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return lost(dict(enumerate(old)), dict(enumerate(new)), place)
    return [] if old == new else [place]


def test_the_format_of_today_is_among_them(example_run):
    current = json.loads((example_run / "record.json").read_bytes())["format"]
    assert {path.parent.name for path in ARCHIVES} == {
        f"format-{number}" for number in range(1, current + 1)
    }


def test_the_record_is_read_whole_and_reported(stored):
    task, run = stored
    written = (run / "record.json").read_bytes()
    record = degenbench.Record.model_validate_json(written)
    assert lost(json.loads(written), record.model_dump(mode="json")) == []
    assert (record.task.id, record.task.digest) == (task.id, task.digest)
    (cell,) = degenbench.report(run).cells
    assert (cell.family, cell.of_all.count) == (task.family, 1)
    shown = degenbench.show(run, task=task)
    assert (shown.instruction, shown.checks[0].name) == (
        "\n".join(each.instruction for each in task.steps or [task]),
        record.verdict.checks[0].name,
    )


@pytest.mark.usefixtures("namespaces")
def test_the_run_still_passes_and_the_task_can_be_solved_again(stored, tmp_path):
    task, run = stored
    major = task.tools.get("postgresql")
    if major and postgres_versions() and int(major) not in postgres_versions():
        pytest.skip(f"its backups open only in PostgreSQL {major}, and this system has another")
    verdict = degenbench.verify(task, run)
    require(verdict.outcome != "unavailable", verdict.reason)
    assert verdict.outcome == "passed"
    again = degenbench.replay(run, task=task, out=tmp_path / "again").record.verdict
    require(again.outcome != "unavailable", again.reason)
    assert again.outcome == "passed"
