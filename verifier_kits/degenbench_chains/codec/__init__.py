"""The `codec` chain: a PS3 decoder follows its executable through revisions, and then encodes."""

from degenbench.kit import Chain
from degenbench_chains.codec.check import check
from degenbench_chains.codec.generate.task import generate, mechanisms, secrets
from degenbench_chains.codec.questions import questions
from degenbench_chains.codec.shared import SOURCE
from degenbench_chains.codec.trials import trials
from degenbench_chains.codec.variant import PRESETS, draw_steps
from degenbench_kits import ps3

__all__ = ["KIT"]

KIT = Chain(
    summary="Follow a PS3 executable's decoder through format revisions in C, and then encode.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=1,
    checker_version=1,
    steps=draw_steps,
    generate=generate,
    check=check,
    outputs=(SOURCE,),
    programs=(SOURCE,),
    trials=trials,
    secrets=secrets,
    questions=questions,
    mechanisms=mechanisms,
    needs=ps3.KIT.needs,
    solver_packages=ps3.KIT.solver_packages,
    extras=ps3.KIT.extras,
)
