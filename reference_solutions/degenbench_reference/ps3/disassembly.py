"""An instruction's name and operands, from capstone."""

import threading
from functools import cache, lru_cache
from typing import Any

from degenbench.kit import Need

CAPSTONE = Need.module("capstone", "ps3")

_ONE_THREAD = threading.Lock()


@lru_cache(maxsize=1 << 16)
def disassemble(word: int) -> tuple[str, tuple[str, ...]]:
    """A word that is no instruction has its value for a name."""
    with _ONE_THREAD:
        found = list(_decoder().disasm_lite(word.to_bytes(4, "big"), 0))
    for _, _, name, operands in found:
        return name, tuple(operands.split(", "))
    return f"{word:#010x}", ()


@cache
def _decoder() -> Any:
    CAPSTONE.require()
    import capstone

    return capstone.Cs(capstone.CS_ARCH_PPC, capstone.CS_MODE_64 | capstone.CS_MODE_BIG_ENDIAN)


def immediate(word: int) -> int:
    """The signed number in an instruction's low half."""
    return (word & 0x7FFF) - (word & 0x8000)


def fields(word: int) -> tuple[int, int, int]:
    """The three places in which an instruction can name a register."""
    return word >> 21 & 31, word >> 16 & 31, word >> 11 & 31
