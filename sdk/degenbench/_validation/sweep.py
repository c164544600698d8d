"""`validate`: proving many tasks, and adding up what their trials showed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from degenbench._errors import UsageError
from degenbench._folders import StrPath, remove_tree, scratch_folder
from degenbench._generate import Recipe, build, make_recipe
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
    progress: Callable[[int, int], None] | None = None,
) -> Validation:
    """Prove a family over `seeds`, every family (`"all"`), or one stored task.

    The options that make tasks are those of `generate`. `progress` gets (done, total).
    """
    sandbox = sandbox or Sandbox()
    names = list(registered(KITS))
    if isinstance(target, str) and target in (*names, "all"):
        chosen = list(DEFAULT_SEEDS if seeds is None else seeds)
        if not chosen:
            raise UsageError("there are no seeds to validate; in A:B, B is excluded")
        recipes = [
            make_recipe(family, preset, set, variant, condition, key)
            for family in (names if target == "all" else [target])
        ]
        proofs = (proof for recipe in recipes for proof in _prove_seeds(recipe, chosen, sandbox))
        return _add_up(proofs, len(recipes) * len(chosen), progress)
    if isinstance(target, str) and not os.path.exists(target):
        raise unknown("family or task folder", target, [*names, "all"])
    if seeds is not None or preset or set or variant or key or condition != "independent":
        raise UsageError("a stored task is validated as it is; seeds and variants need a family")
    return _add_up([_prove_stored(as_task(target), sandbox)], 1, progress)


def _prove_seeds(recipe: Recipe, seeds: Sequence[int], sandbox: Sandbox) -> Iterator[Proof]:
    with scratch_folder() as scratch:
        previous_seed = None
        for seed in seeds:
            current, previous = scratch / "current", scratch / "previous"
            try:
                task = build(recipe, seed, current / "task")
                # The last seed's answer serves as another seed's, which saves making one.
                reusable = previous_seed not in (None, seed) and _answer_in(previous).exists()
                other = _other_answer(recipe, seed, previous, sandbox, reusable)
                proof = prove(task, current, other, sandbox)
            except UsageError:
                raise
            except Exception as error:
                proof = Proof(recipe.family, seed)
                proof.complain_of(error, None)
            yield proof
            remove_tree(previous)
            current.mkdir(exist_ok=True)
            current.rename(previous)
            previous_seed = seed


def _prove_stored(task: Task, sandbox: Sandbox) -> Proof:
    with scratch_folder() as scratch:
        try:
            task.require_intact()
            seed = task.read_model(SEED_FILE, SeedFile).seed
            recipe = make_recipe(task.family, None, task.variant, None, task.condition, None)
            other = _other_answer(recipe, seed, scratch / "other", sandbox, reusable=False)
            return prove(task, scratch, other, sandbox)
        except Exception as error:
            proof = Proof(task.family, None)
            proof.complain_of(error, None)
            return proof


def _other_answer(
    recipe: Recipe, seed: int, folder: Path, sandbox: Sandbox, reusable: bool
) -> Path | None:
    """The oracle's answer to another seed, unless that may rightly pass."""
    if recipe.condition == "knowledge" or kit_of(recipe.family).answers_transfer:
        return None
    if not reusable:
        remove_tree(folder)
        task = build(recipe, seed + 1, folder / "task")
        solve_into(task, oracle_for(task).solve, folder / "oracle", sandbox)
    return _answer_in(folder)


def _answer_in(folder: Path) -> Path:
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
