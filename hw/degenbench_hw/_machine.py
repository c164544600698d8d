"""The interface that all back ends share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self

from degenbench import UsageError
from degenbench_hw._executable import Executable, Function, Variable
from degenbench_hw._frame import Argument, Frame
from degenbench_hw._guest import Heap
from degenbench_hw._image import Image
from degenbench_hw._imports import Host, Imports
from degenbench_hw._outcome import Outcome


class Machine(ABC):
    """A loaded executable, for a `with` block and one thread. Get one from `load`.

    Global variables and the heap last from call to call. A fault or a time-out puts them back as
    they were after the set-up calls.
    """

    def __init__(self, image: Image, imports: Imports) -> None:
        self._image = image
        self._host = Host(image, imports)
        self._set_up: list[Frame] = []
        self._is_set_up = True
        self.named: dict[str, int] = {}
        """The results of the set-up calls that were given a name."""
        self._watched: dict[str, tuple[Variable, bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def executable(self) -> Executable:
        """The program, with its imports linked."""
        return self._image.executable

    def call(self, function: Function, *arguments: Argument) -> Outcome:
        """Call a function with integers, floats, vectors and buffers."""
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
        frames = (Frame(function, each, room, next(limits, None)) for each in calls)
        return map(self._run_alone, frames) if self._set_up or self._watched else self._run(frames)

    def set_up(self, function: Function, *arguments: Argument, name: str = "") -> Outcome:
        """Make a call whose effects are the start for all later ones. It must return.

        In a comparison, the parameter called `name` then always gets this call's result.
        """
        self.reset()
        frame = Frame(function, arguments, self._image.room, None)
        if (outcome := self._run_alone(frame)).stop != "returned":
            raise UsageError(
                f"the set-up call of {function.address:#x} in {self.executable.name} did not "
                f"return: {outcome.detail}"
            )
        self._set_up.append(frame)
        if name:
            self.named[name] = outcome.value % (1 << 8 * self.executable.pointer_bytes)
        for watched, (variable, _) in self._watched.items():
            self.watch(watched, variable)
        return outcome

    def run_constructors(self) -> list[str]:
        """Make a set-up call of each constructor that the executable's sections list.

        Those of a runtime need the console's system. They are left out, and the result says why.
        """
        left_out = []
        for descriptor in self.executable.constructors:
            try:
                self.set_up(self.executable.function(descriptor))
            except UsageError as error:
                left_out.append(str(error))
        return left_out

    def watch(self, name: str, variable: Variable | None = None) -> None:
        """Put a global variable in `Outcome.globals`, whenever it differs from what it is now."""
        if (variable := variable or self.executable.variables.get(name)) is None:
            raise UsageError(f"{self.executable.name} has no variable {name!r}; give its address")
        self._watched[name] = variable, self.read(variable.address, variable.size)

    def read(self, address: int, size: int) -> bytes:
        """The memory as it is now, such as a global variable or an allocation."""
        if len(data := self.peek(address, size)) < size:
            raise UsageError(f"no segment holds {size:,} bytes at {address:#x}")
        return data

    def peek(self, address: int, size: int) -> bytes:
        """Up to `size` bytes, as far as there is memory."""
        end = next((s.end for s in self._image.segments if s.address <= address < s.end), address)
        self._prepare()
        return self._read(address, size) if (size := min(size, end - address)) > 0 else b""

    def reset(self) -> None:
        """Put global variables and the heap back as they were after the set-up calls."""
        self._host.heap, self._is_set_up = Heap(), False
        self._undo()

    def restart(self) -> None:
        """Reset, and go on in a new process of the emulator if we start those ourselves."""
        self.reset()

    def _prepare(self) -> None:
        if not self._is_set_up:
            self._is_set_up = True
            for frame in self._set_up:
                if (outcome := next(self._run(iter([frame])))).stop != "returned":
                    raise UsageError(f"a set-up call did not return again: {outcome.detail}")

    def _run_alone(self, frame: Frame) -> Outcome:
        self._prepare()
        outcome = next(self._run(iter([frame])))
        if outcome.stop != "returned" or not self._watched:
            return outcome
        now = {name: self._read(v.address, v.size) for name, (v, _) in self._watched.items()}
        return replace(outcome, globals={n: d for n, d in now.items() if d != self._watched[n][1]})

    @abstractmethod
    def close(self) -> None:
        """End whatever was started."""

    @abstractmethod
    def _run(self, frames: Iterator[Frame]) -> Iterator[Outcome]:
        """Make the calls, and `reset` before yielding one that did not return."""

    @abstractmethod
    def _read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def _undo(self) -> None:
        """Have the memory as loaded, by the time that it is next used."""
