"""Where a run is stored while it is made. No full disk may cost a finished solver's work."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from degenbench._base.disk import is_full
from degenbench._base.errors import Unavailable
from degenbench._base.folders import StrPath, remove_tree
from degenbench._base.new_folder import keep, new_folder
from degenbench._base.scratch import kept_name, scratch_folder

R = TypeVar("R")


class RunFolder:
    """From `new_run_folder`."""

    def __init__(self, staging: Path, spare: Path) -> None:
        self.path = staging
        self.spare = spare
        """A temporary folder, for the world's logs and for all that the output's disk refuses."""
        self.work = spare / "work"
        """Where the solver's folders are left if no disk has room for a copy."""

    def write(self, step: Callable[[Path], R]) -> R:
        """Call `step` with the folder. If its disk is full, move to the spare and call it again."""
        try:
            return step(self.path)
        except OSError as error:
            if not is_full(error) or self.path == self.spare or self._is_on_one_disk():
                raise
        remove_tree(self.path / "observed")
        # cp(1) keeps FIFOs, holes and hard links.
        copy = ["cp", "-a", "--", f"{self.path}/.", f"{self.spare}/"]
        if subprocess.run(copy, capture_output=True, check=False).returncode == 0:
            self.path = self.spare
        return step(self.path)

    def _is_on_one_disk(self) -> bool:
        return self.path.stat().st_dev == self.spare.stat().st_dev


@contextmanager
def new_run_folder(out: StrPath, *, force: bool, task: Path) -> Iterator[RunFolder]:
    """Like `new_folder`, but if a disk is full it raises `Unavailable` and says what is kept."""
    with new_folder(out, force=force, spare=[task]) as staging, ExitStack() as stack:
        try:
            # By this, a report knows what a killed run has left.
            (staging / "observed").mkdir()
            spare = stack.enter_context(scratch_folder())
        except OSError as error:
            raise Unavailable(f"cannot write to {error.filename}: {error.strerror}") from error
        run, problem = RunFolder(staging, spare), ""
        try:
            yield run
            if run.path == spare:
                problem = f"the whole run is kept in {kept_name(spare)}"
        except OSError as error:
            if not is_full(error):
                raise
            problem = f"what there is of the run is kept in {kept_name(spare)}"
            if run.path == staging and not run.work.exists():
                problem += f" and {keep(staging)}"
        if problem:
            spare.rename(kept_name(spare))
            raise Unavailable(f"no space is left for {os.fspath(out)}; {problem}")
