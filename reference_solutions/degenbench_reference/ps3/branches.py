"""Branches, read from their bits: disassemblers have hundreds of names for these three forms."""

from dataclasses import dataclass

_CONDITIONAL, _DIRECT, _INDIRECT = 16, 18, 19
_TO_LINK, _TO_COUNT = 16, 528


@dataclass(frozen=True)
class Branch:
    """`target` is None for one that goes to an address in `register`."""

    target: int | None
    register: str
    condition: str
    """In C; empty if it is always taken."""
    links: bool


def branch_at(word: int, address: int) -> Branch | None:
    """The branch that an instruction is, if it is one."""
    opcode, links = word >> 26, bool(word & 1)
    if opcode in (_CONDITIONAL, _DIRECT):
        sign = 1 << 25 if opcode == _DIRECT else 1 << 15
        target = (word & sign - 4) - (word & sign) + (0 if word & 2 else address)
        return Branch(target, "", _condition(word) if opcode == _CONDITIONAL else "", links)
    if opcode == _INDIRECT and (form := word >> 1 & 0x3FF) in (_TO_LINK, _TO_COUNT):
        return Branch(None, "lr" if form == _TO_LINK else "ctr", _condition(word), links)
    return None


def _condition(word: int) -> str:
    options, bit = word >> 21 & 31, word >> 16 & 31
    tests = []
    if not options & 4:
        tests.append("--ctr == 0" if options & 2 else "--ctr != 0")
    if not options & 16:
        tests.append(f"c{bit}" if options & 8 else f"!c{bit}")
    return " && ".join(tests)
