"""What every registered family must do. A new kit is tested here without a line being added."""

import json
import shutil
from importlib.metadata import entry_points
from importlib.resources import files

import pytest

import degenbench
from degenbench.kit import Stream
from support.machine import cli_json, require

KITS = {point.name: point.load() for point in entry_points(group="degenbench.kits")}
PRESETS = [(name, preset) for name, kit in KITS.items() for preset in kit.presets]
SEED = 918_273_645

every_family = pytest.mark.parametrize("family", KITS)


@pytest.fixture(autouse=True)
def _family_runs_here(family):
    missing = [need for need in KITS[family].needs if not need.is_met()]
    require(not missing, "; ".join(f"{need.name}: {need.cure}" for need in missing))


@every_family
def test_kit_has_the_common_files(family):
    present = {path.name for path in files(KITS[family].package).iterdir()}
    assert present >= {
        "variant.py",
        "generate.py",
        "check.py",
        "trials.py",
        "instruction.md",
        "plan.md",
    }
    assert {"easy", "hard"} <= KITS[family].presets.keys() - {KITS[family].default_preset}
    (described,) = (each for each in degenbench.families() if each.name == family)
    assert all(described.parameters.values())


@pytest.mark.parametrize(("family", "preset"), PRESETS)
def test_preset_validates(family, preset):
    validation = degenbench.validate(family, seeds=[SEED], preset=preset)
    assert validation.problems == ()
    assert {row.kind for row in validation.matrix} == {"oracle", "equivalent", "wrong", "junk"}


@every_family
def test_a_seed_gives_one_truth_in_any_process_and_other_seeds_another(family, tmp_path):
    task = degenbench.generate(family, seed=SEED, out=tmp_path / "first")
    environment = {"PYTHONHASHSEED": "1", "TZ": "Asia/Tokyo", "LC_ALL": "C"}
    code, _ = cli_json(
        "generate", family, "--seed", SEED, "--out", tmp_path / "again", env=environment
    )
    again = degenbench.load(tmp_path / "again")
    other = degenbench.generate(family, seed=SEED + 1, out=tmp_path / "other")
    keyed = degenbench.generate(family, seed=SEED, key=b"k" * 32, out=tmp_path / "keyed")
    truth = "private/truth.json"
    assert (code, again.id, again.files[truth]) == (0, task.id, task.files[truth])
    assert len({each.files[truth] for each in (task, other, keyed)}) == 3
    assert len({each.instance for each in (task, other, keyed)}) == 3


@every_family
def test_guided_is_the_same_task_plus_a_plan(family, tmp_path):
    plain = degenbench.generate(family, seed=SEED, out=tmp_path / "plain")
    guided = degenbench.generate(family, seed=SEED, condition="guided", out=tmp_path / "guided")
    assert guided.instance == plain.instance
    assert guided.id != plain.id
    assert guided.files["private/truth.json"] == plain.files["private/truth.json"]
    assert guided.instruction.startswith(plain.instruction)
    assert len(guided.instruction) > len(plain.instruction) + 100
    assert all(output in plain.instruction for output in KITS[family].outputs)


@every_family
def test_knowledge_validates(family):
    assert degenbench.validate(family, seeds=range(3), condition="knowledge").problems == ()


@every_family
@pytest.mark.parametrize("habit", ["longest", "shortest", "greatest", "least"])
def test_a_habit_of_guessing_scores_at_chance(family, habit):
    """Options that tie share the credit. Letters are dealt in turn by the SDK."""
    kit, credit = KITS[family], []
    for seed in range(80):
        for question in kit.questions(kit.presets[kit.default_preset], Stream(bytes([seed]))):
            options = [question.right, *question.wrong]
            keys = [len(each) if habit in ("longest", "shortest") else each for each in options]
            best = (max if habit in ("longest", "greatest") else min)(keys)
            credit.append((keys[0] == best) / keys.count(best) - 1 / len(options))
    assert abs(sum(credit) / len(credit)) < 0.05


@every_family
def test_task_and_run_can_be_moved(family, tmp_path):
    before = tmp_path / "before"
    task = degenbench.generate(family, seed=SEED, preset="easy", out=before / "task")
    record = degenbench.run(task, out=before / "run")
    assert (record.verdict.outcome, record.stop) == ("passed", "finished")
    after = shutil.move(before, tmp_path / "after")
    verdict = degenbench.verify(after / "task", after / "run")
    assert (verdict.outcome, verdict.reward, verdict.progress) == ("passed", 1.0, 1.0)
    for path in filter(lambda path: path.is_file(), after.rglob("*")):
        assert bytes(tmp_path) not in path.read_bytes(), path
    ours = [after / "task/task.json", after / "run/record.json", *after.glob("task/private/*.json")]
    assert all(type(json.loads(path.read_bytes())["format"]) is int for path in ours)
