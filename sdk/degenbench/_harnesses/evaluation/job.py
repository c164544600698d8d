"""`evaluate`: planning a job, working through what is left of it, and reporting on it."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pydantic import JsonValue, ValidationError
from pydantic_core import to_jsonable_python

from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.new_folder import new_folder
from degenbench._base.pool import map_in_chunks
from degenbench._base.stored import first_complaint, write_json
from degenbench._base.version import __version__
from degenbench._generating.generate import ids_of
from degenbench._generating.recipe import Recipe, TaskOptions, make_recipes
from degenbench._generating.seeds import chosen_seeds
from degenbench._generating.task_set import Target, families_and_tasks, folder_name
from degenbench._harnesses.evaluation.attempt import Attempts, Result, Source, stored_result
from degenbench._harnesses.evaluation.settings import KEY_VARIABLE, Agent, Budget, Model, Setup
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.job import JOB_FILE, PLAN_FILE, RUNS, TASKS, JobFile, Planned
from degenbench._model.kit import Need
from degenbench._model.refusal import Refusal, refusal_rule
from degenbench._model.solver import UNKNOWN, SolverDescription, describe_solver, this_environment
from degenbench._model.task import Task
from degenbench._results.report.report import report
from degenbench._results.report.result import Report
from degenbench._running.run import without_folders
from degenbench._sandbox.settings import Sandbox
from degenbench._sandbox.view import require_unseen

MOST_ATTEMPTS = 1_000_000

_OUTAGES_IN_A_ROW = 30

_Tasks = list[tuple[Planned, Source]]


@dataclass
class Tally:
    """How far a job has come, with what an earlier call has done of it."""

    total: int
    outcomes: Counter[str] = field(default_factory=Counter)
    usd: float = 0

    @property
    def done(self) -> int:
        """The attempts that have a result."""
        return self.outcomes.total()


def evaluate(
    *targets: Target,
    out: StrPath,
    model: str | Model | None = None,
    base_url: str | None = None,
    protocol: str | None = None,
    command: Sequence[StrPath] | None = None,
    agent: Agent | None = None,
    oracle: bool = False,
    solver: SolverDescription | None = None,
    seeds: Iterable[int] | None = None,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str = "independent",
    key: StrPath | bytes | None = None,
    attempts: int = 1,
    budget: Budget | None = None,
    sandbox: Sandbox | None = None,
    refusal: str | Refusal | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Report:
    """Put a solver to many tasks, store the job in `out`, and return its report.

    The targets are families (or `"all"`), made over `seeds` with the options of `generate`, or
    stored tasks and folders of them. The solver is a `model`, an agent program (`command`, mostly
    with a model), a function of an `Episode` (`agent`), or the `oracle`. The same call resumes the
    job: it makes the attempts that have no result or met an outage, and no other.
    """
    Need.module("scipy", "eval").require()
    served = _model_of(model, base_url, protocol)
    if bool(served or command) + bool(agent) + oracle != 1:
        raise UsageError("name one solver: a model, a command with or without one, or the oracle")
    if isinstance(command, str):
        raise UsageError('a command is a list of arguments, such as ["sh", "-c", "..."]')
    tasks, inputs = _tasks_of(targets, seeds, TaskOptions(preset, set, variant, condition, key))
    if type(attempts) is not int or not 1 <= attempts <= MOST_ATTEMPTS // len(tasks):
        raise UsageError(
            f"a job has 1 to {MOST_ATTEMPTS:,} attempts in all, and one or more a task"
        )
    budget, sandbox = budget or Budget(), sandbox or Sandbox()
    if KEY_VARIABLE in sandbox.env:
        raise UsageError(
            f"${KEY_VARIABLE} is never let in; with --model, a program gets a stand-in"
        )
    words = [os.fspath(word) for word in command] if command else None
    setup = Setup(
        solver=_described(solver, served, words, agent, budget),
        model=served,
        command=words,
        agent=agent,
        budget=budget,
        sandbox=replace(sandbox, seconds=budget.seconds if words else budget.command_seconds),
        refusal=refusal_rule(refusal),
    )
    require_outside(out, *(source for _, source in tasks if isinstance(source, Path)))
    require_unseen(folder := Path(out).resolve(), sandbox.share)
    if served and any(planned.condition == "knowledge" for planned, _ in tasks):
        setup = replace(setup, model=replace(served, knowledge=_way_to_ask(served, folder, force)))
    _plan(out, tasks, attempts, setup.solver, _settings(setup, refusal), force, inputs)
    _work(Attempts(folder, setup), tasks, attempts, jobs, scheduler, progress or (lambda _: None))
    return report(out)


def _model_of(
    model: str | Model | None, base_url: str | None, protocol: str | None
) -> Model | None:
    given = {
        name: value for name, value in (("base_url", base_url), ("protocol", protocol)) if value
    }
    if not model:
        if given:
            raise UsageError(f"{min(given)} is for a model, and none is named")
        return None
    return Model(name=model, **given) if isinstance(model, str) else replace(model, **given)  # type: ignore[arg-type]


def _tasks_of(
    targets: Iterable[Target], seeds: Iterable[int] | None, options: TaskOptions
) -> tuple[_Tasks, list[Path]]:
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
        )

    if stored:
        return [(first((t.id, t.instance), t), t.path) for t in stored], [t.path for t in stored]
    recipes = make_recipes(families, options)
    made: _Tasks = [
        (first(ids_of(recipe, seed), recipe), (recipe, seed))
        for seed in chosen_seeds(seeds)
        for recipe in recipes
    ]
    return made, list(recipes[0].sources)


def _each_attempt(tasks: _Tasks, attempts: int) -> Iterator[tuple[Planned, Source]]:
    """All first attempts come first, so that a job that is cut short has covered its tasks."""
    for number in range(1, attempts + 1):
        for planned, source in tasks:
            yield planned.model_copy(update={"attempt": number}), source


def _described(
    solver: SolverDescription | None,
    model: Model | None,
    command: list[str] | None,
    agent: Agent | None,
    budget: Budget,
) -> dict[str, JsonValue]:
    """The same in every condition, so that a report has one row for one model."""
    known: dict[str, JsonValue] = {
        "harness": f"degenbench {__version__}",
        "environment": this_environment(),
    }
    limits = {name: most for name, most in asdict(budget).items() if most is not None}
    name = getattr(agent, "__name__", "agent") if agent else "oracle"
    if command:
        name = without_folders(command[0])
        known |= {"tools": name, "stopping_rule": "the command ends, or meets a limit"}
        known["budget"] = {"seconds": budget.seconds}
    if model:
        name = model.name
        known = {"tools": "bash", "stopping_rule": "the model stops, or meets a limit", **known}
        known |= {"checkpoint": name, "budget": limits, "sampling": dict(model.sampling) or UNKNOWN}
        known["prompt_format"] = "the program's" if command else model.protocol
    return describe_solver(solver, name, **known)


def _settings(setup: Setup, refusal: str | Refusal | None) -> dict[str, JsonValue]:
    """Not the server's address, the retries or the workers, which may change between calls."""
    sandbox, served = setup.sandbox, vars(setup.model) if setup.model else {}
    settings = {
        "model": served.get("name"),
        **{name: served.get(name) for name in ("protocol", "sampling", "knowledge", "prices")},
        "command": [without_folders(word) for word in setup.command or ()],
        "agent": getattr(setup.agent, "__qualname__", "agent") if setup.agent else None,
        "refusal": refusal if isinstance(refusal, str | None) else getattr(refusal, "__name__", ""),
        **{f"limit on {name}": most for name, most in asdict(setup.budget).items()},
        **{
            f"limit on {name}": getattr(sandbox, name) for name in ("memory", "output", "processes")
        },
        "sandbox": sandbox.level,
        "network": sandbox.network,
        "env": sorted(sandbox.env),
        "share": sorted(without_folders(os.path.abspath(path)) for path in sandbox.share),
    }
    return dict(to_jsonable_python(settings))


