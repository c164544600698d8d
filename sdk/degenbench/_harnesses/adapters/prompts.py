"""What a model is told, and how its answer to questions is read."""

import re

from degenbench._base.templates import read_template
from degenbench._generating.quiz import questions_of
from degenbench._model.task import Task
from degenbench._running.commands import result_text, shortened
from degenbench._sandbox.settings import Ended

TOOL_NAME = "bash"
TOOL_ARGUMENT = "The command, or a script of several lines."

# Both streams together stay under the 16 KiB at which Inspect cuts a tool's output.
_SHOWN_PER_STREAM = 7000


def tool_description() -> str:
    """Of the one tool that a model gets."""
    return _text("tool.md").strip()


def prompt_of(task: Task) -> str:
    """A knowledge task has no tools, so its questions are in the prompt."""
    if task.condition != "knowledge":
        return f"{task.instruction}\n{_text('closing.md')}"
    blocks = (f"## {each.id}\n\n{each.with_options()}" for each in questions_of(task))
    return "\n".join([_text("questions.md"), *blocks])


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
