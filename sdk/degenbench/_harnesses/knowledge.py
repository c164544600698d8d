"""Putting a `knowledge` task to a model, by chat or by the likelihood of each option."""

import re
from collections.abc import Callable, Sequence
from math import isnan

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench._base.stored import write_json
from degenbench._base.version import __version__
from degenbench._generating.quiz import ANSWERS, Asked, questions_of
from degenbench._model.record import Record
from degenbench._model.solver import SolverDescription, describe_solver
from degenbench._model.task import Task, as_task
from degenbench._model.trajectory import from_chat
from degenbench._running.episode import Episode
from degenbench._running.run import drive

# What was put to the model, what came back, and the letter that this stands for.
_Exchange = tuple[str, str, str | None]

_ANNOUNCEMENT = r"(?i:(?:answer|(?:correct|right) option)(?: is)?\W+(?:I think |option )*)\W*"
_ARTICLE = r"A (?!is\b|because\b)[a-z]"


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
        return prompt, reply, _letter_in(reply, "".join(question.options))

    return _put(as_task(task), ask, "chat", out, solver, force)


def by_likelihood(
    task: Task | StrPath,
    log_likelihoods: Callable[[str, Sequence[str]], Sequence[float]],
    *,
    out: StrPath,
    solver: SolverDescription = "unknown",
    force: bool = False,
) -> Record:
    """Take the option with the highest log-likelihood per byte, and store the run.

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


def _letter_in(reply: str, letters: str) -> str | None:
    hedge = rf"\s*(?:or|and|/)\s*[A-Z]\b|,\s*[{letters}]\b"
    letter = rf"(?!{_ARTICLE})([{letters}])\b(?!{hedge})"
    reply = re.sub(r"(?<![\w'])[a-z](?=\W*$)", lambda last: last[0].upper(), reply)
    stated = re.findall(_ANNOUNCEMENT + letter, reply)
    found: list[str] = stated or re.findall(rf"^\W*(?:Option )?{letter}", reply)
    return found[-1] if found else None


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

    def answer(episode: Episode) -> None:
        answers, messages = {}, []
        for question in questions_of(task):
            prompt, reply, answers[question.id] = ask(question)
            messages.append({"role": "user", "content": prompt})
            messages.append({"role": "assistant", "content": reply})
        write_json(episode.world.output / ANSWERS, answers)
        episode.finish(trajectory=from_chat("degenbench", __version__, messages))

    return drive(Episode(task, out=out, solver=described, force=force), answer)
