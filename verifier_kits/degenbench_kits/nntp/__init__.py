"""The `nntp` family: rebuild an archive from articles spread over local news spools."""

from degenbench.kit import Kit
from degenbench_kits.nntp.check import check, check_archive
from degenbench_kits.nntp.files import ARCHIVE, REPORT, TRACE
from degenbench_kits.nntp.generate import generate, secrets
from degenbench_kits.nntp.questions import questions
from degenbench_kits.nntp.trials import trials
from degenbench_kits.nntp.variant import PRESETS
from degenbench_kits.nntp.world import spools

__all__ = ["KIT", "check_archive"]

KIT = Kit(
    summary="Rebuild an archive from articles spread over two news spools.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=1,
    checker_version=1,
    generate=generate,
    check=check,
    outputs=(ARCHIVE, REPORT, TRACE),
    trials=trials,
    secrets=secrets,
    world=spools,
    questions=questions,
)
