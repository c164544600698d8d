"""Branch coverage of a routine, measured on `unicorn`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from degenbench_hw import _layout as at
from degenbench_hw._elf import Executable, Function
from degenbench_hw._frame import Argument, Outcome
from degenbench_hw._image import make_image
from degenbench_hw._unicorn import DEFAULT_INSTRUCTIONS, UnicornMachine


class Coverage:
    """Which ways the conditional branches of a function, and of those it calls, have gone."""

    def __init__(self, executable: Executable, function: Function, *, room: int = at.PAGE) -> None:
        self._machine = UnicornMachine(make_image(executable, room), DEFAULT_INSTRUCTIONS)
        self._function = function
        branches = dict(_conditional_branches(executable, function.address))
        self.total = 2 * len(branches)
        """Two ways for each branch that direct jumps and calls lead to."""
        self.missing = {(address, taken) for address in branches for taken in (False, True)}
        """The ways not gone yet: a branch's address, and whether it is taken."""
        self._hooks = {address: self._watch(address, word) for address, word in branches.items()}

    def call_each(self, calls: Iterable[Sequence[Argument]]) -> Iterator[Outcome]:
        """Call the function on `unicorn`, and strike from `missing` what each call reaches."""
        left = len(self.missing)
        for outcome in self._machine.call_each(self._function, calls):
            if len(self.missing) < left:
                left = len(self.missing)
                for address in self._hooks.keys() - {address for address, _ in self.missing}:
                    self._machine.cpu.hook_del(self._hooks.pop(address))
            yield outcome

    def _watch(self, address: int, word: int) -> int:
        from unicorn import UC_HOOK_CODE
        from unicorn.ppc_const import UC_PPC_REG_CR, UC_PPC_REG_CTR

        options, bit, missing = word >> 21 & 31, word >> 16 & 31, self.missing

        def on_branch(cpu: Any, *_: object) -> None:
            holds = options & 16 or cpu.reg_read(UC_PPC_REG_CR) >> 31 - bit & 1 == options >> 3 & 1
            counts = options & 4 or (cpu.reg_read(UC_PPC_REG_CTR) == 1) == bool(options & 2)
            missing.discard((address, bool(holds and counts)))

        return int(self._machine.cpu.hook_add(UC_HOOK_CODE, on_branch, None, address, address))


def _conditional_branches(executable: Executable, start: int) -> Iterator[tuple[int, int]]:
    pending, seen = [start], set[int]()
    while pending:
        address = pending.pop()
        word = int.from_bytes(executable.read(address, 4), "big")
        if address in seen or not word:
            continue
        seen.add(address)
        opcode = word >> 26
        if opcode not in (16, 18) and (opcode, word >> 1 & 0x3FF) not in ((19, 16), (19, 528)):
            pending.append(address + 4)
            continue
        if conditional := opcode != 18 and word >> 21 & 20 != 20:
            yield address, word
        if conditional or word & 1:
            pending.append(address + 4)
        if opcode != 19:
            sign = 1 << 25 if opcode == 18 else 1 << 15
            distance = (word & sign - 4) - (word & sign)
            pending.append(distance if word & 2 else address + distance)
