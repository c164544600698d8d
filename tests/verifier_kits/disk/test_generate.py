"""The generated images: real, repeatable, and as the truth describes them."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import degenbench
from degenbench.kit import Job
from degenbench_kits.disk import KIT
from degenbench_kits.disk.shared.files import TRUTH, FileSystem, Truth
from degenbench_kits.disk.shared.ranges import merged, without
from degenbench_reference.disk import ORACLE, recover
from support.disks import tool
from support.kits import require_needs
from support.machine import cli

EVERY_FATE = {"overwritten_by_deleted": 1, "replaced": 1}
NO_DAMAGE = {"partition_table": "none", "structure": "intact", "truncated": 0, "bad_sectors": 0}
CHECKERS = {"fat": ("fsck.fat", "-n"), "ext": ("e2fsck", "-fn"), "ntf": ("ntfsresize", "-if")}

every_file_system = pytest.mark.parametrize("kind", get_args(FileSystem))


@pytest.fixture(autouse=True)
def _tools():
    require_needs(KIT.needs)


def generate(out, seed=5, **settings):
    task = degenbench.generate("disk", seed=seed, set={**EVERY_FATE, **settings}, out=out)
    return task, task.read_model(TRUTH, Truth)


@every_file_system
def test_before_the_damage_its_own_checker_finds_no_fault(tmp_path, kind):
    task, _ = generate(tmp_path / "task", file_system=kind, **NO_DAMAGE)
    assert tool(*CHECKERS[kind[:3]], task.public / "disk.img")


@every_file_system
def test_the_same_bytes_in_another_zone_and_locale(tmp_path, kind):
    task = degenbench.generate("disk", seed=6, set={"file_system": kind}, out=tmp_path / "first")
    arguments = "--seed", 6, "--set", f"file_system={kind}", "--out", tmp_path / "again"
    cli("generate", "disk", *arguments, env={"TZ": "Asia/Tokyo", "LC_ALL": "C"}, umask=0o077)
    assert degenbench.load(tmp_path / "again").files == task.files


@pytest.mark.parametrize(
    ("kind", "structure"),
    [
        *((kind, "boot_sector") for kind in get_args(FileSystem)),
        ("fat16", "first_fat"),
        ("fat32", "first_fat"),
        ("ntfs", "intact"),
    ],
)
def test_the_oracle_undoes_each_damage_and_lost_bytes_survive_nowhere(tmp_path, kind, structure):
    settings = {"file_system": kind, "structure": structure, "partition_table": "zeroed"}
    task, truth = generate(tmp_path / "task", truncated=1, **settings)
    assert truth.truncated == ((kind, structure) != ("ntfs", "boot_sector"))
    (tmp_path / "out").mkdir()
    ORACLE.solve(Job(input=task.public, output=tmp_path / "out", endpoints={}, exec=None))
    assert degenbench.verify(task, tmp_path / "out", outputs_only=True).outcome == "passed"

    image = (task.public / "disk.img").read_bytes()
    heads = {image[at : at + 16] for at in range(0, len(image), 512)} - {bytes(16)}
    lost = {
        (task.private / "originals" / file.path).read_bytes()[at : at + 16]
        for file in truth.files
        for start, end in file.lost
        for at in range(start or 512, end, 512)
    }
    assert lost
    assert not lost & heads


@pytest.mark.parametrize(
    ("preset", "seed", "kind"),
    [("medium", 88, "fat32"), ("hard", 220, "ntfs"), ("hard", 290, "ntfs")],
    ids=["fragments_around_the_last_cluster_given", "name_in_a_freed_index_block", "large_folders"],
)
def test_a_rare_layout(tmp_path, preset, seed, kind):
    task = degenbench.generate("disk", seed=seed, preset=preset, out=tmp_path / "task")
    assert task.read_model(TRUTH, Truth).file_system == kind
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"


def test_ddrescue_reads_the_map_as_we_do(tmp_path):
    task, truth = generate(tmp_path / "task", file_system="ext2", truncated=0)
    listed = tool("ddrescuelog", "--list-blocks=-/*?", task.public / "disk.map").split()
    for file in truth.files:
        sectors = [at // 512 for start, end in file.extents for at in range(start, end, 512)]
        unread = [(n * 512, n * 512 + 512) for n, at in enumerate(sectors) if str(at) in listed]
        told = [(loss.start, loss.end) for loss in file.losses if loss.cause == "bad_sector"]
        reused = [(loss.start, loss.end) for loss in file.losses if loss.cause == "reused"]
        assert without(unread, [*reused, (file.size, 1 << 30)]) == told
    assert listed


@every_file_system
def test_the_largest_variant_fits(tmp_path, kind):
    counts = dict.fromkeys(
        ("kept", "deleted", "overwritten", "overwritten_by_deleted", "replaced"), 8
    )
    task, truth = generate(
        tmp_path / "task", file_system=kind, file_bytes=131_072, fragmented=32, **counts
    )
    assert len(truth.files) == 41
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"
    found = recover(task.public / "disk.img", tmp_path / "out").files
    replaced = {file.path for file in truth.files if file.fate == "replaced"}
    with_metadata = {file.path for file in found if file.size is not None}
    assert replaced & with_metadata == (replaced if kind.startswith("fat") else set())


@settings(max_examples=40)
@given(st.binary(min_size=200, max_size=200))
def test_ranges_agree_with_sets(drawn):
    """An example is 100 ranges. Eight in a row make a case: four kept, and four removed."""

    def numbers(ranges):
        return {number for pair in ranges for number in range(*pair)}

    ranges = [(start % 30, end % 30) for start, end in zip(drawn[::2], drawn[1::2], strict=True)]
    for at in range(0, len(ranges) - 7, 3):
        kept, removed = ranges[at : at + 4], ranges[at + 4 : at + 8]
        left = without(kept, removed)
        assert numbers(left) == numbers(kept) - numbers(removed), (kept, removed)
        assert left == merged((number, number + 1) for number in numbers(left)), (kept, removed)
