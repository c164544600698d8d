"""The machine that the solver works on, and its capture."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench import Unavailable
from degenbench.kit import LiveWorld, Mismatch, Site, Submission, new_folder, tidy
from degenbench_kits.packages.shared.files import (
    CAPTURED,
    INCOMPLETE,
    MACHINE,
    ROOT,
    START,
    WORK_MARK,
    Start,
)
from degenbench_kits.packages.shared.machine import read_machine, write_machine
from degenbench_kits.packages.shared.upgrade import NATIVE, UPGRADE_CAPTURED, is_upgrade
from degenbench_kits.packages.world.root import architecture, open_root


@contextmanager
def offline_machine(site: Site) -> Iterator[LiveWorld]:
    """A private root on which the solver's plain `apt-get` and `dpkg` work."""
    start = site.task.read_model(START, Start)
    parts = UPGRADE_CAPTURED if is_upgrade(site.task) else CAPTURED
    if is_upgrade(site.task) and architecture() != NATIVE.encode():
        raise Unavailable(f"the packages of this task need a dpkg for {NATIVE}")
    with open_root(start.files, site.work, site.sandbox, site.hide) as (sandbox, name):
        yield LiveWorld(exec=sandbox.exec, capture=partial(_capture, site.work, name, parts))


def _capture(work: Path, name: Path, parts: Sequence[str], submission: Path) -> None:
    target = submission / MACHINE
    # The solver may have delivered something under this name, which must not count.
    if target.is_symlink() or not target.is_dir():
        target.unlink(missing_ok=True)
    else:
        target.chmod(0o755)
    with new_folder(target, force=True) as folder:
        try:
            machine = read_machine(Submission(work), ROOT, parts)
        except Mismatch as mismatch:
            (folder / INCOMPLETE).write_text(tidy(mismatch.hint), encoding="utf-8")
        else:
            # A solver may have found the folder's own name behind the one that it was given.
            own = re.compile(b"|".join(re.escape(os.fsencode(each)) for each in (work, name)))
            mark = WORK_MARK.encode()
            files = {path: own.sub(mark, data) for path, data in machine.files.items()}
            write_machine(replace(machine, files=files), folder)
