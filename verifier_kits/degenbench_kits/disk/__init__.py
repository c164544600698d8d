"""The `disk` family: recover the files that are still there in a damaged disk image."""

from degenbench.kit import Kit
from degenbench_kits.disk.check.checker import check
from degenbench_kits.disk.generate.task import generate, mechanisms, secrets
from degenbench_kits.disk.generate.volumes.programs import NEEDS
from degenbench_kits.disk.questions import questions
from degenbench_kits.disk.shared.files import RECOVERED, REPORT
from degenbench_kits.disk.tools.own_files import check_recovery
from degenbench_kits.disk.trials.answers import trials
from degenbench_kits.disk.trials.recoveries import by_the_record as write_answer
from degenbench_kits.disk.variant import PRESETS

__all__ = ["KIT", "check_recovery", "write_answer"]

KIT = Kit(
    summary="Recover the files that are still there in a damaged disk image.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(RECOVERED, REPORT),
    trials=trials,
    secrets=secrets,
    questions=questions,
    mechanisms=mechanisms,
    material="A folder to put on the disk; its files are requested too.",
    needs=NEEDS,
    solver_packages=("sleuthkit", "dosfstools", "mtools", "e2fsprogs", "ntfs-3g", "python3"),
)
