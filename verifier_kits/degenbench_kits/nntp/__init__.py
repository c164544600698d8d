"""The `nntp` family: rebuild an archive from articles spread over local news spools."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from degenbench.kit import Kit
from degenbench_kits.nntp.check.checker import check
from degenbench_kits.nntp.shared.files import ARCHIVE, PAR2, REPORT, TRACE
from degenbench_kits.nntp.tools.own_files import check_archive
from degenbench_kits.nntp.variant import PRESETS

__all__ = ["KIT", "check_archive", "posted_articles", "serve_spools"]


def _on_first_call(module: str, name: str) -> Callable[..., Any]:
    """`verify` should wait for nothing but the checker."""
    return lambda *arguments, **options: getattr(import_module(f"{__name__}.{module}"), name)(
        *arguments, **options
    )


posted_articles = _on_first_call("generate.articles", "posted_articles")
serve_spools = _on_first_call("world.server", "spools")

KIT = Kit(
    summary="Rebuild an archive from articles spread over news spools.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=_on_first_call("generate.task", "generate"),
    check=check,
    outputs=(ARCHIVE, REPORT, TRACE),
    trials=_on_first_call("trials.answers", "trials"),
    mechanisms=_on_first_call("generate.task", "mechanisms"),
    secrets=_on_first_call("generate.task", "secrets"),
    world=serve_spools,
    questions=_on_first_call("questions", "questions"),
    material="A file, or a folder of files, to post in the archive beside the station's.",
    needs=(PAR2,),
    solver_packages=PAR2.packages,
)
