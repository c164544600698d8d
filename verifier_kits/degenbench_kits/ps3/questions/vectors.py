"""A worked question on AltiVec's rarer instructions, which it shows as bare words."""

import struct
from collections.abc import Iterable

from degenbench.kit import Puzzle, Stream, fenced, hex_dump

_PRIMARY_OPCODE = 4 << 26


def _lanes(kind: str, vector: bytes) -> tuple[int, ...]:
    """`kind` is a letter of `struct`, here and below."""
    return struct.unpack(f">{len(vector) // struct.calcsize(kind)}{kind}", vector)


def _modulo(kind: str, lanes: Iterable[int]) -> bytes:
    size = struct.calcsize(kind)
    return b"".join((it % 256**size).to_bytes(size, "big") for it in lanes)


def _saturated(kind: str, lanes: Iterable[int]) -> bytes:
    span = 256 ** struct.calcsize(kind)
    lowest = -span // 2 * kind.islower()
    return _modulo(kind, (max(lowest, min(lowest + span - 1, it)) for it in lanes))


def _sums(terms: Iterable[int], words: Iterable[int]) -> list[int]:
    """Each word plus the terms that lie in it."""
    share = len(terms := list(terms)) // 4
    return [word + sum(terms[n * share : (n + 1) * share]) for n, word in enumerate(words)]


def _products(kinds: str, a: bytes, b: bytes) -> list[int]:
    return [x * y for x, y in zip(_lanes(kinds[0], a), _lanes(kinds[1], b), strict=True)]


def _results(a: bytes, b: bytes, c: bytes) -> dict[int, bytes]:
    """By extended opcode. Those below 48 have a third operand."""
    whole, words, addends = int.from_bytes(a, "big"), _lanes("i", a), _lanes("i", b)
    high = list(zip(_products("hh", a, b), _lanes("h", c), strict=True))
    pairs = list(zip(_lanes("I", a), _lanes("I", b), strict=True))
    pixels = [x >> 9 & 0xFC00 | x >> 6 & 0x3E0 | x >> 3 & 31 for x in _lanes("I", a + b)]
    colours = [(x >> 15, x >> 10 & 31, x >> 5 & 31, x & 31) for x in _lanes("h", b)]
    halves = (0, sum(words[:2]) + addends[1], 0, sum(words[2:]) + addends[3])
    return {
        32: _saturated("h", ((x >> 15) + y for x, y in high)),  # vmhaddshs
        33: _saturated("h", ((x + 0x4000 >> 15) + y for x, y in high)),  # vmhraddshs
        34: _modulo("h", (x + y for x, y in high)),  # vmladduhm
        37: _modulo("i", _sums(_products("bB", a, b), _lanes("i", c))),  # vmsummbm
        39: _saturated("I", _sums(_products("HH", a, b), _lanes("I", c))),  # vmsumuhs
        264: _modulo("h", _products("bb", a, b)[1::2]),  # vmulosb
        270: _saturated("B", _lanes("h", a + b)),  # vpkshus
        206: _saturated("H", _lanes("I", a + b)),  # vpkuwus
        520: _modulo("h", _products("BB", a, b)[::2]),  # vmuleub
        782: _modulo("H", pixels),  # vpkpx
        846: _modulo("B", (it for colour in colours[:4] for it in colour)),  # vupkhpx
        974: _modulo("B", (it for colour in colours[4:] for it in colour)),  # vupklpx
        1036: (a + bytes(16))[b[15] >> 3 & 15 :][:16],  # vslo
        1100: (whole >> (b[15] & 0x78)).to_bytes(16, "big"),  # vsro
        1408: _modulo("I", (x >= y for x, y in pairs)),  # vsubcuw
        1608: _saturated("i", _sums(_lanes("h", a), addends)),  # vsum4shs
        1672: _saturated("i", halves),  # vsum2sws
        1800: _saturated("i", _sums(_lanes("b", a), addends)),  # vsum4sbs
        1928: _saturated("i", (0, 0, 0, sum(words) + addends[3])),  # vsumsws
    }


def vectors(stream: Stream) -> Puzzle:
    """No instruction reads another's result, so each one counts in full."""
    # Small numbers of both signs keep sums short, and saturate only now and then.
    sources = [
        _modulo("h", (stream.between(-most, most) for most in stream.shuffled((90, 9000) * 4)))
        for _ in range(4)
    ]
    code, results = [], []
    for target, opcode in enumerate(stream.sample(_results(*sources[:3]), 8), start=4):
        a, b, c = stream.sample(range(4), 3)
        results.append(_results(sources[a], sources[b], sources[c])[opcode])
        fields = (
            target << 21 | a * (opcode not in (846, 974)) << 16 | b << 11 | c * (opcode < 48) << 6
        )
        code.append(_PRIMARY_OPCODE | fields | opcode)
    start = (f"v{n} = {value.hex(' ', 2)}" for n, value in enumerate(sources))
    text = (
        f"A PPU has these vectors, from element 0 on:{fenced(start)}It runs these bytes:"
        f"{hex_dump(_modulo('I', code), 0x10230)}"
    )
    return text, {
        f"What are then bytes {at} to {at + 3} of each of v4 to v11? Give eight hexadecimal digits "
        "for each, with commas between.": ", ".join(it[at : at + 4].hex() for it in results)
        for at in range(0, 16, 4)
    }
