"""Tasks on RAID 5, and those whose deleted files are only in the journal."""

from typing import get_args

import pytest

import degenbench
from degenbench.kit import Job, Stream
from degenbench_kits.disk import KIT
from degenbench_kits.disk.generate import habits, history
from degenbench_kits.disk.generate.contents import draw_files
from degenbench_kits.disk.generate.volumes.journalled import Journalled
from degenbench_kits.disk.shared.files import ORIGINALS, TRUTH, Habit, Truth
from degenbench_kits.disk.shared.ranges import without
from degenbench_reference.disk import ORACLE
from support.disks import tool
from support.kits import require_needs


@pytest.fixture(autouse=True)
def _tools():
    require_needs(KIT.needs)


def generate(out, preset="expert", seed=1, **settings):
    settings |= {"reformatted": 0}
    task = degenbench.generate("disk", seed=seed, preset=preset, set=settings, out=out)
    return task, task.read_model(TRUTH, Truth)


def outcome_of_the_oracle(task, out):
    out.mkdir()
    ORACLE.solve(Job(input=task.public, output=out, endpoints={}, exec=None))
    return degenbench.verify(task, out, outputs_only=True).outcome


@pytest.mark.parametrize(
    ("array", "lvm"), [("whole", "intact"), ("missing", "moved"), ("stale", "none")]
)
def test_the_oracle_solves_each_state(tmp_path, array, lvm):
    task, truth = generate(tmp_path / "task", array=array, lvm=lvm, members=3)
    assert len(truth.images) == (2 if array == "missing" else 3)
    assert outcome_of_the_oracle(task, tmp_path / "out") == "passed"


def test_zeros_written_over_zeros_do_not_date_the_drop_out(tmp_path):
    task, _ = generate(tmp_path / "task", seed=69, habits=0)
    assert outcome_of_the_oracle(task, tmp_path / "out") == "passed"


def test_older_copies_bring_back_overwritten_bytes_and_lost_ones_lie_nowhere(tmp_path):
    settings = {"array": "stale", "lvm": "moved", "members": 4, "habits": 0}
    task, truth = generate(tmp_path / "task", **settings)
    assert generate(tmp_path / "again", **settings)[0].files == task.files
    assert any(without([(0, f.size)], f.lost) for f in truth.files if f.fate == "replaced")
    images = [(task.public / name).read_bytes() for name in truth.images]
    stored = {image[at : at + 512] for image in images for at in range(0, len(image), 512)}
    lost = {
        (task.path / ORIGINALS / file.path).read_bytes()[at : at + 512].ljust(512, b"\0")
        for file in truth.files
        for start, end in file.lost
        for at in range(start, end, 512)
    }
    assert lost
    assert not lost & stored
    assert len(truth.array.misreadings) == 7


def test_every_habit_leaves_a_sound_volume_and_changes_the_answer(tmp_path):
    task, truth = generate(tmp_path / "task", array="stale", lvm="none", habits=7)
    overlooked = {name for name in truth.array.misreadings if name.endswith("_overlooked")}
    assert overlooked == {f"{habit}_overlooked" for habit in get_args(Habit) if habit != "swapped"}
    assert outcome_of_the_oracle(task, tmp_path / "out") == "passed"

    variant, stream = KIT.presets["expert"].model_copy(update={"habits": (7, 7)}), Stream(b"a")
    volume = Journalled(tmp_path / "volume", "ext4", 0, stream)
    files = draw_files(variant, [], stream)
    habits.assign(files, variant, volume.cluster_bytes, stream)
    history.play(volume, files, 0, stream)
    tool("e2fsck", "-fn", volume.path)


def test_wiped_inodes_leave_a_sound_volume_that_only_the_journal_explains(tmp_path):
    settings = {"file_system": "ext4", "partition_table": "none", "structure": "intact"}
    task, truth = generate(
        tmp_path / "task", "medium", journal_only=True, truncated=0, bad_sectors=0, **settings
    )
    tool("e2fsck", "-fn", task.public / "disk.img")
    tool("tsk_recover", "-e", task.public / "disk.img", tmp_path / "tsk")
    found = {file.fate for file in truth.files if (tmp_path / "tsk" / file.path).is_file()}
    assert "kept" in found
    assert "deleted" not in found
    assert outcome_of_the_oracle(task, tmp_path / "out") == "passed"


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"file_system": "ntfs"}, "needs file_system=ext4"),
        ({"truncated": 1}, "an array needs journal_only"),
        ({"array": "none,stale", "habits": 0}, "lvm needs an array"),
        ({"array": "none,stale", "lvm": "none"}, "habits need an array"),
        ({"habit": "touched"}, "habits cannot exceed"),
        ({"overwritten_by_deleted": 0, "kept": 6}, "habits need overwritten"),
        ({"members": 6}, "3 to 5 members"),
        ({"overwritten": 25}, "journal cannot hold"),
    ],
)
def test_an_impossible_variant_is_refused(tmp_path, settings, told):
    with pytest.raises(degenbench.UsageError, match=told):
        generate(tmp_path / "task", **settings)
