"""`validate`: proving many tasks, and adding up what their trials showed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from degenbench._errors import UsageError
from degenbench._folders import StrPath, scratch_folder
from degenbench._generate import Recipe, build, make_recipe, make_recipes
from degenbench._pool import map_in_chunks
from degenbench._registry import KITS, kit_of, registered
from degenbench._run import oracle_for
from degenbench._sandbox.settings import Sandbox
from degenbench._task import SEED_FILE, SeedFile, Task, as_task
from degenbench._validation.proof import Proof, prove, solve_into
from degenbench._validation.result import Problem, Row, Validation
from degenbench._variant import unknown

DEFAULT_SEEDS = range(10)


def validate(
    target: str | Task | os.PathLike[str],
    *,
    seeds: Iterable[int] | None = None,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str = "independent",
    key: StrPath | bytes | None = None,
    sandbox: Sandbox | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Validation:
    """Prove a family over `seeds`, every family (`"all"`), or one stored task.

    The options that make tasks are those of `generate`. The seeds are spread over `jobs`
    processes, or the workers of a Dask `scheduler`. `progress` gets (done, total).
    """
    sandbox = sandbox or Sandbox()
    names = list(registered(KITS))
    spread = partial(map_in_chunks, jobs=jobs, scheduler=scheduler)
    if isinstance(target, str) and target in (*names, "all"):
        chosen = list(DEFAULT_SEEDS if seeds is None else seeds)
        if not chosen:
            raise UsageError("there are no seeds to validate; in A:B, B is excluded")
        families = names if target == "all" else [target]
        recipes = make_recipes(families, preset, set, variant, condition, key)
        cases = ((recipe, seed) for recipe in recipes for seed in chosen)
        with closing(spread(partial(_prove_seed, sandbox), cases, lost=_lost_seed)) as proofs:
            return _add_up(proofs, len(recipes) * len(chosen), progress)
    if isinstance(target, str) and not os.path.exists(target):
        raise unknown("family or task folder", target, [*names, "all"])
    if seeds is not None or preset or set or variant or key or condition != "independent":
        raise UsageError("a stored task is validated as it is; seeds and variants need a family")
    stored = [as_task(target)]
    with closing(spread(partial(_prove_stored, sandbox), stored, lost=_lost_task)) as proofs:
        return _add_up(proofs, 1, progress)


def _prove_seed(sandbox: Sandbox, case: tuple[Recipe, int]) -> Proof:
    """Nothing carries over between seeds, so a proof is the same whichever worker makes it."""
    recipe, seed = case
    with scratch_folder() as scratch:
        try:
            task = build(recipe, seed, scratch / "task")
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
            seed = task.read_model(SEED_FILE, SeedFile).seed
            recipe = make_recipe(task.family, None, task.variant, None, task.condition, None)
            other = _other_answer(recipe, seed, scratch / "other", sandbox)
            return prove(task, scratch, other, sandbox)
        except Exception as error:
            return _lost_task(task, error)


def _lost_seed(case: tuple[Recipe, int], error: Exception) -> Proof:
    proof = Proof(case[0].family, case[1])
    proof.complain_of(error, None)
    return proof


def _lost_task(task: Task, error: Exception) -> Proof:
    proof = Proof(task.family, None)
    proof.complain_of(error, None)
    return proof


def _other_answer(recipe: Recipe, seed: int, folder: Path, sandbox: Sandbox) -> Path | None:
    """The oracle's answer to the next seed, unless that may rightly pass."""
    if recipe.condition == "knowledge" or kit_of(recipe.family).answers_transfer:
        return None
    task = build(recipe, seed + 1, folder / "task")
    solve_into(task, oracle_for(task).solve, folder / "oracle", sandbox)
    return folder / "oracle" / "submission"


def _add_up(
    proofs: Iterable[Proof], total: int, progress: Callable[[int, int], None] | None
) -> Validation:
    rows: dict[tuple[str, str], Row] = {}
    checks: dict[str, dict[str, None]] = {}
    problems: list[Problem] = []
    for done, proof in enumerate(proofs, start=1):
        problems += proof.problems
        for tried in proof.tried:
            verdict, place = tried.verdict, (proof.family, tried.name)
            if tried.kind != "junk":
                names = (check.name for check in verdict.checks)
                checks.setdefault(proof.family, {}).update(dict.fromkeys(names))
            row = rows.get(place) or Row(family=proof.family, trial=tried.name, kind=tried.kind)
            failed = Counter(check.name for check in verdict.checks if check.status == "failed")
            rows[place] = row.model_copy(
                update={
                    "runs": row.runs + 1,
                    "passed": row.passed + (verdict.outcome == "passed"),
                    "failed_checks": dict(failed + Counter(row.failed_checks)),
                }
            )
        if progress:
            progress(done, total)
    problems += _untripped(checks, list(rows.values()))
    kinds = Counter(problem.kind for problem in problems)
    runs = Counter[str]()
    for row in rows.values():
        runs[row.kind] += row.runs
    return Validation(
        ok=not problems,
        tasks=total,
        right_answers=runs["oracle"] + runs["equivalent"],
        wrong_answers=runs["wrong"] + runs["junk"],
        false_accepts=kinds["false_accept"],
        false_rejects=kinds["false_reject"],
        checks={family: tuple(names) for family, names in checks.items()},
        matrix=tuple(rows.values()),
        problems=tuple(problems),
    )


def _untripped(checks: Mapping[str, Iterable[str]], rows: list[Row]) -> Iterator[Problem]:
    """Delivering nothing fails any check that opens a file, so it proves none of them."""
    for family, names in checks.items():
        wrong = [row for row in rows if row.family == family and row.kind == "wrong"]
        telling = [row for row in wrong if row.trial not in ("nothing", "input_copied")]
        for name in names:
            if wrong and not any(name in row.failed_checks for row in telling):
                detail = f"no wrong answer fails the check {name}; add one that does"
                yield Problem(kind="untripped", family=family, detail=detail)
