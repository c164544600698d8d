"""Following control through a routine and all that it calls."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from degenbench import UsageError
from degenbench_hw import Branch, Executable, External, Function, branch_at, jump_table, word_at
from degenbench_reference.ps3.disassembly import disassemble, fields, immediate
from degenbench_reference.ps3.instructions import statement

SYSTEM = 0x0800_0000
"""Where `sc` leads. No program has anything there, as the harness lies there."""

_MOST_INSTRUCTIONS = 250_000
_SC, _NOP, _RESTORE_TOC = 0x4400_0002, 0x6000_0000, 0xE841_0028
_ADDI, _ADDIS = 14, 15


class Unliftable(UsageError):
    """An instruction, or a call of an import, has no C."""


@dataclass(frozen=True)
class Step:
    """One instruction. `text` is its C, in which `GO(address)` is a jump."""

    word: int
    text: str
    toc: int
    following: tuple[int, ...]
    """Where control goes on within the same call."""
    callee: int | None = None
    leaves: bool = False
    """Whether it calls, returns or jumps through a register, and so hands its registers on."""

    @property
    def is_return(self) -> bool:
        """Whether it goes back to the caller."""
        branch = branch_at(self.word, 0)
        return branch is not None and branch.target == "lr" and not branch.links

    @cached_property
    def writes(self) -> frozenset[str]:
        """The registers that it changes."""
        return frozenset(re.findall(r"\b([rfc]\d+|lr|ctr|ca) = ", self.text))

    @cached_property
    def reads(self) -> frozenset[str]:
        """The integer registers that it uses."""
        return frozenset(re.findall(r"\b(r\d+)\b(?! = )", self.text))


class Code:
    """The instructions that have been reached so far."""

    def __init__(self, executable: Executable, externals: Mapping[int, External]) -> None:
        self._executable, self._externals = executable, externals
        self.steps: dict[int, Step] = {}
        self.entries: set[int] = set()
        """The addresses to which a jump through a register may lead."""
        self.tables: set[int] = set()
        """The jumps that have their table right behind them."""
        self.open_jumps: set[int] = set()
        """The other jumps and calls through a register, but for returns."""

    def add(self, function: Function) -> None:
        """Take in a function and what it calls, or raise and take in nothing."""
        new = dict[int, Step]()
        pending = [function]
        while pending:
            address, toc = (place := pending.pop()).address, place.toc
            if address in new or address in self.steps or address == SYSTEM:
                continue
            if external := self._externals.get(address):
                if external.kind and external.kind.is_variadic:
                    raise Unliftable(f"cannot lift a call of {external.name}, which is variadic")
                continue
            if len(new) + len(self.steps) >= _MOST_INSTRUCTIONS:
                raise UsageError(f"the routine has more than {_MOST_INSTRUCTIONS:,} instructions")
            step = new[address] = self._step(address, toc)
            targets = (*step.following, *([] if step.callee is None else [step.callee]))
            pending += [Function(each, _toc_after(step, address)) for each in targets]
        self.steps |= new
        self.entries.add(function.address)
        for address, step in new.items():
            self._note(address, step)

    def add_cases(self, jump: int, cases: Iterable[int]) -> bool:
        """Let a jump lead to these places too. Returns whether any is new to it."""
        step = self.steps[jump]
        new = [
            case
            for case in cases
            if case not in step.following and self.offer(Function(case, step.toc))
        ]
        self.steps[jump] = replace(step, following=(*step.following, *new))
        return bool(new)

    def offer(self, function: Function) -> bool:
        """Add one that a pointer may lead to, if it can be lifted."""
        try:
            self.add(function)
        except Unliftable:
            return False
        return True

    def _note(self, address: int, step: Step) -> None:
        branch = branch_at(step.word, address)
        if step.word == _SC or (branch and branch.links):
            self.entries.add(address + 4)
        if branch and (branch.target == "ctr" or (branch.target == "lr" and branch.links)):
            cases = set(step.following) - {address + 4}
            self.entries |= cases
            (self.tables if cases else self.open_jumps).add(address)

    def _step(self, address: int, toc: int) -> Step:
        word = word_at(self._executable, address)
        if not self._executable.is_code(address):
            return Step(0, f'stop("no instruction", {address:#x});', toc, ())
        if word == _SC:
            text = f"cpu->resume = {address + 4:#x}; GO({SYSTEM:x});"
            return Step(word, text, toc, (address + 4,), SYSTEM, leaves=True)
        if branch := branch_at(word, address):
            return self._branch(word, address, toc, branch)
        if word in (_NOP, _RESTORE_TOC) and self._ends_function(address):
            return Step(word, f'stop("the end of a function", {address:#x});', toc, ())
        if (known := statement(word)) is None:
            raise Unliftable(f"cannot lift {disassemble(word)[0]} at {address:#x}")
        return Step(word, known, toc, (address + 4,))

    def _branch(self, word: int, address: int, toc: int, branch: Branch) -> Step:
        following = [address + 4] * (branch.is_conditional or branch.links)
        link, callee = f"lr = {address + 4:#x}; " * branch.links, None
        if isinstance(branch.target, int):
            before, jump = link, f"GO({branch.target:x});"
            leaves = branch.links or branch.target in self._externals
            callee = branch.target if leaves else None
            following += [] if leaves else [branch.target]
        else:
            before, jump = f"pc = {branch.target}; {link}", "goto jump;"
            is_plain_jump = branch.target == "ctr" and not branch.links
            cases = jump_table(self._executable, address) if is_plain_jump else []
            following, leaves = following + cases, not cases
        text = before + (
            f"if ({_condition(branch)}) {{ {jump} }}" if branch.is_conditional else jump
        )
        return Step(word, text, toc, tuple(following), callee, leaves)

    def _ends_function(self, address: int) -> bool:
        """Whether it lies between a call that never returns and the next function."""
        call = branch_at(word_at(self._executable, address - 4), address - 4)
        return bool(call and call.links) and address + 4 in self._executable.starts


def _condition(branch: Branch) -> str:
    tests = []
    if not branch.options & 4:
        tests.append("(ctr = ctr - 1) == 0" if branch.options & 2 else "(ctr = ctr - 1) != 0")
    if not branch.options & 16:
        tests.append(f"c{branch.bit}" if branch.options & 8 else f"!c{branch.bit}")
    return " && ".join(tests)


def _toc_after(step: Step, address: int) -> int:
    """A stub between two TOCs adds their distance, and ELFv2 starts from the function's address."""
    opcode, (target, source, _) = step.word >> 26, fields(step.word)
    if target != 2 or opcode not in (_ADDI, _ADDIS):
        return step.toc
    start = {0: 0, 12: address}.get(source, step.toc)
    return start + (immediate(step.word) << 16 * (opcode == _ADDIS))
