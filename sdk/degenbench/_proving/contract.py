"""What the SDK, its adapters and its reports rely on in a family."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import degenbench
from degenbench._base.errors import UsageError
from degenbench._generating.chain import is_chain
from degenbench._generating.recipe import TaskOptions, known_kit, make_recipe
from degenbench._generating.variant_file import starter
from degenbench._model.kit import Question
from degenbench._model.stream import Stream
from degenbench._model.task import SEED_FILE, Task

# So long that it cannot show in a task by chance.
_SEED = 918_273_645
_HABITS: dict[str, tuple[Callable[[list[Any]], Any], Callable[[str], Any]]] = {
    "longest": (max, len),
    "shortest": (min, len),
    "greatest": (max, str),
    "least": (min, str),
}
_QUESTIONS_FOR_A_HABIT = 1000


def contract(*families: str) -> type:
    """A test class for these installed families. Give it a name that starts with `Test`."""
    if not families:
        raise UsageError("name the family to test")
    base = _ChainContract if any(map(is_chain, families)) else _Contract
    return type("Contract", (base,), {"families": families})


class _Contract:
    families: tuple[str, ...]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "preset" in metafunc.fixturenames:
            pairs = [(name, each) for name in self.families for each in known_kit(name).presets]
            metafunc.parametrize(("family", "preset"), pairs)
        else:
            metafunc.parametrize("family", self.families)

    @pytest.fixture(autouse=True)
    def _runs_here(self, family: str) -> None:
        """Skip without a needed program; in CI, where all should be installed, fail."""
        if missing := [need for need in known_kit(family).needs if not need.is_met()]:
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up("needs " + "; ".join(f"{need.name}: {need.cure}" for need in missing))

    def test_each_parameter_is_described_and_the_starter_works(
        self, family: str, tmp_path: Path
    ) -> None:
        (described,) = (each for each in degenbench.families() if each.name == family)
        assert [name for name, meaning in described.parameters.items() if not meaning] == []
        lines = starter(family, known_kit(family)).splitlines()
        settings = tuple(f"# {name} = " for name in described.parameters)
        text = "\n".join(line[2:] if line.startswith(settings) else line for line in lines)
        (file := tmp_path / "variant.toml").write_text(text, encoding="utf-8")
        spelt_out = make_recipe(family, TaskOptions(variant=file))
        assert spelt_out == make_recipe(family, TaskOptions())

    def test_preset_validates(self, family: str, preset: str) -> None:
        validation = degenbench.validate(family, seeds=[_SEED], preset=preset)
        assert [f"{problem}\n{problem.command}" for problem in validation.problems] == []
        assert {row.kind for row in validation.matrix} == {"oracle", "equivalent", "wrong", "junk"}

    def test_a_seed_gives_one_truth_in_any_process_and_other_seeds_another(
        self, family: str, tmp_path: Path
    ) -> None:
        task = degenbench.generate(family, seed=_SEED, out=tmp_path / "first")
        command = [sys.executable, "-m", "degenbench", "generate", family, "--seed", str(_SEED)]
        elsewhere = {**os.environ, "PYTHONHASHSEED": "1", "TZ": "Asia/Tokyo", "LC_ALL": "C"}
        subprocess.run([*command, "--out", tmp_path / "again"], env=elsewhere, check=True)
        again = degenbench.load(tmp_path / "again")
        other = degenbench.generate(family, seed=_SEED + 1, out=tmp_path / "other")
        keyed = degenbench.generate(family, seed=_SEED, key=b"k" * 32, out=tmp_path / "keyed")
        assert (again.id, _truth(again)) == (task.id, _truth(task))
        assert len({_truth(each) for each in (task, other, keyed)}) == 3
        assert len({each.instance for each in (task, other, keyed)}) == 3

    def test_guided_is_the_same_task_plus_a_plan(self, family: str, tmp_path: Path) -> None:
        plain = degenbench.generate(family, seed=_SEED, out=tmp_path / "plain")
        guided = degenbench.generate(family, seed=_SEED, condition="guided", out=tmp_path / "other")
        assert (guided.instance, _truth(guided)) == (plain.instance, _truth(plain))
        assert guided.id != plain.id
        for without, planned in zip(plain.steps or [plain], guided.steps or [guided], strict=True):
            assert planned.instruction.startswith(without.instruction)
            assert planned.instruction.removeprefix(without.instruction).strip()
            assert [it for it in known_kit(family).outputs if it not in without.instruction] == []

    def test_knowledge_validates(self, family: str) -> None:
        if known_kit(family).questions is None:
            pytest.skip("the family has no questions")
        for preset, seeds in ((None, range(3)), (list(known_kit(family).presets)[-1], range(1))):
            found = degenbench.validate(family, seeds=seeds, preset=preset, condition="knowledge")
            assert found.problems == ()

    def test_no_habit_of_guessing_beats_chance(self, family: str) -> None:
        """Options that tie share the credit. Letters are dealt in turn by the SDK."""
        kit, questions = known_kit(family), list[Question]()
        if kit.questions is None:
            pytest.skip("the family has no questions")
        while len(questions) < _QUESTIONS_FOR_A_HABIT:
            stream = Stream(b"%d" % len(questions))
            drawn = kit.questions(kit.presets[kit.default_preset], stream)
            assert drawn
            questions += drawn
        edges = {habit: _edge(questions, habit) for habit in _HABITS}
        assert {habit: edge for habit, edge in edges.items() if abs(edge) >= 0.05} == {}

    def test_task_and_run_can_be_moved(self, family: str, tmp_path: Path) -> None:
        before, after = tmp_path / "before", tmp_path / "after"
        preset = next(iter(known_kit(family).presets))
        task = degenbench.generate(family, seed=_SEED, preset=preset, out=before / "task")
        record = degenbench.run(task, out=before / "run")
        assert (record.verdict.outcome, record.stop) == ("passed", "finished")
        shutil.move(before, after)
        verdict = degenbench.verify(after / "task", after / "run")
        assert (verdict.outcome, verdict.reward, verdict.progress) == ("passed", 1.0, 1.0)
        files = filter(Path.is_file, after.rglob("*"))
        assert [path for path in files if bytes(tmp_path) in path.read_bytes()] == []
        for path in after.glob("task/private/*.json"):
            assert type(json.loads(path.read_bytes())["format"]) is int, path


class _ChainContract(_Contract):
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.function.__name__ in vars(_ChainContract):
            metafunc.parametrize("family", [name for name in self.families if is_chain(name)])
        else:
            super().pytest_generate_tests(metafunc)

    def test_a_flat_step_is_solved_from_the_reference(self, family: str, tmp_path: Path) -> None:
        preset = next(iter(known_kit(family).presets))
        *_, task = degenbench.generate_set(
            family, seeds=[_SEED], preset=preset, mode="flat", out=tmp_path / "tasks"
        )
        idle = degenbench.run(task, out=tmp_path / "idle", command=["true"]).verdict
        assert (idle.outcome, idle.progress) == ("not_attempted", 0)
        assert degenbench.run(task, out=tmp_path / "oracle").verdict.outcome == "passed"


def _truth(task: Task) -> tuple[str, ...]:
    """Beside `truth.json`, what outside tools wrote may differ in its bytes."""
    private = [name for name in task.files if name.startswith("private/") and name != SEED_FILE]
    truths = [name for name in private if name.endswith("/truth.json")]
    chosen = (
        ["private/truth.json"] if "private/truth.json" in private else sorted(truths or private)
    )
    return tuple(task.files[name] for name in chosen)


def _edge(questions: list[Question], habit: str) -> float:
    """By how much a habit scores above chance."""
    pick, measure = _HABITS[habit]
    credit = 0.0
    for question in questions:
        keys = [measure(option) for option in (question.right, *question.wrong)]
        credit += (keys[0] == pick(keys)) / keys.count(pick(keys)) - 1 / len(keys)
    return credit / len(questions)
