"""The `packages` family: make an offline install resolve, with real apt and dpkg."""

from degenbench.kit import Kit
from degenbench_kits.packages.check.checker import check
from degenbench_kits.packages.generate.task import generate, mechanisms, secrets
from degenbench_kits.packages.questions import questions
from degenbench_kits.packages.shared.files import MACHINE, STATUS
from degenbench_kits.packages.tools.own_files import check_status
from degenbench_kits.packages.trials.answers import trials
from degenbench_kits.packages.variant import PRESETS
from degenbench_kits.packages.world.live import offline_machine
from degenbench_kits.packages.world.root import NEEDS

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
    mechanisms=mechanisms,
    needs=NEEDS,
    solver_packages=("apt", "dpkg", "gpgv"),
    solver_inside=True,
)
