"""Holding any folder or archive against a manifest, with no task folder."""

import os
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

from degenbench import UsageError, Verdict, formats
from degenbench.kit import (
    Findings,
    Mismatch,
    StrPath,
    reading_answer,
    refuse_link_to,
    some,
    unreadable_answer,
)
from degenbench_kits.archive.check import trees
from degenbench_kits.archive.check.comparison import compare
from degenbench_kits.archive.shared import Manifest
from degenbench_kits.archive.tools.manifests import read_manifest

_MOST_HOPS = 40


def check_tree(
    folder: StrPath,
    manifest: StrPath | Mapping[str, object],
    *,
    allow_extra: bool = False,
    encoding: str | None = None,
    nested: bool = False,
    limits: "formats.ArchiveLimits | None" = None,
    progress: Callable[[int, int], None] | None = None,
) -> Verdict:
    """Hold a folder, or what an archive would unpack to, against a manifest.

    The manifest is a JSON file, its contents, or the output of `sha256sum`. `allow_extra` accepts
    paths that it does not list. `encoding`, `nested` and `limits` are those of `read_archive`.
    An answer that is missing, damaged or beyond a limit has failed.
    """
    wanted, path, findings = read_manifest(manifest), Path(folder), Findings()
    if encoding:
        formats.require_encoding(encoding)
    try:
        if not isinstance(manifest, Mapping):
            _refuse_link_to_original(path, Path(manifest))
        with reading_answer():
            if not path.is_dir():
                contents = formats.read_archive(
                    path,
                    encoding=encoding,
                    nested=nested,
                    outside_links=True,
                    limits=limits,
                    progress=progress,
                )
                tree = trees.of_archive(contents)
                findings.check("members", "a place for each member", _have_places, contents)
            elif encoding or nested:
                raise Mismatch(f"--encoding and --nested are for archives, and {path} is a folder")
            else:
                tree = trees.of_folder(path, progress)
    except Mismatch as mismatch:
        return unreadable_answer(mismatch)
    if path.is_dir() and not isinstance(manifest, Mapping):
        wanted = _without_itself(wanted, Path(manifest), path, tree)
    if wanted.symlinks is None:
        _follow_listed_links(tree, wanted)
    findings.progress = compare(findings, tree, wanted, allow_extra=allow_extra)
    return findings.verdict()


def _refuse_link_to_original(answer: Path, manifest: Path) -> None:
    """A manifest is kept in or beside the data that it describes, so no link may lead there."""
    named, listing = (Path(os.path.abspath(path)) for path in (answer, manifest))
    if not manifest.is_file() or listing.is_relative_to(named):
        return
    reached, home = Path(os.path.realpath(answer)), manifest.resolve().parent
    if home.is_relative_to(reached):
        refuse_link_to(answer, reached)
    elif not named.is_relative_to(listing.parent):
        refuse_link_to(answer, home)


def _have_places(contents: "formats.ArchiveContents") -> str:
    if left_out := [f"{name} ({why})" for name, why in contents.left_out]:
        raise Mismatch("; ".join([f"cannot be extracted: {some(left_out)}", *contents.notes]))
    return "; ".join(["each member can be extracted", *contents.notes])


def _without_itself(wanted: Manifest, file: Path, folder: Path, tree: trees.Tree) -> Manifest:
    """A manifest that lies in its folder is no surplus, and cannot hold its own hash."""
    if not file.resolve().is_relative_to(folder.resolve()):
        return wanted
    own = file.resolve().relative_to(folder.resolve()).as_posix()
    tree.pop(own, None)
    others = tuple(entry for entry in wanted.files if entry.path != own)
    if wanted.files and not others:
        raise UsageError(f"cannot use {file}: it lists no file but itself")
    return wanted.model_copy(update={"files": others})


def _follow_listed_links(tree: trees.Tree, wanted: Manifest) -> None:
    """`sha256sum` lists a link as the file that it leads to. We follow it only within the tree."""
    for file in wanted.files:
        path = file.path
        for _ in range(_MOST_HOPS):
            if (found := tree.get(path)) is None or found.target is None:
                break
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), found.target))
        if found and found.kind == "file":
            tree[file.path] = found
