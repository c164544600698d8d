"""The vector instructions that move bytes, and those that add and average them."""

from degenbench_reference.ps3.disassembly import fields

# Byte `n` of the result, by primary and extended opcode.
_BYTES = {
    (4, 1028): "{a}[n] & {b}[n]",
    (4, 1156): "{a}[n] | {b}[n]",
    (4, 1220): "{a}[n] ^ {b}[n]",
    (4, 0): "{a}[n] + {b}[n]",
    (4, 1024): "{a}[n] - {b}[n]",
    (4, 1026): "({a}[n] + {b}[n] + 1) >> 1",
    (4, 64): "(load16({a} + (n & 14)) + load16({b} + (n & 14))) >> (~n & 1) * 8",
    (4, 1088): "(load16({a} + (n & 14)) - load16({b} + (n & 14))) >> (~n & 1) * 8",
    (4, 524): "{b}[{first} & 15]",
    (4, 780): "{signed}",
    (4, 844): "n & 1 ? {signed} : -({signed} < 0)",
    (4, 908): "~n & 3 ? -({signed} < 0) : {signed}",
    (31, 12): "n + ({address} & 15)",
    (31, 76): "n + 16 - ({address} & 15)",
}
_PERMUTE, _SHIFT_PAIR = 43, 44
_FROM_SPECIAL, _TO_SPECIAL, _VRSAVE = 678, 934, (0, 8)


def vector_statement(word: int) -> str | None:
    """The C for one of them, or None for any other instruction."""
    opcode, form, (target, first, second) = word >> 26, word & 0x7FF, fields(word)
    if opcode == 31 and form in (_FROM_SPECIAL, _TO_SPECIAL) and (first, second) == _VRSAVE:
        # It only tells the system which registers to save.
        return f"r{target} = 0;" if form == _FROM_SPECIAL else ";"
    byte = _BYTES.get((opcode, form))
    if opcode == 4 and word & 63 == _PERMUTE:
        byte = "({c}[n] & 16 ? {b} : {a})[{c}[n] & 15]"
    if opcode == 4 and word & 0x43F == _SHIFT_PAIR:
        byte = f"(n + {word >> 6 & 15} > 15 ? {{b}} : {{a}})[(n + {word >> 6 & 15}) & 15]"
    if byte is None:
        return None
    a, b, c = (f"cpu->v[{number}]" for number in (first, second, word >> 6 & 31))
    address = f"({f'r{first}' if first else 0} + r{second})"
    value = byte.format(a=a, b=b, c=c, address=address, first=first, signed=(first ^ 16) - 16)
    return f"VECTOR({target}, {value});"
