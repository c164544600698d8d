"""Which global of the candidate stands for which of the original."""

import re
from collections.abc import Collection, Iterator, Mapping

from degenbench import UsageError
from degenbench.kit import Mismatch
from degenbench_hw import Executable, Variable, address_in

Counterparts = dict[str, tuple[Variable, Variable]]
"""By the candidate's symbol: where it lies in the original, and in the candidate."""

# As disassemblers name a variable that has no symbol.
_AFTER_ITS_ADDRESS = re.compile(r"(?i)(?:data?|byte|[dq]?word|unk|lbl)_([0-9a-f]{4,16})")
_FEW = 32


def counterparts(
    original: Executable, candidate: Executable, given: Mapping[str, str | int]
) -> Counterparts:
    """Those that are `given`, have the same symbol, or are named after an address."""
    found = {}
    for name, variable in candidate.variables.items():
        where: str | int = given.get(name, name)
        if name not in given and (number := _AFTER_ITS_ADDRESS.fullmatch(name)):
            where = int(number[1], 16)
        if theirs := _variable(original, where, variable.size):
            found[name] = theirs, variable
    for name in given.keys() - found.keys():
        if name not in candidate.variables:
            raise Mismatch(f"{candidate.name} has no variable {name}, or never uses it")
        raise UsageError(f"{original.name} has no writable variable at {given[name]}")
    return found


def worth_watching(
    pairs: Counterparts, given: Collection[str], changed: Collection[Collection[int]]
) -> Counterparts:
    """Two whole programs have hundreds in common. `changed` has each side's changed addresses."""
    if len(pairs) <= _FEW:
        return pairs
    return {
        name: pair
        for name, pair in pairs.items()
        if name in given
        or any(_holds(each, at) for each, side in zip(pair, changed, strict=True) for at in side)
    }


def unmatched(original: Executable, pairs: Counterparts, changed: Collection[int]) -> Iterator[str]:
    """The symbol, or else the address, of each changed stretch that has no counterpart."""
    known: list[tuple[str, Variable]] = [("", theirs) for theirs, _ in pairs.values()]
    known += original.variables.items()
    last, nameless_end = None, 0
    for address in sorted(changed):
        if last and _holds(last[1], address):
            continue
        if last := next((each for each in known if _holds(each[1], address)), None):
            yield from filter(None, last[:1])
            continue
        if address > nameless_end:
            yield hex(address - address % 4)
        nameless_end = address + 16


def _holds(variable: Variable, address: int) -> bool:
    return variable.address <= address < variable.address + variable.size


def _variable(executable: Executable, where: str | int, size: int) -> Variable | None:
    if isinstance(where, str) and where in executable.variables:
        return executable.variables[where]
    address = address_in(where) if isinstance(where, str) else where
    for segment in executable.segments:
        if segment.writable and address is not None and segment.address <= address < segment.end:
            return Variable(address, min(size, segment.end - address))
    return None
