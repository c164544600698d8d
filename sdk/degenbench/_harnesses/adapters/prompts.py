"""What a model is told, and how its answer to questions is read."""

import re

from degenbench._base.templates import fill_template, read_template
from degenbench._generating.quiz import questions_of
from degenbench._model.registry import kit_of
from degenbench._model.task import Task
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
        calls = "calls-inside.md" if kit_of(task.family).solver_inside else "calls-apart.md"
        closing = fill_template(__package__, "closing.md", {"calls": _text(calls).strip()})
        return f"{task.instruction}\n{closing}"
    blocks = (f"## {each.id}\n\n{each.with_options()}" for each in questions_of(task))
    return "\n".join([_text("questions.md"), *blocks])


def answers_in(reply: str) -> str:
    """The last flat JSON object that names a question; without one, the reply, which will fail."""
    objects = [text for text in re.findall(r"\{[^{}]*\}", reply) if re.search(r'"q\d+"', text)]
    return objects[-1] if objects else reply


def command_report(ended: Ended) -> str:
    """What a command printed, and how it ended."""
    ending = f"[exit code {ended.returncode}]"
    if ended.exceeded:
        ending = f"[stopped at the limit on {ended.exceeded}]"
    errors = ended.stderr and f"[standard error]\n{_shorten(ended.stderr)}"
    return "\n".join(filter(None, [_shorten(ended.stdout), errors or "", ending]))


def _shorten(data: bytes) -> str:
    if (left_out := len(data) - _SHOWN_PER_STREAM) > 0:
        half = _SHOWN_PER_STREAM // 2
        data = b"%s\n[%d bytes left out]\n%s" % (data[:half], left_out, data[-half:])
    return data.decode(errors="replace").removesuffix("\n")


def _text(name: str) -> str:
    return read_template(__package__, name)
