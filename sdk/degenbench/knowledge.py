"""Putting a `knowledge` task to a model, by chat or by the likelihood of each option."""

import re
from collections.abc import Callable, Iterator, Sequence
from math import isnan

from degenbench._errors import UsageError
from degenbench._folders import StrPath, scratch_folder
from degenbench._knowledge import ANSWERS, Asked, questions_of
from degenbench._record import Record, record
from degenbench._solver import SolverDescription, describe_solver
from degenbench._stored import write_json
from degenbench._task import Task, as_task
from degenbench._trajectory import from_chat
from degenbench._version import __version__

__all__ = ["by_chat", "by_likelihood"]

# What was put to the model, what came back, and the letter that this stands for.
_Exchange = tuple[str, str, str | None]

_LETTER = re.compile(r"^\W*([A-Z])(?:[.):*]|\s*$)")
_STATED_LETTER = re.compile(r"(?i:answer(?: is)?)\W+([A-Z])\b(?!\s+(?:or|and) [A-Z]\b)")


def by_chat(
    task: Task | StrPath,
    chat: Callable[[str], str],
    *,
    out: StrPath,
    solver: SolverDescription = "unknown",
    force: bool = False,
) -> Record:
    """Ask each question on its own, and store the run. `chat` gives the reply to a prompt.

    The answer is the letter after the reply's last "Answer:", or else the one that it begins with.
    """

    def ask(question: Asked) -> _Exchange:
        prompt = f"{question.with_options()}\nReply with the letter of the one right option."
        reply = chat(prompt)
        letters = _STATED_LETTER.findall(reply) or _LETTER.findall(reply)
        return prompt, reply, letters[-1] if letters else None

    return _put(as_task(task), ask, "chat", out, solver, force)


def by_likelihood(
    task: Task | StrPath,
    log_likelihoods: Callable[[str, Sequence[str]], Sequence[float]],
    *,
    out: StrPath,
    solver: SolverDescription = "unknown",
    force: bool = False,
) -> Record:
    """Take the option that is likeliest for each of its bytes, and store the run.

    `log_likelihoods` gets a context and its continuations, and gives the total for each. The model
    sees no letters, so it need not know how to take a test.
    """

    def ask(question: Asked) -> _Exchange:
        context = f"Question: {question.prompt}\nAnswer:"
        endings = [f" {text}" for text in question.options.values()]
        totals = [float(total) for total in log_likelihoods(context, endings)]
        if len(totals) != len(endings) or any(map(isnan, totals)):
            raise UsageError(
                f"expected a log-likelihood for each of {len(endings)} options: {totals}"
            )
        per_byte = {
            letter: total / len(ending.encode())
            for letter, ending, total in zip(question.options, endings, totals, strict=True)
        }
        shown = (f"{k}. {question.options[k]}: {value:.4f} a byte" for k, value in per_byte.items())
        return context, "\n".join(shown), max(per_byte, key=per_byte.__getitem__)

    return _put(as_task(task), ask, "likelihood", out, solver, force)


def _put(
    task: Task,
    ask: Callable[[Asked], _Exchange],
    prompt_format: str,
    out: StrPath,
    solver: SolverDescription,
    force: bool,
) -> Record:
    if task.condition != "knowledge":
        raise UsageError(f"this is a {task.condition} task; make one with condition='knowledge'")
    known = {
        "prompt_format": prompt_format,
        "tools": "none",
        "harness": f"degenbench {__version__}",
    }
    described = describe_solver(solver, "unknown", **known)
    exchanges = {question.id: ask(question) for question in questions_of(task)}

    def messages() -> Iterator[dict[str, str]]:
        for prompt, reply, _ in exchanges.values():
            yield {"role": "user", "content": prompt}
            yield {"role": "assistant", "content": reply}

    steps = from_chat("degenbench", __version__, messages()).model_dump(exclude_unset=True)
    with scratch_folder() as submission:
        write_json(submission / ANSWERS, {name: each[2] for name, each in exchanges.items()})
        return record(
            task,
            submission,
            out=out,
            solver=described,
            stop="finished",
            trajectory=steps,
            force=force,
        )
