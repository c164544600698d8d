"""The audit of one task, step by step."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from degenbench._base.errors import Unavailable, unknown
from degenbench._base.messages import tidy
from degenbench._base.version import __version__
from degenbench._proving.audit.harbor.findings import StoredTrial, findings_of
from degenbench._proving.audit.harbor.given import given_answer
from degenbench._proving.audit.harbor.inquiry import Inquiry
from degenbench._proving.audit.harbor.probing.probe import SEVERITIES
from degenbench._proving.audit.harbor.result import Repetition, TaskAudit
from degenbench._proving.audit.harbor.running.engine import Engine, last_lines
from degenbench._proving.audit.harbor.running.images import Images
from degenbench._proving.audit.harbor.running.stage import Solution, Stage
from degenbench._proving.audit.harbor.running.task import read_task


@dataclass(frozen=True, kw_only=True)
class Auditor:
    """The options that all tasks share."""

    engine: Engine
    base_image: str | None
    answer: Path | None
    is_alone: bool
    """Whether there is one task, to which `answer` then belongs whatever its name."""
    budget: float
    env: Sequence[str]
    privileged: bool
    keep_images: bool

    def audit(self, name: str, folder: Path, out: Path) -> TaskAudit:
        """The scripts of its findings go into `out`."""
        inquiries: list[Inquiry] = []
        reason, start, built = None, time.monotonic(), None
        try:
            with self._stages(folder) as stages:
                built = time.monotonic()
                for stage in stages:
                    inquiry = Inquiry(stage, self.budget / len(stages), stage is stages[-1])
                    inquiries.append(inquiry)
                    if not inquiry.run():
                        break
        except Unavailable as error:
            reason = tidy(str(error))
        command = self._command(folder)
        found = [f for i in inquiries for f in findings_of(i.shown, i.stage.step, out, command)]
        end = time.monotonic()
        return TaskAudit(
            name=name,
            folder=str(folder),
            status="unavailable" if reason else "audited",
            reason=reason,
            findings=tuple(sorted(found, key=lambda each: SEVERITIES.index(each.severity))),
            answer=tuple(dict.fromkeys(tidy(path) for each in inquiries for path in each.answer)),
            trials=sum(each.trials for each in inquiries),
            untried=sum(each.untried for each in inquiries),
            build_seconds=round((built or end) - start, 1),
            seconds=round(end - (built or end), 1),
        )

    def repeat(self, folder: Path, trial: StoredTrial) -> Repetition:
        """Run one trial from the start, as Harbor would."""
        with self._stages(folder) as stages:
            stage = next((each for each in stages if each.step.name == trial.step), None)
            if stage is None:
                raise unknown("step", trial.step or "", (each.step.name or "" for each in stages))
            with stage.unsolved() as scene:
                said = stage.solve(scene).said if trial.after_solution else ""
                reply, grade = stage.attempt(scene, trial.script)
        if grade is None:
            raise Unavailable(f"the trial's script fails: {last_lines(reply.said)}")
        return Repetition(
            rewards=dict(grade.rewards) if grade.rewards else None,
            outcome=str(grade),
            script_output=f"{said}\n{reply.said}".strip(),
            test_output=grade.output,
        )

    def digest(self, folder: Path) -> str:
        """Changes with whatever can change the task's result."""
        options = __version__, self._command(folder), self.budget
        digest = hashlib.sha256(ascii(options).encode())
        try:
            solutions = [self._solution(folder, step.name) for step in read_task(folder).steps]
        except Unavailable:
            solutions = []
        given = [each for each in solutions if each]
        digest.update(ascii([each.script for each in given]).encode())
        for root in (folder, *(each.folder for each in given if each.folder)):
            for path in sorted(filter(Path.is_file, root.rglob("*"))):
                if ".git" not in path.relative_to(root).parts and os.access(path, os.R_OK):
                    with path.open("rb") as file:
                        own = hashlib.file_digest(file, "sha256").hexdigest()
                    digest.update(ascii((str(path.relative_to(root)), own)).encode())
        return digest.hexdigest()

    @contextmanager
    def _stages(self, folder: Path) -> Iterator[list[Stage]]:
        task = read_task(folder)
        stages: list[Stage] = []
        with ExitStack() as stack:
            images = Images(self.engine, stack, self.base_image, self.keep_images)
            for step in task.steps:
                own = Solution(folder=step.solution) if step.solution else None
                if not (solution := self._solution(folder, step.name) or own):
                    lack = "--answer holds nothing for it" if self.answer else "pass --answer"
                    raise Unavailable(f"{step.name or 'it'} has no solution; {lack}")
                stage = Stage(
                    task=task,
                    step=step,
                    solution=solution,
                    earlier=tuple(stages),
                    images=images,
                    granted={name: os.environ[name] for name in self.env if name in os.environ},
                    privileged=self.privileged,
                )
                stages.append(stage)
            for stage in stages:
                stage.build()
            yield stages

    def _solution(self, folder: Path, step: str | None) -> Solution | None:
        if self.answer is None:
            return None
        return given_answer(self.answer, folder, step, is_alone=self.is_alone)

    def _command(self, folder: Path) -> list[str]:
        words = ["degenbench", "audit", str(folder), "--engine", self.engine.program]
        words += ["--base-image", self.base_image] if self.base_image else []
        words += ["--answer", str(self.answer)] if self.answer else []
        words += [word for name in self.env for word in ("--env", name)]
        return words + ["--privileged"] * self.privileged
