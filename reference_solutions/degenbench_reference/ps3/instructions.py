"""The PPU's instructions as C statements. The condition register is `c0` to `c31`."""

import re
from functools import lru_cache

from degenbench_reference.ps3.accesses import access_in
from degenbench_reference.ps3.disassembly import disassemble, fields, immediate
from degenbench_reference.ps3.floats import float_statement
from degenbench_reference.ps3.vectors import vector_statement

# What goes to the first operand. {0} and {1} are the other two; `ca` is the carry.
_VALUES = {
    "li": "{0}",
    "lis": "(u64)(int16_t){0} << 16",
    "addi": "{0} + {1}",
    "addis": "{0} + ((u64)(int16_t){1} << 16)",
    "add": "{0} + {1}",
    "subf": "{1} - {0}",
    "sub": "{0} - {1}",
    "neg": "-{0}",
    "addic": "carrying({0}, {1}, 0, &ca)",
    "addc": "carrying({0}, {1}, 0, &ca)",
    "adde": "carrying({0}, {1}, ca, &ca)",
    "addze": "carrying({0}, 0, ca, &ca)",
    "addme": "carrying({0}, -1, ca, &ca)",
    "subfic": "carrying(~{0}, {1}, 1, &ca)",
    "subfc": "carrying(~{0}, {1}, 1, &ca)",
    "subc": "carrying({0}, ~{1}, 1, &ca)",
    "subfe": "carrying(~{0}, {1}, ca, &ca)",
    "subfze": "carrying(~{0}, 0, ca, &ca)",
    "subfme": "carrying(~{0}, -1, ca, &ca)",
    "mulli": "{0} * {1}",
    "mulld": "{0} * {1}",
    "mullw": "(int64_t)(int32_t){0} * (int32_t){1}",
    "mulhw": "(u32)((u64)((int64_t)(int32_t){0} * (int32_t){1}) >> 32)",
    "mulhwu": "(u64)(u32){0} * (u32){1} >> 32",
    "mulhdu": "high_product({0}, {1})",
    "mulhd": "high_product({0}, {1}) - ({0} >> 63) * {1} - ({1} >> 63) * {0}",
    "divw": "(u32)divide((int32_t){0}, (int32_t){1})",
    "divd": "divide({0}, {1})",
    "divwu": "(u32){1} ? (u32){0} / (u32){1} : 0",
    "divdu": "{1} ? {0} / {1} : 0",
    "mr": "{0}",
    "not": "~{0}",
    "and": "{0} & {1}",
    "andi": "{0} & {1}",
    "andis": "{0} & {1} << 16",
    "andc": "{0} & ~{1}",
    "or": "{0} | {1}",
    "ori": "{0} | {1}",
    "oris": "{0} | {1} << 16",
    "orc": "{0} | ~{1}",
    "xor": "{0} ^ {1}",
    "xori": "{0} ^ {1}",
    "xoris": "{0} ^ {1} << 16",
    "nand": "~({0} & {1})",
    "nor": "~({0} | {1})",
    "eqv": "~({0} ^ {1})",
    "extsb": "(int8_t){0}",
    "extsh": "(int16_t){0}",
    "extsw": "(int32_t){0}",
    "cntlzw": "leading_zeros((u32){0}) - 32",
    "cntlzd": "leading_zeros({0})",
    "slw": "(u32)({0} << ({1} & 63))",
    "srw": "(u64)(u32){0} >> ({1} & 63)",
    "sld": "{1} & 64 ? 0 : {0} << ({1} & 63)",
    "srd": "{1} & 64 ? 0 : {0} >> ({1} & 63)",
    "sraw": "shift_signed((int32_t){0}, {1} & 63, &ca)",
    "srawi": "shift_signed((int32_t){0}, {1}, &ca)",
    "srad": "shift_signed({0}, {1} & 127, &ca)",
    "sradi": "shift_signed({0}, {1}, &ca)",
    "mflr": "lr",
    "mfctr": "ctr",
}
_BIT_LOGIC = {
    257: "{0} & {1}",
    449: "{0} | {1}",
    193: "{0} ^ {1}",
    225: "!({0} & {1})",
    33: "!({0} | {1})",
    289: "{0} == {1}",
    129: "{0} & !{1}",
    417: "{0} | !{1}",
}
_MOVE_FIELD, _FROM_CONDITIONS, _TO_CONDITIONS = (19, 0), (31, 19), (31, 144)
_TRAPS = ((2, None), (3, None), (31, 4), (31, 68))


