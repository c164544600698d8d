"""Counting the instructions that a routine executes, on `unicorn`."""

from collections.abc import Iterable, Iterator, Sequence

from degenbench_hw import _layout as at
from degenbench_hw._executable import Executable, Function
from degenbench_hw._frame import Argument
from degenbench_hw._image import make_image
from degenbench_hw._imports import Imports
from degenbench_hw._unicorn import DEFAULT_INSTRUCTIONS, UnicornMachine

_STEP = 100


def count_instructions(
    executable: Executable,
    function: Function,
    calls: Iterable[Sequence[Argument]],
    *,
    room: int = at.PAGE,
) -> Iterator[int]:
    """How many instructions each call executes until it stops, rounded up to a hundred."""
    with SteppingMachine(make_image(executable, room), Imports(), DEFAULT_INSTRUCTIONS) as machine:
        for _ in machine.call_each(function, calls):
            yield machine.executed


class SteppingMachine(UnicornMachine):
    """unicorn does not tell its count and a hook is slow, so this runs a hundred at a time."""

    executed = 0
    """By the latest call, rounded up to a hundred."""

    def _execute(self, count: int) -> None:
        driver, self.executed = self._image.driver, 0
        pc, step = driver.call, _STEP + (driver.returned - driver.call) // 4
        while pc != driver.returned and self.executed < count and not self._faults:
            self.executed += _STEP
            self.cpu.emu_start(pc, driver.returned, count=step)
            pc, step = self.cpu.reg_read(self._pc), _STEP
