"""Putting a `knowledge` task to a model of the caller's, by chat or by likelihood."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench._base.version import __version__
from degenbench._generating.quiz import Asked
from degenbench._harnesses.asking import Answer, Ask, answer_in, ask_all, chat_prompt, likeliest
from degenbench._harnesses.retrying import CallFailed, retried
from degenbench._model.record import Record
from degenbench._model.refusal import Refusal, refusal_rule
from degenbench._model.solver import SolverDescription, describe_solver
from degenbench._model.task import Task, as_task
from degenbench._model.trajectory import from_chat
from degenbench._running.episode import Episode
from degenbench._running.run import drive

_RETRIES = 3

_Messages = list[dict[str, object]]


def by_chat(
    task: Task | StrPath,
    chat: Callable[[str], str],
    *,
    out: StrPath,
    solver: SolverDescription = "unknown",
    refusal: str | Refusal | None = None,
    retries: int = _RETRIES,
    force: bool = False,
) -> Record:
    """Ask each question on its own, and store the run. `chat` gives the reply to a prompt.

    The answer follows the reply's last "Answer:", or else is its first letter or its only line.
    A provider's outage is retried, and then makes the run `unavailable`.
    """
    declines, messages = refusal_rule(refusal), _Messages()

    def ask(question: Asked) -> Answer:
        prompt = chat_prompt(question)
        messages.append({"role": "user", "content": prompt, "timestamp": time.time()})
        reply = retried(partial(chat, prompt), retries, partial(_note_failure, messages)) or ""
        messages.append({"role": "assistant", "content": reply, "timestamp": time.time()})
        return answer_in(reply, question, declines)

    return _put(as_task(task), ask, messages, "chat", out, solver, force)


def by_likelihood(
    task: Task | StrPath,
    log_likelihoods: Callable[[str, Sequence[str]], Sequence[float]],
    *,
    out: StrPath,
    solver: SolverDescription = "unknown",
    retries: int = _RETRIES,
    force: bool = False,
) -> Record:
    """Take the option with the highest log-likelihood per byte, and store the run.

    `log_likelihoods` gets a context and its continuations, and gives the total for each. The model
    sees no letters, so it need not know how to take a test.
    """
    messages = _Messages()

    def patiently(context: str, endings: Sequence[str]) -> Sequence[float]:
        call = partial(log_likelihoods, context, endings)
        return retried(call, retries, partial(_note_failure, messages))

    ask = partial(likeliest, log_likelihoods=patiently, messages=messages)
    return _put(as_task(task), ask, messages, "likelihood", out, solver, force)


def _note_failure(messages: _Messages, cause: str) -> None:
    messages.append({"role": "error", "error": {"message": cause}, "timestamp": time.time()})


def _put(
    task: Task,
    ask: Ask,
    messages: _Messages,
    prompt_format: str,
    out: StrPath,
    solver: SolverDescription,
    force: bool,
) -> Record:
    if task.condition != "knowledge":
        raise UsageError(f"this is a {task.condition} task; make one with condition='knowledge'")
    harness = f"degenbench {__version__}"
    described = describe_solver(
        solver, "unknown", prompt_format=prompt_format, tools="none", harness=harness
    )

    def answer(episode: Episode) -> None:
        try:
            stop, reason = ask_all(episode, ask, can_type=prompt_format == "chat"), ""
        except CallFailed as failure:
            if failure.blame == "setup":
                raise UsageError(f"the model cannot be asked: {failure}") from failure
            stop, reason = "unavailable", str(failure)
        steps = from_chat("degenbench", __version__, messages)
        episode.finish(stop, reason=reason, trajectory=steps)

    return drive(Episode(task, out=out, solver=described, force=force), answer)
