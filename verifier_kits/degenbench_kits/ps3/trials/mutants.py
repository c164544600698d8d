"""Sources that differ from the original in one operator, and a search for inputs that show it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from degenbench import Sandbox, Task
from degenbench.kit import Stream
from degenbench_hw import CompileError, Function, Machine, compile_c, load, read_executable
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate.inputs import Drawn
from degenbench_kits.ps3.shared import Call, Truth

_SEARCH_FACTOR = 3
_SWAPS = {
    "<": ("<=",),
    "<=": ("<",),
    ">": (">=",),
    ">=": (">",),
    "==": ("!=", "<="),
    "!=": ("<", ">"),
    "||": ("&&",),
    "+": ("-", "|"),
    "-": ("+",),
    "*": ("+",),
    "/": ("%",),
    "%": ("&",),
    "<<": (">>",),
    ">>": ("<<",),
    "&": ("|",),
    "|": ("&", "^"),
    "^": ("|", "+"),
    "+=": ("-=", "="),
    "|=": ("^=", "="),
    "^=": ("|=", "+="),
}


def mutants(source: str) -> Iterator[tuple[int, str]]:
    """Each binary operator swapped in turn, with its line. Only those have spaces around them."""
    for match in re.finditer(r"(?<= )\S{1,2}(?= )", source):
        for other in _SWAPS.get(match[0], ()):
            before = source[: match.start()]
            yield before.count("\n") + 1, before + other + source[match.end() :]


class Search:
    """Several times as many inputs as the task has, and none of them the task's own."""

    def __init__(self, task: Task, inputs: Callable[[Stream], Iterator[Drawn]]) -> None:
        self._truth = task.read_model(shared.TRUTH, Truth)
        self._game = read_executable(task.path / shared.GAME)
        drawn = inputs(Stream(self._truth.design_key.encode()).fork("search"))
        self._more = (each.call for each in islice(drawn, _SEARCH_FACTOR * self._truth.inputs))
        self._known: list[tuple[Call, object]] = []
        self._original = load(self._game, room=shared.ROOM)

    def tells_apart(self, source: str) -> bool:
        """Whether `source` compiles, and some input makes it behave unlike the original."""
        try:
            program = compile_c(source, shared.FUNCTION, sandbox=Sandbox(level="none"))
        except CompileError:
            return False
        function = program.function(shared.FUNCTION)
        with load(program, room=shared.ROOM, instructions=shared.FLAT_BUDGET) as machine:
            return any(self._behaviour(machine, function, call) != due for call, due in self._all())

    def _all(self) -> Iterator[tuple[Call, object]]:
        """Most mutants give themselves away early, so inputs are drawn only when needed."""
        yield from self._known
        function = self._game.function(self._truth.address)
        for call in self._more:
            self._known.append((call, self._behaviour(self._original, function, call)))
            yield self._known[-1]

    def _behaviour(self, machine: Machine, function: Function, call: Call) -> object:
        outcome = machine.call(function, *call.arguments(self._truth.record_bytes))
        return outcome.stop, outcome.int32, outcome.buffers, outcome.strays
