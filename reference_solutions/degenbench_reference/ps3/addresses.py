"""Which addresses the code computes from constants, and what it does with each."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from degenbench_hw import Executable
from degenbench_reference.ps3.accesses import Access, access_in
from degenbench_reference.ps3.code import Step
from degenbench_reference.ps3.disassembly import disassemble, fields, immediate

_ARGUMENTS = frozenset(f"r{number}" for number in range(3, 11))
_RESULTS = ("r3", "r4")
_MOST_VALUES = 8
_VOLATILE = _ARGUMENTS | {"r0", "r11", "r12"}
_ADDI, _ADDIS, _ORI, _ORIS = 14, 15, 24, 25
_COPIES = ("mr", "mr.", "extsw", "clrldi")
_SUMS = ("add", "add.", "sub", "subf")


class Use(NamedTuple):
    """Of `size` bytes at an address, or if that is 0, of the whole object there."""

    address: int
    size: int
    how: Literal["followed", "accessed", "handed on"]
    """What a `followed` load gives is followed further, so it need not be searched for pointers."""


class _Held(NamedTuple):
    """A register or a place on the stack has this value, or unless `is_exact`, one near it."""

    place: str | int
    value: int
    is_exact: bool = True
    may_be_number: bool = False
    """`lis` makes numbers too. An address gets its low half by an addition."""
    is_whole: bool = False
    """Whether it has its low half, and so is no longer the TOC or a step on the way."""

    def handed_on(self) -> list[Use]:
        return [] if self.may_be_number else [Use(self.value, 0, "handed on")]


def uses_from(executable: Executable, steps: Mapping[int, Step], start: int) -> Iterator[Use]:
    """Follow any constant that an instruction makes, through its function and the callees."""
    step = steps[start]
    if step.word >> 26 == _ADDIS and not fields(step.word)[1]:
        made = _Held(f"r{fields(step.word)[0]}", immediate(step.word) << 16, may_be_number=True)
        pending = [(each, made) for each in step.following]
    else:
        pending = [(start, _Held("r2", step.toc))] if "r2" in step.reads else []
    seen = dict[tuple[int, str | int], list[_Held]]()
    while pending:
        address, held = pending.pop()
        earlier = seen.setdefault((address, held.place), [])
        # A pointer that moves in a loop comes by with ever new values.
        held = held._replace(is_exact=False) if earlier and held not in earlier else held
        if address not in steps or held in earlier:
            continue
        if len(earlier) >= _MOST_VALUES:
            yield from held.handed_on()
            continue
        earlier.append(held)
        step, results = steps[address], list[_Held]()
        if step.leaves and held.place in _ARGUMENTS:
            if step.callee is not None and step.callee in steps:
                pending.append((step.callee, held))
            elif held.place in _RESULTS or not step.is_return:
                yield from held.handed_on()
        for effect in _effects(executable, step, held):
            if isinstance(effect, Use):
                yield effect
            elif effect.place != "r2":
                results.append(effect)
        pending += [(each, result) for each in step.following for result in results]


def _effects(executable: Executable, step: Step, held: _Held) -> Iterator[Use | _Held]:
    access = access_in(step.word)
    on_stack = access if access and access.base == "r1" and not access.index else None
    if isinstance(held.place, int):
        is_hit = on_stack and on_stack.offset == held.place
        if on_stack and is_hit and not on_stack.is_store:
            yield held._replace(place=on_stack.register)
        if not (on_stack and is_hit and on_stack.is_store):
            yield held
        return
    is_call = "lr" in step.writes and step.leaves
    if held.place not in step.writes and not (is_call and held.place in _VOLATILE):
        yield held
    if held.place not in step.reads:
        return
    if not access:
        yield from _computed(step, held)
        return
    if access.is_store and access.register == held.place and held.place != "r2":
        yield from held.handed_on()
        yield from [held._replace(place=on_stack.offset)] if on_stack else []
    if held.place in (access.base, access.index):
        yield from _accessed(executable, access, held)


def _accessed(executable: Executable, access: Access, held: _Held) -> Iterator[Use | _Held]:
    address = held.value + access.offset
    is_exact = held.is_exact and not (access.index and access.base)
    if access.updates:
        yield _Held(access.base, address, is_exact)
    if not is_exact:
        yield Use(address, 0, "accessed")
    elif (
        not access.is_store
        and access.register[0] == "r"
        and 4 <= access.size <= executable.pointer_bytes
    ):
        yield Use(address, access.size, "followed")
        value = int.from_bytes(executable.read(address, access.size), "big")
        yield from [_Held(access.register, value, is_whole=True)] if value else []
    else:
        yield Use(address, access.size, "accessed")


def _computed(step: Step, held: _Held) -> Iterator[Use | _Held]:
    opcode, name = step.word >> 26, disassemble(step.word)[0]
    target = next((each for each in step.writes if each[0] == "r"), None)
    if target is None:
        yield from held.handed_on() if "ctr" in step.writes else []
    elif opcode in (_ADDI, _ADDIS) or name in ("addic", "addic."):
        added = immediate(step.word) << 16 * (opcode == _ADDIS)
        # A table whose indexes start above 0 is addressed from a place before it.
        yield from held.handed_on() if held.is_whole and opcode != _ADDIS and added < 0 else []
        yield _Held(target, held.value + added, held.is_exact, is_whole=opcode != _ADDIS)
    elif opcode in (_ORI, _ORIS):
        bits = (step.word & 0xFFFF) << 16 * (opcode == _ORIS)
        yield held._replace(place=target, value=held.value | bits)
    elif name in _COPIES:
        yield held._replace(place=target)
    elif name in _SUMS:
        yield held._replace(place=target, is_exact=False)
    else:
        yield from held.handed_on()
