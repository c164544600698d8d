"""What a record says of the solver and its set-up, and of what the run cost."""

import platform
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from degenbench._base.errors import UsageError
from degenbench._base.stored import Value, first_complaint

SolverDescription = str | Mapping[str, JsonValue]

UNKNOWN: Literal["unknown"] = "unknown"
STAGES = ("pretrained", "midtrained", "instruction-tuned", "post-trained")
HOSTED = "hosted endpoint"

SETUP = (
    "checkpoint",
    "prompt_format",
    "tools",
    "source_access",
    "sampling",
    "budget",
    "stopping_rule",
    "harness",
    "environment",
)
"""Runs that differ in any of these are never pooled."""
_KEYS = ("name", "series", "lineage", "stage", *SETUP, "guidance", "attempt", "claimed")
_CLAIM = re.compile(r"(?i)(?:.*[.!]\s)?\W*result\W+(success|failure)\W*")
# Terminus stores a reply as these two sections.
_SECTION = re.compile(r"(?m)^(?:Analysis|Plan):")


class Cost(Value):
    """What a run took. Input tokens include those that came from a cache."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    usd: Annotated[float, Field(ge=0)] | Literal["unknown"] = UNKNOWN
    input_tokens: Annotated[int, Field(ge=0)] | Literal["unknown"] = UNKNOWN
    output_tokens: Annotated[int, Field(ge=0)] | Literal["unknown"] = UNKNOWN


def describe_solver(
    solver: SolverDescription | None, default_name: str, **known: JsonValue
) -> dict[str, JsonValue]:
    """The caller's description, over what we know ourselves, with `unknown` for the rest."""
    given = {"name": solver} if isinstance(solver, str) else dict(solver or {})
    whole = {**dict.fromkeys(_KEYS, UNKNOWN), "name": default_name, **known, **given}
    try:
        described = TypeAdapter(
            dict[str, JsonValue], config=ConfigDict(allow_inf_nan=False)
        ).validate_python(whole)
    except ValidationError as error:
        raise UsageError(f"describe the solver in JSON values: {first_complaint(error)}") from error
    for key, kind, words in (
        ("attempt", int, "a whole number"),
        ("claimed", bool, "true or false"),
    ):
        if type(described[key]) is not kind and described[key] != UNKNOWN:
            raise UsageError(f"a solver's {key} is {words}, not {described[key]!r}")
    return described


def describe_cost(cost: Mapping[str, object]) -> Cost:
    """Check what a caller says."""
    try:
        return Cost.model_validate(cost)
    except ValidationError as error:
        raise UsageError(
            f"a cost has usd, input_tokens and output_tokens: {first_complaint(error)}"
        ) from error


def this_environment() -> str:
    """The system that supplies a solver's programs."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {"ID": platform.system()}
    return " ".join(filter(None, [release["ID"], release.get("VERSION_ID"), platform.machine()]))


def claim_in(last_words: str) -> bool | None:
    """Whether a reply ends in `RESULT: success` or `RESULT: failure`. Prose is not guessed at."""
    for section in reversed(_SECTION.split(last_words)[-2:]):
        if found := _CLAIM.fullmatch(section.strip()[-200:].rpartition("\n")[2]):
            return found[1].lower() == "success"
    return None


def claim_of_all(claims: Iterable[bool | None]) -> bool | None:
    """A chain is claimed if each of its steps is."""
    given = set(claims)
    return False if False in given else None if None in given else True
