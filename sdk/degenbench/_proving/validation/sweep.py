"""`validate`: proving many tasks."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, require_free, write_files
from degenbench._base.pool import map_in_chunks
from degenbench._base.scratch import scratch_folder
from degenbench._generating.chain import ChainOptions
from degenbench._generating.generate import build
from degenbench._generating.quiz import kit_for
from degenbench._generating.recipe import Recipe, TaskOptions, cases_of, make_recipe, make_recipes
from degenbench._generating.seeds import chosen_seeds
from degenbench._generating.task_set import Target, families_and_tasks
from degenbench._generating.variant_file import as_toml
from degenbench._model.task import SEED_FILE, SeedFile, Task
from degenbench._proving.validation.junit import as_junit, is_ours
from degenbench._proving.validation.proof import Proof, prove
from degenbench._proving.validation.result import Validation
from degenbench._proving.validation.steps import prove_steps
from degenbench._proving.validation.tally import CommandFor, Tally, add_up
from degenbench._running.episode import Episode
from degenbench._running.run import oracle_for
from degenbench._sandbox.settings import Sandbox


def validate(
    target: Target,
    *,
    seeds: Iterable[int] | None = None,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str = "independent",
    key: StrPath | bytes | None = None,
    mode: str | None = None,
    max_step: int | None = None,
    earlier_instructions: bool = False,
    sandbox: Sandbox | None = None,
    junit: StrPath | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Validation:
    """Prove families (names with commas, or `"all"`) over `seeds`, or one stored task.

    The options that make tasks are those of `generate`. The seeds are spread over `jobs`
    processes, or the workers of a Dask `scheduler`. `progress` gets (done, total).
    `junit` is an XML file to write; without `force` it replaces only an earlier one.
    """
    sandbox = sandbox or Sandbox()
    chain = ChainOptions(mode, max_step, earlier_instructions)
    options = TaskOptions(preset, set, variant, condition, key, chain)
    flags = _as_flags(options, sandbox)
    spread = partial(map_in_chunks, jobs=jobs, scheduler=scheduler)
    if junit is not None:
        require_free([Path(junit)], force or is_ours(Path(junit)))
    families, tasks = families_and_tasks([target])
    if families:
        chosen = chosen_seeds(seeds)
        recipes = make_recipes(families, options)
        cases = [case for recipe in recipes for case in cases_of([recipe], chosen)]
        with closing(spread(partial(_prove_seed, sandbox), cases, lost=_lost_seed)) as proofs:
            validation = _add_up(proofs, len(cases), partial(_command, flags), progress)
    elif seeds is not None or options:
        raise UsageError("a stored task is validated as it is; seeds and variants need a family")
    elif len(tasks) > 1:
        raise UsageError(f"{os.fspath(target)} holds {len(tasks):,} tasks; name one, or its family")
    else:
        command = shlex.join(["degenbench", "validate", os.fspath(tasks[0]), *flags])
        with closing(spread(partial(_prove_stored, sandbox), tasks, lost=_lost_task)) as proofs:
            validation = _add_up(proofs, 1, lambda *_: command, progress)
    if junit is not None:
        write_files({Path(junit): as_junit(validation)})
    return validation


def _prove_seed(sandbox: Sandbox, case: tuple[Recipe, int]) -> Proof:
    """Nothing carries over between seeds, so a proof is the same whichever worker makes it."""
    recipe, seed = case
    with scratch_folder() as scratch:
        try:
            if (task := build(recipe, seed, scratch / "task")).steps:
                return prove_steps(task, scratch, sandbox)
            other = _other_answer(recipe, seed, scratch / "other", sandbox)
            return prove(task, scratch, other, sandbox)
        except UsageError:
            raise
        except Exception as error:
            return _lost_seed(case, error)


def _prove_stored(sandbox: Sandbox, task: Task) -> Proof:
    with scratch_folder() as scratch:
        try:
            task.require_intact()
            if task.steps:
                return prove_steps(task, scratch, sandbox)
            seed = task.read_model(SEED_FILE, SeedFile).seed
            recipe = make_recipe(
                task.family, TaskOptions(set=task.variant, condition=task.condition)
            )
            other = (
                None if task.material else _other_answer(recipe, seed, scratch / "other", sandbox)
            )
            return prove(task, scratch, other, sandbox)
        except Exception as error:
            return _lost_task(task, error)


def _lost_seed(case: tuple[Recipe, int], error: Exception) -> Proof:
    proof = Proof(case[0].family, case[0].condition, case[1])
    proof.complain_of(error, None)
    return proof


def _lost_task(task: Task, error: Exception) -> Proof:
    proof = Proof(task.family, task.condition, None)
    proof.complain_of(error, None)
    return proof


def _other_answer(recipe: Recipe, seed: int, folder: Path, sandbox: Sandbox) -> Path | None:
    """The oracle's answer to the next seed, unless that may rightly pass."""
    transfers = kit_for(recipe.family, recipe.condition).answers_transfer
    if recipe.material or (transfers(recipe.variant) if callable(transfers) else transfers):
        return None
    task = build(recipe, seed + 1, folder / "task")
    with Episode(task, out=folder / "run", sandbox=sandbox) as episode:
        episode.solve(oracle_for(task).solve)
        answer = episode.world.capture(folder / "submission")
        episode.discard()
    return answer


def _add_up(
    proofs: Iterable[Proof],
    total: int,
    command_for: CommandFor,
    progress: Callable[[int, int], None] | None,
) -> Validation:
    tallies: dict[str, Tally] = {}
    for done, proof in enumerate(proofs, start=1):
        tallies.setdefault(proof.family, Tally(proof.family, command_for)).add(proof)
        if progress:
            progress(done, total)
    return add_up(list(tallies.values()))


def _as_flags(options: TaskOptions, sandbox: Sandbox) -> list[str]:
    """The caller's choices as the command line takes them. A key itself is never shown."""
    named = {
        "--preset": options.preset,
        "--variant": options.variant,
        "--key": "KEY_FILE" if isinstance(options.key, bytes) else options.key,
        "--mode": options.chain.mode,
        "--max-step": options.chain.max_step and str(options.chain.max_step),
        "--sandbox": None if sandbox.level == "auto" else sandbox.level,
    }
    pairs = [(flag, os.fspath(value)) for flag, value in named.items() if value]
    pairs += (("--set", f"{name}={as_toml(value)}") for name, value in (options.set or {}).items())
    switches = ["--earlier-instructions"] * options.chain.earlier_instructions
    return [*(word for pair in pairs for word in pair), *switches]


def _command(flags: list[str], family: str, condition: str, seeds: Sequence[int]) -> str:
    span = f"{min(seeds)}:{max(seeds) + 1}" if len(seeds) > 1 else str(seeds[0])
    chosen = [] if condition == "independent" else ["--condition", condition]
    return shlex.join(["degenbench", "validate", family, "--seeds", span, *chosen, *flags])
