"""One record from a solver's several turns at a sequential chain."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from degenbench._model.findings import Mismatch
from degenbench._model.record import PlayedStep
from degenbench._model.solver import UNKNOWN, Cost, claim_in
from degenbench._model.submission import Submission
from degenbench._model.task import Step
from degenbench._model.trajectory import MOST_BYTES, TRAJECTORY_FILE, Trajectory, of_chain
from degenbench._running.commands import as_trajectory, now
from degenbench._running.recording import RecordDraft


class PlayedSteps:
    """While a step is played the draft speaks of it alone. `join` makes it speak of them all."""

    def __init__(self, draft: RecordDraft) -> None:
        self._draft = draft
        self._parts: list[tuple[str, str, Trajectory]] = []
        self._printed: dict[str, bytes] = {}
        self.claimed: bool | None = None
        """What the harness says that the solver claimed of the current step."""

    def begin(self) -> None:
        """Start the clock, with a clean draft."""
        draft = self._draft
        draft.stop, draft.trajectory, draft.cost = "unknown", None, None
        draft.last_words, draft.printed, self.claimed = "", {}, None
        self._started, self._started_at = time.perf_counter(), now()
        self._commands, self._told = len(draft.commands), len(draft.told)
        self._notes = len(draft.notes)

    def end(self, step: Step, logs: Path) -> None:
        """Keep what is known of the step. Only the first call for it counts."""
        draft = self._draft
        if len(draft.played) == step.number:
            return
        given = draft.trajectory or _take_from(logs)
        claim = claim_in(given.last_words() if given else draft.last_words)
        draft.played.append(
            PlayedStep(
                number=step.number,
                stop=draft.stop,
                seconds=round(time.perf_counter() - self._started, 4),
                cost=draft.cost or (given.cost() if given else Cost()),
                claimed=claim if self.claimed is None else self.claimed,
            )
        )
        own = given or as_trajectory(draft.commands[self._commands :], draft.told[self._told :])
        self._parts.append((step.name, self._started_at, own))
        draft.notes[self._notes :] = (
            f"step {step.number}: {it}" for it in draft.notes[self._notes :]
        )
        for name, data in draft.printed.items():
            self._printed[name] = self._printed.get(name, b"") + data

    def join(self) -> None:
        """The stop of the whole is the first that is not `finished`, unless there was an outage."""
        draft = self._draft
        if draft.stop != "unavailable":
            draft.stop = next((it.stop for it in draft.played if it.stop != "finished"), "finished")
        costs = {
            name: [getattr(it.cost, name) for it in draft.played] for name in Cost.model_fields
        }
        sums: dict[str, Any] = {k: UNKNOWN if UNKNOWN in v else sum(v) for k, v in costs.items()}
        draft.cost, draft.printed = Cost(**sums), self._printed
        draft.trajectory = of_chain(self._parts, draft.cost)


def _take_from(logs: Path) -> Trajectory | None:
    """The solver's own account. It is removed, or it would pass for that of the next step too."""
    with suppress(Mismatch, OSError, ValueError, RecursionError):
        found = Submission(logs.parent, below=logs.name)
        trajectory = found.read_model(TRAJECTORY_FILE, Trajectory, most_bytes=MOST_BYTES)
        folder = os.open(logs, os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            os.unlink(TRAJECTORY_FILE, dir_fd=folder)
        finally:
            os.close(folder)
        return trajectory
    return None
