"""Checking one stored run again. It only reads, so a worker may do it twice."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from degenbench._base.errors import DegenbenchError
from degenbench._base.folders import RECORD_FILE
from degenbench._base.messages import some, tidy
from degenbench._base.stored import first_complaint
from degenbench._base.text import decode_text
from degenbench._generating.quiz import kit_for
from degenbench._model.record import Record
from degenbench._model.task import Task
from degenbench._model.verdict import Verdict
from degenbench._results.regrading.result import SkipKind
from degenbench._results.regrading.search import intact_task
from degenbench._running.recording import digests_of_run
from degenbench._running.verify import NO_WORK, judge_run
from degenbench._sandbox.settings import Sandbox


class Skip(Exception):
    """A run cannot be given a new verdict."""

    def __init__(self, kind: SkipKind, reason: str) -> None:
        super().__init__(tidy(reason))
        self.kind = kind

    def verdict(self) -> Verdict:
        """For callers that owe a verdict on every run."""
        is_broken = self.kind in ("damaged", "error")
        return Verdict(outcome="error" if is_broken else "unavailable", reason=str(self))


@dataclass(frozen=True)
class StoredRun:
    """A run folder, with its record both parsed and as it lies on disk."""

    folder: Path
    record: Record
    data: bytes

    @classmethod
    def read(cls, folder: str) -> "StoredRun":
        """Raise `Skip` unless the record is one that this release understands."""
        path = Path(folder, RECORD_FILE)
        try:
            if path.exists() and not path.is_file():
                raise Skip("damaged", f"{RECORD_FILE} is not a regular file")
            document = json.loads(decode_text(data := path.read_bytes()))
            if isinstance(document, dict) and document.get("format", 1) != 1:
                raise Skip("damaged", f"{RECORD_FILE} is not in format 1; upgrade degenbench")
            return cls(path.parent, Record.model_validate(document), data)
        except OSError as error:
            raise Skip("damaged", f"cannot read {RECORD_FILE}: {error.strerror}") from error
        except ValidationError as error:
            raise Skip("damaged", f"{RECORD_FILE}: {first_complaint(error)}") from error
        except (ValueError, RecursionError) as error:
            raise Skip("damaged", f"{RECORD_FILE} is not JSON: {error}") from error

    def task_among(self, copies: list[str]) -> Task:
        """`copies` are the task folders with the digest that the record names."""
        wanted = self.record.task
        if not copies:
            raise Skip(
                "no_task",
                f"found no {wanted.family} task {wanted.id} with the digest {wanted.digest[:12]}; "
                "name its folder with --tasks",
            )
        try:
            return intact_task(copies)
        except DegenbenchError as error:
            raise Skip("error", str(error)) from error

    def check(self, task: Task, sandbox: Sandbox, *, outputs_only: bool = False) -> Verdict:
        """Waive what the first verification waived."""
        if self.record.timings.verify_seconds is None:
            raise Skip("never_ran", f"{NO_WORK}: {self.record.verdict.reason}")
        self.require_intact()
        outputs_only = outputs_only or bool(self.record.verdict.waived)
        return judge_run(task, self.folder, outputs_only=outputs_only, sandbox=sandbox)

    def require_intact(self) -> None:
        """A file that was lost or altered in storage is not the solver's mistake."""
        try:
            now, then = (
                {
                    pair
                    for pair in digests.items()
                    if pair[0].startswith(("submission/", "observed/"))
                }
                for digests in (digests_of_run(self.folder), self.record.digests)
            )
        except (OSError, DegenbenchError) as error:
            raise Skip("damaged", f"cannot read the run: {error}") from error
        if differing := sorted({name for name, _ in now ^ then}):
            raise Skip("damaged", f"added, lost or altered since the run: {some(differing)}")


def checker_version(family: str, condition: str) -> int | None:
    """The version that would check such a task now, or None if none could."""
    try:
        return kit_for(family, condition).checker_version
    except DegenbenchError:
        return None
