"""The `importer` chain: a program that imports mail into a Maildir, and keeps having to grow."""

from degenbench.kit import Chain
from degenbench_chains.importer.check.checker import check
from degenbench_chains.importer.generate.task import generate, secrets
from degenbench_chains.importer.questions import questions
from degenbench_chains.importer.shared import PROGRAM
from degenbench_chains.importer.trials import trials
from degenbench_chains.importer.variant import PRESETS, draw_steps

__all__ = ["KIT"]

KIT = Chain(
    summary="Grow a mail importer through new formats and rules, without breaking the old ones.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=1,
    checker_version=1,
    steps=draw_steps,
    generate=generate,
    check=check,
    outputs=(PROGRAM,),
    programs=(PROGRAM,),
    trials=trials,
    secrets=secrets,
    questions=questions,
    mechanisms=lambda task: (step.name for step in task.steps),
    solver_packages=("python3",),
)
