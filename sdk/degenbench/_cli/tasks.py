"""The commands that make and prove tasks."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import degenbench
from degenbench._cli.options import (
    ConditionName,
    EarlierInstructions,
    Force,
    Jobs,
    KeyFile,
    MaxStep,
    ModeName,
    OneStep,
    Preset,
    SandboxLevel,
    Scheduler,
    Seeds,
    Settings,
    VariantFile,
    choose_jobs,
    parse_pairs,
)
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._cli.validation_text import validation_text
from degenbench._generating.seeds import parse_seeds


def generate(
    family: Annotated[str, Argument(metavar="FAMILY", help="One of `degenbench families`.")],
    *,
    out: Annotated[Path, Option(metavar="TASK", help="The folder to write.")],
    seed: Annotated[
        int | None, Option(metavar="N", help="The same seed gives the same task.")
    ] = None,
    seeds: Annotated[
        str | None, Option(metavar="A:B", help="Write a set of tasks instead; B is excluded.")
    ] = None,
    preset: Preset = None,
    settings: Settings = None,
    variant: VariantFile = None,
    condition: ConditionName = "independent",
    key: KeyFile = None,
    mode: ModeName = None,
    max_step: MaxStep = None,
    step: OneStep = None,
    earlier_instructions: EarlierInstructions = False,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Output:
    """Make one task, or a set of them."""
    if (seed is None) == (seeds is None):
        raise degenbench.UsageError("give either --seed N for one task, or --seeds A:B for a set")
    options: dict[str, Any] = {"out": out, "preset": preset, "set": parse_pairs(settings)}
    options |= {"variant": variant, "condition": condition, "key": key, "force": force}
    options |= {"mode": mode, "max_step": max_step, "earlier_instructions": earlier_instructions}
    are_several = any(each in ("all", "chains") or "," in each for each in (family, condition))
    if seed is not None and not are_several and (mode != "flat" or step is not None):
        task = degenbench.generate(family, seed=seed, step=step, **options)
        kind = ", ".join([task.preset, task.condition, *([task.cut.label] if task.cut else [])])
        later = f"; run and serve bring in the later steps, {len(task.steps)} in all"
        return Output(
            {"format": 1, **_described(task, out)},
            f"{task.family} task {task.id} ({kind}) is in {out}\n"
            f"A solver gets only {out / 'public'}{later * (len(task.steps) > 1)}",
        )
    if step is not None:
        raise degenbench.UsageError("--step is for one task: give one chain, condition and --seed")
    with progress_bar("generating") as advance:
        tasks = degenbench.generate_set(
            family,
            seeds=parse_seeds(seeds or str(seed)),
            jobs=choose_jobs(jobs, scheduler),
            scheduler=scheduler,
            progress=advance,
            **options,
        )
    described = [_described(task, out / task.path.name) for task in tasks]
    return Output(
        {"format": 1, "path": str(out), "tasks": described},
        f"{len(tasks):,} tasks are in {out}\nA solver gets only the folder public of its task",
    )


def _described(task: "degenbench.Task", path: Path) -> dict[str, object]:
    names = ("id", "instance", "family", "preset", "condition", "digest", "key_id")
    chain = {"chain": task.cut.model_dump(), "steps": len(task.steps)} if task.cut else {}
    return {"path": str(path), **{name: getattr(task, name) for name in names}, **chain}


def validate(
    target: Annotated[
        str,
        Argument(metavar="FAMILY_OR_TASK", help="Families with commas, `all`, or a task folder."),
    ],
    *,
    seeds: Seeds = None,
    preset: Preset = None,
    settings: Settings = None,
    variant: VariantFile = None,
    condition: ConditionName = "independent",
    key: KeyFile = None,
    mode: ModeName = None,
    max_step: MaxStep = None,
    earlier_instructions: EarlierInstructions = False,
    sandbox: SandboxLevel = "auto",
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML for CI.")] = None,
    force: Annotated[bool, Option("--force", help="Replace that file, whatever it is.")] = False,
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
            mode=mode,
            max_step=max_step,
            earlier_instructions=earlier_instructions,
            sandbox=degenbench.Sandbox(level=sandbox),
            junit=junit,
            force=force,
            jobs=choose_jobs(jobs, scheduler),
            scheduler=scheduler,
            progress=advance,
        )
    kinds = {problem.kind for problem in validation.problems}
    exit_code = 0 if validation.ok else 3 if kinds == {"unavailable"} else 1
    return Output(validation, validation_text(validation), exit_code)
