"""Running the file systems' tools so that nothing of the machine gets into an image."""

import os
import re
import subprocess
from pathlib import Path

from degenbench import DegenbenchError
from degenbench.kit import SYSTEM_PATH, Need

_PACKAGES = {
    "mkfs.fat": "dosfstools",
    "mcopy": "mtools",
    "mmd": "mtools",
    "mdel": "mtools",
    "mke2fs": "e2fsprogs",
    "debugfs": "e2fsprogs",
    "dumpe2fs": "e2fsprogs",
    "mkntfs": "ntfs-3g",
    "faketime": "faketime",
    "tsk_recover": "sleuthkit",
}


def _search_path() -> str:
    """The makers of file systems lie in sbin, which an ordinary user's PATH lacks."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), SYSTEM_PATH])


def _need(name: str) -> Need:
    return Need.program(name, _PACKAGES[name], path=_search_path())


NEEDS = [_need(name) for name in {package: name for name, package in _PACKAGES.items()}.values()]


def run(
    folder: Path, name: str, *arguments: object, stdin: str = "", check: bool = True, **env: object
) -> subprocess.CompletedProcess[str]:
    """Run a program in `folder`, with no settings but those given."""
    _need(name).require()
    settings = {"PATH": _search_path(), "TZ": "UTC", "LC_ALL": "C.UTF-8", "HOME": folder, **env}
    ended = subprocess.run(
        [name, *map(str, arguments)],
        cwd=folder,
        env={key: str(value) for key, value in settings.items()},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if check and ended.returncode:
        raise DegenbenchError(f"{name} failed: {ended.stderr.strip()}")
    return ended


def version(folder: Path, name: str, flag: str) -> str:
    """The version that a program prints."""
    ended = run(folder, name, flag, check=False)
    found = re.search(r"\d+(\.\d+)+", ended.stdout + ended.stderr)
    return found[0] if found else "unknown"
