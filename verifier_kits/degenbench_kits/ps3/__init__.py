"""The `ps3` family: reimplement a decoding routine from a stripped PPU executable."""

from degenbench.kit import Kit
from degenbench_hw import BACKENDS, COMPILER, UNICORN
from degenbench_kits.ps3.check.checker import check
from degenbench_kits.ps3.generate.task import generate, mechanisms, secrets
from degenbench_kits.ps3.questions import questions
from degenbench_kits.ps3.shared import SOURCE
from degenbench_kits.ps3.tools.own_files import diff_routines
from degenbench_kits.ps3.trials.answers import trials
from degenbench_kits.ps3.variant import PRESETS

__all__ = ["KIT", "diff_routines"]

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
