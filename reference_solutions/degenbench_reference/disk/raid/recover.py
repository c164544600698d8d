"""Recovering every file of a RAID 5 array."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from degenbench import UsageError
from degenbench.kit import StrPath, new_folder
from degenbench_reference.disk.entry import Entry
from degenbench_reference.disk.image import open_image
from degenbench_reference.disk.raid.assembly import MOST_MEMBERS, assemble, ext_on
from degenbench_reference.disk.raid.lvm import NOW, logical_volumes
from degenbench_reference.disk.raid.salvage import Past
from degenbench_reference.disk.raid.striped import Striped
from degenbench_reference.disk.recover import judged_files, save_all
from degenbench_reference.disk.report import Recovery
from degenbench_reference.disk.volume import Volume


def recover_raid(
    members: Sequence[StrPath],
    out: StrPath,
    *,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Recovery:
    """As `recover`, for the images of a RAID 5 array's members in any order.

    The ddrescue map of `a.img` is `a.map`, if that exists.
    """
    paths = [Path(member) for member in members]
    if not 2 <= len(paths) <= MOST_MEMBERS:
        raise UsageError(f"expected the images of 2 to {MOST_MEMBERS} members, not {len(paths)}")
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise UsageError("an image is named twice")
    maps = [path.parent / f"{path.stem}.map" for path in paths]
    with ExitStack() as stack:
        images = [
            stack.enter_context(open_image(path, its_map if its_map.exists() else None))
            for path, its_map in zip(paths, maps, strict=True)
        ]
        folder = stack.enter_context(new_folder(out, force=force, spare=[*paths, *maps]))
        notes, listings = list[str](), list[tuple[Volume, list[Entry]]]()
        array = assemble(images, notes)
        for logical in logical_volumes(array, notes):
            logical.mark_unread()
            if not (volume := ext_on(logical)):
                notes.append(f"the logical volume {logical.name} holds no ext volume that opens")
                continue
            volume.notes.append(_described(array, paths))
            if logical.name:
                fate = "" if logical.ended == NOW else ", which was removed"
                volume.notes.append(f"it lies in the logical volume {logical.name}{fate}")
            files = judged_files(volume, "ascii")
            past = Past(array, logical, volume, files)
            for file in files:
                past.salvage(file)
            listings.append((volume, files))
        if not listings:
            raise UsageError(f"nothing to recover from the array: {'; '.join(notes)}")
        return save_all(listings, folder, notes, progress)


def _described(array: Striped, paths: list[Path]) -> str:
    names = [f"{p.name} (stale)" if n == array.absent else p.name for n, p in enumerate(paths)]
    shape, names = array.shape, [*names, "(missing)"]
    return (
        f"RAID 5, {shape.layout}, with chunks of {shape.chunk_bytes >> 10} KiB from byte "
        f"{shape.data_offset:,} of {', '.join(names[member] for member in shape.order)}"
    )
