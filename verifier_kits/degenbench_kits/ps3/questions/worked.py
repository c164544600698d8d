"""Worked questions on integer code, AltiVec code, and bare instruction words."""

from degenbench.kit import Puzzle, Question, Stream, fenced, hex_dump, worked_questions

_WORD, _DOUBLE = (1 << 32) - 1, (1 << 64) - 1
_RETURN = 0x4E80_0020


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _integers, _vectors, _words)


def _signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _integer_step(stream: Stream, r: dict[int, int], d: int, a: int, b: int) -> tuple[str, int]:
    """One or two instructions, and what they leave in register `d`."""
    shift, begin, end = (stream.between(1, 31) for _ in range(3))
    turned = ((r[a] & _WORD) * (1 << 32 | 1) << shift >> 32 & _WORD) * (1 << 32 | 1)
    mask = (_WORD >> begin) - (_WORD >> end + 1)
    mask += _DOUBLE if begin > end else 0
    word, constant = _signed(r[a], 32), stream.between(-30_000, 30_000)
    is_inexact = word < 0 and word % (1 << shift % 8 + 1) != 0
    steps = {
        f"rlwimi r{d},r{a},{shift},{begin},{end}": turned & mask | r[d] & ~mask,
        f"rlwinm r0,r{a},{shift},{begin},{end}\nxor r{d},r{b},r0": turned & mask ^ r[b],
        f"srawi r{d},r{a},{shift % 8 + 1}\naddze r{d},r{d}": (word >> shift % 8 + 1) + is_inexact,
        f"subfc r0,r{a},r{b}\nadde r{d},r{d},r0": r[d] + r[b] - r[a] + (r[b] >= r[a]),
        f"extsh r0,r{a}\nsubf r{d},r0,r{b}": r[b] - _signed(r[a], 16),
        f"rldicl r0,r{a},{shift + 16},{begin}\nadd r{d},r{b},r0": r[b]
        + ((r[a] << shift + 16 | r[a] >> 48 - shift) & _DOUBLE >> begin),
        f"addis r{d},r{a},{constant}": r[a] + (constant << 16),
    }
    return stream.choice(list(steps.items()))


def _integers(stream: Stream) -> Puzzle:
    registers = {n: stream.between(0, _DOUBLE) for n in range(3, 7)}
    start = [f"r{n} = 0x{value:016x}" for n, value in registers.items()]
    code = []
    for target in stream.shuffled([*registers] * 2):
        sources = stream.sample([n for n in registers if n != target], 2)
        text, value = _integer_step(stream, registers, target, *sources)
        code.append(text)
        registers[target] = value & _DOUBLE
    return f"A PPU in 64-bit mode has these registers:{fenced(start)}It runs:{fenced(code)}", {
        f"What is then in r{n}? Give 16 hexadecimal digits.": f"{value:016x}"
        for n, value in registers.items()
    }


def _vector_step(stream: Stream, a: bytes, b: bytes, c: bytes) -> tuple[str, bytes]:
    pairs, shift = list(zip(a, b, strict=True)), stream.between(1, 15)
    halves = (int.from_bytes((a + b)[at : at + 2], "big", signed=True) for at in range(0, 32, 2))
    steps = {
        "vperm {},{},{},{}": [(a + b)[each % 32] for each in c],
        "vsel {},{},{},{}": [x & ~z | y & z for x, y, z in zip(a, b, c, strict=True)],
        f"vsldoi {{}},{{}},{{}},{shift}": list((a + b)[shift : shift + 16]),
        "vmrglb {},{},{}": [each for pair in pairs[8:] for each in pair],
        "vavgub {},{},{}": [(x + y + 1) // 2 for x, y in pairs],
        "vaddsbs {},{},{}": [max(-128, min(127, _signed(x, 8) + _signed(y, 8))) for x, y in pairs],
        "vrlb {},{},{}": [x * 257 << y % 8 >> 8 for x, y in pairs],
        "vpkuhum {},{},{}": list(halves),
    }
    text = stream.choice(list(steps))
    return text, bytes(each & 255 for each in steps[text])


def _vectors(stream: Stream) -> Puzzle:
    registers = {f"v{n}": stream.bytes(16) for n in range(4)}
    start, code = [f"{name} = {value.hex(' ')}" for name, value in registers.items()], []
    for target in stream.shuffled(registers) + stream.sample(registers, 2):
        sources = stream.sample(registers, 3)
        text, registers[target] = _vector_step(stream, *map(registers.__getitem__, sources))
        code.append(text.format(target, *sources))
    text = f"A PPU has these vectors, from element 0 on:{fenced(start)}It runs:{fenced(code)}"
    return text, {
        f"What are then bytes {at} to {at + 3} of {target}? Answer in hexadecimal.": (
            registers[target][at : at + 4].hex(" ")
        )
        for at in range(0, 16, 4)
    }


def _words(stream: Stream) -> Puzzle:
    steps: list[tuple[int, int, int, int]] = []
    branches: list[tuple[int, bool]] = []
    words: list[int] = []
    for left in range(7, -1, -1):
        # Each step adds, then compares with a limit, and may branch over some later steps.
        term, limit = stream.between(-900, 900), stream.between(-400, 400)
        bit, skipped = stream.choice((0, 1)), min(left, stream.choice((1, 1, 2)))
        field, sense, factor = (
            stream.choice((0, 6, 7)),
            stream.chance(0.5),
            stream.choice((-3, 2, 3)),
        )
        words += [7 << 26 | 4 << 21 | 3 << 16 | factor & 0xFFFF]
        words += [14 << 26 | 3 << 21 | 4 << 16 | term & 0xFFFF]
        words += [11 << 26 | field << 23 | 3 << 16 | limit & 0xFFFF]
        words += [16 << 26 | (12 if sense else 4) << 21 | 4 * field + bit << 16 | 4 + 16 * skipped]
        steps.append((factor, term, limit, skipped))
        branches.append((bit, sense))

    def result(value: int) -> int:
        place = 0
        while place < len(steps):
            (factor, term, limit, skipped), (bit, sense) = steps[place], branches[place]
            value = value * factor + term
            place += 1 + skipped * ((value < limit, value > limit)[bit] == sense)
        return value

    data = b"".join(word.to_bytes(4, "big") for word in [*words, _RETURN])
    return f"A routine in a PS3 executable has these bytes:{hex_dump(data, 0x10230)}", {
        f"It is called with r3 = {value}. What does it return in r3, as a signed decimal?": (
            result(value)
        )
        for value in stream.sample(range(-300, 300), 5)
    }
