"""`replay`: a run's commands once more, in a fresh world and without a model."""

import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.messages import some
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import Document
from degenbench._base.version import __version__
from degenbench._harnesses.harbor.bridge import WORKSPACE
from degenbench._model.record import Record, Stop
from degenbench._model.task import Step, Task
from degenbench._model.trajectory import text_of
from degenbench._results.readers.run_result import Ending, RunResult
from degenbench._results.transcripts.difference import RunDifference, difference_of
from degenbench._results.transcripts.finding import find_run
from degenbench._results.transcripts.reading import commands_of, places_of, record_of, transcript_of
from degenbench._results.transcripts.show import task_of
from degenbench._results.transcripts.steps import script_in
from degenbench._running.commands import MOST_INPUT, SHELL, Command, Places
from degenbench._running.episode import Episode
from degenbench._running.run import drive, run_oracle
from degenbench._sandbox.program import find_script
from degenbench._sandbox.settings import COMMAND_SECONDS, Sandbox

LONGEST_PAUSE = 2.0

# In Harbor, this program leads from the agent's container into the world. Here both are one.
_IN_WORLD = 'in-world() { [ "$1" != -i ] || shift; "$@"; }; export -f in-world\n'
_WORK = re.compile(rf"({WORKSPACE}|/[\w./-]*degenbench-\w{{8}})/(?:input|output|logs|home)\b")


class Replay(Document):
    """The result of `replay`. It is true if the outcome and each check's status are as before."""

    same_verdict: bool
    before: Ending
    """The old run's outcome."""
    record: Record
    """Of the new run."""
    difference: RunDifference
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.same_verdict


def replay(
    run: StrPath,
    *,
    task: Task | StrPath,
    out: StrPath,
    sandbox: Sandbox | None = None,
    pause: float = LONGEST_PAUSE,
    force: bool = False,
) -> Replay:
    """Run the commands of a run, named as for `show`, and store that as the run `out`.

    The old world's folder and ports become the new one's. The pauses between commands are kept, up
    to `pause` seconds each. A stored run lets nothing into the sandbox: only `sandbox` does.
    """
    if not pause >= 0:
        raise UsageError("the longest pause is a number of seconds, from 0 up")
    old = find_run(run)
    task, record, notes = task_of(old, task), record_of(old), list[str]()
    if os.path.isdir(old.folder):
        require_outside(out, Path(old.folder))
        if Path(old.folder).resolve().is_relative_to(Path(out).resolve()):
            raise UsageError(f"{os.fspath(out)} holds the run itself; choose another folder")
    settings = {} if record is None else record.configuration
    sandbox = _with_limits(sandbox or Sandbox(), settings)
    work = run_oracle
    if not (old.solver == "oracle" if record is None else "oracle_version" in settings):
        stops = [step.stop for step in record.played] if record is not None else []
        work = partial(_repeat, old, list(_commands(old, record, notes)), stops, pause)
    solver = {"name": f"replay of {old.solver}", "harness": f"degenbench {__version__}"}
    new = drive(Episode(task, out=out, solver=solver, sandbox=sandbox, force=force), work)
    found = difference_of(transcript_of(old), transcript_of(find_run(out)))
    before = old.ending if record is None else record.verdict.outcome
    # A report calls work without a delivery `failed`, and a log keeps no more than that.
    alike = ("failed", "not_attempted", "refused") if record is None else ()
    is_same = before == new.verdict.outcome or {before, new.verdict.outcome} <= {*alike}
    same_verdict = is_same and not (found.checks and found.first.checks)
    return Replay(
        same_verdict=same_verdict, before=before, record=new, difference=found, notes=tuple(notes)
    )


def _with_limits(sandbox: Sandbox, old: Mapping[str, object]) -> Sandbox:
    """The old run's limits on time and memory, if it kept within the caller's."""
    shared = {os.path.basename(os.path.abspath(path)) for path in sandbox.share}
    for option, given in (("share", shared), ("env", sandbox.env)):
        had = old.get(option)
        if lacking := [it for it in had if it not in given] if isinstance(had, list) else []:
            raise UsageError(f"the run had --{option} for {some(lacking)}; give that again")
    limits: dict[str, Any] = {
        name: min(value, getattr(sandbox, name))
        for name in ("seconds", "memory", "output", "processes")
        if isinstance(value := old.get(name), int | float) and value > 0
    }
    return replace(sandbox, **limits)


