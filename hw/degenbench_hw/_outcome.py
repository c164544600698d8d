"""What became of one call."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Stray:
    """A byte changed outside all buffers, at `offset` from the start of the nearest one."""

    buffer: int
    offset: int


@dataclass(frozen=True)
class ImportCall:
    """A call of a replaced function. Text and constant data are given by their contents."""

    name: str
    arguments: tuple[object, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.arguments))})"


@dataclass(frozen=True)
class Outcome:
    """How a call ended. Only one that `returned` has more to it than `stop` and `detail`."""

    stop: Literal["returned", "fault", "timeout"]
    detail: str = field(default="", compare=False)
    """What went wrong, in the back end's own words."""
    value: int = 0
    """All 64 bits of r3, unsigned."""
    buffers: tuple[bytes, ...] = ()
    """What each buffer among the arguments holds afterwards."""
    strays: tuple[Stray, ...] = ()
    """The first 64 of them."""
    clobbered: tuple[str, ...] = ()
    """The registers that the routine should have preserved, and did not."""
    calls: tuple[ImportCall, ...] = ()
    globals: Mapping[str, bytes] = field(default_factory=dict, hash=False)
    """The watched variables that differ from what they were before the first call."""
    # Most routines leave scraps in these two, so they do not make outcomes differ.
    double: float = field(default=0.0, compare=False)
    """f1, in which a `float` or a `double` is returned."""
    vector: bytes = field(default=b"", compare=False, repr=False)
    """v2, in which a vector is returned."""
    addresses: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """Where each buffer lay."""

    @property
    def int32(self) -> int:
        """The return value of a function that returns `int`."""
        return (self.value + (1 << 31)) % (1 << 32) - (1 << 31)
