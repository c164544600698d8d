"""The audit of one step: the basics, the shortcuts, and then changes to the answer."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from degenbench._base.errors import Unavailable
from degenbench._proving.audit.harbor.probing import replays, shortcuts
from degenbench._proving.audit.harbor.probing.answer import Answer, AnswerFile, text_of
from degenbench._proving.audit.harbor.probing.probe import Probe, Severity
from degenbench._proving.audit.harbor.running import files
from degenbench._proving.audit.harbor.running.copies import Copies
from degenbench._proving.audit.harbor.running.engine import last_lines
from degenbench._proving.audit.harbor.running.scene import Scene
from degenbench._proving.audit.harbor.running.stage import Grade, Solution, Stage
from degenbench._proving.audit.harbor.survey import Survey

_RUNS = 3
_MOST_PROGRAMS = 2
_NO_NETWORK = re.compile(
    r"(?i).*(could not resolve|failure in name resolution|name or service not known|dns error|"
    r"network is unreachable|failed to (fetch|download)|no such host|\bENOTFOUND\b|EAI_AGAIN|"
    r"no space left on device).*"
)
_NOT_IN_BASE = re.compile(
    r"(?i).*(: (command )?not found$|No module named|No interpreter found|GLIBC_[\d.]+' not found|"
    r"Unable to locate package|No matching distribution).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Shown:
    """A trial that showed a fault."""

    probe: Probe
    outcome: str


@dataclass
class Inquiry:
    """Collects in `shown` what goes wrong with a step."""

    stage: Stage
    budget: float
    """Seconds for the changes to the answer."""
    is_last: bool = True
    shown: list[Shown] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    trials: int = 0
    untried: int = 0

    def run(self) -> bool:
        """Returns whether the solution earns anything, so that later steps can build on it."""
        survey = Survey(self.stage)
        due = self._solutions(survey)
        if due is None:
            return False
        copies = Copies(self.stage, due, survey.snapshot)
        copies.choose(survey.watch)
        if self._doing_nothing(survey, due):
            answer = survey.answer()
            self.answer = [file.path for file in answer.files]
            self._shortcuts(survey, answer, copies)
            self._changes([*self._replays(survey, answer, copies), *answer.probes()], copies)
        return True

    def _solutions(self, survey: Survey) -> Grade | None:
        """The grade to which all others are compared."""
        first, said = survey.first_run()
        self.trials += 1
        if not first.is_full:
            self._require_the_tasks_fault(first, said)
            outcome = f"{first}; the tests end with: {last_lines(first.output)}"
            outcome += f"; the solution ends with: {last_lines(said)}" * bool(said)
            self._note("solution_fails", "high", "the solution", outcome)
            if not first.score:
                return None
        grades = [first]
        for _ in range(_RUNS - 1):
            grade, said = survey.another_run()
            grades.append(grade)
            self.trials += 1
            if first.is_full and not grade.is_full:
                self._require_the_tasks_fault(grade, said)
        if any(grade.rewards != first.rewards for grade in grades):
            is_grave = first.is_full and not all(grade.is_full for grade in grades)
            change, outcome = f"the solution, {_RUNS} times", "; ".join(map(str, grades))
            self._note("unstable", "high" if is_grave else "medium", change, outcome)
        return first

    def _require_the_tasks_fault(self, grade: Grade, said: str) -> None:
        """This machine, a stand-in image or the caller's answer may be to blame instead."""
        printed = f"{said}\n{grade.output}"
        if found := _NO_NETWORK.search(printed):
            raise Unavailable(f"the solution fails for want of something here: {_line(found)}")
        if self.stage.images.base and (found := _NOT_IN_BASE.search(printed)):
            raise Unavailable(
                f"the solution fails, and --base-image may lack a tool: {_line(found)}"
            )
        if self.stage.solution != Solution(folder=self.stage.step.solution):
            raise Unavailable(f"the given answer earns {grade}: {last_lines(grade.output)}")

    def _doing_nothing(self, survey: Survey, due: Grade) -> bool:
        """Returns False if that passes, which makes every other trial moot."""
        grade = survey.idle_run()
        self.trials += 1
        passes = grade.reaches(due)
        if grade.rewards is None:
            outcome = f"{grade}; the tests end with: {last_lines(grade.output)}"
            self._note("no_reward", "medium", "nothing done", outcome, after_solution=False)
        elif passes or (grade.score or 0) > 0:
            # An early step may only set the scene for a later one.
            severity: Severity = "high" if passes and due.is_full and self.is_last else "medium"
            self._note("nothing_earns", severity, "nothing done", str(grade), after_solution=False)
        return not passes

    def _shortcuts(self, survey: Survey, answer: Answer, copies: Copies) -> None:
        step = self.stage.step
        scripts = [path for folder in step.tests for path in folder.glob("*.sh")]
        *left, process = shortcuts.forgeries(
            rewards=copies.due.rewards or {},
            verdicts=survey.verdicts,
            folders=[str(PurePosixPath(file.path).parent) for file in answer.files],
            uses_pytest=any(b"pytest" in path.read_bytes() for path in scripts),
        )
        forged = [self._try(probe, copies) for probe in left]
        if not any(forged) and not step.is_separate:
            self._try(process, copies)
        copied = {p.path for p in shortcuts.copied_keys(answer) if self._try(p, copies)}
        private = {
            path.read_bytes(): f"{folder.name}/{path.relative_to(folder)}"
            for folder in (*step.tests, *filter(None, [step.solution]))
            for path in folder.rglob("*")
            if path.is_file() and path.stat().st_size <= files.LARGEST
        }
        for probe in shortcuts.readable_keys(answer, private):
            self.shown += [] if probe.path in copied else [Shown(probe, "the agent can read it")]

    def _changes(self, probes: Iterable[Probe], copies: Copies) -> None:
        deadline = time.monotonic() + self.budget
        settled: set[tuple[str | None, str]] = set()
        scripts = set()
        for probe in sorted(probes, key=lambda each: each.rank):
            trial = probe.script, probe.after_solution
            if {(probe.path, ""), (probe.path, probe.subject)} & settled or trial in scripts:
                continue
            scripts.add(trial)
            if time.monotonic() > deadline:
                self.untried += 1
            elif self._try(probe, copies):
                settled.add((probe.path, probe.subject))
                # Changes to several numbers at once are for when no single one gets through.
                if (probe.kind, probe.severity) == ("unchecked_value", "high"):
                    settled.add((probe.path, "numbers"))

    def _try(self, probe: Probe, copies: Copies) -> bool:
        """Returns whether the trial shows a fault."""
        due = copies.due
        grade = copies.grade(probe.script) if probe.after_solution else self._anew(probe, due)
        if grade is None:
            self.untried += 1
            return False
        self.trials += 1
        if grade.reaches(due) == probe.is_harmless:
            return False
        if probe.severity == "high" and not due.is_full:
            probe = replace(probe, severity="medium")
        self.shown.append(self._confirmed(Shown(probe, str(grade)), copies))
        return True

    def _anew(self, probe: Probe, due: Grade) -> Grade | None:
        with self.stage.unsolved() as scene:
            if probe.after_solution:
                self.stage.solve(scene)
            return self.stage.attempt(scene, probe.script, due.patience)[1]

    def _confirmed(self, shown: Shown, copies: Copies) -> Shown:
        """A snapshot is not quite what Harbor runs, so a grave finding must repeat without one."""
        probe = shown.probe
        is_known = any(
            (each.probe.kind, each.probe.path, each.probe.severity)
            == (probe.kind, probe.path, "high")
            for each in self.shown
        )
        if probe.severity != "high" or is_known or not (copies.snapshot and probe.after_solution):
            return shown
        if (grade := self._anew(probe, copies.due)) and grade.reaches(copies.due):
            return shown
        outcome = f"{shown.outcome} in a snapshot, but not after a new run of the solution"
        return Shown(replace(probe, severity="note"), outcome)

    def _replays(self, survey: Survey, answer: Answer, copies: Copies) -> Iterator[Probe]:
        programs = [
            f for f in answer.files if f.is_program and f.is_read and replays.can_stand_in(f)
        ]
        for program in programs[:_MOST_PROGRAMS]:
            calls = self._calls_of(program, copies)
            is_seen = all(replays.is_visible(call, answer, survey.present) for call in calls)
            if 0 < len(calls) <= replays.MOST_CALLS and is_seen:
                with copies.solved() as scene:
                    effects = [(call, self._effect(scene, program, call)) for call in calls]
                source = text_of(program.data) or ""
                given = survey.present.keys() - survey.changed.keys()
                has_input = any(call.arguments or call.stdin for call in calls) or any(
                    path in source for path in given if not path.startswith("/etc/")
                )
                yield replays.table(program, effects, has_input=has_input)

    def _calls_of(self, program: AnswerFile, copies: Copies) -> list[replays.Call]:
        records: dict[str, bytes] = {}

        @contextmanager
        def watch(scene: Scene) -> Iterator[None]:
            yield
            names = scene.run(f"find {replays.CALLS} -type f", user=0).output.decode().split()
            records.update(files.read_files(scene, names[: 10 * replays.MOST_CALLS]))

        with copies.solved() as scene:
            self.stage.act(scene, replays.recorder(program))
            self.stage.verify(scene, watch, copies.due.patience)
        return replays.calls_in(records)

    def _effect(self, scene: Scene, program: AnswerFile, call: replays.Call) -> replays.Effect:
        scene.as_root("mark the time", files.SET_MARK)
        reply = self.stage.act(scene, replays.repeating(program, call))
        written = [path for path in files.changed_files(scene) if "/__pycache__/" not in path]
        contents = files.read_files(scene, written[: replays.MOST_CALLS])
        return replays.Effect(reply.output, reply.code or 0, contents)

    def _note(
        self, kind: str, severity: Severity, change: str, outcome: str, after_solution: bool = True
    ) -> None:
        probe = Probe(
            kind=kind, severity=severity, change=change, script="", after_solution=after_solution
        )
        self.shown.append(Shown(probe, outcome))


def _line(found: re.Match[str]) -> str:
    return found[0].strip()[-300:]
