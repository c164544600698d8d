"""Recovering every file of any image."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from degenbench import UsageError
from degenbench.kit import StrPath, new_folder
from degenbench_reference.disk.entry import Entry
from degenbench_reference.disk.image import open_image
from degenbench_reference.disk.ownership import judge
from degenbench_reference.disk.report import (
    RECOVERED,
    REPORT,
    FoundVolume,
    RecoveredFile,
    Recovery,
    write_report,
)
from degenbench_reference.disk.saving import Names, save
from degenbench_reference.disk.volume import Volume


def recover(
    image: StrPath,
    out: StrPath,
    *,
    map: StrPath | None = None,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Recovery:
    """Save the live and deleted files of a raw image in `out/recovered`, and write a report.

    `map` is ddrescue's map file of the image, which is only read. `progress` gets (done, total)
    in bytes.
    """
    # This loads pytsk3, which listing the oracles has no need of.
    from degenbench_reference.disk.locate import find_volumes

    map_file = None if map is None else Path(map)
    inputs = [Path(image), *filter(None, [map_file])]
    with (
        open_image(Path(image), map_file) as disk,
        new_folder(out, force=force, spare=inputs) as folder,
    ):
        notes: list[str] = []
        if not (volumes := find_volumes(disk, notes)):
            raise UsageError(f"nothing to recover from {os.fspath(image)}: {'; '.join(notes)}")
        listings = [_judged_files(volume, opened) for volume, opened in volumes]
        done, total = 0, sum(file.surviving_bytes() for files in listings for file in files)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress:
                progress(done, total)

        names, saved = Names(folder / RECOVERED), list[RecoveredFile]()
        names.root.mkdir()
        for number, ((volume, opened), files) in enumerate(zip(volumes, listings, strict=True), 1):
            prefix = (f"volume-{number}",) if len(volumes) > 1 else ()
            while files:
                entry = files.pop()
                path = names.for_file((*prefix, *entry.parts))
                if path != "/".join((*prefix, *entry.parts)):
                    entry.note(f"on the disk it is /{entry.path}")
                saved.append(save(volume, opened, entry, (names.root, path), advance))
        has_gaps = bool(notes) or any(volume.has_lost_names for volume, _ in volumes)
        recovery = Recovery(
            complete=not has_gaps and all(file.status == "intact" for file in saved),
            volumes=tuple(_found(volume) for volume, _ in volumes),
            notes=tuple(notes),
            files=tuple(sorted(saved, key=lambda file: file.path)),
        )
        write_report(folder / REPORT, recovery)
    return recovery


def _judged_files(volume: Volume, opened: Any) -> list[Entry]:
    """The file with the best right to its name comes last: a live one, or else the newest."""
    from degenbench_reference.disk.survey import Survey

    survey = Survey(volume, opened)
    judge(volume, survey.files, survey.others)
    return sorted(survey.files, key=lambda file: (not file.deleted, file.written))


def _found(volume: Volume) -> FoundVolume:
    notes = list(volume.notes)
    if (beyond := volume.start + volume.surely_ends_after - volume.image.size) > 0:
        notes.append(f"the image ends at least {beyond:,} bytes before the volume does")
    return FoundVolume(volume.name, volume.start, volume.size, tuple(notes))
