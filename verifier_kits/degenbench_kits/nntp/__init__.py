"""The `nntp` family: rebuild an archive from articles spread over local news spools."""

from collections.abc import Iterable

from degenbench import Task
from degenbench.kit import Kit, Trial
from degenbench_kits.nntp.check import check, check_archive
from degenbench_kits.nntp.files import ARCHIVE, PAR2, REPORT, TRACE
from degenbench_kits.nntp.generate import generate, secrets
from degenbench_kits.nntp.questions import questions
from degenbench_kits.nntp.variant import PRESETS
from degenbench_kits.nntp.world import spools

__all__ = ["KIT", "check_archive"]


def _trials(task: Task) -> Iterable[Trial]:
    """The second solver loads TLS and XML, which `verify` should not wait for."""
    from degenbench_kits.nntp.trials import trials

    return trials(task)


KIT = Kit(
    summary="Rebuild an archive from articles spread over news spools.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=1,
    checker_version=1,
    generate=generate,
    check=check,
    outputs=(ARCHIVE, REPORT, TRACE),
    trials=_trials,
    secrets=secrets,
    world=spools,
    questions=questions,
    needs=(PAR2,),
    solver_packages=PAR2.packages,
)
