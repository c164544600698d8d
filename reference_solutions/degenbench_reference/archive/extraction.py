"""Extracting an archive: nothing gets its name until all of it has been read and verified."""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import ArchiveContents, ArchiveEntry, ArchiveLimits, read_archive
from degenbench.kit import StrPath, new_folder, tidy

_LATEST_TIME = 1 << 40


def extract(
    file: StrPath,
    folder: StrPath,
    *,
    encoding: str | Callable[[str, Sequence[bytes]], str | None] | None = None,
    nested: bool = False,
    outside_links: bool = False,
    limits: ArchiveLimits | None = None,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ArchiveContents:
    """Fill `folder`, which must be absent or empty, with the whole archive or with nothing.

    `force` replaces what the folder holds. The other options are those of `read_archive`.
    """
    with new_folder(folder, force=force, spare=[Path(file)]) as staging:
        with tempfile.TemporaryDirectory(dir=staging) as store:
            contents = read_archive(
                file,
                encoding=encoding,
                nested=nested,
                outside_links=outside_links,
                limits=limits,
                store=store,
                progress=progress,
            )
            # Links come last, so that none is in the way even where letter case is ignored.
            for entry in sorted(contents.entries, key=lambda entry: entry.kind == "symlink"):
                _create(entry, staging)
        # Only now, since a folder that is read-only cannot be filled.
        _finish_folders(contents.entries, staging)
    return replace(contents, entries=tuple(replace(e, stored=None) for e in contents.entries))


def _create(entry: ArchiveEntry, root: Path) -> None:
    path = _on_disk(root, entry.path)
    try:
        if entry.kind == "folder":
            os.mkdir(path)
            return
        if entry.target is not None:
            os.symlink(_utf8(entry.target), path)
        elif entry.same_as is not None:
            os.link(_on_disk(root, entry.same_as), path)
        elif os.path.lexists(path):
            raise UsageError(tidy(f"this file system takes {entry.path} for another of the names"))
        elif entry.stored is not None:
            os.rename(os.fsencode(entry.stored), path)
        _set_metadata(entry, path)
    except OSError as error:
        raise UsageError(tidy(f"cannot create {entry.path}: {error.strerror}")) from error


def _finish_folders(entries: Iterable[ArchiveEntry], root: Path) -> None:
    for entry in reversed([entry for entry in entries if entry.kind == "folder"]):
        _set_metadata(entry, _on_disk(root, entry.path))


def _set_metadata(entry: ArchiveEntry, path: bytes) -> None:
    if entry.mtime is not None and abs(entry.mtime) < _LATEST_TIME:
        os.utime(path, (entry.mtime, entry.mtime), follow_symlinks=False)
    if entry.mode is not None and entry.kind != "symlink":
        os.chmod(path, entry.mode)


def _on_disk(root: Path, path: str) -> bytes:
    return os.path.join(os.fsencode(root), _utf8(path))


def _utf8(name: str) -> bytes:
    """Names are written as UTF-8, whatever the locale."""
    return name.encode("utf-8", "surrogateescape")
