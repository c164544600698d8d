"""What `show` tells of a run. Its texts are a solver's, and may hold any character."""

from typing import Literal

from degenbench._base.stored import Document, Value
from degenbench._model.verdict import Check
from degenbench._results.readers.run_result import Ending


class Events(Value):
    """Lines from one of the world's logs, as a table. `left_out` counts those beyond the limit."""

    log: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    left_out: int = 0


class Step(Value):
    """A call of a tool with the words that led up to it, or words alone."""

    source: str = "agent"
    reasoning: str = ""
    message: str = ""
    tool: str = ""
    input: str = ""
    script: str = ""
    """The text of a script from the machine that the command names."""
    output: str = ""
    started_at: str = ""
    seconds: float | None = None
    world: tuple[Events, ...] = ()
    """What the world saw from this step's start to the next one's."""


class DeliveredFile(Value):
    """An entry of the submission. `text` is the start of a file that is text."""

    path: str
    kind: str = "file"
    size: int = 0
    sha256: str = ""
    text: str = ""


class Transcript(Document):
    """One run, whichever harness made it: the task, each step, the delivery and the checks."""

    visibility: Literal["private", "public"] = "private"
    name: str
    outcome: Ending
    stop: str
    progress: float | None
    settings: dict[str, str]
    """Of the task and the solver. Those that are unknown are left out."""
    costs: dict[str, str]
    notes: tuple[str, ...]
    instruction: str
    steps: tuple[Step, ...]
    world: tuple[Events, ...]
    """What the world saw at a time that is not known."""
    files: tuple[DeliveredFile, ...]
    checks: tuple[Check, ...]
    measures: dict[str, str]
    places: dict[str, str]
    """The folder and the ports of its world, each with the word that stands for it in a diff."""
