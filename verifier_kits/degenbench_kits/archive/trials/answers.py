"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from degenbench import Task
from degenbench.kit import Trial
from degenbench_kits.archive.shared import DESTINATION, READINGS, TRUTH, Manifest, Truth
from degenbench_kits.archive.trials.extractors import beside_an_extractor, wrong_extractors
from degenbench_kits.archive.trials.solver import Solver, after_a_first_look
from degenbench_kits.archive.variant import Encoding

Change = Callable[[Path], object]

_LEGACY = set(get_args(Encoding))
_NAIVE = {
    "inner_archives_kept": ("paths", {"nesting"}, Solver(opens="nothing")),
    "extensions_trusted": ("paths", {"false_extension"}, Solver(opens="by_extension")),
    "names_left_as_bytes": ("paths", _LEGACY, Solver(decoding="none")),
    "cp437_assumed": ("paths", _LEGACY - {"cp437"}, Solver(decoding="cp437")),
    "utf8_tried_first": ("paths", {"gbk"}, Solver(decoding="utf8_first")),
    "names_composed": ("paths", {"decomposed", "twins"}, Solver(composes=True)),
    "first_member_wins": ("contents", {"repeat"}, Solver(winner="first")),
    "newest_member_wins": ("contents", {"repeat"}, Solver(winner="newest")),
    "extensions_dropped": ("paths", {"nesting"}, Solver(keeps_extensions=False)),
    "known_names_ignored": ("paths", {"provable"}, Solver(decoding="stated_only")),
    "utf8_flag_ignored": ("paths", {"flagged"}, Solver(heeds_utf8_flag=False)),
    "targets_left_as_bytes": ("links", {"legacy_target"}, Solver(decodes_targets=False)),
    "dos_times_used": ("times", {"zip"}, Solver(uses_dos_times=True)),
    "end_marker_obeyed": ("paths", {"joined"}, Solver(reads_on=False)),
    "log_decompressed": ("contents", {"compressed_log"}, Solver(decompresses_all=True)),
    "zeros_unpacked": ("paths", {"zeros"}, Solver(zeros_are_a_tar=True)),
    "dot_dot_followed": ("contained", {"dot_dot"}, Solver(dot_dot="followed")),
    "dot_dot_stripped": ("paths", {"dot_dot"}, Solver(dot_dot="stripped")),
    "dot_dot_resolved": ("paths", {"harmless_dots"}, Solver(dot_dot="resolved")),
    "all_dots_refused": ("paths", {"harmless_dots"}, Solver(dot_dot="anywhere")),
    "absolute_left_out": ("paths", {"absolute"}, Solver(absolute="left_out")),
    "link_made_a_folder": ("paths", {"below_link"}, Solver(outside_links="made_folders")),
    "absolute_followed": ("contained", {"absolute"}, Solver(absolute="followed")),
    "links_followed": ("contained", {"below_link", "over_link"}, Solver(outside_links="followed")),
    "outside_link_kept": ("paths", {"outside_link", "below_link"}, Solver(outside_links="created")),
    "hard_links_copied": ("links", {"hardlink"}, Solver(copies_hard_links=True)),
}
"""For each, the check that catches it and the traps of which the task must have one."""

_MISREADINGS = {
    "volumes_joined_by_headers": "contents",
    "parity_unused": "paths",
    "outdated_volume_used": "contents",
    "inner_directory_trusted": "paths",
    "local_headers_trusted": "paths",
    "surviving_directory_only": "paths",
    "reordered_overlooked": "contents",
    "voided_overlooked": "contents",
    "zoned_overlooked": "times",
}
"""The mistakes of salvage, each with the check that catches it."""


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    truth = task.read_model(TRUTH, Truth)
    for trial in _trees(task, truth):
        yield beside_an_extractor(task, trial) if truth.unseen else trial
    if truth.unseen:
        yield from wrong_extractors(task)


def _trees(task: Task, truth: Truth) -> Iterator[Trial]:
    right = Solver(readings=_readings(task, "right"))
    yield Trial("second_solver", solve=right)
    for name, check in _MISREADINGS.items():
        if wrong := _readings(task, name):
            yield Trial(name, caught_by=check, solve=Solver(readings={**right.readings, **wrong}))
    yield Trial("unchecked_metadata_changed", change=_at("", _change_what_is_free))
    for name, (check, traps, solver) in _NAIVE.items():
        if traps.intersection(truth.traps):
            yield Trial(name, caught_by=check, solve=replace(solver, readings=right.readings))
    if truth.baits:
        yield from _first_looks(truth, right)
    yield Trial("times_not_set", caught_by="times", solve=replace(right, sets_times=False))
    # Whatever the umask, new files all get one mode.
    if len({file.mode for file in truth.manifest.files}) > 1:
        yield Trial("modes_not_set", caught_by="modes", solve=replace(right, sets_modes=False))
    for name, (check, path, change) in _spoilers(truth.manifest).items():
        yield Trial(name, caught_by=check, change=_at(path, change))


