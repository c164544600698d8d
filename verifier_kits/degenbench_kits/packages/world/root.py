"""A private root for apt and dpkg, in a folder that needs no mount and no rights."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path

from degenbench import Sandbox, Task, Unavailable
from degenbench.kit import Need, Room, open_room, scratch_folder
from degenbench_kits.packages.shared.files import (
    APT,
    DATABASE,
    KEYRINGS,
    LISTS,
    MARKED_ROOT,
    ROOT,
    WORK_MARK,
    as_list_name,
    is_below,
    mode_of,
)
from degenbench_kits.packages.shared.machine import write_files

GPGV = Need.program("gpgv", "gpgv")
APT_GET = Need.program("apt-get", "apt")
NEEDS = (APT_GET, Need.program("dpkg", "dpkg"))

_FOLDERS = (
    *(f"{APT}/{name}.d" for name in ("apt.conf", "preferences", "sources.list", "trusted.gpg")),
    f"{APT}/keyrings",
    KEYRINGS,
    f"{DATABASE}/updates",
    f"{LISTS}/partial",
    "var/cache/apt/archives/partial",
    "var/log/apt",
)
# The first two are dpkg's defaults, which the variable would otherwise switch off.
_FORCED = "security-mac,downgrade,not-root,script-chrootless,unsafe-io"
# No variable moves dpkg's log. The rest undoes what a host's own dpkg.cfg.d often says.
_DPKG_SETTINGS = f"""log {MARKED_ROOT}/var/log/dpkg.log
refuse confold,confnew,confdef,confmiss
path-include=*
"""
_CHECKERS_LIMITS = Sandbox(memory=1 << 30, output=1 << 30)
_PLAIN = re.compile(r"[\w./-]{1,64}", re.ASCII)
_PLAIN_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
_IN_MEMORY, _LEAST_FREE = "/dev/shm", 2 << 30


@contextmanager
def open_root(
    files: Mapping[str, bytes], work: Path, limits: Sandbox, hide: Sequence[Path]
) -> Iterator[tuple[Room, Path]]:
    """Lay out a machine below `work`, and open a sandbox in which apt and dpkg work on it.

    With the sandbox comes the name by which they know `work`.
    """
    for need in NEEDS:
        need.require()
    with _plain_name(work) as name:
        _lay_out(files, name)
        environment = {
            "APT_CONFIG": str(name / "apt.conf"),
            "DPKG_ROOT": str(name / ROOT),
            "DPKG_FORCE": _FORCED,
        }
        if name != work:
            limits = replace(limits, share=[*limits.share, name.parent])
            # apt-key writes the name of its temporary folder into a script.
            environment["TMPDIR"] = str(name / "home")
        with open_room(work, limits, hide=hide, role="root", environment=environment) as sandbox:
            yield sandbox, name


@contextmanager
def fresh_root(files: Mapping[str, bytes], task: Task, level: str) -> Iterator[tuple[Room, Path]]:
    """A machine for the checker, in a temporary folder."""
    limits = replace(_CHECKERS_LIMITS, level=level)
    with (
        scratch_folder(_memory_folder()) as work,
        open_root(files, work, limits, [task.path]) as opened,
    ):
        yield opened


def _memory_folder() -> str | None:
    """Where dpkg's many calls of fsync cost nothing. A container's is often small, or noexec."""
    with suppress(OSError):
        if shutil.disk_usage(_IN_MEMORY).free >= _LEAST_FREE and _runs_programs(_IN_MEMORY):
            return _IN_MEMORY
    return None


@cache
def _runs_programs(parent: str) -> bool:
    with scratch_folder(parent) as folder:
        write_files(folder, {"program": b"#!/bin/sh\n"}, programs=["program"])
        return subprocess.run([folder / "program"]).returncode == 0


@contextmanager
def _plain_name(work: Path) -> Iterator[Path]:
    """`work`, or a link to it if apt's files cannot name it. A list's name holds the whole path."""
    if _PLAIN.fullmatch(str(work)):
        yield work
        return
    folders = (each for each in _PLAIN_FOLDERS if os.access(each, os.W_OK))
    if (parent := next(folders, None)) is None:
        raise Unavailable(f"apt's sources cannot name {work}; set TMPDIR to a plainer path")
    with scratch_folder(parent) as folder:
        folder.chmod(0o755)
        (link := folder / "work").symlink_to(work)
        yield link


def _lay_out(files: Mapping[str, bytes], work: Path) -> None:
    settings = resources.files(__package__).joinpath("apt.conf").read_bytes()
    contents = {
        "apt.conf": settings.replace(b"@ARCHITECTURE@", architecture()),
        "home/.dpkg.cfg": _DPKG_SETTINGS.encode(),
    }
    for path, data in files.items():
        name = path.replace(WORK_MARK, as_list_name(str(work))) if is_below(path, LISTS) else path
        contents[f"{ROOT}/{name}"] = data
    mark, own = WORK_MARK.encode(), os.fsencode(work)
    write_files(
        work,
        {path: data.replace(mark, own) for path, data in contents.items()},
        programs={f"{ROOT}/{path}" for path in files if mode_of(path) & 0o100},
    )
    for folder in _FOLDERS:
        # A captured machine may have a file where a folder belongs.
        with suppress(FileExistsError, NotADirectoryError):
            os.makedirs(f"{work}/{ROOT}/{folder}")


@cache
def architecture() -> bytes:
    """That of the dpkg on this machine."""
    return subprocess.run(["dpkg", "--print-architecture"], capture_output=True).stdout.strip()
