"""Asking a served model the questions of a `knowledge` task."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from degenbench._base.errors import UsageError
from degenbench._base.templates import read_template
from degenbench._generating.quiz import Asked
from degenbench._harnesses.asking import Answer, Ask, answer_in, chat_prompt, likeliest
from degenbench._harnesses.evaluation.client import CHAT, COMPLETIONS, Client
from degenbench._harnesses.evaluation.settings import Budget, Model
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.refusal import Refusal
from degenbench._model.trajectory import text_of


def method_for(model: Model) -> str:
    """Settled once for a job, so that all of its questions are asked alike."""
    if model.knowledge == "auto" and model.protocol != "completion":
        return "chat"
    if model.knowledge not in ("auto", "likelihood"):
        return model.knowledge
    try:
        _log_likelihoods(Client(replace(model, sampling={}), Budget()), "One, two,", [" three"])
    except (UsageError, CallFailed) as failure:
        is_lacking = not isinstance(failure, CallFailed) or failure.blame == "request"
        if model.knowledge == "auto" and (is_lacking or getattr(failure, "status", 0) == 501):
            return "completion"
        raise
    return "likelihood"


def asker(client: Client, declines: Refusal) -> Ask:
    """By the method that `method_for` has chosen."""
    if client.model.knowledge == "likelihood":
        client.model = replace(client.model, sampling={})
        totals = partial(_log_likelihoods, client)
        return partial(likeliest, log_likelihoods=totals, messages=client.messages)
    return partial(
        _by_chat if client.model.knowledge == "chat" else _by_completion, client, declines
    )


def _by_chat(client: Client, declines: Refusal, question: Asked) -> Answer:
    client.note("user", prompt := chat_prompt(question))
    response = client.call(CHAT, {"messages": [{"role": "user", "content": prompt}]})
    choice = response["choices"][0]
    client.note_reply(choice["message"] | {"tool_calls": None}, response.get("usage"))
    if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
        return Answer(None, is_refusal=True)
    return answer_in(text_of(choice["message"].get("content")), question, declines)


def _by_completion(client: Client, declines: Refusal, question: Asked) -> Answer:
    client.note("user", prompt := f"Question: {question.with_options()}Answer:")
    request = {
        "prompt": read_template(__package__, "quiz.md") + prompt,
        "max_tokens": 4,
        "stop": ["\n"],
    }
    response = client.call(COMPLETIONS, request)
    text = text_of(response["choices"][0].get("text"))
    client.note_reply({"content": text}, response.get("usage"))
    return answer_in(text, question, declines)


def _log_likelihoods(client: Client, context: str, endings: Sequence[str]) -> list[float]:
    totals = []
    for ending in endings:
        request = {"prompt": context + ending, "echo": True, "logprobs": 1, "max_tokens": 1}
        response = client.call(COMPLETIONS, request | {"temperature": 0})
        client.count(response.get("usage"))
        choice = response["choices"][0]
        match choice.get("logprobs"):
            case {"tokens": list(tokens), "token_logprobs": list(each)} if len(tokens) == len(
                each
            ) > 2 and (context + ending) in str(choice.get("text")):
                # From behind, since servers differ in what they put before the prompt.
                new = len(choice["text"].partition(context + ending)[2])
                totals.append(_total_of(tokens, each, new, new + len(ending)))
            case _:
                raise UsageError(
                    "the server gives no likelihood of a prompt; pass --knowledge completion"
                )
    return totals


def _total_of(
    tokens: list[str], log_likelihoods: list[float], nearest: int, farthest: int
) -> float:
    """Of the tokens that end between so many characters before the end of the text."""
    total, behind = 0.0, 0
    for token, each in zip(reversed(tokens), reversed(log_likelihoods), strict=True):
        if behind >= farthest:
            break
        total += each if behind >= nearest else 0
        behind += len(token)
    return total
