"""Many tasks in one folder, matched across conditions."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NoReturn

from degenbench._base.entry_points import KITS, registered
from degenbench._base.errors import DegenbenchError, UsageError, unknown
from degenbench._base.folders import StrPath, remove_tree
from degenbench._base.new_folder import new_folder
from degenbench._base.pool import map_in_chunks
from degenbench._generating.chain import ChainOptions, is_chain
from degenbench._generating.generate import build, ids_of
from degenbench._generating.recipe import Recipe, TaskOptions, cases_of, make_recipes
from degenbench._generating.seeds import chosen_seeds
from degenbench._model.task import TASK_FILE, Task, as_task, load

Target = str | Task | os.PathLike[str]

GROUPS = ("all", "chains")
"""Names for every family that is no chain, and for every chain."""


def generate_set(
    *families: str,
    seeds: Iterable[int],
    out: StrPath,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str = "independent",
    key: StrPath | bytes | None = None,
    mode: str | None = None,
    max_step: int | None = None,
    earlier_instructions: bool = False,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Task]:
    """Write a task for each family (or `"all"`), seed and condition (or `"all"`) into `out`.

    The other options are those of `generate` and `validate`. No folder's name tells its seed.
    A flat chain gives a task for each step.
    """
    chain = ChainOptions(mode, max_step, earlier_instructions)
    options = TaskOptions(preset, set, variant, condition, key, chain)
    recipes = make_recipes(family_names(families), options)
    cases = list(cases_of(recipes, chosen_seeds(seeds)))
    names: list[str] = []
    with new_folder(out, force=force, spare=recipes[0].sources) as folder:
        work = partial(_make, folder)
        with closing(
            map_in_chunks(work, cases, lost=give_up, jobs=jobs, scheduler=scheduler)
        ) as made:
            for name in made:
                names.append(name)
                if progress:
                    progress(len(names), len(cases))
    return [load(Path(out, name)) for name in names]


def folder_name(family: str, condition: str, task_id: str) -> str:
    """A task's name in a set. A harness may log nothing else of it, so it tells the condition."""
    return "-".join([family, *{condition} - {"independent"}, task_id])


def family_names(families: str | Sequence[str]) -> list[str]:
    """Take names, `all`, `chains`, and lists with commas."""
    given = [families] if isinstance(families, str) else families
    names = [name.strip() for each in given for name in each.split(",") if name.strip()]
    if not names:
        raise UsageError("name at least one family, or `all`")
    return list(dict.fromkeys(member for name in names for member in _members(name)))


def _members(name: str) -> list[str]:
    if name not in GROUPS:
        return [name]
    return [each for each in registered(KITS) if is_chain(each) == (name == "chains")]


def families_and_tasks(targets: Iterable[Target]) -> tuple[list[str], list[Task]]:
    """Tell families from stored tasks and sets of them. A name that could be either is a family."""
    known = [*registered(KITS), *GROUPS]
    names: list[str] = []
    stored: list[Task] = []
    for target in targets:
        if isinstance(target, str) and (target in known or not os.path.exists(target)):
            names += (name.strip() for name in target.split(","))
        else:
            stored += _tasks_at(target)
    if strangers := [name for name in names if name not in known]:
        raise unknown("family or task folder", strangers[0], known)
    return family_names(names) if names else [], _each_once(stored)


def _tasks_at(target: Target) -> list[Task]:
    if isinstance(target, Task) or os.path.exists(Path(target, TASK_FILE)):
        return [as_task(target)]
    inner = sorted(Path(target).glob(f"[!.]*/{TASK_FILE}"))
    return [load(each.parent) for each in inner] or [load(target)]


def _each_once(tasks: Iterable[Task]) -> list[Task]:
    by_id: dict[str, Task] = {}
    for task in tasks:
        if (first := by_id.setdefault(task.id, task)).digest != task.digest:
            raise UsageError(f"{first.path} and {task.path} differ but have one id; choose one")
    return list(by_id.values())


def give_up(case: object, death: Exception) -> NoReturn:
    """A set that quietly lacked a task would pass for the whole."""
    raise DegenbenchError(f"cannot make one of the tasks: {death}; try --jobs 1")


def _make(folder: Path, case: tuple[Recipe, int]) -> str:
    """Safe to repeat."""
    recipe, seed = case
    staging = folder / f".{recipe.family}-{ids_of(recipe, seed)[0]}"
    remove_tree(staging)
    name = folder_name(recipe.family, recipe.condition, build(recipe, seed, staging).id)
    remove_tree(folder / name)
    staging.rename(folder / name)
    return name
