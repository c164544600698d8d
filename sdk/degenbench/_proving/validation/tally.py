"""Adding up what the trials of many tasks showed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from degenbench._proving.validation.proof import Proof
from degenbench._proving.validation.result import (
    QUESTIONS,
    Answer,
    Aspect,
    Problem,
    Row,
    Validation,
)

CommandFor = Callable[[str, str, Sequence[int]], str]
"""Gives the command that validates a family's condition on some seeds."""


@dataclass
class Tally:
    """The proofs of one family so far."""

    family: str
    command_for: CommandFor
    tasks: int = 0
    rows: dict[str, Row] = field(default_factory=dict)
    checks: dict[str, str] = field(default_factory=dict)
    """The condition in which each was first seen."""
    problems: list[Problem] = field(default_factory=list)
    seeds: set[int] = field(default_factory=set)
    first_with: dict[str, int] = field(default_factory=dict)
    """The first seed that gave each fingerprint."""
    searched: int = 0
    repeated: str = Proof.repeated

    def add(self, proof: Proof) -> None:
        """Take in one task."""
        self.tasks += 1
        self.repeated = self.repeated if proof.repeated == Proof.repeated else proof.repeated
        seeds = [] if proof.seed is None else [proof.seed]
        self.seeds.update(seeds)
        command = self.command_for(self.family, proof.condition, seeds)
        self.problems += (each.model_copy(update={"command": command}) for each in proof.problems)
        if proof.fingerprint and proof.seed is not None:
            self.searched += 1
            twin = self.first_with.setdefault(proof.fingerprint, proof.seed)
            if twin != proof.seed:
                self.problems.append(
                    Problem(
                        kind="same_task",
                        family=self.family,
                        seed=proof.seed,
                        detail=f"seed {twin} gives the very same files; draw more from the stream",
                        command=self.command_for(self.family, proof.condition, [twin, *seeds]),
                    )
                )
        for tried in proof.tried:
            verdict = tried.verdict
            if tried.kind != "junk":
                for check in verdict.checks:
                    self.checks.setdefault(check.name, proof.condition)
            row = self.rows.get(tried.name)
            row = row or Row(family=self.family, trial=tried.name, kind=tried.kind)
            failed = Counter(check.name for check in verdict.checks if check.status == "failed")
            self.rows[tried.name] = row.model_copy(
                update={
                    "runs": row.runs + 1,
                    "passed": row.passed + (verdict.outcome == "passed"),
                    "failed_checks": dict(failed + Counter(row.failed_checks)),
                }
            )

    def untripped(self) -> Iterator[Problem]:
        """Delivering nothing fails any check that opens a file, so it proves none of them."""
        wrong = [row for row in self.rows.values() if row.kind == "wrong"]
        telling = [row for row in wrong if row.trial not in ("nothing", "input_copied")]
        for name, condition in self.checks.items():
            if wrong and not any(name in row.failed_checks for row in telling):
                yield Problem(
                    kind="untripped",
                    family=self.family,
                    detail=f"no wrong answer fails the check {name}; add one that does",
                    command=self.command_for(self.family, condition, sorted(self.seeds)),
                )

    def count(self, *kinds: str) -> tuple[int, int]:
        """How many trials of these kinds passed, and how many ran."""
        rows = [row for row in self.rows.values() if row.kind in kinds]
        return sum(row.passed for row in rows), sum(row.runs for row in rows)

    def answers(self, problems: Sequence[Problem]) -> Iterator[Answer]:
        """Each question, with what speaks for or against it."""
        solved, _ = self.count("oracle")
        passed, right = self.count("equivalent")
        accepted, wrong = self.count("wrong", "junk")
        swapped = self.rows.get("another_seed")
        evidence: dict[Aspect, tuple[object, str]] = {
            "runs": (self.rows, f"{self.repeated} was verified twice"),
            "solvable": (solved == self.tasks, f"the oracle solved {solved:,} of {self.tasks:,}"),
            "right_answers_pass": (right, f"{passed:,} of {right:,} passed"),
            "traps_bite": (wrong, f"{wrong - accepted:,} of {wrong:,} wrong answers were refused"),
            "no_leaks": (self.searched, f"public side and feedback of {self.searched:,} searched"),
            "seeds_differ": (
                swapped or (len(self.seeds) > 1 and self.searched == self.tasks),
                f"{len(self.first_with):,} different tasks in {self.searched:,}",
            ),
        }
        for aspect in QUESTIONS:
            is_shown, detail = evidence[aspect]
            kinds = Counter(each.kind for each in problems if each.aspect == aspect)
            if kinds:
                detail = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
            holds = False if kinds else True if is_shown else None
            yield Answer(family=self.family, aspect=aspect, holds=holds, detail=detail)


def add_up(tallies: Sequence[Tally]) -> Validation:
    """The result over all families."""
    problems: list[Problem] = []
    answers: list[Answer] = []
    for tally in tallies:
        own = [*tally.problems, *tally.untripped()]
        problems += own
        answers += tally.answers(own)
    kinds = Counter(problem.kind for problem in problems)
    return Validation(
        ok=not problems,
        tasks=sum(tally.tasks for tally in tallies),
        right_answers=sum(tally.count("oracle", "equivalent")[1] for tally in tallies),
        wrong_answers=sum(tally.count("wrong", "junk")[1] for tally in tallies),
        false_accepts=kinds["false_accept"],
        false_rejects=kinds["false_reject"],
        answers=tuple(answers),
        checks={tally.family: tuple(tally.checks) for tally in tallies if tally.checks},
        matrix=tuple(row for tally in tallies for row in tally.rows.values()),
        problems=tuple(problems),
    )
