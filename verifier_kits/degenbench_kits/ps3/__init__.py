"""The `ps3` family: reimplement a decoding routine from a stripped PPU executable."""

from degenbench.kit import Kit
from degenbench_hw import BACKENDS, COMPILER, UNICORN
from degenbench_kits.ps3.check.candidate import mistakes, submitted_program
from degenbench_kits.ps3.check.checker import check
from degenbench_kits.ps3.generate.budget import FIGURES as BUDGET_FIGURES
from degenbench_kits.ps3.generate.budget import budget_for
from degenbench_kits.ps3.generate.decoder import Routine
from degenbench_kits.ps3.generate.programs import (
    compiler_version,
    host_source,
    write_game,
    write_linux_program,
    write_runner,
)
from degenbench_kits.ps3.generate.task import generate, mechanisms, secrets
from degenbench_kits.ps3.generate.templates import source_rules
from degenbench_kits.ps3.questions import questions
from degenbench_kits.ps3.shared import SOURCE, Call, Case, Cases
from degenbench_kits.ps3.tools.own_files import diff_routines
from degenbench_kits.ps3.trials.answers import trials
from degenbench_kits.ps3.variant import PRESETS

__all__ = [
    "BUDGET_FIGURES",
    "KIT",
    "Call",
    "Case",
    "Cases",
    "Routine",
    "budget_for",
    "compiler_version",
    "diff_routines",
    "host_source",
    "mistakes",
    "source_rules",
    "submitted_program",
    "write_game",
    "write_linux_program",
    "write_runner",
]

KIT = Kit(
    summary="Reimplement in C a decoding routine from a stripped PS3 executable.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(SOURCE,),
    trials=trials,
    secrets=secrets,
    questions=questions,
    mechanisms=mechanisms,
    material="A folder with the routine as one .c file, and intact inputs in samples/.",
    needs=(COMPILER, UNICORN),
    solver_packages=(
        "binutils-powerpc64-linux-gnu",
        "gcc-powerpc64-linux-gnu",
        "gdb-multiarch",
        "qemu-user",
    ),
    extras=("ps3",),
    backends=BACKENDS,
)
