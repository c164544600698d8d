"""`degenbench disk recover`, `raid` and `carve`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option

from degenbench.kit import Output, progress_bar, some, tidy
from degenbench_reference.disk.carving.carve import carve as carve_image
from degenbench_reference.disk.raid.recover import recover_raid
from degenbench_reference.disk.recover import recover as recover_image
from degenbench_reference.disk.report import (
    RECOVERED,
    REPORT,
    RecoveredFile,
    Recovery,
    Status,
    as_dict,
)

_MOST_FILES_SHOWN = 20


def recover(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A raw image; it is only read.")],
    out: Annotated[Path, Argument(metavar="DIR", help="Where to leave the files and the report.")],
    *,
    map: Annotated[Path | None, Option(metavar="FILE", help="The image's ddrescue map.")] = None,
    codepage: Annotated[int, Option(metavar="N", help="That of FAT's 8.3 names.")] = 850,
    force: Annotated[bool, Option("--force", help="Replace what DIR holds.")] = False,
) -> Output:
    """Recover the live and deleted files of a FAT, exFAT, ext or NTFS image. Exits 1 on loss."""
    with progress_bar("bytes recovered") as advance:
        recovery = recover_image(
            image, out, map=map, codepage=codepage, force=force, progress=advance
        )
    return _output(recovery, out)


def raid(
    members: Annotated[list[Path], Argument(metavar="IMAGE...", help="Members, in any order.")],
    *,
    out: Annotated[Path, Option(metavar="DIR", help="Where to leave the files and the report.")],
    force: Annotated[bool, Option("--force", help="Replace what DIR holds.")] = False,
) -> Output:
    """Recover the ext3 or ext4 files of a RAID 5 array whose settings are gone. Exits 1 on loss."""
    with progress_bar("bytes recovered") as advance:
        recovery = recover_raid(members, out, force=force, progress=advance)
    return _output(recovery, out)


def carve(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A raw image; it is only read.")],
    out: Annotated[Path, Argument(metavar="DIR", help="Where to leave the files and the report.")],
    *,
    force: Annotated[bool, Option("--force", help="Replace what DIR holds.")] = False,
) -> Output:
    """Join the PNG and gzip files of an image that has no metadata. Exits 1 if some will not."""
    with progress_bar("files tried") as advance:
        carving = carve_image(image, out, force=force, progress=advance)
    broken = [f"{file.kind} at byte {file.start:,}" for file in carving.files if not file.path]
    lines = [f"could not be joined: {some(broken, _MOST_FILES_SHOWN)}"] if broken else []
    lines.append(f"{len(carving.files) - len(broken):,} saved in {out / RECOVERED}")
    return Output(carving, "\n".join(lines), int(bool(broken)))


def _output(recovery: Recovery, out: Path) -> Output:
    statuses = Counter(file.status for file in recovery.files)
    counts = {status: statuses[status] for status in get_args(Status)}
    lines = list(recovery.notes)
    for volume in recovery.volumes:
        lines.append(f"{volume.file_system} at byte {volume.start:,}")
        lines += (f"  {note}" for note in volume.notes[:_MOST_FILES_SHOWN])
    doubtful = [file for file in recovery.files if file.status != "intact"]
    lines += (_line(file) for file in doubtful[:_MOST_FILES_SHOWN])
    if len(doubtful) > _MOST_FILES_SHOWN:
        lines.append(f"and {len(doubtful) - _MOST_FILES_SHOWN:,} more")
    lines += [
        ", ".join(f"{count:,} {status}" for status, count in counts.items()),
        f"files: {out / RECOVERED}; report: {out / REPORT}",
    ]
    document = {
        "format": 1,
        "out": str(out),
        "volumes": [as_dict(volume) for volume in recovery.volumes],
        "notes": recovery.notes,
        "counts": counts,
        "complete": recovery.complete,
    }
    return Output(document, "\n".join(tidy(line) for line in lines), int(not recovery.complete))


def _line(file: RecoveredFile) -> str:
    ranges = {
        "lost": [f"{loss.start}-{loss.end} ({loss.cause})" for loss in file.lost],
        "guessed": [f"{stretch.start}-{stretch.end}" for stretch in file.guessed],
    }
    told = [f"{word} {some(spelt, 3)}" for word, spelt in ranges.items() if spelt]
    return f"{file.status:8} {file.path}: {'; '.join(told or file.notes)}"
