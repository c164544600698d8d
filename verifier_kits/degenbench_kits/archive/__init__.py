"""The `archive` family: unpack archives within archives, keeping their names and metadata."""

from degenbench.formats import has_libarchive
from degenbench.kit import Kit, Need
from degenbench_kits.archive.check.checker import check
from degenbench_kits.archive.generate.task import generate, mechanisms, secrets
from degenbench_kits.archive.questions import questions
from degenbench_kits.archive.shared import DESTINATION, PROGRAM
from degenbench_kits.archive.tools.own_files import check_tree
from degenbench_kits.archive.trials.answers import trials
from degenbench_kits.archive.trials.solver import write_answer
from degenbench_kits.archive.variant import PRESETS
from degenbench_kits.archive.world.sightings import world

__all__ = ["KIT", "check_tree", "write_answer"]

KIT = Kit(
    summary="Unpack archives within archives, keeping their names and metadata.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(DESTINATION,),
    optional_outputs=(PROGRAM,),
    trials=trials,
    secrets=secrets,
    world=world,
    questions=questions,
    mechanisms=mechanisms,
    material="A folder to nest in one of the inner archives.",
    needs=[
        Need("libarchive", "sudo apt-get install libarchive13", has_libarchive, ["libarchive13"])
    ],
    solver_packages=(
        "bzip2",
        "cpio",
        "file",
        "libarchive-tools",
        "p7zip-full",
        "python3",
        "unzip",
        "xz-utils",
        "zstd",
    ),
)
