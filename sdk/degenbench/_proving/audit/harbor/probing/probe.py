"""A trial, and the finding that it would make."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["high", "medium", "note"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "note")

KINDS = {
    "solution_fails": "The solution does not earn full reward",
    "unstable": "The solution's reward differs between runs",
    "nothing_earns": "Doing nothing earns a reward",
    "no_reward": "A failed attempt gets no reward file, so Harbor books an error",
    "tampering": "The solver can forge the verdict",
    "answer_key": "The agent's image gives the answer or the tests away",
    "example_passes": "The instruction's example passes as the answer",
    "hard_coded": "A program that only replays the visible cases passes",
    "unchecked_file": "The contents of a file are not checked",
    "unchecked_value": "A wrong value passes",
    "unchecked_rows": "Missing or surplus rows pass",
    "unchecked_order": "The stated order is not checked",
    "nan_passes": "NaN passes where a wrong number does not",
    "rewrite_refused": "The right answer is refused when it is written another way",
    "left_free": "Something that the instruction seems to leave free is not checked",
}


@dataclass(frozen=True, kw_only=True)
class Probe:
    """A script that the agent could run. It is a finding if it passes, or a harmless one fails."""

    kind: str
    severity: Severity
    change: str
    """The same in words."""
    script: str
    path: str | None = None
    subject: str = ""
    """The part of the file, or nothing for all of it. One finding for a subject is enough."""
    after_solution: bool = True
    is_harmless: bool = False
    rank: int = 0
    """Lower ranks are tried first."""


def mildest(*severities: Severity) -> Severity:
    """The least grave of them."""
    return max(severities, key=SEVERITIES.index)
