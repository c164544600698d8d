"""A family's typed parameters."""

from collections.abc import Mapping
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictInt, model_validator

from degenbench._base.stored import Value


class Variant(Value):
    """Base of a family's parameters. Give each field a description: `families` prints it."""

    model_config = ConfigDict(extra="forbid")

    def constraints(self) -> Mapping[str, object]:
        """What must be true of the parameters together, each under the words for a designer."""
        return {}

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        for constraint, holds in self.constraints().items():
            if not holds:
                raise ValueError(constraint)
        return self


T = TypeVar("T")
V = TypeVar("V", bound=Variant)


def _as_pair(value: object) -> object:
    if isinstance(value, list | tuple) and len(value) == 2:
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return value, value
    raise ValueError(f"expected a whole number or [low, high], not {value!r}")


def _in_order(span: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= span[0] <= span[1]:
        raise ValueError(f"expected 0 <= low <= high, not {list(span)}")
    return span


Span = Annotated[tuple[StrictInt, StrictInt], BeforeValidator(_as_pair), AfterValidator(_in_order)]
"""A count that each seed draws from `[low, high]`. One number fixes it."""


def _as_list(value: object) -> object:
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else value


Choices = Annotated[tuple[T, ...], BeforeValidator(_as_list), Field(min_length=1)]
"""What each seed draws from: a list, or names with commas between."""
