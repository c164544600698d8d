"""The preset `expert`, and the share of `progress` that a slip costs."""

import gzip
import io
import os
import shutil
import tarfile
import zipfile

import pytest

import degenbench
from degenbench_kits.archive import KIT
from degenbench_kits.archive.shared import READINGS, TRUTH, Truth
from support.archives import libarchive_is_there  # noqa: F401
from support.kits import failed


def solved(tmp_path, seed=1, **options):
    task = degenbench.generate("archive", seed=seed, out=tmp_path / "task", **options)
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"
    return task, tmp_path / "run" / "submission"


def members(reading):
    with tarfile.open(reading) as tar:
        return {info.name: tar.extractfile(info).read() for info in tar if info.isfile()}


@pytest.mark.parametrize(
    "settings",
    [
        {"volumes": 4},
        {"volumes": 5, "stale_volumes": 2},
        {"volumes": 9, "lost_volumes": 1, "stale_volumes": 4},
        {"torn": 3},
        {"house_archives": 1},
        {"house_archives": 1, "house_quirks": 3, "house_listings": 3},
    ],
    ids=str,
)
def test_each_mechanism_can_be_added_to_another_preset_alone(tmp_path, settings):
    task, _ = solved(tmp_path, preset="easy", set=settings)
    assert "## Salvage" in task.instruction
    assert ("XOR" in task.instruction) == ("volumes" in settings)


def test_each_mistake_of_salvage_has_a_trial(tmp_path):
    settings = {"house_quirks": 3}
    task, _ = solved(tmp_path, preset="expert", set=settings)
    mistakes = {path.name for path in (task.path / READINGS).iterdir()} - {"right"}
    assert len(mistakes) == 9
    assert mistakes <= {trial.name for trial in KIT.trials(task)}


def test_volumes_in_a_wrong_order_make_a_tar_with_the_right_names(tmp_path):
    task = degenbench.generate("archive", seed=2, preset="expert", out=tmp_path / "task")
    (wrong,) = (task.path / READINGS / "volumes_joined_by_headers").iterdir()
    joined, right = members(wrong), members(task.path / READINGS / "right" / wrong.name)
    assert joined.keys() == right.keys()
    spoilt = [name for name in right if joined[name] != right[name]]
    assert len(spoilt) == 3
    for name in spoilt:
        gzip.decompress(right[name])
        with pytest.raises(gzip.BadGzipFile):
            gzip.decompress(joined[name])


def test_a_torn_zip_ends_in_the_directory_of_another(tmp_path):
    settings = {"volumes": 4, "torn": 1}
    task = degenbench.generate("archive", seed=2, set=settings, out=tmp_path / "task")
    (backup,) = (task.path / READINGS / "right").glob("backup-*")
    (torn,) = (data for data in members(backup).values() if b"PK\3\4" in data)
    (inner,) = (task.path / READINGS / "inner_directory_trusted").iterdir()
    end = torn.rindex(b"PK\5\6") + 22
    with zipfile.ZipFile(io.BytesIO(torn[:end])) as listed:
        expected = zipfile.ZipFile(io.BytesIO(gzip.decompress(inner.read_bytes()))).namelist()
        assert listed.namelist() == expected


def test_only_the_plan_names_the_traps(tmp_path):
    alone, guided = (
        degenbench.generate("archive", seed=1, preset="expert", condition=c, out=tmp_path / c)
        for c in ("independent", "guided")
    )
    for hint in ("CRC", "end marker", "0x756e", "hold a time zone", "listing"):
        assert hint in guided.instruction
        assert hint not in alone.instruction


def test_a_slip_costs_its_share_of_progress(tmp_path):
    task, answer = solved(tmp_path, preset="easy", set={"files": 12})
    files = task.read_model(TRUTH, Truth).manifest.files
    first, second = (answer / "unpacked" / file.path for file in files[:2])

    (answer / "notes.txt").touch()
    verdict = degenbench.verify(task, answer)
    assert failed(verdict) == ["contained"]
    assert verdict.progress == pytest.approx(len(files) / (len(files) + 1), abs=0.001)
    (answer / "notes.txt").unlink()

    os.utime(first, (0, 0))
    assert degenbench.verify(task, answer).progress == pytest.approx(
        1 - 0.5 / len(files), abs=0.001
    )

    for path in (first, second):
        path.unlink()
        path.write_bytes(b"wrong")
    assert degenbench.verify(task, answer).progress == pytest.approx(1 - 2 / len(files), abs=0.001)


def test_the_house_archives_that_have_no_export_are_half_of_progress(tmp_path):
    task, answer = solved(tmp_path, preset="easy", set={"house_archives": 1, "house_quirks": 2})
    (folder,) = task.read_model(TRUTH, Truth).inferred
    shutil.rmtree(answer / "unpacked" / folder)
    assert 0.3 < degenbench.verify(task, answer).progress < 0.5
