"""A family's typed parameters, and how a preset, a file and single settings combine."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError

from degenbench._errors import UsageError
from degenbench._folders import StrPath
from degenbench._stored import Value, first_complaint
from degenbench._submission import decode_text


class Variant(Value):
    """Base of a family's parameters. Give each field a description: `families` prints it."""

    model_config = ConfigDict(extra="forbid")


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


def choose_variant(
    presets: Mapping[str, V],
    default: str,
    preset: str | None,
    file: StrPath | None,
    settings: Mapping[str, object] | None,
) -> tuple[str, V]:
    """Start from a preset, apply a TOML file and then single settings. Returns both results."""
    changes = _read_toml(Path(file)) if file is not None else {}
    in_file = str(changes.pop("preset", default))
    name = in_file if preset is None else preset
    if name not in presets:
        raise unknown("preset", name, presets)
    changes.update(settings or {})
    model = type(presets[name])
    for key in changes:
        if key not in model.model_fields:
            raise unknown("parameter", key, model.model_fields)
    try:
        return name, model.model_validate({**presets[name].model_dump(), **changes})
    except ValidationError as error:
        raise UsageError(f"impossible variant: {first_complaint(error)}") from error


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest right one."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    guess = f"did you mean {nearest[0]!r}? " if nearest else ""
    return UsageError(f"unknown {what} {name!r}; {guess}(known: {', '.join(names) or 'none'})")


def _read_toml(file: Path) -> dict[str, object]:
    try:
        return tomllib.loads(decode_text(file.read_bytes()))
    except OSError as error:
        raise UsageError(f"cannot read the variant file {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 (at byte {error.start}); save it as such") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error
