"""Where control can go from an instruction, as far as the code alone tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from degenbench_hw._executable import Executable

_MOST_CASES = 4096
_NOP = 0x6000_0000


@dataclass(frozen=True)
class Branch:
    """A branch instruction. `options` and `bit` are the fields BO and BI."""

    target: int | Literal["lr", "ctr"]
    links: bool
    options: int
    bit: int

    @property
    def is_conditional(self) -> bool:
        """Whether it tests a condition or the count."""
        return self.options & 20 != 20


def word_at(executable: Executable, address: int) -> int:
    """The instruction there, or 0 where nothing is loaded."""
    return int.from_bytes(executable.read(address, 4), "big")


def branch_at(word: int, address: int) -> Branch | None:
    """The branch that an instruction at this address is, if it is one."""
    opcode, links, options, bit = word >> 26, bool(word & 1), word >> 21 & 31, word >> 16 & 31
    if opcode == 19 and (extended := word >> 1 & 0x3FF) in (16, 528):
        return Branch("lr" if extended == 16 else "ctr", links, options, bit)
    if opcode not in (16, 18):
        return None
    sign = 1 << 25 if opcode == 18 else 1 << 15
    target = (word & sign - 4) - (word & sign) + (0 if word & 2 else address)
    return Branch(target, links, 20 if opcode == 18 else options, bit)


def jump_table(executable: Executable, address: int) -> list[int]:
    """The cases of a `bctr`, where gcc has put their distances from the table right behind it."""
    start = address + 4
    while start % 16 and word_at(executable, start) == _NOP:
        start += 4
    cases: list[int] = []
    for place in range(start, start + 4 * _MOST_CASES, 4):
        distance = int.from_bytes(executable.read(place, 4), "big", signed=True)
        is_near = abs(distance) < 1 << 20 and not 0 <= distance <= place - start
        if place in cases or not (is_near and executable.is_code(start + distance)):
            break
        cases.append(start + distance)
    return list(dict.fromkeys(cases))


def reachable(
    executable: Executable, start: int, *, into_calls: bool = True
) -> Iterator[tuple[int, Branch]]:
    """Each branch that jumps, jump tables and direct calls lead to, with its address."""
    pending, seen = [start], set[int]()
    while pending:
        address = pending.pop()
        if address in seen or not (word := word_at(executable, address)):
            continue
        seen.add(address)
        if (branch := branch_at(word, address)) is None:
            pending.append(address + 4)
            continue
        yield address, branch
        if branch.is_conditional or branch.links:
            pending.append(address + 4)
        if isinstance(branch.target, int):
            pending += [branch.target] if into_calls or not branch.links else []
        elif branch.target == "ctr" and not branch.links:
            pending += jump_table(executable, address)
