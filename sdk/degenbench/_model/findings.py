"""How a checker collects its results, and the one rule that turns them into an outcome."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, Self

from degenbench._base.messages import tidy
from degenbench._model.task import Step
from degenbench._model.verdict import Check, Judgment, Measure, Outcome, StepVerdict, Verdict

P = ParamSpec("P")

_MOST_PROGRESS_WITHOUT_A_PASS = 0.99
_REWARDS: dict[Outcome, float] = {"passed": 1.0, "failed": 0.0, "not_attempted": 0.0}


class Mismatch(Exception):
    """The submission is wrong. The solver may see `hint`; `expected` and `observed` it may not."""

    def __init__(self, hint: str, *, expected: str = "", observed: str = "") -> None:
        super().__init__(hint)
        self.hint = hint
        self.expected = expected
        self.observed = observed


class Findings:
    """What a checker returns: the checks, measures and judgments of one verification.

    A checker adds each as it goes, and the SDK turns the whole into a `Verdict`. One that may stop
    early names all of its `checks` at the start, and returns `skip_rest(...)` where it stops.
    """

    def __init__(self, *, attempted: bool = True, checks: Iterable[str] = ()) -> None:
        self.attempted = attempted
        """False if nothing was delivered or changed, and no request was observed."""
        self.progress = 0.0
        """Partial credit from 0 to 1; it matters only when a check fails."""
        self._planned = tuple(checks)
        self._checks: list[Check] = []
        self._measures: list[Measure] = []
        self._judgments: list[Judgment] = []
        self._cases: dict[int, tuple[int, bool]] = {}
        """For each check that is a case, by its place: its step, and whether it is a main one."""

    def check(
        self, name: str, expected: str, test: Callable[P, str], *args: P.args, **kwargs: P.kwargs
    ) -> bool:
        """Run `test`, which returns what it observed or raises `Mismatch`. True if it held."""
        try:
            observed = test(*args, **kwargs)
        except Mismatch as mismatch:
            self.fail(name, expected, mismatch)
            return False
        self._checks.append(
            Check(name=name, status="passed", expected=tidy(expected), observed=tidy(observed))
        )
        return True

    def fail(self, name: str, expected: str, mismatch: Mismatch) -> None:
        """Add a check that did not hold."""
        self._checks.append(
            Check(
                name=name,
                status="failed",
                expected=tidy(mismatch.expected or expected),
                observed=tidy(mismatch.observed or mismatch.hint),
                hint=tidy(mismatch.hint),
            )
        )

    def skip(self, names: str | Iterable[str], because: str) -> None:
        """Add one check, or several, that cannot run because another one failed."""
        for name in [names] if isinstance(names, str) else names:
            self._checks.append(Check(name=name, status="skipped", hint=tidy(because)))

    def skip_rest(self, because: str) -> Self:
        """Skip each of `checks` that has no result yet."""
        done = {check.name for check in self._checks}
        self.skip((name for name in self._planned if name not in done), because)
        return self

    def unobserved(self, name: str) -> None:
        """Add a check that cannot run because nobody watched the run."""
        hint = "the run was not observed"
        self._checks.append(Check(name=name, status="skipped", hint=hint, needs_observed=True))

    def measure(self, name: str, count: int, total: int) -> None:
        """Add a count with its denominator. Measures never decide the outcome."""
        self._measures.append(Measure(name=name, count=count, total=total))

    def judge(self, judgment: Judgment) -> None:
        """Add a rating. Judgments never decide the outcome."""
        self._judgments.append(judgment)

    @contextmanager
    def cases_of(self, step: Step, *, core: bool = False) -> Iterator[None]:
        """In a chain: each check that the block adds is a case of `step`, named `STEP/CHECK`.

        Any other check is a precondition, which counts only if it fails.
        """
        first = len(self._checks)
        yield
        for place, check in enumerate(self._checks[first:], first):
            self._checks[place] = check.model_copy(update={"name": f"{step.name}/{check.name}"})
            self._cases[place] = step.number, core

    def step_verdict(self, step: Step, *, outputs_only: bool = False) -> Verdict:
        """Decide the outcome of one step, with its pass rates."""
        own, core, earlier = list[bool](), list[bool](), list[bool]()
        for place, check in enumerate(self._checks):
            number, is_core = self._cases.get(place, (step.number, False))
            if not check.needs_observed and (place in self._cases or not check):
                (own if number == step.number else earlier).append(bool(check))
                core += [bool(check)] * (is_core and number == step.number)
        # Neither keeping the earlier steps alone earns anything, nor this one at their cost.
        self.progress = _share(own) * _share(earlier or [True])
        verdict = self.verdict(outputs_only=outputs_only)
        covered = {number for number, _ in self._cases.values()}
        if verdict.ok and not (core and len(covered) == step.number):
            reason = "the checker ran no core case of this step, or no case of an earlier one"
            return Verdict(outcome="error", reason=reason)
        signals = StepVerdict(
            number=step.number,
            name=step.name,
            outcome=verdict.outcome,
            solved=verdict.ok,
            progress=verdict.progress or 0,
            strict_pass_rate=_share(own + earlier),
            isolated_pass_rate=_share(own),
            core_pass_rate=_share(core),
            checks=verdict.checks,
        )
        return verdict.model_copy(update={"steps": (signals,)})

    def verdict(self, *, outputs_only: bool = False) -> Verdict:
        """Decide the outcome. `outputs_only` waives the checks that needed observations."""
        unobserved = tuple(check.name for check in self._checks if check.needs_observed)
        outcome, reason = self._outcome(() if outputs_only else unobserved)
        reward = _REWARDS.get(outcome)
        partial = min(max(self.progress, 0.0), _MOST_PROGRESS_WITHOUT_A_PASS)
        return Verdict(
            outcome=outcome,
            reward=reward,
            progress=round(partial, 6) if outcome == "failed" else reward,
            reason=reason,
            waived=unobserved if outputs_only else (),
            checks=tuple(self._checks),
            measures=tuple(self._measures),
            judgments=tuple(self._judgments),
        )

    def _outcome(self, unobserved: tuple[str, ...]) -> tuple[Outcome, str]:
        statuses = {check.status for check in self._checks if not check.needs_observed}
        if "failed" in statuses:
            return ("failed" if self.attempted else "not_attempted"), ""
        if "skipped" in statuses:
            return "error", "the checker skipped a check although none failed"
        if unobserved:
            return "unavailable", (
                f"cannot check {', '.join(unobserved)} without the intact observed/ folder of a "
                "run of this task; pass it as --observed, or waive this with --outputs-only"
            )
        if not statuses:
            return "error", "the checker made no check"
        return "passed", ""


def _share(passed: list[bool]) -> float:
    return round(sum(passed) / len(passed), 6) if passed else 0.0
