"""The frozen values that we keep on disk as JSON."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError


class Value(BaseModel):
    """A frozen, typed value."""

    # Schemas are built on first use, which keeps them out of every command's start-up.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Document(Value):
    """A value that is a file of its own. `format` rises when old readers would misread it."""

    format: int = 1


def to_json(value: object) -> str:
    """Spell a value as our files do: indented ASCII, which also survives undecodable names."""
    plain = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    return json.dumps(plain, indent=2, allow_nan=False) + "\n"


def write_json(path: Path, value: object) -> None:
    """Write a model or plain data, with the same bytes on every system."""
    path.write_bytes(to_json(value).encode())


def edit_json(name: str, edit: Callable[[Any], object]) -> Callable[[Path], None]:
    """A trial's `change`: `edit` alters, in place, the document at `name` in the submission."""

    def change(submission: Path) -> None:
        document = json.loads((submission / name).read_bytes())
        edit(document)
        write_json(submission / name, document)

    return change


def first_complaint(error: ValidationError) -> str:
    """Say in one line where data departs from its model."""
    complaint = error.errors()[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in complaint["loc"])
    place = "".join(steps).lstrip(".")
    message = complaint["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
