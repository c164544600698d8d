"""Loads and stores: what they touch, and their C."""

import re
from dataclasses import dataclass

from degenbench_reference.ps3.disassembly import disassemble, fields, immediate

_NAME = re.compile(r"(l|st)([bhwdv]|f[sd]|fiw)(z|a|br|ar|c)?(u?)(x?)\.?")
_BYTES = {"b": 1, "h": 2, "w": 4, "d": 8, "v": 16, "fs": 4, "fd": 8, "fiw": 4}
# The value of a load, and what a store writes.
_CONVERSIONS = {
    "a": ("(int{bits}_t){0}", "{0}"),
    "br": ("reversed({0}, {bits})", "reversed({0}, {bits})"),
    "fs": ("from_single({0})", "to_single({0})"),
    "fd": ("from_bits({0})", "bits_of({0})"),
    "fiw": ("", "bits_of({0})"),
}


@dataclass(frozen=True)
class Access:
    """Its address is `base` plus `index` or `offset`. A register is its name, or empty."""

    is_store: bool
    register: str
    size: int
    base: str
    index: str
    offset: int
    updates: bool
    manner: str

    def statement(self) -> str:
        """The C for it."""
        bits, address = 8 * self.size, f"{self.base or 0} + {self.index or self.offset}"
        # The stack is never part of the image.
        place = "foreign(ea)" if self.base == "r1" else "at(ea)"
        loaded, stored = _CONVERSIONS.get(self.manner, ("{0}", "{0}"))
        if self.manner == "v":
            sides = (f"cpu->v[{self.register[1:]}]", place)[:: -1 if self.is_store else 1]
            return f"ea = ({address}) & -16; copy16({', '.join(sides)});"
        if self.is_store:
            action = f"store{bits}({place}, {stored.format(self.register, bits=bits)});"
        else:
            action = f"{self.register} = {loaded.format(f'load{bits}({place})', bits=bits)};"
        if self.manner == "c":
            # With one thread, no reservation is ever lost.
            action += " c0 = 0; c1 = 0; c2 = 1; c3 = 0;"
        if self.updates:
            action += f" {self.base} = ea;" + " check_stack(cpu, ea);" * (self.base == "r1")
        return f"ea = {address}; {action}"


def access_in(word: int) -> Access | None:
    """The load or store that an instruction is, if it is one."""
    # A load of one element leaves the others undefined, so it may as well load them all.
    if not (name := _NAME.fullmatch(re.sub("^lve[bhw]x", "lvx", disassemble(word)[0]))):
        return None
    (verb, width, manner, updates, indexed), (register, base, index) = name.groups(""), fields(word)
    bank = width[0] if width[0] in "fv" else "r"
    if bank != "r" and manner:
        return None
    return Access(
        is_store=verb == "st",
        register=f"{bank}{register}",
        size=_BYTES[width],
        base=f"r{base}" if base else "",
        index=f"r{index}" if indexed else "",
        # The two low bits of a doubleword's displacement belong to the opcode.
        offset=0 if indexed else immediate(word & ~3 if word >> 26 in (58, 62) else word),
        updates=bool(updates),
        manner=manner if bank == "r" else width,
    )
