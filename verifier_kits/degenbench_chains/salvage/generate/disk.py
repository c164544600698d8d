"""The step `recover`: a damaged disk, with copies of the NZB among its files."""

import json
from functools import partial
from pathlib import Path

from degenbench import Task
from degenbench.kit import StepDraft, Stream, scratch_folder
from degenbench_chains.salvage.generate.stage import (
    PLAN,
    Stage,
    nest,
    passage,
    read_files,
    write_files,
)
from degenbench_chains.salvage.shared import FOLDERS, NZB
from degenbench_kits import disk

# Every step's input has the image again, and FAT32 is never smaller than some tens of MB.
_FILE_SYSTEMS = ("fat16", "ext2", "ext4", "ntfs")
_SECTOR = 512


def damage_disk(step: StepDraft, preset: str, nzb: bytes, copies: int, stream: Stream) -> Stage:
    """Every byte of the NZB survives in some copy. Of several copies, none is whole."""
    variant, folder = disk.KIT.presets[preset], FOLDERS[step.name]
    # One file system for all draws, or those that harm less would come up more often.
    changes: dict[str, object] = {"file_system": (kind := stream.choice(_FILE_SYSTEMS))}
    changes["structure"] = variant.structures_of("fat16" if kind == "fat16" else "ext2")
    if copies > 1:
        fates = (variant.kept, variant.deleted, variant.overwritten, variant.overwritten_by_deleted)
        changes["bad_sectors"] = sum(fewest for fewest, _ in fates)
    material = {f"offsite-backup-{number}.nzb": nzb for number in range(1, copies + 1)}
    task = nest(
        "disk", preset, step, stream, material=material, changes=changes, fits=_can_be_spliced
    )
    with scratch_folder() as scratch:
        disk.write_answer(task, scratch)
        answer = read_files(scratch)
    for name in ("disk.img", "disk.map", "request.json"):
        (task.public / name).rename(step.public / name)
    rules = passage(task.instruction, "## What you have", PLAN)
    blanks = {
        "several": copies > 1,
        "rules": rules.replace("$DEGENBENCH_OUTPUT", f"$DEGENBENCH_OUTPUT/{folder}").replace(
            "Anything else there", "Anything else there but the NZB"
        ),
        "plan": passage(task.instruction, PLAN).removeprefix(PLAN).strip(),
    }
    return Stage(partial(_deliver, folder, answer, nzb), blanks)


def _deliver(folder: str, answer: dict[str, bytes], nzb: bytes, output: Path) -> None:
    write_files(answer, output / folder)
    (output / NZB).write_bytes(nzb)


def _can_be_spliced(task: Task) -> bool:
    with scratch_folder() as scratch:
        disk.write_answer(task, scratch)
        files = json.loads((scratch / "report.json").read_bytes())["files"]
    holes = [
        {at for lost in file["lost"] for at in range(lost["start"], lost["end"], _SECTOR)}
        for file in files
        if file["path"].endswith(".nzb")
    ]
    return not set.intersection(*holes) and (len(holes) == 1 or all(holes))
