"""A job's plan: each attempt, on disk before any is made."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import JsonValue, ValidationError

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench._base.new_folder import new_folder
from degenbench._base.stored import first_complaint, write_json
from degenbench._base.version import __version__
from degenbench._generating.generate import ids_of
from degenbench._generating.recipe import Recipe, TaskOptions, cases_of, make_recipes
from degenbench._generating.seeds import chosen_seeds
from degenbench._generating.task_set import Target, families_and_tasks, folder_name
from degenbench._harnesses.evaluation.attempt import Source
from degenbench._model.job import JOB_FILE, PLAN_FILE, RUNS, TASKS, JobFile, Planned
from degenbench._model.task import Task

Tasks = list[tuple[Planned, Source]]


def tasks_of(
    targets: Iterable[Target], seeds: Iterable[int] | None, options: TaskOptions
) -> tuple[Tasks, list[Path]]:
    """Each task's first attempt, and the user's files that the job must not replace."""
    families, stored = families_and_tasks(targets)
    if not families and not stored:
        raise UsageError("name a family, `all`, or stored tasks")
    if stored and (families or options or seeds is not None):
        raise UsageError("stored tasks are taken as they are, without families, seeds or variants")

    def first(ids: tuple[str, str], origin: Recipe | Task) -> Planned:
        return Planned(
            name=folder_name(origin.family, origin.condition, ids[0]),
            task=ids[0],
            instance=ids[1],
            family=origin.family,
            preset=origin.preset,
            condition=origin.condition,
            attempt=1,
            chain=origin.cut,
        )

    if stored:
        return [(first((t.id, t.instance), t), t.path) for t in stored], [t.path for t in stored]
    recipes = make_recipes(families, options)
    made: Tasks = [
        (first(ids_of(recipe, seed), recipe), (recipe, seed))
        for recipe, seed in cases_of(recipes, chosen_seeds(seeds))
    ]
    return made, list(recipes[0].sources)


def each_attempt(tasks: Tasks, attempts: int) -> Iterator[tuple[Planned, Source]]:
    """All first attempts come first, so that a job that is cut short has covered its tasks."""
    for number in range(1, attempts + 1):
        for planned, source in tasks:
            yield planned.model_copy(update={"attempt": number}), source


def job_in(folder: Path) -> JobFile | None:
    """None if the folder is no job."""
    try:
        return JobFile.model_validate_json((folder / JOB_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError as error:
        raise UsageError(f"cannot resume {folder}: {JOB_FILE}: {first_complaint(error)}") from error


def write_plan(
    out: StrPath,
    tasks: Tasks,
    attempts: int,
    solver: dict[str, JsonValue],
    settings: dict[str, JsonValue],
    force: bool,
    inputs: list[Path],
) -> None:
    """Write the plan, or make sure that the one which is there is the same."""

    def lines() -> Iterator[bytes]:
        for planned, _ in each_attempt(tasks, attempts):
            yield f"{planned.model_dump_json(exclude_none=True)}\n".encode()

    digest = hashlib.sha256()
    for line in lines():
        digest.update(line)
    wanted = JobFile(
        degenbench_version=__version__,
        solver=solver,
        settings=settings | {"attempts": attempts},
        attempts=attempts * len(tasks),
        plan_sha256=digest.hexdigest(),
    )
    if not force and (earlier := job_in(Path(out))):
        if differences := list(_differences(earlier, wanted)):
            raise UsageError(
                f"{os.fspath(out)} is a job with {differences[0]}; "
                "repeat its settings to resume it, or choose another folder"
            )
        return
    with new_folder(out, force=force, spare=inputs) as folder:
        for name in (TASKS, RUNS):
            (folder / name).mkdir(0o700)
        with (folder / PLAN_FILE).open("wb") as file:
            file.writelines(lines())
        write_json(folder / JOB_FILE, wanted)


def _differences(earlier: JobFile, wanted: JobFile) -> Iterator[str]:
    for then, now in ((earlier.settings, wanted.settings), (earlier.solver, wanted.solver)):
        for name in {**then, **now}:
            if then.get(name) != now.get(name):
                yield f"{name} = {then.get(name)!r}, not {now.get(name)!r}"
    if earlier.plan_sha256 != wanted.plan_sha256:
        yield "other tasks: its families, seeds, preset, variant, condition, key or steps differ"
