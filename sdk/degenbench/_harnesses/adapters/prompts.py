"""What a model is told, and how its answer to questions is read."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from degenbench._base.templates import fill_template, read_template
from degenbench._generating.quiz import questions_of
from degenbench._model.task import Task
from degenbench._running.commands import result_text, shortened
from degenbench._sandbox.settings import Ended

TOOL_NAME = "bash"
TOOL_ARGUMENT = "The command, or a script of several lines."

MALFORMED_CALL = f'[the only tool is {TOOL_NAME}, and it takes {{"command": "..."}}]'
CLAIM_REQUEST = (
    "End your last reply with the line `RESULT: success` or `RESULT: failure`, as you judge it.\n"
)

# Both streams together stay under the 16 KiB at which Inspect cuts a tool's output.
_SHOWN_PER_STREAM = 7000


def tool_description() -> str:
    """Of the one tool that a model gets."""
    return _text("tool.md").strip()


def tool() -> dict[str, object]:
    """That tool, as the chat completions API takes it."""
    command = {"type": "string", "description": TOOL_ARGUMENT}
    parameters = {"type": "object", "properties": {"command": command}, "required": ["command"]}
    described = {"name": TOOL_NAME, "description": tool_description(), "parameters": parameters}
    return {"type": "function", "function": described}


def call_of(command: str) -> dict[str, Any]:
    """A call of that tool, without its id."""
    function = {"name": TOOL_NAME, "arguments": json.dumps({"command": command})}
    return {"type": "function", "function": function}


def command_in(call: Mapping[str, Any]) -> str | None:
    """None if the call is malformed. That is the model's mistake, so it is told and goes on."""
    match call.get("function"):
        case {"name": name, "arguments": arguments} if name == TOOL_NAME:
            with suppress(ValueError, RecursionError):
                match json.loads(arguments) if isinstance(arguments, str) else arguments:
                    case {"command": str(command)}:
                        return command
    return None


def filled(command: Sequence[str], task: Task, model: str) -> list[str]:
    """An agent program's command with the task's text and the model's name. No shell reads them."""
    blanks = {"instruction": f"{task.instruction}\n{CLAIM_REQUEST}", "model": model}
    return [re.sub(r"\{(instruction|model)\}", lambda it: blanks[it[1]], word) for word in command]


def prompt_of(task: Task) -> str:
    """A knowledge task has no tools, so its questions are in the prompt."""
    if task.condition != "knowledge":
        return f"{task.instruction}\n{_text('closing.md')}{CLAIM_REQUEST}"
    questions = questions_of(task)
    head = fill_template(__package__, "questions.md", {"typed": not questions[0].options})
    return "\n".join([head, *(f"## {each.id}\n\n{each.with_options()}" for each in questions)])


def answers_in(reply: str) -> str:
    """The last flat JSON object that names a question; without one, the reply, which will fail."""
    objects = [text for text in re.findall(r"\{[^{}]*\}", reply) if re.search(r'"q\d+"', text)]
    return objects[-1] if objects else reply


def command_report(ended: Ended) -> str:
    """What a model is shown of a command."""
    stdout, stderr = (
        shortened(data, _SHOWN_PER_STREAM).decode(errors="replace")
        for data in (ended.stdout, ended.stderr)
    )
    return result_text(stdout, stderr, ended.returncode, ended.exceeded)


def _text(name: str) -> str:
    return read_template(__package__, name)
