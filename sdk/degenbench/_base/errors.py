"""The errors that we raise. Each class carries its command-line exit code."""

import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def extra_cure(extra: str) -> str:
    """How to get an extra. degenbench is in no package index, so its name alone would not do."""
    return f"pip install '.[{extra}]' in degenbench's source folder"


def printable(text: str) -> str:
    """With escapes for all that a terminal would act on, but for line ends and tabs."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class DegenbenchError(Exception):
    """Base of all our errors; raised as such for a fault on our side."""

    exit_code = 4

    def __str__(self) -> str:
        # Messages name files, and anybody may have named those.
        return printable(super().__str__())


class UsageError(DegenbenchError, ValueError):
    """The call is wrong, or an input that it names cannot be read."""

    exit_code = 2


class FormatError(DegenbenchError, ValueError):
    """Data is not what its format demands. `offset` is the byte at which that shows."""

    exit_code = 2

    def __init__(self, cause: str, offset: int, source: str = "") -> None:
        super().__init__(cause, offset, source)
        self.cause = cause
        self.offset = offset
        self.source = source

    def __str__(self) -> str:
        prefix = f"{self.source}: " if self.source else ""
        return printable(f"{prefix}{self.cause} (at byte offset {self.offset})")


class Unavailable(DegenbenchError):
    """A tool, a permission or an observation is missing here. The message gives the cure."""

    exit_code = 3


class TaskError(DegenbenchError):
    """A task folder is damaged, or was written by a later release."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest right one."""
    import difflib

    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    guess = f"did you mean {nearest[0]!r}? " if nearest else ""
    return UsageError(f"unknown {what} {name!r}; {guess}(known: {', '.join(names) or 'none'})")
