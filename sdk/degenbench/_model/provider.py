"""Whose failure it is when a call to a model fails, by one rule for every harness."""

import re
from typing import Literal

Blame = Literal["passing", "setup", "request", "budget", "refused"]
"""`passing` trouble may be over when one asks again. `setup` is a wrong key or model, and `request`
any other objection to what was sent. `budget` is a full context, and `refused` a content block."""

_FULL_CONTEXT = re.compile(
    r"(?i)context[ _]?(?:length|window|size|limit)|maximum context|max_model_len"
    r"|(?:prompt|input|request) (?:is )?too (?:long|large)|too many (?:input )?tokens"
    r"|input token count.{0,40}exceeds|reduce the length"
)
_CONTENT_BLOCK = re.compile(
    r"(?i)content[ _]?(?:filter|polic|management|moderation)|(?:usage|cyber|safety)[ _]polic"
    r"|ResponsibleAIPolicy|invalid_prompt|\bflagged\b|requires moderation|PROHIBITED_CONTENT"
    r"|(?:blocked|rejected).{0,40}safety|inappropriate content|Content Exists Risk"
)
_STATUS = re.compile(r"(?i)(?:error code|status(?:[ _]code)?|HTTP(?: error)?)\W{0,3}([45]\d\d)\b")
# The clients of most providers call it so, whoever has written them.
_LOST_CONNECTION = "APIConnectionError"


def blame_for(status: int | None, text: str) -> Blame:
    """From an HTTP status and the error's text. Without a status, the text may name one."""
    if status is None and (named := _STATUS.search(text)):
        status = int(named[1])
    # A rate limit's text may well ask for fewer tokens.
    if status != 429:
        if status == 413 or _FULL_CONTEXT.search(text):
            return "budget"
        if (status or 400) < 500 and _CONTENT_BLOCK.search(text):
            return "refused"
    if status in (401, 402, 403, 404, 405):
        return "setup"
    return "passing" if status is None or status in (408, 409, 429) or status >= 500 else "request"


def stop_for(blame: Blame) -> Literal["budget", "refused", "unavailable"]:
    """How a run ends at a failure that is not, or no longer, tried again."""
    return blame if blame == "budget" or blame == "refused" else "unavailable"


def blame_in(error: BaseException) -> Blame | None:
    """For an exception from a provider's client. None for any other."""
    if type(status := getattr(error, "status_code", None)) is int:
        return blame_for(status, f"{error} {getattr(error, 'body', '')}")
    is_lost = any(kind.__name__ == _LOST_CONNECTION for kind in type(error).__mro__)
    return "passing" if is_lost else None
