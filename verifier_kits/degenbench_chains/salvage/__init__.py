"""The `salvage` chain: one case across five families, from a disk image to a running service."""

from degenbench.kit import Chain
from degenbench_chains.salvage.check import check
from degenbench_chains.salvage.generate.task import draw_steps, generate, mechanisms, secrets
from degenbench_chains.salvage.questions import questions
from degenbench_chains.salvage.shared import DELIVERIES, FAMILIES
from degenbench_chains.salvage.trials import trials
from degenbench_chains.salvage.variant import PRESETS
from degenbench_chains.salvage.world import world
from degenbench_kits import archive, disk, nntp, service

__all__ = ["KIT"]

KIT = Chain(
    summary="From a disk image, by way of Usenet and a mailbox, to a restored service.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=1,
    checker_version=1,
    steps=draw_steps,
    generate=generate,
    check=check,
    outputs=(),
    optional_outputs=tuple(dict.fromkeys(DELIVERIES.values())),
    trials=trials,
    secrets=secrets,
    world=world,
    questions=questions,
    mechanisms=mechanisms,
    needs=(*disk.KIT.needs, *nntp.KIT.needs, *archive.KIT.needs, *service.NEEDS),
    solver_packages=sorted({name for kit in FAMILIES.values() for name in kit.solver_packages}),
    solver_inside=True,
)
