"""A private root for apt and dpkg, in a folder that needs no mount and no rights."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from degenbench import Sandbox, Unavailable
from degenbench.kit import Need, Room, open_room
from degenbench_kits.packages.debs import mode_of
from degenbench_kits.packages.files import APT, DATABASE, KEYRINGS, ROOT, WORK_MARK, is_below

GPGV = Need.program("gpgv", "gpgv")
NEEDS = (Need.program("apt-get", "apt"), Need.program("dpkg", "dpkg"))

_LISTS = "var/lib/apt/lists"
_FOLDERS = (
    *(f"{APT}/{name}.d" for name in ("apt.conf", "preferences", "sources.list", "trusted.gpg")),
    f"{APT}/keyrings",
    KEYRINGS,
    f"{DATABASE}/updates",
    f"{_LISTS}/partial",
    "var/cache/apt/archives/partial",
    "var/log/apt",
)
# The first two are dpkg's defaults, which the variable would otherwise switch off.
_FORCED = "security-mac,downgrade,not-root,script-chrootless,unsafe-io"


def list_path(location: str) -> str:
    """Where apt keeps its copy of the index file at an absolute path."""
    return f"{_LISTS}/{_as_list_name(location)}"


@contextmanager
def open_root(
    files: Mapping[str, bytes], work: Path, sandbox: Sandbox, hide: Sequence[Path]
) -> Iterator[Room]:
    """Lay out a machine below `work`, and open a room in which apt and dpkg work on it."""
    for need in NEEDS:
        need.require()
    if not re.fullmatch(r"[\w./+-]+", str(work), re.ASCII):
        raise Unavailable(f"apt's sources cannot name {work}; set TMPDIR to a plainer path")
    root, settings = work / ROOT, work / "apt.conf"
    for folder in _FOLDERS:
        (root / folder).mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        name = path.replace(WORK_MARK, _as_list_name(str(work))) if is_below(path, _LISTS) else path
        _write(root / name, data, mode_of(path), work)
    _write(settings, resources.files(__package__).joinpath("apt.conf").read_bytes(), 0o644, work)
    # No variable moves dpkg's log, which would otherwise be the host's.
    _write(work / "home/.dpkg.cfg", f"log {root}/var/log/dpkg.log\n".encode(), 0o644, work)
    environment = {"APT_CONFIG": str(settings), "DPKG_ROOT": str(root), "DPKG_FORCE": _FORCED}
    with open_room(work, sandbox, hide=hide, role="root", environment=environment) as room:
        yield room


def _as_list_name(path: str) -> str:
    return path.replace("_", "%5f").replace("/", "_")


def _write(file: Path, data: bytes, mode: int, work: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data.replace(WORK_MARK.encode(), os.fsencode(work)))
    file.chmod(mode)
