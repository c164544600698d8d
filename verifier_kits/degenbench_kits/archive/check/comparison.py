"""Holding a tree against a manifest: its paths, contents, modes, times and links."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from degenbench.kit import Findings, Mismatch, some
from degenbench_kits.archive.check.trees import Found, Tree
from degenbench_kits.archive.shared import Entry, Manifest

Fault = tuple[str, object, object]
"""A path, what was expected there, and what was observed."""

_NEAR_MISSES: dict[str, Callable[[str], str]] = {
    "Unicode normalisation (NFC and NFD)": partial(unicodedata.normalize, "NFC"),
    "white space at their ends": str.strip,
    "letter case": str.casefold,
    "having \\ for /": lambda path: path.replace("\\", "/").removeprefix("./"),
}


def compare(
    findings: Findings, tree: Tree, manifest: Manifest, *, allow_extra: bool, strays: int = 0
) -> float:
    """Add a check for each thing that the manifest declares, and return the share that is right.

    A path that is missing fails `paths` alone: the other checks concern what is there. `strays`
    counts paths beside the tree, which lower the share as surplus ones do.
    """
    kinds = _kinds(manifest)
    there = {p: tree[p] for p, kind in kinds.items() if p in tree and tree[p].kind == kind}
    missing = sorted(kinds.keys() - there.keys())
    surplus = [] if allow_extra else sorted(_surplus(tree, kinds, manifest))
    findings.check("paths", "the expected paths", _paths, missing, surplus, len(there))

    entries = [*manifest.files, *(manifest.folders or ())]
    faults = {"contents": list(_contents(there, manifest))}
    if any(entry.mode is not None for entry in entries):
        faults["modes"] = list(_modes(there, entries))
    if any(entry.mtime is not None for entry in entries):
        faults["times"] = list(_times(there, entries))
    if manifest.symlinks is not None or manifest.hardlinks is not None:
        faults["links"] = [*_symlinks(there, manifest), *_hardlinks(there, manifest)]
    for name, found in faults.items():
        findings.check(name, f"the expected {name}", _none_of, name, found)

    wrong = {path for found in faults.values() for path, _, _ in found}
    files = {file.path for file in manifest.files}
    intact = (files & there.keys()) - {path for path, _, _ in faults["contents"]}
    findings.measure("files_intact", len(intact), len(files))
    findings.measure("paths_unexpected", len(surplus), len(tree))
    # Half of a file's credit is for its bytes under its name, and half for its metadata.
    credit = (len(intact) + len(intact - wrong)) / 2
    spoilt_others = (wrong | set(missing)) - files
    return credit / max(len(files) + len(surplus) + strays + len(spoilt_others), 1)


def _kinds(manifest: Manifest) -> dict[str, str]:
    return {
        **{folder.path: "folder" for folder in manifest.folders or ()},
        **{link.path: "symlink" for link in manifest.symlinks or ()},
        **{file.path: "file" for file in manifest.files},
    }


def _surplus(tree: Tree, kinds: dict[str, str], manifest: Manifest) -> Iterator[str]:
    unchecked = {"folder": manifest.folders is None, "symlink": manifest.symlinks is None}
    implied: set[str] = set()
    for path in kinds:
        while (path := path.rpartition("/")[0]) and path not in implied:
            implied.add(path)
    for path, found in tree.items():
        wanted = kinds.get(path, "folder" if path in implied else None)
        if found.kind != wanted and (path in kinds or not unchecked.get(found.kind)):
            yield path


def _paths(missing: list[str], surplus: list[str], right: int) -> str:
    if not missing and not surplus:
        return f"{right:,} paths as expected"
    # A missing path is part of the answer, so the solver learns only how many there are.
    hints = [f"missing, or of another kind: {len(missing):,}"] if missing else []
    hints += [f"unexpected: {some(surplus)}"] if surplus else []
    observed = [f"missing: {some(missing)}"] if missing else []
    for difference, respell in _NEAR_MISSES.items():
        spellings = {respell(path): path for path in missing}
        if any(spellings.get(respell(path), path) != path for path in surplus):
            observed.append(f"some names differ only in {difference}")
    raise Mismatch("; ".join(hints), observed="; ".join(observed))


def _none_of(what: str, faults: list[Fault]) -> str:
    if faults:
        raise Mismatch(
            f"wrong {what}: {some(path for path, _, _ in faults)}",
            expected=some(f"{path}: {expected}" for path, expected, _ in faults),
            observed=some(f"{path}: {observed}" for path, _, observed in faults),
        )
    return "as expected, in the paths that are there"


def _contents(there: dict[str, Found], manifest: Manifest) -> Iterator[Fault]:
    for file in manifest.files:
        if found := there.get(file.path):
            if file.size not in (None, found.size):
                yield file.path, f"{file.size:,} bytes", f"{found.size:,} bytes"
            elif file.sha256 != found.sha256:
                yield file.path, file.sha256, found.sha256


def _modes(there: dict[str, Found], entries: Sequence[Entry]) -> Iterator[Fault]:
    for entry in entries:
        if entry.mode and (found := there.get(entry.path)) and found.mode != int(entry.mode, 8):
            yield entry.path, entry.mode, "none" if found.mode is None else f"{found.mode:03o}"


def _times(there: dict[str, Found], entries: Sequence[Entry]) -> Iterator[Fault]:
    for entry in entries:
        found = there.get(entry.path)
        if found and entry.mtime is not None and found.mtime != math.floor(entry.mtime):
            yield entry.path, math.floor(entry.mtime), found.mtime


def _symlinks(there: dict[str, Found], manifest: Manifest) -> Iterator[Fault]:
    for link in manifest.symlinks or ():
        found = there.get(link.path)
        if found and _leads_to(found.target or "") != _leads_to(link.target):
            yield link.path, f"a link to {link.target}", f"a link to {found.target}"


def _leads_to(target: str) -> tuple[PurePosixPath, bool]:
    """A `./` is only a spelling, but a final `/` breaks a link to a file."""
    return PurePosixPath(target), target.endswith(("/", "/."))


def _hardlinks(there: dict[str, Found], manifest: Manifest) -> Iterator[Fault]:
    if manifest.hardlinks is None:
        return
    wanted = {p: names for group in manifest.hardlinks for names in [set(group)] for p in group}
    names_of: dict[object, set[str]] = defaultdict(set)
    for path, found in there.items():
        if found.kind == "file":
            names_of[found.identity].add(path)
    for names in names_of.values():
        first = min(names)
        expected = {path for path in wanted.get(first, {first}) if path in there}
        if names != expected:
            yield first, _one_file(expected), _one_file(names)


def _one_file(names: set[str]) -> str:
    return f"one file named {some(sorted(names))}" if len(names) > 1 else "a file of its own"
