"""The commands that make and prove tasks."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.options import (
    ConditionName,
    Force,
    Jobs,
    KeyFile,
    Preset,
    SandboxLevel,
    Scheduler,
    Settings,
    VariantFile,
    choose_jobs,
    parse_pairs,
    parse_seeds,
)
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._cli.text import validation_text


def generate(
    family: Annotated[str, Argument(metavar="FAMILY", help="One of `degenbench families`.")],
    *,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same task.")],
    out: Annotated[Path, Option(metavar="TASK", help="The folder to write.")],
    preset: Preset = None,
    settings: Settings = None,
    variant: VariantFile = None,
    condition: ConditionName = "independent",
    key: KeyFile = None,
    force: Force = False,
) -> Output:
    """Make one task."""
    task = degenbench.generate(
        family,
        seed=seed,
        out=out,
        preset=preset,
        set=parse_pairs(settings),
        variant=variant,
        condition=condition,
        key=key,
        force=force,
    )
    names = ("id", "instance", "family", "preset", "condition", "digest", "key_id")
    return Output(
        {"path": str(out), **{name: getattr(task, name) for name in names}},
        f"{task.family} task {task.id} ({task.preset}, {task.condition}) is in {out}\n"
        f"A solver gets only {out / 'public'}",
    )


def validate(
    target: Annotated[
        str, Argument(metavar="FAMILY_OR_TASK", help="A family, `all`, or a task folder.")
    ],
    *,
    seeds: Annotated[
        str | None, Option(metavar="A:B", help="B is excluded.", show_default="0:10")
    ] = None,
    preset: Preset = None,
    settings: Settings = None,
    variant: VariantFile = None,
    condition: ConditionName = "independent",
    key: KeyFile = None,
    sandbox: SandboxLevel = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Output:
    """Prove tasks and their checker with right and wrong answers."""
    with progress_bar("validating") as advance:
        validation = degenbench.validate(
            target,
            seeds=None if seeds is None else parse_seeds(seeds),
            preset=preset,
            set=parse_pairs(settings),
            variant=variant,
            condition=condition,
            key=key,
            sandbox=degenbench.Sandbox(level=sandbox),
            jobs=choose_jobs(jobs, scheduler),
            scheduler=scheduler,
            progress=advance,
        )
    kinds = {problem.kind for problem in validation.problems}
    exit_code = 0 if validation.ok else 3 if kinds == {"unavailable"} else 1
    return Output(validation, validation_text(validation), exit_code)
