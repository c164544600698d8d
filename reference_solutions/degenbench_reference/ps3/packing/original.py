"""The decoder that is being studied."""

from typing import Self

from degenbench_hw import Argument, Executable, Function, load

CONTEXT_ROOM = 1024
_CAPACITY = 1024


class Original:
    """Calls it on files, for a `with` block."""

    def __init__(self, program: Executable, function: Function) -> None:
        self.program, self._function, self._machine = program, function, load(program)
        self._latest: list[Argument] = []
        self.telling_calls: list[list[Argument]] = []
        """The arguments of the calls that were marked."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._machine.close()

    def unpack(self, file: bytes, context: bytes = bytes(CONTEXT_ROOM)) -> tuple[int, bytes]:
        """The result, and the whole output. Chunks are there even if the checksum is wrong."""
        self._latest = [context, file, len(file), bytes(_CAPACITY), _CAPACITY]
        outcome = self._machine.call(self._function, *self._latest)
        return (outcome.int32, outcome.buffers[2]) if outcome.stop == "returned" else (-1, b"")

    def mark(self) -> None:
        """Remember the latest call as one that showed a building block."""
        self.telling_calls.append(self._latest)
