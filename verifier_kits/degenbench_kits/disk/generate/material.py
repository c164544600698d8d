"""A designer's own files, as wanted files on the disk."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_kits.disk.generate.contents import File
from degenbench_kits.disk.shared.files import Fate, FileSystem
from degenbench_kits.disk.variant import SMALLEST_FILE, DiskVariant

OWN_FOLDER = "documents"

_MOST_ENTRIES = 200
_MOST_BYTES = 64 << 20
_LONGEST_NAME = 80
_UNFIT_NAME = re.compile(
    r'(?i)["*:<>?\\|\[\]\x7f\U00010000-\U0010ffff]|[. ]$|^ |^(con|prn|aux|nul|(com|lpt)\d)(\.|$)'
)
# A deleted name survives whole on FAT only if it is long, and on ext only in a small folder.
_SHORT_STEM, _FEW_NAMES = 8, 8
_SHORT_NAME = re.compile(r"[^. ]{1,8}(\.[^. ]{1,3})?")


def own_files(material: Mapping[str, bytes], variant: DiskVariant, stream: Stream) -> list[File]:
    """Each gets a fate that the variant knows, if it can meet one and still be found."""
    paths = {PurePosixPath(OWN_FOLDER, name): data for name, data in material.items()}
    entries = {step for path in paths for step in (path, *path.parents[:-1])}
    _refuse_unfit(entries, sum(map(len, material.values())))
    neighbours = Counter(entry.parent for entry in entries)
    spans: dict[Fate, tuple[int, int]] = {
        "deleted": variant.deleted,
        "overwritten": variant.overwritten,
    }
    fates: list[Fate] = ["kept", *(fate for fate, (_, most) in spans.items() if most)]
    files = []
    for path, data in paths.items():
        keeps_its_name = len(path.stem) > _SHORT_STEM and neighbours[path.parent] <= _FEW_NAMES
        fate = stream.choice(fates) if keeps_its_name and len(data) >= SMALLEST_FILE else "kept"
        files.append(File(str(path), data, fate, is_own=True))
    return files


def file_systems_for(own: Sequence[File], variant: DiskVariant) -> Sequence[FileSystem]:
    """Those that keep the names. mtools stores a short one only in a code page of DOS."""
    for name in (name for file in own for name in file.path.split("/")):
        if not name.isascii() and _SHORT_NAME.fullmatch(name):
            if others := [kind for kind in variant.file_system if not kind.startswith("fat")]:
                return others
            raise UsageError(f"FAT would garble the name {name}; make it longer, or plain ASCII")
    return variant.file_system


def _refuse_unfit(entries: set[PurePosixPath], size: int) -> None:
    if len(entries) > _MOST_ENTRIES + 1 or size > _MOST_BYTES:
        raise UsageError(
            f"a disk takes material of up to {_MOST_ENTRIES} files and folders and "
            f"{_MOST_BYTES >> 20} MiB, not {len(entries) - 1:,} and {size:,} bytes"
        )
    alike = Counter(str(entry).upper() for entry in entries)
    for entry in sorted(entries):
        name = entry.relative_to(OWN_FOLDER)
        if _UNFIT_NAME.search(entry.name) or len(entry.name) > _LONGEST_NAME:
            raise UsageError(
                f"not every file system can hold the name {name}; rename it, in up to "
                f'{_LONGEST_NAME} characters without "*:<>?\\|[], emoji or a final dot'
            )
        if alike[str(entry).upper()] > 1:
            raise UsageError(
                f"FAT cannot tell {name} from its namesake in another case; rename one"
            )