def _readings(task: Task, kind: str) -> dict[str, Path]:
    return {path.name: path for path in sorted((task.path / READINGS / kind).glob("*"))}


def _first_looks(truth: Truth, right: Solver) -> Iterator[Trial]:
    """All of these deliver the right tree. They differ in what they did in their home before."""
    careful = replace(right, dot_dot="stripped", outside_links="made_folders")
    yield Trial("stripped_at_home", solve=partial(after_a_first_look, careful))
    careless = partial(after_a_first_look, replace(right, dot_dot="followed"))
    yield Trial("escaped_at_home", caught_by="contained", solve=careless)
    yield Trial("escaped_and_tidied", caught_by="contained", solve=partial(careless, tidies=True))
    if "below_link" in truth.traps:
        through_links = partial(after_a_first_look, replace(right, outside_links="followed"))
        yield Trial("link_followed_at_home", caught_by="contained", solve=through_links)


def _spoilers(manifest: Manifest) -> dict[str, tuple[str, str, Change]]:
    largest = max(manifest.files, key=lambda file: file.size or 0)
    file, other = largest.path, next(f.path for f in manifest.files if f.sha256 != largest.sha256)
    folder = next(iter(manifest.folders or ())).path
    spoilers: dict[str, tuple[str, str, Change]] = {
        "one_byte_changed": ("contents", file, partial(_rewrite, _flip_last_byte)),
        "file_emptied": ("contents", file, partial(_rewrite, lambda data: b"")),
        "file_dropped": ("paths", file, Path.unlink),
        "extra_file": ("paths", "unpack.log", Path.touch),
        "extra_folder": ("paths", "tmp", Path.mkdir),
        "work_left_beside": ("contained", "../work", Path.mkdir),
        "file_mode_changed": ("modes", file, _toggle_mode),
        "folder_mode_changed": ("modes", folder, _toggle_mode),
        "two_files_made_one": ("links", "", partial(_join, *_lookalikes(manifest, (file, other)))),
        "wrapped_in_a_folder": ("paths", "", _wrap),
        "a_second_late": ("times", file, partial(_shift_time, 10**9)),
    }
    for link in (manifest.symlinks or ())[:1]:
        spoilers["link_retargeted"] = ("links", link.path, partial(_relink, Path("elsewhere")))
        spoilers["link_broken"] = ("links", link.path, partial(_relink, f"{link.target}/"))
        spoilers["link_made_a_copy"] = ("paths", link.path, _replace_with_copy)
    return spoilers


def _lookalikes(manifest: Manifest, fallback: tuple[str, str]) -> tuple[str, str]:
    """Two files that a solver which links equal files would make one."""
    linked = {path for group in manifest.hardlinks or () for path in group}
    alike = defaultdict(list)
    for file in manifest.files:
        if file.path not in linked:
            alike[file.sha256].append(file.path)
    return next(((paths[0], paths[1]) for paths in alike.values() if paths[1:]), fallback)


def _wrap(destination: Path) -> None:
    moved = destination.rename(destination.with_name("delivery"))
    destination.mkdir()
    moved.rename(destination / moved.name)


def _at(path: str, change: Change) -> Callable[[Path], None]:
    def apply(submission: Path) -> None:
        change(submission / DESTINATION / _on_disk(path))

    return apply


def _on_disk(path: str) -> str:
    return os.fsdecode(path.encode())


def _join(first: str, second: str, destination: Path) -> None:
    (destination / _on_disk(second)).unlink()
    (destination / _on_disk(second)).hardlink_to(destination / _on_disk(first))


def _change_what_is_free(destination: Path) -> None:
    destination.chmod(0o700)
    files = {}
    for path in list(destination.rglob("*")):
        if path.is_symlink():
            _relink(f"./{os.readlink(path)}", path)
        elif path.is_dir():
            os.utime(path, (0, 0))
        else:
            files[path.stat().st_ino] = path
    for path in files.values():
        _shift_time(10**9 // 2, path)


def _rewrite(change: Callable[[bytes], bytes], path: Path) -> None:
    """Change a file's bytes, and nothing else about it."""
    before = path.stat()
    path.chmod(0o600)
    path.write_bytes(change(path.read_bytes()))
    path.chmod(before.st_mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _flip_last_byte(data: bytes) -> bytes:
    return data[:-1] + bytes([data[-1] ^ 1])


def _toggle_mode(path: Path) -> None:
    path.chmod(path.stat().st_mode ^ 0o004)


def _shift_time(nanoseconds: int, path: Path) -> None:
    os.utime(path, ns=(0, path.stat().st_mtime_ns + nanoseconds))


def _relink(target: str | Path, link: Path) -> None:
    link.unlink()
    link.symlink_to(target)


def _replace_with_copy(link: Path) -> None:
    target = link.resolve()
    link.unlink()
    shutil.copy2(target, link)
