"""The PPU's floating-point instructions as C statements, for the default rounding mode."""

from degenbench_reference.ps3.disassembly import disassemble

# What goes to the first operand. Each has a twin with an `s`, which rounds to single precision.
_ARITHMETIC = {
    "fadd": "{0} + {1}",
    "fsub": "{0} - {1}",
    "fmul": "product({0}, {1})",
    "fdiv": "{0} / {1}",
    "fsqrt": "MATH(sqrt)({0})",
    "fmadd": "MATH(fma{f})({0}, {1}, {2})",
    "fmsub": "MATH(fma{f})({0}, {1}, -{2})",
    "fnmadd": "-MATH(fma{f})({0}, {1}, {2})",
    "fnmsub": "-MATH(fma{f})({0}, {1}, -{2})",
    # Estimates, whose low bits differ from one processor to the next.
    "fre": "1 / {0}",
    "frsqrte": "1 / MATH(sqrt)({0})",
}
_VALUES = {
    **{name: text.replace("{f}", "") for name, text in _ARITHMETIC.items()},
    **{f"{name}s": f"(float)({text.replace('{f}', 'f')})" for name, text in _ARITHMETIC.items()},
    "fmr": "{0}",
    "fneg": "from_bits(bits_of({0}) ^ SIGN)",
    "fabs": "from_bits(bits_of({0}) & ~SIGN)",
    "fnabs": "from_bits(bits_of({0}) | SIGN)",
    "fsel": "{0} >= 0 ? {1} : {2}",
    "frsp": "(float){0}",
    "fcfid": "(double)(int64_t)bits_of({0})",
    "fctiwz": "to_integer({0}, 31)",
    "fctidz": "to_integer({0}, 63)",
    "fctiw": "to_integer(nearest({0}), 31)",
    "fctid": "to_integer(nearest({0}), 63)",
}


def float_statement(word: int) -> str | None:
    """The C for arithmetic on floats, or None if the instruction is none that is known."""
    name, operands = disassemble(word)
    if name in ("fcmpu", "fcmpo"):
        bit, (first, second) = word >> 21 & 28, operands[-2:]
        tests = [f"{first} {sign} {second}" for sign in ("<", ">", "==")]
        tests.append(f"!(c{bit} | c{bit + 1} | c{bit + 2})")
        return " ".join(f"c{number} = {test};" for number, test in enumerate(tests, start=bit))
    if name in _VALUES:
        return f"{operands[0]} = {_VALUES[name].format(*operands[1:])};"
    return None
