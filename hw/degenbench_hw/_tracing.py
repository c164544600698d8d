"""Watching the calls that a program makes, on `unicorn`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from degenbench import UsageError
from degenbench_hw import _layout as at
from degenbench_hw._executable import Executable, Function
from degenbench_hw._flow import Branch, branch_at, word_at
from degenbench_hw._frame import Argument
from degenbench_hw._image import make_image
from degenbench_hw._imports import Imports
from degenbench_hw._unicorn import UnicornMachine

_MOST_INSTRUCTIONS = 10_000_000
_FIRST_ARGUMENT = 3


@dataclass(frozen=True)
class Receiver:
    """A function, r3 to r10 as it was called, and which of them pointed at the bytes."""

    function: Function
    arguments: tuple[int, ...]
    register: int


def receivers_of(executable: Executable, data: bytes) -> list[Receiver]:
    """Run the program from its entry, and list the functions that get a pointer to `data`.

    They come in the order of their first such call. A register may hold a pointer by chance.
    """
    if not data:
        raise UsageError("there are no bytes to look for")
    found: dict[Function, Receiver] = {}

    def on_call(function: Function, _: Branch) -> None:
        arguments = machine.arguments()
        for register, value in enumerate(arguments, start=_FIRST_ARGUMENT):
            if machine.peek(value, 1) == data[:1] and machine.peek(value, len(data)) == data:
                found.setdefault(function, Receiver(function, arguments, register))

    with _Traced(executable, on_call) as machine:
        ending = machine.play()
    if not found:
        raise UsageError(f"no function of {executable.name} gets those bytes before {ending}")
    return list(found.values())


def at_first_call(executable: Executable, function: Function) -> Executable:
    """The program with its variables as they are when, run from its entry, it first calls this."""
    moments: list[tuple[Executable, bool]] = []

    def on_call(called: Function, _: Branch) -> None:
        if called.address == function.address and not moments:
            moments.append((machine.snapshot(executable), machine.has_allocations))
            machine.cpu.emu_stop()

    with _Traced(executable, on_call) as machine:
        ending = machine.play()
    if not moments:
        raise UsageError(f"{executable.name} does not call {function.address:#x} before {ending}")
    if moments[0][1]:
        raise UsageError(f"{executable.name} has allocated memory by then, which cannot be kept")
    return moments[0][0]


def pointer_targets(
    executable: Executable, function: Function, calls: Iterable[Sequence[Argument]]
) -> set[int]:
    """The functions that these calls of `function` reach through pointers."""
    targets: set[int] = set()

    def on_call(called: Function, branch: Branch) -> None:
        if not isinstance(branch.target, int):
            targets.add(called.address)

    with _Traced(executable, on_call) as machine:
        for arguments in calls:
            machine.call(function, *arguments)
    return targets


class _Traced(UnicornMachine):
    """Tells `on_call` of each call that the program's own code makes, and of its instruction."""

    def __init__(self, executable: Executable, on_call: Callable[[Function, Branch], None]) -> None:
        super().__init__(make_image(executable, at.PAGE), Imports(), _MOST_INSTRUCTIONS)
        from unicorn import UC_HOOK_BLOCK
        from unicorn.ppc_const import UC_PPC_REG_0

        self._r0, following = UC_PPC_REG_0, 0

        @cache
        def call_before(end: int) -> Branch | None:
            branch = branch_at(word_at(executable, end - 4), end - 4)
            return branch if branch and branch.links else None

        def on_block(cpu: Any, address: int, size: int, _: object) -> None:
            nonlocal following
            if address != following and (branch := call_before(following)):
                on_call(Function(address, cpu.reg_read(UC_PPC_REG_0 + 2)), branch)
            following = address + size

        self._hooks.append(self.cpu.hook_add(UC_HOOK_BLOCK, on_block))

    @property
    def has_allocations(self) -> bool:
        return bool(self._host.heap.sizes)

    def arguments(self) -> tuple[int, ...]:
        first = self._r0 + _FIRST_ARGUMENT
        return tuple(self.cpu.reg_read(first + slot) for slot in range(at.REGISTER_SLOTS))

    def play(self) -> str:
        """Run from the entry, and say how that ended."""
        outcome = self.call(self.executable.function(self.executable.entry))
        return f"it stops: {outcome.detail}" if outcome.detail else "it returns"

    def snapshot(self, executable: Executable) -> Executable:
        """Imports stay unlinked in it."""
        segments = []
        for segment in executable.segments:
            data = bytearray(self._read(segment.address, segment.size) * segment.writable)
            for slot in (each.slot for each in executable.imports):
                if 0 <= (offset := slot - segment.address) < len(data):
                    data[offset : offset + 4] = executable.read(slot, 4)
            segments.append(replace(segment, data=bytes(data)) if segment.writable else segment)
        return replace(executable, segments=tuple(segments))
