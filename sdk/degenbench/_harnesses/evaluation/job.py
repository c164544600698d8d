"""`evaluate`: planning a job, working through what is left of it, and reporting on it."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.new_folder import recover_in
from degenbench._base.pool import map_in_chunks
from degenbench._base.version import __version__
from degenbench._generating.chain import ChainOptions
from degenbench._generating.recipe import TaskOptions
from degenbench._generating.task_set import Target
from degenbench._harnesses.evaluation.attempt import Attempts, Result, Source, stored_result
from degenbench._harnesses.evaluation.plan import Tasks, each_attempt, job_in, tasks_of, write_plan
from degenbench._harnesses.evaluation.settings import KEY_VARIABLE, Agent, Budget, Model, Setup
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.job import RUNS, TASKS, Planned
from degenbench._model.kit import Need
from degenbench._model.refusal import Refusal, refusal_rule
from degenbench._model.solver import UNKNOWN, SolverDescription, describe_solver, this_environment
from degenbench._results.report.report import report
from degenbench._results.report.result import Report
from degenbench._running.run import without_folders
from degenbench._sandbox.settings import Sandbox
from degenbench._sandbox.view import require_unseen

MOST_ATTEMPTS = 1_000_000

_OUTAGES_IN_A_ROW = 30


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
    mode: str | None = None,
    max_step: int | None = None,
    earlier_instructions: bool = False,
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

    In a sequential chain the solver starts anew for each step, with the whole `budget`.
    """
    Need.module("scipy", "eval").require()
    served = _model_of(model, base_url, protocol)
    if bool(served or command) + bool(agent) + oracle != 1:
        raise UsageError("name one solver: a model, a command with or without one, or the oracle")
    if isinstance(command, str):
        raise UsageError('a command is a list of arguments, such as ["sh", "-c", "..."]')
    chain = ChainOptions(mode, max_step, earlier_instructions)
    options = TaskOptions(preset, set, variant, condition, key, chain)
    tasks, inputs = tasks_of(targets, seeds, options)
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
    write_plan(out, tasks, attempts, setup.solver, _settings(setup, refusal), force, inputs)
    # A caller's function may be a closure, which cannot be sent to another process.
    spread = partial(
        map_in_chunks,
        jobs=jobs,
        scheduler=scheduler,
        in_order=False,
        in_threads=bool(agent) or callable(refusal),
    )
    _work(Attempts(folder, setup), tasks, attempts, spread, jobs or 1, progress or (lambda _: None))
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

    if model.knowledge == "auto" and not force and (earlier := job_in(folder)):
        return str(earlier.settings.get("knowledge"))
    try:
        return method_for(model)
    except CallFailed as failure:
        kind = Unavailable if failure.blame == "passing" else UsageError
        raise kind(f"the model {model.name} cannot be asked: {failure}") from None


def _work(
    make: Attempts,
    tasks: Tasks,
    attempts: int,
    spread: Callable[..., Generator[Result, None, None]],
    jobs: int,
    progress: Callable[[Tally], None],
) -> None:
    tally, outages = Tally(attempts * len(tasks)), 0

    def count(result: Result) -> None:
        tally.outcomes[result.outcome] += 1
        tally.usd += result.usd
        progress(tally)

    def still_due() -> Iterator[tuple[Planned, Source]]:
        for planned, source in each_attempt(tasks, attempts):
            if (result := stored_result(make.job / RUNS / planned.run)) and not result.outage:
                count(result)
            else:
                yield planned, source

    def recover() -> None:
        for name in (TASKS, RUNS):
            (make.job / name).mkdir(0o700, exist_ok=True)
            recover_in(make.job / name)

    recover()
    results = spread(
        make, still_due(), lost=lambda _, death: Result("unfinished", outage=str(death))
    )
    try:
        with closing(results):
            for result in results:
                count(result)
                outages = outages + 1 if result.outage else 0
                if outages >= max(_OUTAGES_IN_A_ROW, 2 * jobs) and tally.done < tally.total:
                    raise Unavailable(
                        f"{outages} attempts in a row were unavailable, the last because: "
                        f"{result.outage}; the same command resumes the job"
                    )
    finally:
        make.cancel()
    # A worker may have died meanwhile.
    recover()
