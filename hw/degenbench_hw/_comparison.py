"""What a comparison of two routines found."""

from dataclasses import dataclass, field
from typing import Any, Literal

from degenbench import Check
from degenbench.kit import Findings, Mismatch, Result, some
from degenbench_hw._outcome import Outcome


@dataclass(frozen=True)
class Difference:
    """The first input on which two routines differ, and their outcomes on it once shrunk."""

    index: int
    found: bytes
    shrunk: bytes
    aspects: tuple[str, ...]
    """Any of `stop`, `result`, a buffer's or a global's name, `calls`, `strays` and `registers`."""
    original: Outcome
    candidate: Outcome
    parts: tuple[tuple[str, Any, Any], ...] = field(default=(), compare=False)
    """Each value that differs: where it is, the original's, and the candidate's."""
    after: int = 0
    """If it shows only after earlier calls, how many. It is then not shrunk."""


@dataclass(frozen=True)
class Reach:
    """Of the ways that branches and jump tables can go, how many the compared inputs took."""

    covered: int
    total: int
    covered_with_callees: int
    total_with_callees: int
    missing: tuple[int, ...]
    """The addresses of the routine's own branches that have a way left."""

    def __str__(self) -> str:
        text = f"{self.covered:,} of the routine's {self.total:,} branch directions"
        if self.total_with_callees > self.total:
            text += f", {self.covered_with_callees:,} of {self.total_with_callees:,} with callees"
        return text


@dataclass(frozen=True)
class Comparison(Result):
    """True only if it passed. `skipped` counts the inputs on which the original did not return."""

    compared: int
    skipped: int
    why_skipped: str
    """What became of the original on most of those."""
    difference: Difference | None
    fault: str = ""
    """Why the candidate could not be run at all, if so."""
    coverage: Reach | None = None
    """Of the original, where the inputs were searched for."""
    unmatched: tuple[str, ...] = ()
    """The globals that the original changes, and that have no counterpart in the candidate."""
    notes: tuple[str, ...] = ()
    """Such as the constructors that were left out."""

    @property
    def outcome(self) -> Literal["passed", "failed", "unavailable"]:
        """With no difference but more inputs skipped than compared, it is `unavailable`."""
        if not all(self.checks):
            return "failed"
        return "passed" if self.compared >= max(self.skipped, 1) else "unavailable"

    @property
    def reason(self) -> str:
        """What was skipped, and why."""
        if not self.skipped:
            return "" if self.compared or self.fault else "no input was compared"
        total = self.compared + self.skipped
        covered = f"; the rest took {self.coverage}" if self.coverage else ""
        return (
            f"skipped {self.skipped:,} of {total:,} inputs, on which the original did not return "
            f"({self.why_skipped}){covered}"
        )

    @property
    def checks(self) -> tuple[Check, ...]:
        """`equivalence`, and `globals` if any is unmatched."""
        findings = Findings()
        findings.check("equivalence", "no difference on any input", self._agreement)
        if self.unmatched:
            hint = f"the original changes {some(self.unmatched)}, which the candidate lacks"
            findings.fail("globals", "a counterpart of each changed global", Mismatch(hint))
        return findings.verdict().checks

    def _agreement(self) -> str:
        if found := self.difference:
            hint = f"{', '.join(found.aspects)}: different on input {found.index}"
            parts = (f"{path} is {b!r:.80}, not {a!r:.80}" for path, a, b in found.parts[:3])
            shrunk = f"shrunk to {found.shrunk[:256].hex() or 'nothing'}"
            raise Mismatch(hint, observed="; ".join([f"{hint}, {shrunk}", *parts]))
        if self.fault:
            raise Mismatch(self.fault)
        return f"none on {self.compared:,} inputs"
