"""The `web` family: turn an awkward site into a clean dataset."""

from degenbench.kit import Kit
from degenbench_kits.web.check.checker import check
from degenbench_kits.web.check.compare import Comparison
from degenbench_kits.web.generate.task import generate, mechanisms, secrets
from degenbench_kits.web.questions import questions
from degenbench_kits.web.shared.files import DATASET
from degenbench_kits.web.tools.datasets import check_dataset
from degenbench_kits.web.trials.answers import trials
from degenbench_kits.web.variant import PRESETS
from degenbench_kits.web.world.server import website

__all__ = ["KIT", "Comparison", "check_dataset"]

KIT = Kit(
    summary="Turn a shop's awkward web pages into a clean dataset.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(DATASET,),
    trials=trials,
    secrets=secrets,
    world=website,
    questions=questions,
    mechanisms=mechanisms,
    solver_packages=("curl", "python3"),
)
