"""The interface that all back ends share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from degenbench import UsageError
from degenbench_hw._elf import Function
from degenbench_hw._frame import Argument, Frame, Outcome
from degenbench_hw._image import Image


class Machine(ABC):
    """A loaded executable, for a `with` block and one thread. Get one from `load`.

    Global variables last from call to call. A fault or a time-out puts them back as loaded.
    """

    def __init__(self, image: Image) -> None:
        self._image = image

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, function: Function, *arguments: Argument) -> Outcome:
        """Call a function with up to eight integers and buffers."""
        return next(self.call_each(function, [arguments]))

    def call_each(
        self,
        function: Function,
        calls: Iterable[Sequence[Argument]],
        *,
        instructions: Iterable[int] = (),
    ) -> Iterator[Outcome]:
        """Call it with each list of arguments. An emulator may run ahead of what is consumed.

        `instructions` gives each call in turn a limit of its own, in place of that of `load`.
        Only `unicorn` counts them.
        """
        limits, room = iter(instructions), self._image.room
        return self._run(Frame(function, each, room, next(limits, None)) for each in calls)

    def read(self, address: int, size: int) -> bytes:
        """The executable's memory as it is now, such as a global variable."""
        if not any(s.address <= address <= address + size <= s.end for s in self._image.program):
            raise UsageError(f"no segment holds {size:,} bytes at {address:#x}")
        return self._read(address, size) if size else b""

    @abstractmethod
    def close(self) -> None:
        """End whatever was started."""

    @abstractmethod
    def _run(self, frames: Iterator[Frame]) -> Iterator[Outcome]: ...

    @abstractmethod
    def _read(self, address: int, size: int) -> bytes: ...
