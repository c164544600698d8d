"""The `packages` family: make an offline install resolve, with real apt and dpkg."""

from degenbench.kit import Kit
from degenbench_kits.packages.check import check
from degenbench_kits.packages.files import MACHINE, STATUS
from degenbench_kits.packages.generate import generate, secrets
from degenbench_kits.packages.own_files import check_status
from degenbench_kits.packages.questions import questions
from degenbench_kits.packages.root import NEEDS
from degenbench_kits.packages.trials import trials
from degenbench_kits.packages.variant import PRESETS
from degenbench_kits.packages.world import offline_machine

__all__ = ["KIT", "check_status"]

KIT = Kit(
    summary="Make an offline install resolve, within its pins and signatures.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(f"{MACHINE}/{STATUS}",),
    trials=trials,
    secrets=secrets,
    world=offline_machine,
    questions=questions,
    needs=NEEDS,
    solver_packages=("apt", "dpkg", "gpgv"),
    solver_inside=True,
)
