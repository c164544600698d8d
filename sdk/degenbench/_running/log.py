"""A log, such as a world's in `observed/`: a format line, then one JSON object a line."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")

_FORMAT = {"format": 1}


@dataclass(frozen=True)
class Log(Generic[T]):
    """The file `name`, which a world writes and its checker reads."""

    name: str
    entry: Callable[..., T]
    """Makes a value of a line, whose keys it gets as keyword arguments."""

    @contextmanager
    def writing(self, observed: Path) -> Iterator[Callable[[Mapping[str, object]], int]]:
        """Yield a function that adds a line and returns the log's size. Threads take turns."""
        with (observed / self.name).open("x", encoding="ascii", buffering=1) as file:
            size = 0

            def write(line: Mapping[str, object]) -> int:
                nonlocal size
                size += file.write(json.dumps(line) + "\n")
                return size

            write(_FORMAT)
            yield write

    def read(self, observed: Path | None) -> list[T] | None:
        """The entries, or None if nobody watched, or the log is missing or damaged."""
        if observed is None:
            return None
        try:
            lines = (observed / self.name).read_bytes().splitlines()
            # One array parses several times faster than its lines one by one.
            first, *rest = json.loads(b"[%s]" % b",".join(lines))
            return [self.entry(**line) for line in rest] if first == _FORMAT else None
        except (OSError, ValueError, TypeError):
            return None
