"""A worked question on rounding modes, signed zeros and NaNs in the PowerPC's FPU."""

import math
import struct
from fractions import Fraction

from degenbench.kit import Puzzle, Stream, fenced

_SIGN, _QUIET, _INFINITY = 1 << 31, 1 << 22, 0x7F80_0000
_ROUNDINGS = (round, math.trunc, math.ceil, math.floor)
"""By the field RN of the FPSCR."""
# The signs of the addend and of the rounded result.
_FUSED = {"fmadds": (1, 0), "fmsubs": (-1, 0), "fnmadds": (1, _SIGN), "fnmsubs": (-1, _SIGN)}


def _value(word: int) -> float:
    return float(struct.unpack(">f", word.to_bytes(4, "big"))[0])


def _word(value: float) -> int:
    return int.from_bytes(struct.pack(">f", value), "big")


def _rounded(exact: Fraction, mode: int) -> int:
    step = Fraction(2) ** (math.frexp(exact)[1] - 24)
    return _word(float(_ROUNDINGS[mode](exact / step) * step))


def _fused(name: str, a: int, c: int, b: int, mode: int) -> int:
    """The sign is turned after rounding, and never that of a NaN."""
    for word in (a, b, c):
        if math.isnan(_value(word)):
            return word | _QUIET
    factor, sign = _FUSED[name]
    product, addend = _value(a) * _value(c), factor * _value(b)
    if not math.isfinite(product + addend):
        return (
            _INFINITY | _QUIET if math.isnan(product + addend) else _word(product + addend) ^ sign
        )
    if exact := Fraction(product) + Fraction(addend):
        return _rounded(exact, mode) ^ sign
    is_mixed = math.copysign(1, product) != math.copysign(1, addend)
    return (_SIGN * (mode == 3) if is_mixed else _word(product)) ^ sign


def _integer(word: int, mode: int) -> int:
    value = -math.inf if math.isnan(_value(word)) else _value(word)
    return int(_ROUNDINGS[mode](max(-(2.0**31), min(2.0**31 - 1, value)))) % 2**32


def floats(stream: Stream) -> Puzzle:
    """The numbers have few bits, so the rules are the work and the arithmetic is not."""
    pools = {
        "near": [_word(1 + stream.between(1, 7) * 2.0**-n) for n in (12, 13)],
        "exact": [_word(1), _word(stream.between(1, 6) + 0.5), 0],
        "special": [_INFINITY, _INFINITY | stream.between(1, 99), _INFINITY | _QUIET | 0x700],
    }
    words = stream.shuffled(
        it | _SIGN * stream.chance(0.5) for pool in pools.values() for it in pool
    )
    near, exact, special = (
        [n for n, it in enumerate(words) if it & ~_SIGN in pool] for pool in pools.values()
    )
    one = next(n for n in exact if abs(_value(words[n])) == 1)
    # QEMU, which the tests ask, negates before it rounds. So only exact results are negated.
    steps = [(stream.choice(("fmadds", "fmsubs")), [*near, stream.choice(exact)])]
    for operands in (
        [one, *[stream.choice(exact)] * 2],
        [stream.choice(exact), *stream.sample(special, 2)],
        stream.sample([*exact, *special], 3),
    ):
        steps.append((stream.choice(list(_FUSED)), operands))
    steps += [("fmul", near), ("fsel", [stream.choice([*exact, *special]), *near])]
    steps += [(stream.choice(("fctiw", "fctiwz")), [stream.choice(it)]) for it in (exact, special)]

    def result(name: str, operands: list[int], mode: int) -> int:
        a, c, b = (words[n] for n in (operands * 3)[:3])
        if name == "fmul":  # The product is exact, and `stfs` cuts it off in every mode.
            return _rounded(Fraction(_value(a) * _value(c)), 1)
        if name == "fsel":
            return c if _value(a) >= 0 else b
        if name in _FUSED:
            return _fused(name, a, c, b, mode)
        return _integer(a, mode if name == "fctiw" else 1)

    steps = stream.shuffled(steps)
    code = [
        f"{name} f0,{','.join(f'f{n + 1}' for n in operands)}; "
        + ("stfiwx f0,0,r3" if "ti" in name else "stfs f0,0(r3)")
        for name, operands in steps
    ]
    loaded = (f"f{n} = {word:08x}" for n, word in enumerate(words, start=1))
    text = (
        "A PowerPC, as its architecture books define it, has all floating-point exceptions "
        f"disabled and NI clear. It has loaded these words with `lfs`:{fenced(loaded)}It runs:"
        f"{fenced(code)}"
    )
    return text, {
        f"The FPSCR's field RN is {mode}. Which word does each line store? Give eight hexadecimal "
        "digits for each, with commas between.": ", ".join(
            f"{result(*it, mode):08x}" for it in steps
        )
        for mode in range(4)
    }
