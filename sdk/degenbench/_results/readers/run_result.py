"""One attempt at one task, whichever harness made it."""

import json
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from degenbench._base.messages import tidy
from degenbench._model.cut import Cut
from degenbench._model.refusal import Refusal
from degenbench._model.solver import SETUP, UNKNOWN
from degenbench._model.trajectory import Trajectory
from degenbench._model.verdict import Check, StepVerdict

Ending = Literal[
    "passed",
    "failed",
    "not_attempted",
    "refused",
    "unavailable",
    "error",
    "unfinished",
    "unreadable",
]
TRIED: frozenset[Ending] = frozenset({"passed", "failed", "not_attempted", "refused"})

LARGEST_FIGURE = 1e18
"""Beyond any real count, and low enough that no sum overflows."""

# What goes wrong in reading a document that lacks the expected shape.
MALFORMED = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
    OverflowError,
)


@dataclass(slots=True, kw_only=True)
class RunResult:
    """All text is safe to print. What is not known is `unknown`, or None."""

    name: str
    """Where it was read."""
    ending: Ending
    cause: str = ""
    kind: str = ""
    """The part of the cause that gives nothing away, such as an exception's type."""
    identity: str | None = None
    """The harness's id, by which one attempt is known in two sources."""
    slot: str = ""
    """Its place in a job's plan, which it shares with the same attempt in a resumed job's log."""
    rank: tuple[int, str] = (0, "")
    """How often it was regraded, and when last. Of two readings, the higher counts."""
    origin: int = 0
    """Runs of one job or log have one number."""
    family: str = UNKNOWN
    preset: str = UNKNOWN
    mode: str = UNKNOWN
    """That of a chain, with whatever else was cut from it or added."""
    condition: str = UNKNOWN
    task: str = UNKNOWN
    instance: str | None = None
    task_revision: str = UNKNOWN
    checker: str = UNKNOWN
    solver: str = UNKNOWN
    series: str = UNKNOWN
    stage: str = UNKNOWN
    step: float | None = None
    """The training step of the solver's checkpoint."""
    setup: tuple[str, ...] = (UNKNOWN,) * len(SETUP)
    attempt: int | None = None
    started: str = ""
    stop: str = UNKNOWN
    attempted: bool | None = None
    last_words: str = ""
    """Until it is settled: the reply with which the solver stopped."""
    has_worked: bool = False
    claimed: bool | None = None
    could_rebuild: bool = False
    """The task had no key and the solver had the network, on which this source is."""
    progress: float | None = None
    failed_checks: tuple[str, ...] = ()
    mechanisms: tuple[str, ...] = ()
    folder: str = ""
    """The run or trial that has its files. A harness's log may name only the last part."""
    usd: float | None = None
    tokens: int | None = None
    measures: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    judgments: Mapping[tuple[str, str], float | None] = field(default_factory=dict)
    """By name and rater."""
    steps: tuple[StepVerdict, ...] = ()
    """Those of a chain, without their checks."""
    packed_checks: bytes = b""
    """Only a page shows them, and as objects they would be most of a report's memory."""
    trajectory: Callable[[], Trajectory] | None = None

    @property
    def was_tried(self) -> bool:
        """Whether the solver had its chance, and the checker its say."""
        return self.ending in TRIED

    @property
    def pairing(self) -> str:
        """What the same task is known by under every condition."""
        return self.instance or self.task

    @property
    def checks(self) -> list[list[str | None]]:
        """The name, status, expected, observed and hint of each."""
        return json.loads(zlib.decompress(self.packed_checks)) if self.packed_checks else []

    def take_checks(self, checks: Iterable[Check]) -> None:
        """Keep a verdict's checks."""
        rows = [(c.name, c.status, c.expected, c.observed, c.hint) for c in checks]
        self.packed_checks = zlib.compress(json.dumps(rows).encode(), 1)
        self.failed_checks = _shared(tuple(tidy(row[0]) for row in rows if row[1] == "failed"))

    def take_cut(self, cut: Cut | None) -> None:
        """Keep how a chain was played."""
        self.mode = spell(cut and cut.label)

    def take_mechanisms(self, names: Iterable[object]) -> None:
        """Keep the names of the task's mechanisms."""
        self.mechanisms = _shared(tuple(map(spell, names)))

    def describe(self, solver: Mapping[str, object]) -> None:
        """Take a solver's description, as our records keep it."""
        self.solver, self.series, self.stage, *setup = (
            spell(solver.get(key)) for key in ("name", "series", "stage", *SETUP)
        )
        self.setup = _shared(tuple(setup))
        self.step = number(solver.get("step"))
        if type(attempt := solver.get("attempt")) is int:
            self.attempt = attempt
        if isinstance(claimed := solver.get("claimed"), bool):
            self.claimed = claimed

    def settle(self, declines: Refusal) -> None:
        """Apply the rule of attempts: work or an exhausted budget is one, and a refusal is none."""
        reply, self.last_words = self.last_words, ""
        if (
            reply
            and self.ending != "passed"
            and self.stop in ("finished", UNKNOWN)
            and declines(reply)
        ):
            self.stop = "refused"
        right, asked = self.measures.get("accuracy", (0, 0))
        figures = (abs(figure) for pair in self.measures.values() for figure in pair)
        is_impossible = self.condition == "knowledge" and not 0 <= right <= asked
        if is_impossible or max(figures, default=0) > LARGEST_FIGURE:
            self.ending, self.cause, self.measures = "unreadable", "a measure is impossible", {}
        if not self.was_tried:
            self.attempted = None
        elif self.ending == "passed":
            self.attempted = True
        elif self.stop == "refused":
            self.ending, self.attempted = "refused", False
        elif self.stop == "budget" or self.has_worked:
            self.ending, self.attempted = "failed", True
        elif self.ending == "not_attempted":
            self.attempted = False

    def made_public(self, name: str) -> "RunResult":
        """Without paths, messages, checks, steps and measures, any of which can tell of a task."""
        kept = ("accuracy", "chance", "refused") if self.condition == "knowledge" else ()
        measures = {key: value for key, value in self.measures.items() if key in kept}
        return replace(
            self,
            name=name,
            cause=self.kind,
            measures=measures,
            judgments={},
            packed_checks=b"",
            failed_checks=(),
            mechanisms=(),
            folder="",
            trajectory=None,
        )


@lru_cache(maxsize=1024)
def _shared(words: tuple[str, ...]) -> tuple[str, ...]:
    """One copy for all the runs that have these words."""
    return words


def spell(value: object) -> str:
    """Any JSON value as one line. Equal values are spelt alike."""
    if value is None or value == "":
        return UNKNOWN
    if isinstance(value, dict):
        return ", ".join(f"{tidy(key)}={spell(value[key])}" for key in sorted(value)) or "none"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Most values stand in thousands of runs.
    return sys.intern(tidy(value if isinstance(value, str) else json.dumps(value, sort_keys=True)))


def unreadable(name: str, error: object) -> RunResult:
    """A run of which we know only where it lies."""
    return RunResult(name=tidy(name), ending="unreadable", cause=explain(error))


def explain(error: object) -> str:
    """Why a document could not be read."""
    if isinstance(error, OSError):
        return tidy(f"{error.strerror or error}")
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON: {error}"
    if isinstance(error, KeyError):
        return tidy(f"it lacks {error}")
    if isinstance(error, TypeError | AttributeError):
        return tidy(f"it has the wrong shape ({error})")
    return tidy(str(error))


def number(value: object) -> float | None:
    """None for anything that is not a number of a likely size."""
    return float(value) if isinstance(value, int | float) and abs(value) <= LARGEST_FIGURE else None