@lru_cache(maxsize=1 << 16)
def statement(word: int) -> str | None:
    """The C for an instruction that is no branch, or None if there is none."""
    # Rotations and moves of conditions have many names for one form, so their bits are read.
    if word >> 26 in (20, 21, 23, 30):
        return _rotation(word)
    if access := access_in(word):
        return access.statement()
    if (
        text := _condition_move(word)
        or _trap(word)
        or vector_statement(word)
        or float_statement(word)
    ):
        return text
    name, operands = disassemble(word)
    if name == "dcbz":
        _, base, index = fields(word)
        return f"clear_line({f'r{base}' if base else 0} + r{index});"
    if name in ("nop", "sync", "lwsync", "isync", "eieio", "dcbt", "dcbtst", "dcbf", "dcbst"):
        return ";"
    if name in ("mtlr", "mtctr"):
        return f"{name[2:]} = {operands[0]};"
    if re.fullmatch(r"cmpl?[wd]i?", name):
        kind = f"{'u' * ('l' in name)}int{32 if 'w' in name else 64}_t"
        return _compare(word >> 23 & 7, *(f"({kind}){_value(each)}" for each in operands[-2:]))
    if (template := _VALUES.get(name.removesuffix("."))) is None:
        return None
    target, *sources = operands
    # Here, r0 stands for the number 0.
    sources[:1] = ["0"] if name in ("addi", "addis") and not word >> 16 & 31 else sources[:1]
    return _assign(target, template.format(*map(_value, sources)), name.endswith("."))


def _value(operand: str) -> str:
    return operand if operand.startswith("r") else f"(u64){operand}ll"


def _assign(target: str, value: str, records: bool) -> str:
    return f"{target} = {value};" + (f" {_compare(0, f'(int64_t){target}', '0')}" * records)


def _compare(field: int, first: str, second: str) -> str:
    tests = enumerate(("<", ">", "=="), start=4 * field)
    bits = " ".join(f"c{bit} = {first} {test} {second};" for bit, test in tests)
    return f"{bits} c{4 * field + 3} = 0;"


def _trap(word: int) -> str | None:
    opcode, (causes, first, second) = word >> 26, fields(word)
    if (form := (opcode, word >> 1 & 0x3FF if opcode == 31 else None)) not in _TRAPS:
        return None
    bits = 32 if form in ((3, None), (31, 4)) else 64
    other = f"r{second}" if opcode == 31 else immediate(word)
    ways = (("int", "<"), ("int", ">"), ("int", "=="), ("uint", "<"), ("uint", ">"))
    tests = (
        f"({kind}{bits}_t)r{first} {sign} ({kind}{bits}_t){other}"
        for number, (kind, sign) in enumerate(ways)
        if causes & 16 >> number
    )
    return f'if ({" || ".join(tests) or 0}) stop("a trap", 0);'


def _rotation(word: int) -> str | None:
    opcode, source, target = word >> 26, f"r{word >> 21 & 31}", f"r{word >> 16 & 31}"
    count, by_register = word >> 11 & 31, f"r{word >> 11 & 31}"
    if opcode == 30:
        count, edge, form = count | (word & 2) << 4, word >> 6 & 31 | word & 32, word >> 2 & 7
        if form > 4 or (form == 4 and word >> 1 & 15 > 9):
            return None
        rotated = f"rotate({source}, {by_register if form == 4 else count})"
        clears_right = form == 1 or (form == 4 and word & 2)
        first, last = (0, edge) if clears_right else (edge, 63 - count if form in (2, 3) else 63)
        inserts = form == 3
    else:
        amount = f"{by_register} & 31" if opcode == 23 else count
        rotated = f"rotate((u32){source} * 0x100000001ull, {amount})"
        first, last, inserts = 32 + (word >> 6 & 31), 32 + (word >> 1 & 31), opcode == 20
    mask = ((1 << 64 - first) - (1 << 63 - last) - (first > last)) % (1 << 64)
    kept = f" | ({target} & ~{mask:#x}ull)" * inserts
    return _assign(target, f"({rotated} & {mask:#x}ull){kept}", bool(word & 1))


def _condition_move(word: int) -> str | None:
    form, (target, first, second) = (word >> 26, word >> 1 & 0x3FF), fields(word)
    if form[0] == 19 and form[1] in _BIT_LOGIC:
        return f"c{target} = {_BIT_LOGIC[form[1]].format(f'c{first}', f'c{second}')};"
    if form == _MOVE_FIELD:
        return " ".join(f"c{target + bit} = c{first + bit};" for bit in range(4))
    chosen = [bit for bit in range(32) if word >> 19 - bit // 4 & 1]
    if form == _FROM_CONDITIONS:
        bits = (f"(u64)c{bit} << {31 - bit}" for bit in chosen or range(32))
        return f"r{target} = {' | '.join(bits)};"
    if form == _TO_CONDITIONS:
        return " ".join(f"c{bit} = r{target} >> {31 - bit} & 1;" for bit in chosen) or ";"
    return None
