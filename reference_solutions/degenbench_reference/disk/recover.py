"""Recovering every file of any image."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import cast

from degenbench import UsageError
from degenbench.kit import StrPath, new_folder
from degenbench_reference.disk.entry import Entry
from degenbench_reference.disk.ext.listing import list_ext
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.fat.clusters import Clustered
from degenbench_reference.disk.fat.listing import list_clustered
from degenbench_reference.disk.image import open_image
from degenbench_reference.disk.ntfs.listing import list_ntfs
from degenbench_reference.disk.ntfs.volume import Ntfs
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
    codepage: int = 850,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Recovery:
    """Save the live and deleted files of a raw image in `out/recovered`, and write a report.

    `map` is ddrescue's map file of the image, which is only read. `codepage` is that of FAT's
    8.3 names. `progress` gets (done, total) in bytes.
    """
    # This loads pytsk3, which listing the oracles has no need of.
    from degenbench_reference.disk.locate import find_volumes

    try:
        encoding = codecs.lookup(f"cp{codepage}").name
    except LookupError:
        raise UsageError(f"unknown code page {codepage}; try 437, 850, 852, 866 or 932") from None
    map_file = None if map is None else Path(map)
    inputs = [Path(image), *filter(None, [map_file])]
    with (
        open_image(Path(image), map_file) as disk,
        new_folder(out, force=force, spare=inputs) as folder,
    ):
        notes: list[str] = []
        if not (volumes := find_volumes(disk, notes)):
            raise UsageError(f"nothing to recover from {os.fspath(image)}: {'; '.join(notes)}")
        listings = [(volume, judged_files(volume, encoding)) for volume in volumes]
        return save_all(listings, folder, notes, progress)


def save_all(
    listings: list[tuple[Volume, list[Entry]]],
    folder: Path,
    notes: list[str],
    progress: Callable[[int, int], None] | None,
) -> Recovery:
    """Write each volume's files and the report."""
    volumes = [volume for volume, _ in listings]
    done, total = 0, sum(file.surviving_bytes() for _, files in listings for file in files)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    names, saved = Names(folder / RECOVERED), list[RecoveredFile]()
    names.root.mkdir()
    for number, (volume, files) in enumerate(listings, 1):
        prefix = (f"volume-{number}",) if len(volumes) > 1 else ()
        while files:
            entry = files.pop()
            path = names.for_file((*prefix, *entry.parts))
            if path != "/".join((*prefix, *entry.parts)):
                entry.note(f"on the disk it is /{entry.path}")
            saved.append(save(volume, entry, (names.root, path), advance))
    has_gaps = bool(notes) or any(volume.has_lost_names for volume in volumes)
    recovery = Recovery(
        complete=not has_gaps and all(file.status == "intact" for file in saved),
        volumes=tuple(_found(volume) for volume in volumes),
        notes=tuple(notes),
        files=tuple(sorted(saved, key=lambda file: file.path)),
    )
    write_report(folder / REPORT, recovery)
    return recovery


def judged_files(volume: Volume, encoding: str) -> list[Entry]:
    """The file with the best right to its name comes last: a live one, or else the newest."""
    if isinstance(volume, Ext):
        entries = list_ext(volume)
    elif isinstance(volume, Ntfs):
        entries = list_ntfs(volume)
    else:
        entries = list_clustered(cast(Clustered, volume), encoding)
    judge(volume, entries)
    files = [entry for entry in entries if entry.is_file and entry.size is not None]
    named = {file.parts for file in files}
    # A name may be left several times. It is listed once, as live if it is that anywhere.
    names = sorted((entry for entry in entries if entry.is_file), key=lambda e: not e.deleted)
    bare = {entry.parts: entry for entry in names if entry.parts not in named}
    return sorted([*files, *bare.values()], key=lambda file: (not file.deleted, file.written))


def _found(volume: Volume) -> FoundVolume:
    notes = list(volume.notes)
    if (beyond := volume.start + volume.surely_ends_after - volume.image.size) > 0:
        notes.append(f"the image ends at least {beyond:,} bytes before the volume does")
    return FoundVolume(volume.name, volume.start, volume.size, tuple(notes))
