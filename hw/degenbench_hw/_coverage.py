"""Branch coverage of a routine, measured on `unicorn`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from degenbench import UsageError
from degenbench_hw import _layout as at
from degenbench_hw._comparison import Reach
from degenbench_hw._counting import SteppingMachine
from degenbench_hw._executable import Executable, Function
from degenbench_hw._flow import Branch, branch_at, jump_table, reachable, word_at
from degenbench_hw._frame import Argument
from degenbench_hw._image import make_image
from degenbench_hw._imports import Imports
from degenbench_hw._outcome import Outcome
from degenbench_hw._unicorn import DEFAULT_INSTRUCTIONS, UnicornMachine

Way = tuple[int, int]
"""A branch's address, and whether it is taken; for a jump table, the address of a case."""

_LOOK_BACK, _MOST_OPERANDS = 16, 64


class Coverage:
    """Which ways the branches of a function, and of those it calls, have gone.

    Only calls that return count. A branch that has run `patience` times is no longer watched.
    With `counting`, which is slower, `executed` tells each call's instructions.
    """

    def __init__(
        self,
        executable: Executable,
        function: Function,
        *,
        room: int = at.PAGE,
        imports: Imports | None = None,
        instructions: int = DEFAULT_INSTRUCTIONS,
        patience: int = 1 << 62,
        counting: bool = False,
    ) -> None:
        imports = imports or Imports()
        image = make_image(executable, room, imports.functions or ())
        self.machine = (SteppingMachine if counting else UnicornMachine)(
            image, imports, instructions
        )
        self._program, self._function, self._patience = image.executable, function, patience
        self.missing: set[Way] = set()
        """The ways not gone yet."""
        self.operands: set[tuple[int, int, int]] = set()
        """From the latest call: branches with a way left, and the numbers that they compared."""
        self._ways: set[Way] = set()
        self._gone: set[Way] = set()
        self._walked: set[int] = set()
        self._hooks: dict[int, int] = {}
        self._runs = Counter[int]()
        self._own = set(self._ways_from(function.address, into_calls=False))
        self._add(function.address)
        self._walk(function.address)

    @property
    def total(self) -> int:
        """All ways that are known. A call through a pointer adds those of its target."""
        return len(self._ways)

    @property
    def executed(self) -> int:
        """What `count_instructions` would say of the latest call."""
        if not isinstance(self.machine, SteppingMachine):
            raise UsageError("only a Coverage with counting=True counts instructions")
        return self.machine.executed

    def reach(self) -> Reach:
        """The counts so far."""
        left = self._own & self.missing
        covered, places = self.total - len(self.missing), sorted({address for address, _ in left})
        return Reach(len(self._own) - len(left), len(self._own), covered, self.total, (*places,))

    def call_each(self, calls: Iterable[Sequence[Argument]]) -> Iterator[Outcome]:
        """Call the function on `unicorn`, and strike from `missing` what each call reaches."""
        for arguments in calls:
            # Set-up calls that are due again run here, and so do not count.
            self.machine.written_pages()
            self._gone.clear()
            self.operands.clear()
            outcome = self.machine.call(self._function, *arguments)
            if outcome.stop == "returned":
                self.missing -= self._gone
            for address in {address for address, _ in self._gone} & self._hooks.keys():
                if self._runs[address] > self._patience or self._is_done(address):
                    self.machine.cpu.hook_del(self._hooks.pop(address))
            yield outcome

    def _is_done(self, address: int) -> bool:
        both = {(address, False), (address, True)}
        return both <= self._ways and both.isdisjoint(self.missing)

    def _ways_from(self, start: int, *, into_calls: bool) -> Iterator[Way]:
        for address, branch in reachable(self._program, start, into_calls=into_calls):
            if branch.is_conditional:
                yield from ((address, False), (address, True))
            elif branch.target == "ctr" and not branch.links:
                yield from ((address, case) for case in jump_table(self._program, address))

    def _add(self, start: int) -> None:
        new = set(self._ways_from(start, into_calls=True)) - self._ways
        self._ways |= new
        self.missing |= new

    def _walk(self, start: int) -> None:
        """Watch the first branches from there. Each hook slows every instruction, so no more."""
        pending = [start]
        while pending:
            if (address := pending.pop()) in self._walked:
                continue
            self._walked.add(address)
            branch = branch_at(word := word_at(self._program, address), address)
            if branch and (branch.is_conditional or branch.target == "ctr"):
                self._hooks[address] = self._watch(address, branch)
            elif branch and isinstance(branch.target, int):
                pending.append(branch.target)
            if branch.links if branch else word:
                pending.append(address + 4)

    def _watch(self, address: int, branch: Branch) -> int:
        from unicorn import UC_HOOK_CODE
        from unicorn.ppc_const import UC_PPC_REG_0, UC_PPC_REG_CR, UC_PPC_REG_CTR

        options, bit, compared = branch.options, branch.bit, self._comparison(address, branch)

        def on_branch(cpu: Any, *_: object) -> None:
            self._runs[address] += 1
            holds = options & 16 or cpu.reg_read(UC_PPC_REG_CR) >> 31 - bit & 1 == options >> 3 & 1
            counts = options & 4 or (cpu.reg_read(UC_PPC_REG_CTR) == 1) == bool(options & 2)
            is_taken = bool(holds and counts)
            target = cpu.reg_read(UC_PPC_REG_CTR) if branch.target == "ctr" else branch.target
            self._gone.add((address, is_taken if branch.is_conditional else int(target)))
            if (following := target if is_taken else address + 4) not in self._walked:
                self._follow(following, is_new=branch.target == "ctr")
            if compared and len(self.operands) < _MOST_OPERANDS:
                first, second, constant = compared
                other = constant if second is None else cpu.reg_read(UC_PPC_REG_0 + second)
                self.operands.add((address, cpu.reg_read(UC_PPC_REG_0 + first), other))

        return int(self.machine.cpu.hook_add(UC_HOOK_CODE, on_branch, None, address, address))

    def _follow(self, target: int | str, *, is_new: bool) -> None:
        if isinstance(target, int) and self._program.is_code(target):
            if is_new:
                self._add(target)
            self._walk(target)

    def _comparison(self, address: int, branch: Branch) -> tuple[int, int | None, int] | None:
        """The comparison that a branch tests: a register, and another or else a constant."""
        for place in (
            range(address - 4, address - 4 * _LOOK_BACK, -4) if ~branch.options & 16 else ()
        ):
            word = word_at(self._program, place)
            opcode, first = word >> 26, word >> 16 & 31
            if word >> 23 & 7 != branch.bit >> 2:
                continue
            if opcode in (10, 11):
                return first, None, (word & 0xFFFF) - (word & 0x8000) * 2 * (opcode == 11)
            if opcode == 31 and word >> 1 & 0x3FF in (0, 32):
                return first, word >> 11 & 31, 0
        return None
