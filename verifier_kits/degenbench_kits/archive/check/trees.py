"""What a submission, a folder or an archive really holds, in one shape."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from degenbench import formats
from degenbench.kit import Mismatch, Submission
from degenbench_kits.archive.shared import DESTINATION, Manifest

_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}


@dataclass(slots=True)
class Found:
    """One name in a tree. Names with the same `identity` are hard links."""

    kind: str
    size: int
    mode: int | None
    mtime: int | None
    identity: object
    target: str | None = None
    sha256: str | None = None


Tree = dict[str, Found]


def of_submission(submission: Submission, manifest: Manifest) -> tuple[Tree, list[str]]:
    """The destination's tree, and the paths outside it. Only files that may be right are read."""
    tree: Tree = {}
    outside, on_disk = [], {}
    for entry in submission.walk():
        top, _, path = _as_utf8(entry.path).partition("/")
        if top != DESTINATION:
            outside.append(entry.path)
        elif path:
            tree[path], on_disk[path] = _found(entry.stat, entry.target), entry.path
        elif entry.kind != "folder":
            raise Mismatch(f"{DESTINATION} is not a folder (links are not followed)")
    paths = [
        file.path
        for file in manifest.files
        if (found := tree.get(file.path)) and (found.kind, found.size) == ("file", file.size)
    ]
    digests = formats.sha256_many(submission.read_bytes(on_disk[path]) for path in paths)
    for path, digest in zip(paths, digests, strict=True):
        tree[path].sha256 = digest
    return tree, outside


def of_folder(folder: Path, progress: Callable[[int, int], None] | None) -> Tree:
    """Everything below a folder of the user's, of any size. No link is followed."""
    tree = dict(_below(folder))
    for file in formats.hash_folder(folder, progress=progress):
        if found := tree.get(_as_utf8(file.path)):
            found.sha256 = file.sha256
    return tree


def of_archive(contents: "formats.ArchiveContents") -> Tree:
    """What extracting an archive would leave."""
    return {
        e.path: Found(e.kind, e.size, e.mode, e.mtime, e.same_as or e.path, e.target, e.sha256)
        for e in contents.entries
    }


def _below(folder: Path) -> Iterator[tuple[str, Found]]:
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as listing:
            for entry in listing:
                target = os.readlink(entry) if entry.is_symlink() else None
                found = _found(entry.stat(follow_symlinks=False), target)
                yield _as_utf8(prefix + entry.name), found
                if found.kind == "folder":
                    pending.append(f"{prefix}{entry.name}/")


def _found(status: os.stat_result, target: str | None) -> Found:
    return Found(
        kind=_KINDS.get(stat.S_IFMT(status.st_mode), "special file"),
        size=status.st_size,
        mode=status.st_mode & 0o777,
        mtime=status.st_mtime_ns // 10**9,
        identity=(status.st_dev, status.st_ino),
        target=target and _as_utf8(target),
    )


def _as_utf8(name: str) -> str:
    """A name as UTF-8 reads it, whatever the locale made of it."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")
