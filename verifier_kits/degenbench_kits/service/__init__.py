"""The `service` family: bring a web application back from its backups, behind its proxy."""

from degenbench.kit import Kit
from degenbench_kits.service.check.checker import check
from degenbench_kits.service.generate.task import generate, mechanisms, secrets
from degenbench_kits.service.questions import questions
from degenbench_kits.service.shared.files import STATE
from degenbench_kits.service.shared.machine import NEEDS, WIKI_NEEDS
from degenbench_kits.service.tools.drill import check_backup
from degenbench_kits.service.trials.answers import misjudge_deletion, trials
from degenbench_kits.service.variant import PRESETS
from degenbench_kits.service.world.live import server

__all__ = ["KIT", "NEEDS", "check_backup", "misjudge_deletion"]

KIT = Kit(
    summary="Restore a web application, its database and its proxy from backups.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(STATE,),
    trials=trials,
    secrets=secrets,
    world=server,
    questions=questions,
    mechanisms=mechanisms,
    needs=(*NEEDS, *WIKI_NEEDS),
    solver_packages=("curl", "procps"),
    solver_inside=True,
)
