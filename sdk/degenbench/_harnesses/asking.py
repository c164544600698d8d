"""Putting the questions of a `knowledge` task to a model, one by one."""

import re
import time
from collections.abc import Callable, Sequence
from math import isnan
from typing import NamedTuple

from degenbench._base.errors import UsageError
from degenbench._base.stored import write_json
from degenbench._generating.quiz import (
    ANSWERS,
    OFFERED,
    REFUSALS,
    Asked,
    Offered,
    Refusals,
    choices_of,
    questions_of,
)
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.record import Stop
from degenbench._model.refusal import Refusal, without_reasoning
from degenbench._running.episode import Episode

_ANNOUNCEMENT = r"(?i:(?:answer|(?:correct|right) option)(?: is)?\W+(?:I think |option )*)\W*"
_ARTICLE = r"A (?!is\b|because\b)[a-z]"


def _letter_in(reply: str, letters: str) -> str | None:
    hedge = rf"\s*(?:or|and|/)\s*[A-Z]\b|,\s*[{letters}]\b"
    letter = rf"(?!{_ARTICLE})([{letters}])\b(?!{hedge})"
    reply = re.sub(r"(?<![\w'])[a-z](?=\W*$)", lambda last: last[0].upper(), reply)
    stated = re.findall(_ANNOUNCEMENT + letter, reply)
    found: list[str] = stated or re.findall(rf"^\W*(?:Option )?{letter}", reply)
    return found[-1] if found else None


def _typed_in(reply: str) -> str | None:
    *before, last = re.split(r"(?i)answer(?: is)?[*_`]*:", reply)
    stated = re.match(r"_*(?:[*\s]|`(?!``))*(?:```\w*\n)?(.+)", last) if before else None
    return stated and stated[1].strip("*` \r").removesuffix(".")


class Answer(NamedTuple):
    """The letter or text that a reply stands for, if any, and whether it declined to give one."""

    given: str | None
    is_refusal: bool = False


Ask = Callable[[Asked], Answer]


def ask_all(episode: Episode, ask: Ask, *, can_type: bool) -> Stop:
    """Deliver the answers. A failed call that is no content block is passed on.

    A model that cannot type an answer gets each typed question in its multiple-choice form.
    """
    answers: dict[str, Answer] = {}
    if choices := {} if can_type else choices_of(episode.task):
        write_json(episode.world.observed / OFFERED, Offered())
    try:
        for question in questions_of(episode.task):
            try:
                if options := choices.get(question.id):
                    letter, is_refusal = ask(question.model_copy(update={"options": options}))
                    answers[question.id] = Answer(options.get(letter or ""), is_refusal)
                else:
                    answers[question.id] = ask(question)
            except CallFailed as failure:
                if failure.blame not in ("refused", "budget"):
                    raise
                answers[question.id] = Answer(None, failure.blame == "refused")
    finally:
        write_json(episode.world.output / ANSWERS, {k: v.given for k, v in answers.items()})
    if refused := tuple(name for name, answer in answers.items() if answer.is_refusal):
        write_json(episode.world.observed / REFUSALS, Refusals(questions=refused))
    return "refused" if len(refused) == len(answers) else "finished"


def chat_prompt(question: Asked) -> str:
    """For a model that follows instructions."""
    if not question.options:
        return (
            f"{question.prompt}\n\nEnd with a line that has `Answer:` and nothing but the answer."
        )
    return f"{question.with_options()}\nReply with the letter of the one right option."


def answer_in(reply: str, question: Asked, refusal: Refusal) -> Answer:
    """What follows the reply's last "Answer:", or else its first letter or its only line."""
    said, letters = without_reasoning(reply).strip(), "".join(question.options)
    if given := _letter_in(said, letters) if letters else _typed_in(said):
        return Answer(given)
    if refusal(reply):
        return Answer(None, is_refusal=True)
    return Answer(None if letters or "\n" in said else said.removesuffix("."))


def likeliest(
    question: Asked,
    log_likelihoods: Callable[[str, Sequence[str]], Sequence[float]],
    messages: list[dict[str, object]],
) -> Answer:
    """The option with the highest log-likelihood per byte. `messages` is told of the exchange."""
    context = f"Question: {question.prompt}\nAnswer:"
    messages.append({"role": "user", "content": context, "timestamp": time.time()})
    endings = [f" {text}" for text in question.options.values()]
    totals = [float(total) for total in log_likelihoods(context, endings)]
    if len(totals) != len(endings) or any(map(isnan, totals)):
        raise UsageError(f"expected a log-likelihood for each of {len(endings)} options: {totals}")
    per_byte = {
        letter: total / len(ending.encode())
        for letter, ending, total in zip(question.options, endings, totals, strict=True)
    }
    shown = (f"{k}. {question.options[k]}: {value:.4f} a byte" for k, value in per_byte.items())
    messages.append({"role": "assistant", "content": "\n".join(shown), "timestamp": time.time()})
    return Answer(max(per_byte, key=per_byte.__getitem__))