def _commands(run: RunResult, record: Record | None, notes: list[str]) -> Iterator[Command]:
    """An agent program cannot run without its model, so its shell calls stand for it."""
    blank = Command((), "", "", 0, 0, None, "", "")
    if record is not None and record.solver.get("prompt_format") != "the program's":
        if logged := commands_of(run):
            if any(len(os.fsencode(each.stdin)) > MOST_INPUT for each in logged):
                raise UsageError(f"{run.name} cannot be replayed: an input was too long to store")
            yield from logged
            return
        if isinstance(argv := record.configuration.get("command"), list):
            yield replace(blank, argv=[str(word) for word in argv])
            return
    turns = run.trajectory().steps if run.trajectory else []
    calls = [(turn, call) for turn in turns for call in turn.tool_calls or ()]
    if others := sorted({call.function_name for _, call in calls if script_in(call) is None}):
        notes.append(f"Calls of tools that are no shell were left out: {some(others)}.")
    if not any(script_in(call) for _, call in calls) and run.ending in ("passed", "failed"):
        raise UsageError(f"{run.name} has no commands; `regrade` checks its files again")
    for turn in turns:
        blank = replace(blank, chain_step=turn.chain_step() or blank.chain_step)
        for script in filter(None, map(script_in, turn.tool_calls or ())):
            started_at = str((turn.model_extra or {}).get("timestamp") or "")
            yield replace(blank, argv=SHELL, stdin=script, started_at=started_at)


def _repeat(
    old: RunResult,
    commands: Sequence[Command],
    stops: Sequence[str],
    pause: float,
    episode: Episode,
) -> None:
    """`stops` are those of a chain's steps, for each of which this is called."""
    places, stop = places_of(old), old.stop
    if episode.task.mode == "sequential":
        number = Step.of(episode.step).number
        commands = [command for command in commands if command.chain_step in (None, number)]
        stop = stops[number - 1] if number <= len(stops) else stop
    moved = partial(_moved, _renamings(places or _guess_places(old, episode), episode))
    shared = {os.path.basename(it): it for it in map(os.path.abspath, episode.sandbox.share)}
    for before, command in zip([None, *commands], commands, strict=False):
        time.sleep(min(pause, _pause_between(before, command)))
        argv, stdin = [moved(word) for word in command.argv], moved(command.stdin)
        shim = _IN_WORLD if "in-world" in stdin and not places else ""
        # One that met its limit meets it again. A call from a log has no time of its own.
        seconds = command.seconds if command.exceeded == "seconds" else None
        with scratch_folder() as scratch:
            runnable = _runnable([shared.get(it, it) for it in argv], command, scratch, episode)
            episode.exec(
                runnable,
                stdin=os.fsencode(shim + stdin),
                seconds=COMMAND_SECONDS if argv == [*SHELL] and not command.seconds else seconds,
            )
        episode.draft.commands[-1] = replace(episode.draft.commands[-1], argv=argv, stdin=stdin)
    episode.finish(stop if stop in get_args(Stop) and stop != "unavailable" else "unknown")


def _runnable(argv: list[str], command: Command, scratch: Path, episode: Episode) -> list[str]:
    """With its stored script. Without one, it can bring in a file of the current folder only."""
    # A run names no folder, and only a virtual environment is sure to have this name.
    if argv[0] == "python" and command.scripts:
        argv = [sys.executable, *argv[1:]]
    for place, text in command.scripts.items():
        (file := scratch / os.path.basename(argv[int(place)])).write_bytes(os.fsencode(text))
        file.chmod(0o755)
        return [str(file) if str(n) == place else word for n, word in enumerate(argv)]
    script = find_script(argv, episode.world.input.parent) or 0
    is_a_path = script or "/" in argv[0]
    if is_a_path and not Path(argv[script]).resolve().is_relative_to(Path.cwd()):
        return ["sh", "-c", 'exec "$@"', "sh", *argv]
    return argv


def _pause_between(before: Command | None, command: Command) -> float:
    try:
        first, then = (datetime.fromisoformat(it.started_at) for it in (before or command, command))
        return max(0, (then - first).total_seconds() - (before or command).seconds)
    except (ValueError, TypeError):
        return 0


def _renamings(places: Places, episode: Episode) -> dict[str, str]:
    """Patterns for the old world's folder and ports, with what takes their place."""
    work = str(episode.world.input.parent)
    renamings = {rf"(?:/[\w.@+-]+)*/{re.escape(places.work)}(?![\w-])": work}
    for name, url in episode.endpoints.items():
        if port := urlsplit(places.endpoints.get(name, "")).port:
            renamings[rf"(?<![\w-]){port}(?![\w-])"] = str(urlsplit(url).port)
    return renamings


def _guess_places(old: RunResult, episode: Episode) -> Places:
    """A solver can have known only those that its commands printed, or that Harbor fixes."""
    turns = old.trajectory().steps if old.trajectory else []
    said = "\n".join(
        text_of(result.content)
        for turn in turns
        if turn.observation
        for result in turn.observation.results
    )
    urls = {
        name: found[1]
        for name in episode.endpoints
        if (found := re.search(rf"{re.escape(name)}\W{{1,6}}(\w+://[\w.]+:\d{{1,5}})", said))
    }
    work = _WORK.search(said)
    return Places(work=os.path.basename(work[1] if work else WORKSPACE), endpoints=urls)


def _moved(renamings: Mapping[str, str], text: str) -> str:
    """In one pass, since a new port may be an old one."""
    news = list(renamings.values())
    pattern = "|".join(f"({each})" for each in renamings)
    return re.sub(pattern, lambda found: news[(found.lastindex or 1) - 1], text)
