"""A run's steps: its trajectory, joined with the log of its commands and with the world's logs."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from degenbench._model import trajectory as atif
from degenbench._model.trajectory import text_of
from degenbench._results.transcripts.files import RunFiles
from degenbench._results.transcripts.transcript import Events, Step
from degenbench._running.commands import Command, as_text

_LONGEST_TEXT = 20_000
# What the shell tools of the usual agents call their argument.
_SCRIPT_KEYS = ("command", "cmd", "keystrokes")

_Marked = tuple[dict[str, Any], Mapping[str, int] | None]
"""A step's fields, and the sizes of the world's logs at its start."""


def script_in(call: atif.ToolCall) -> str | None:
    """The command that a call gives to a shell, if it is such a call."""
    # Editors have a `command` too, beside the file that it is for.
    if call.arguments.keys() & {"path", "file_path"}:
        return None
    given = next((call.arguments[key] for key in _SCRIPT_KEYS if key in call.arguments), None)
    if isinstance(given, list):
        return shlex.join(map(str, given))
    return given if isinstance(given, str) else None


def steps_of(
    trajectory: atif.Trajectory | None, commands: Sequence[Command], files: RunFiles
) -> tuple[list[Step], list[Events]]:
    """The steps, and the events that belong to none."""
    waiting = list(commands)
    turns = trajectory.steps if trajectory else ()
    marked = [each for turn in turns for each in _of_turn(turn, waiting)]
    marked += [_of_command(command) for command in waiting]
    starts = [(fields, mark) for fields, mark in marked if mark is not None]
    for (fields, start), (_, end) in pairwise([*starts, ({}, None)]):
        fields["world"] = tuple(files.events(start or {}, end))
    steps = [Step(**{k: shortened(v) for k, v in fields.items()}) for fields, _ in marked]
    return steps, list(files.events({}, starts[0][1] if starts else None))


def shortened(text: Any) -> Any:
    """A long text loses its middle. Any other value stays."""
    if not isinstance(text, str):
        return text
    if (left_out := len(text) - _LONGEST_TEXT) > 0:
        half = _LONGEST_TEXT // 2
        text = f"{text[:half]}\n[{left_out:,} characters left out]\n{text[-half:]}"
    return as_text(text)


def _of_command(command: Command) -> _Marked:
    fields = {"tool": "exec", "input": command.text(), "output": command.result()}
    fields |= {"script": "".join(command.scripts.values()), "started_at": command.started_at}
    return {**fields, "seconds": command.seconds}, command.logged


def _of_turn(turn: atif.Step, waiting: list[Command]) -> Iterator[_Marked]:
    """A step for each call. One that was a command of ours takes that from `waiting`."""
    more = turn.model_extra or {}
    own = {"source": turn.source, "started_at": str(more.get("timestamp") or "")}
    words = {"reasoning": turn.reasoning_content or "", "message": text_of(turn.message)}
    results, calls = turn.observation.results if turn.observation else [], turn.tool_calls or []
    named = {call.tool_call_id for call in calls}
    loose = [text_of(it.content) for it in results if it.source_call_id not in named]
    if not calls:
        match more.get("extra"):
            case {"logged": dict(logged)} if all(type(n) is int for n in logged.values()):
                yield own | words, logged
            case _:
                yield own | words | {"output": "\n".join(loose)}, None
    for call in calls:
        script = script_in(call)
        fitting = (it for it in waiting if call.function_name == "exec" or it.text() == script)
        if command := next(fitting, None):
            waiting.remove(command)
            fields, mark = _of_command(command)
        else:
            said = [text_of(it.content) for it in results if it.source_call_id == call.tool_call_id]
            output = "\n".join(said + loose * (call is calls[-1]))
            fields, mark = {"input": script or _spelt(call.arguments), "output": output}, None
        yield own | words | fields | {"tool": call.function_name or "tool"}, mark
        words = {}


def _spelt(arguments: Mapping[str, object]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in arguments.items()
    )
