import json
import shutil

import pytest

import degenbench
from support.machine import cli


def parts(difference):
    return [{change.part for change in task.changes} for task in difference.changed]


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("public/instruction.md", "instruction"),
        ("public/catalog.json", "inputs"),
        ("private/new", "truth"),
    ],
)
def test_an_edit_is_booked_to_its_part(example_task, tmp_path, name, part):
    copy = shutil.copytree(example_task.path, tmp_path / "copy")
    assert degenbench.diff(example_task.path, copy).unchanged == 1
    with (copy / name).open("a") as file:
        file.write("One more\x1b line.\n")
    assert parts(degenbench.diff(example_task.path, copy)) == [{part}]
    shown = cli("diff", example_task.path, copy).stdout
    assert (f"{part}: {name}" in shown, "+One more\\x1b line." in shown) == (
        True,
        part == "instruction",
    )


def test_sets_are_paired_by_seed_though_their_ids_differ(tmp_path):
    degenbench.generate_set("nntp", seeds=[0, 1, 2], preset="easy", out=tmp_path / "a")
    _, revised, _ = degenbench.generate_set(
        "nntp", seeds=[1, 2, 3], preset="easy", out=tmp_path / "b"
    )
    description = json.loads((revised.path / "task.json").read_bytes())
    description |= {"id": "new", "checker_version": 99, "tools": {"degenbench": "9"}}
    (revised.path / "task.json").write_text(json.dumps(description))
    revised.path.rename(tmp_path / "b/new")
    found = degenbench.diff(tmp_path / "a", tmp_path / "b")
    assert (found.unchanged, len(found.removed), len(found.added)) == (1, 1, 1)
    assert parts(found) == [{"checker", "environment"}]


def test_harbor_tasks_are_compared_too(tmp_path):
    for name, image in (("a", "debian:12"), ("b", "debian:13")):
        for each in ("environment", "tests"):
            (tmp_path / name / "t" / each).mkdir(parents=True)
        (tmp_path / name / "t/task.toml").write_text("")
        (tmp_path / name / "t/environment/Dockerfile").write_text(f"FROM {image}")
        (tmp_path / name / "t/tests/test.sh").write_text(name)
    assert parts(degenbench.diff(tmp_path / "a", tmp_path / "b")) == [{"checker", "environment"}]
    for count in (5, 6):
        options = {"seeds": [1], "preset": "easy", "set": {"parts": count}}
        degenbench.export_harbor("nntp", **options, out=tmp_path / str(count))
    (found,) = parts(degenbench.diff(tmp_path / "5", tmp_path / "6"))
    assert found - {"instruction"} == {"inputs", "truth", "variant"}
    with pytest.raises(degenbench.UsageError, match="there is no task"):
        degenbench.diff(tmp_path / "a/t/tests", tmp_path / "b")


def test_diff_shows_modes_and_links_of_anyones_task(tmp_path):
    for name in "ab":
        (tmp_path / name / "tests").mkdir(parents=True)
        for file in ("task.toml", "task.json", "tests/test.sh"):
            (tmp_path / name / file).touch()
        (tmp_path / name / "tests/data").symlink_to(name)
    (tmp_path / "b/tests/test.sh").chmod(0o755)
    (changed,) = degenbench.diff(tmp_path / "a", tmp_path / "b").changed
    assert [change.name for change in changed.changes] == ["tests/data", "tests/test.sh"]


def test_diff_pairs_equal_presets_first(tmp_path):
    for folder, preset in (("a", "easy"), ("a", "hard"), ("b", "hard")):
        out = tmp_path / folder / preset
        degenbench.generate("nntp", seed=1, preset=preset, condition="knowledge", out=out)
    found = degenbench.diff(tmp_path / "a", tmp_path / "b")
    assert (found.unchanged, found.changed, found.removed) == (1, (), (str(tmp_path / "a/easy"),))
