"""Changes to a right answer that need no knowledge of its task, for `validate` and `audit`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

Mutation = Callable[[Path], object]
"""Changes the file or folder at a path."""
Mutations = Iterator[tuple[str, Mutation]]


def writing(data: bytes) -> Mutation:
    """The mutation that gives a file these contents."""
    return partial(Path.write_bytes, data=data)
