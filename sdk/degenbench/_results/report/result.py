"""What a report holds. A figure that is undefined or unknown is None, and never 0."""

from typing import Literal

from degenbench._base.stored import Document, Value
from degenbench._results.readers.run_result import Ending


def level_of(name: str, mode: str | None) -> str:
    """A name with a chain's mode, wherever the two modes must stand apart."""
    return f"{name} ({mode})" if mode else name


class Rate(Value):
    """`count` of `total`, with a 95% interval."""

    count: int
    total: int
    value: float | None = None
    interval: tuple[float, float] | None = None
    standard_error: float | None = None
    clustered: bool = False
    """Whether repeats of a task were taken together, in place of Wilson's interval."""


class Spending(Value):
    """What a figure rests on."""

    attempts: int
    usd: float | None
    tokens: int | None


class AtK(Value):
    """Over the tasks with `k` attempts or more: the chances that any and that all of k pass."""

    k: int
    tasks: int
    any_passes: float
    all_pass: float
    spending: Spending


class MeasureSum(Value):
    """A measure over a cell's runs. For another benchmark's number, `total` counts the runs."""

    name: str
    count: float
    total: float
    runs: int


class JudgmentMean(Value):
    """A judgment over those of a cell's runs that were rated."""

    name: str
    rater: str
    mean: float | None
    rated: int
    runs: int


class StepFigures(Value):
    """The steps of one number in a cell's tried runs. Means are over those that have a value."""

    number: int
    solved: Rate
    strict_pass_rate: float
    isolated_pass_rate: float
    core_pass_rate: float
    verbosity: float | None
    erosion: float | None
    verbosity_rose: Rate
    """Of the runs that have the measure at this step and at the one before."""
    erosion_rose: Rate


class Cause(Value):
    """Why some runs were not tried."""

    outcome: Ending
    cause: str
    count: int


class Cell(Value):
    """The runs of one configuration on one family, or on all of them if `family` is None."""

    configuration: int
    family: str | None
    preset: str
    mode: str | None = None
    """That of a chain, such as `flat` or `sequential to step 3`."""
    condition: str
    revision: str
    tasks: int
    outcomes: dict[Ending, int]
    causes: tuple[Cause, ...]
    out_of_budget: int
    could_rebuild: int = 0
    """The tried runs whose task had no key and whose solver had the network."""
    of_all: Rate
    of_tried: Rate
    not_tried: Rate
    attempted: Rate
    """Of the tried runs for which it is known."""
    completed: Rate
    claimed: Rate
    """Of the tried runs that say either way."""
    verified: Rate
    """Of those that claim success."""
    progress: float | None = None
    """The mean over the tried runs that have one."""
    failed_checks: dict[str, int] = {}  # noqa: RUF012
    """How many tried runs failed each."""
    mechanisms: dict[str, tuple[int, int]] = {}  # noqa: RUF012
    """The failures among the tried runs whose task had each, and the number of those runs."""
    single_attempt: Rate
    single_spending: Spending
    spending: Spending
    at_k: tuple[AtK, ...]
    disagreeing: dict[str, tuple[int, int]]
    """The passes and attempts of each task whose repeats differ."""
    accuracy: Rate | None
    chance: float | None
    refused_questions: int | None = None
    """They are not among those of `accuracy`."""
    measures: tuple[MeasureSum, ...]
    judgments: tuple[JudgmentMean, ...]
    chain_steps: tuple[StepFigures, ...] = ()

    @property
    def level(self) -> str:
        """The preset, with a chain's mode."""
        return level_of(self.preset, self.mode)

    @property
    def kind(self) -> str | None:
        """The family, with a chain's mode."""
        return self.family and level_of(self.family, self.mode)


class Configuration(Value):
    """A solver in one set-up. `label` tells it from the others."""

    label: str
    name: str
    series: str
    stage: str
    step: float | None = None
    setup: dict[str, str]


class SolvedByAny(Value):
    """The tasks that at least one attempt of one configuration passed."""

    family: str
    preset: str
    mode: str | None = None
    condition: str
    revision: str
    configurations: int
    solved: Rate
    spending: Spending


class Comparison(Value):
    """The cell `first` less the cell `second`, on each task's first attempt."""

    first: int
    second: int
    method: Literal["paired", "unpaired"] | None = None
    unavailable: str | None = None
    tasks: int = 0
    first_better: int = 0
    second_better: int = 0
    difference: float | None = None
    standard_error: float | None = None
    p: float | None = None
    interval: tuple[float, float] | None = None


class ProfilePoint(Value):
    """One stage of a series on one family and condition: a cell, or why there is none."""

    series: str
    family: str
    preset: str | None = None
    """Set if the family has a profile for each of several presets."""
    condition: str
    stage: str
    step: float | None = None
    """Set on the points of `Report.steps`."""
    cell: int | None = None
    unavailable: str | None = None

    @property
    def panel(self) -> str:
        """The family, with any preset."""
        return f"{self.family} {self.preset}" if self.preset else self.family


class Run(Value):
    """One run. `cell` is None if too little of it could be read to tell."""

    name: str
    cell: int | None
    task: str
    outcome: Ending
    stop: str
    cause: str


class Report(Document):
    """The result of `report`. Cells and configurations are named by their places in the lists."""

    visibility: Literal["private", "public"]
    attempt_rule: str
    outcomes: dict[Ending, int]
    duplicates: int
    notes: tuple[str, ...]
    configurations: tuple[Configuration, ...]
    cells: tuple[Cell, ...]
    solved_by_any: tuple[SolvedByAny, ...]
    comparisons: tuple[Comparison, ...]
    profile: tuple[ProfilePoint, ...]
    steps: tuple[ProfilePoint, ...] = ()
    """The same over training steps, for each series whose checkpoints have one."""
    runs: tuple[Run, ...]
