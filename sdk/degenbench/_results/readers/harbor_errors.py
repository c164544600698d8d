"""What the exceptions of a Harbor trial say about whose failure it was."""

import re
from typing import NamedTuple

from degenbench._base.messages import tidy
from degenbench._model.provider import blame_for
from degenbench._model.trajectory import Trajectory, text_of
from degenbench._results.readers.harness_logs import Json

CRASH = "NonZeroAgentExitCodeError"
STOPS = {
    "AgentTimeoutError": "budget",
    "ContextWindowExceededError": "budget",
    "ContextLengthExceededError": "budget",
    "OutputTokenExceededError": "budget",
    "OutputLengthExceededError": "budget",
    "AgentSafetyRefusalError": "refused",
    "ContentPolicyViolationError": "refused",
    CRASH: "crashed",
}
"""The solver's own endings."""
OF_THE_CHECKER = re.compile("Verifier|RewardFile|ValidationError|AddTestsDir|Regrade")

# Harbor names an agent's crash after such words in its output, though a task may have printed them.
_GUESSED_FROM = {
    "ApiRateLimitError": re.compile(r"(?i)rate.?limit|too many requests"),
    "NetworkConnectionError": re.compile(
        r"(?i)could not resolve host|connection refused|(?:connection|request) timed out"
        r"|no route to host|curl: \(\d+\)"
    ),
}
_NAMES_OF = {"budget": "ContextWindowExceededError", "refused": "ContentPolicyViolationError"}
_CONTEXT = 8


class Failure(NamedTuple):
    """An exception's type and message. Without one, both are empty."""

    kind: str = ""
    message: str = ""


def failure_in(result: Json, trajectory: Trajectory | None) -> Failure:
    """Of the trial's and its steps', the first that is not the solver's own, or else the first."""
    parts = (result, *(result.get("step_results") or ()))
    found = [
        _failure(part["exception_info"], trajectory) for part in parts if part.get("exception_info")
    ]
    return next(
        (each for each in found if each.kind not in STOPS), found[0] if found else Failure()
    )


def is_misnamed(result: Json, trajectory: Trajectory | None) -> bool:
    """Whether Harbor has blamed the provider for a crash, and so disowned its reward."""
    return failure_in(result, trajectory) != failure_in(result, None)


def _failure(info: Json, trajectory: Trajectory | None) -> Failure:
    kind, message = (
        tidy(info.get("exception_type", "")),
        str(info.get("exception_message", "")).strip(),
    )
    # A provider's plain 400 may stand for a full context or a content block.
    if "BadRequest" in kind and (own := _NAMES_OF.get(blame_for(400, message))):
        return Failure(own, message)
    words = _GUESSED_FROM.get(kind)
    if words and trajectory and message.startswith("Command failed (exit "):
        results = (
            r for step in trajectory.steps if step.observation for r in step.observation.results
        )
        if _are_quoted(words, message, "\n".join(text_of(each.content) for each in results)):
            return Failure(CRASH, message)
    return Failure(kind, message)


def _are_quoted(words: re.Pattern[str], message: str, printed: str) -> bool:
    """Whether tools printed the words, with the same text before or behind them as the message."""
    known = _letters(printed)
    # The message has the end of the output, where a provider's last error would stand.
    for found in words.finditer(message):
        before, own, after = map(
            _letters, (message[: found.start()], found[0], message[found.end() :])
        )
        if before[-_CONTEXT:] + own not in known and (
            not after or own + after[:_CONTEXT] not in known
        ):
            return False
    return bool(words.search(printed))


def _letters(text: str) -> str:
    """Agents quote a tool's output as JSON, or in frames."""
    return re.sub(r"\\[nrt]|[\W_]", "", text)
