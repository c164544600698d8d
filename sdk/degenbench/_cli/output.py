"""What a command hands back, for the command line to print as text or as JSON."""

from dataclasses import dataclass
from typing import Self

from degenbench._cli.text import verdict_text
from degenbench._model.verdict import EXIT_CODES, Verdict

COMMAND_MARK = "\0"
"""Stands for `--`, which the parser would drop from between two lists. No argument has NUL."""


@dataclass(frozen=True)
class Output:
    """A command's result: `document` goes out under `--json`, and `text` otherwise."""

    document: object
    text: str
    exit_code: int = 0

    @classmethod
    def of_verdict(cls, verdict: Verdict, text: str | None = None) -> Self:
        """A verdict with the exit code of its outcome, and by default its usual text."""
        return cls(verdict, text or verdict_text(verdict), EXIT_CODES[verdict.outcome])