def _way_to_ask(model: Model, folder: Path, force: bool) -> str:
    from degenbench._harnesses.evaluation.questions import method_for

    if model.knowledge == "auto" and not force and (earlier := _job_in(folder)):
        return str(earlier.settings.get("knowledge"))
    try:
        return method_for(model)
    except CallFailed as failure:
        kind = Unavailable if failure.blame == "passing" else UsageError
        raise kind(f"the model {model.name} cannot be asked: {failure}") from None


def _job_in(folder: Path) -> JobFile | None:
    try:
        return JobFile.model_validate_json((folder / JOB_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError as error:
        raise UsageError(f"cannot resume {folder}: {JOB_FILE}: {first_complaint(error)}") from error


def _plan(
    out: StrPath,
    tasks: _Tasks,
    attempts: int,
    solver: dict[str, JsonValue],
    settings: dict[str, JsonValue],
    force: bool,
    inputs: list[Path],
) -> None:
    """Write the plan, or make sure that the one which is there is the same."""

    def lines() -> Iterator[bytes]:
        return (
            f"{each.model_dump_json()}\n".encode() for each, _ in _each_attempt(tasks, attempts)
        )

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
    if not force and (earlier := _job_in(Path(out))):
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
        yield "other tasks: its families, seeds, preset, variant, condition or key differ"


def _work(
    make: Attempts,
    tasks: _Tasks,
    attempts: int,
    jobs: int | None,
    scheduler: str | None,
    progress: Callable[[Tally], None],
) -> None:
    tally, outages = Tally(attempts * len(tasks)), 0

    def count(result: Result) -> None:
        tally.outcomes[result.outcome] += 1
        tally.usd += result.usd
        progress(tally)

    def still_due() -> Iterator[tuple[Planned, Source]]:
        for planned, source in _each_attempt(tasks, attempts):
            if (result := stored_result(make.job / RUNS / planned.run)) and not result.outage:
                count(result)
            else:
                yield planned, source

    for name in (TASKS, RUNS):
        (make.job / name).mkdir(0o700, exist_ok=True)
    results = map_in_chunks(
        make,
        still_due(),
        lost=lambda order, death: Result("unfinished", outage=str(death)),
        jobs=jobs,
        scheduler=scheduler,
        in_order=False,
        in_threads=make.setup.agent is not None,
    )
    try:
        with closing(results):
            for result in results:
                count(result)
                outages = outages + 1 if result.outage else 0
                if outages >= max(_OUTAGES_IN_A_ROW, 2 * (jobs or 0)) and tally.done < tally.total:
                    raise Unavailable(
                        f"{outages} attempts in a row were unavailable, the last because: "
                        f"{result.outage}; the same command resumes the job"
                    )
    finally:
        make.cancel()
