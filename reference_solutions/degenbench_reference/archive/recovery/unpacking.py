"""From a damaged ZIP, a folder of volumes or an unknown format to files on disk."""

import calendar
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import ArchiveContents, ArchiveLimits, require_encoding
from degenbench.kit import StrPath, read_file, scratch_folder
from degenbench_reference.archive.extraction import extract
from degenbench_reference.archive.recovery.journals import Export, Listed, read_journals
from degenbench_reference.archive.recovery.recovered import MOST_BYTES, Member, Recovered, as_tar
from degenbench_reference.archive.recovery.volumes import join_volumes
from degenbench_reference.archive.recovery.zips import has_zip, salvage_zip

_MARK_BYTES = 4
_FEWEST_PATHS = 8
_LISTED = re.compile(r"^([d-])([rwx-]{9}) +(\d+) (\d+)-(\d+)-(\d+) (\d+):(\d+):(\d+) (.+)$", re.M)


def salvage(
    source: StrPath,
    folder: StrPath,
    *,
    encoding: str | None = None,
    nested: bool = False,
    outside_links: bool = False,
    limits: ArchiveLimits | None = None,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ArchiveContents:
    """As `extract`, for a damaged ZIP or for a folder with the volumes of a split TAR."""
    if encoding:
        require_encoding(encoding)
    origin, target = Path(source).resolve(), Path(folder).resolve()
    if origin.is_relative_to(target):
        raise UsageError(f"extracting to {folder} would replace {source}; choose another folder")
    recovered = _recover(Path(source), encoding)
    with scratch_folder() as scratch:
        (tar := scratch / "salvaged.tar").write_bytes(recovered.tar)
        contents = extract(
            tar,
            folder,
            encoding=encoding,
            nested=nested,
            outside_links=outside_links,
            limits=limits,
            force=force,
            progress=progress,
        )
    left_out, notes = recovered.left_out + contents.left_out, recovered.notes + contents.notes
    return replace(contents, left_out=left_out, notes=notes)


def _recover(source: Path, encoding: str | None) -> Recovered:
    if not source.is_dir():
        return salvage_zip(read_file(source, most_bytes=MOST_BYTES), encoding)
    files = [path for path in sorted(source.iterdir()) if path.is_file()]
    if sum(path.stat().st_size for path in files) > MOST_BYTES:
        raise UsageError(f"salvage is limited to {MOST_BYTES >> 20} MiB of volumes")
    return join_volumes({path.name: read_file(path, most_bytes=MOST_BYTES) for path in files})


def salvage_within(root: Path) -> None:
    """Make a folder of each damaged ZIP in an unpacked tree, and then of each unknown archive."""
    _salvage_zips(root)
    tree = {path.relative_to(root).as_posix(): _member(path) for path in _below(root)}
    exports = dict(_exports(tree))
    marks = {tree[path].data[:_MARK_BYTES] for path in exports}
    for mark in marks:
        archives = {path: m.data for path, m in tree.items() if m.data.startswith(mark)}
        samples = {path: export for path, export in exports.items() if path in archives}
        for path, members in read_journals(archives, samples).items():
            _replace(root / path, as_tar(members))


def _below(root: Path) -> list[Path]:
    return [path for path in sorted(root.rglob("*")) if not path.is_symlink()]


def _salvage_zips(root: Path) -> None:
    for path in _below(root):
        if path.is_file() and has_zip(data := path.read_bytes()):
            _replace(path, salvage_zip(data).tar)
            _salvage_zips(path)


def _replace(file: Path, tar: bytes) -> None:
    with scratch_folder() as scratch:
        (scratch / "salvaged.tar").write_bytes(tar)
        file.unlink()
        extract(scratch / "salvaged.tar", file, nested=True)


def _member(path: Path) -> Member:
    status = path.stat()
    data = path.read_bytes() if path.is_file() else b""
    return Member(path.name, status.st_mode, int(status.st_mtime), data)


def _listing(data: bytes) -> Iterator[tuple[str, Member]]:
    """The lines that give a mode, a size, a time in UTC and a path."""
    for kind, letters, size, *when, path in _LISTED.findall(data.decode(errors="replace")):
        mode = sum(0o400 >> place for place, letter in enumerate(letters) if letter != "-")
        mode |= stat.S_IFDIR if kind == "d" else stat.S_IFREG
        yield path, Listed(path, mode, calendar.timegm(tuple(map(int, when))), size=int(size))


def _exports(tree: Mapping[str, Member]) -> Iterator[tuple[str, Export]]:
    """Each binary file that names most paths of a folder or listing, and the one it names best."""
    folders: dict[str, dict[str, Member]] = {}
    for path, member in tree.items():
        steps = os.fsencode(path).decode(errors="replace").split("/")
        for depth in range(1, len(steps)):
            folders.setdefault("/".join(steps[:depth]), {})["/".join(steps[depth:])] = member
    listings = [dict(_listing(member.data)) for member in tree.values()]
    large = [folder for folder in [*folders.values(), *listings] if len(folder) >= _FEWEST_PATHS]
    for path, member in tree.items():
        if large and b"\0" in member.data:
            counts = [sum(name.encode() in member.data for name in folder) for folder in large]
            best = large[counts.index(max(counts))]
            if max(counts) >= max(_FEWEST_PATHS, len(best) * 2 // 3):
                yield path, best
