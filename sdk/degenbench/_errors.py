"""The errors that we raise. Each class carries its command-line exit code."""


class DegenbenchError(Exception):
    """Base of all our errors; raised as such for a fault on our side."""

    exit_code = 4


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
        return f"{prefix}{self.cause} (at byte offset {self.offset})"


class Unavailable(DegenbenchError):
    """A tool, a permission or an observation is missing here. The message gives the cure."""

    exit_code = 3


class TaskError(DegenbenchError):
    """A task folder is damaged, or was written by a later release."""
