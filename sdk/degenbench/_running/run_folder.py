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
from degenbench._model.record import LOGS, Record
from degenbench._model.submission import Submission
from degenbench._model.task import Task
from degenbench._model.verdict import Verdict
from degenbench._running.copying import copy_submission, mark_oversize
from degenbench._running.recording import RecordDraft, left_out_notes, write_record
from degenbench._running.world import (
    World,
    capture_into,
    copy_out_of,
    end_processes_in,
    is_used_up_in,
    keep_work_as,
)

R = TypeVar("R")


class RunFolder:
    """The folder of a run while its episode lasts. From `new_run_folder`."""

    def __init__(self, staging: Path, spare: Path) -> None:
        self.path = staging
        self.spare = spare
        """A temporary folder, for the world's logs and for all that the output's disk refuses."""
        self.work = spare / "work"
        """Where the solver's folders are left if no disk has space for a copy."""
        self.observed = spare / "observed"

    def store_work(self, world: World, draft: RecordDraft) -> None:
        """Capture the submission and the solver's logs."""

        def store(path: Path) -> list[str]:
            try:
                left_out = copy_out_of(world, world.logs, path / LOGS)
                return left_out + capture_into(world, path / "submission")
            except OSError as error:
                if is_full(error):
                    remove_tree(path / "submission")
                    remove_tree(path / LOGS)
                raise

        # Before its processes end, since files that they hold open count.
        if is_used_up := is_used_up_in(world):
            draft.meet_limit("the solver filled the disk")
        if limit := end_processes_in(world):
            draft.meet_limit(f"stopped at the limit on {limit}")
        try:
            left_out = self._write(store)
        except OSError as error:
            if not is_full(error):
                raise
            if not is_used_up:
                keep_work_as(world, self.work)
                raise
            (submission := self.path / "submission").mkdir()
            left_out = mark_oversize(submission, "all that the solver delivered")
        draft.notes += left_out_notes(left_out)

    def store_record(
        self, task: Task, draft: RecordDraft, verdict: Verdict, verify_seconds: float | None
    ) -> Record:
        """Add the world's logs, and complete the run."""

        def complete(path: Path) -> Record:
            if path != self.spare and self.observed.exists():
                remove_tree(path / "observed")
                copy_submission(Submission(self.observed), path / "observed")
            return write_record(task, path, draft, verdict, verify_seconds)

        return self._write(complete)

    def _write(self, step: Callable[[Path], R]) -> R:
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
