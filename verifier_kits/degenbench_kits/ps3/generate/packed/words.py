"""A game's made-up language, and the Huffman codes that are trained on it."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from degenbench.kit import Stream

SYMBOLS, SPARES = 272, 16
"""The bytes and sixteen lengths of matches; and further codes, which can stand for any symbol."""
NAME_BYTES = 96
"""The dictionary ends with so many bytes of names, in capitals."""

Spare = tuple[int, int]
"""A symbol, and how many of a thousand it is expected to be."""


@dataclass(frozen=True)
class Code:
    """A Huffman code, as the symbol and the length of each entry. A symbol can have two."""

    symbols: tuple[int, ...]
    lengths: bytes

    @property
    def bits(self) -> list[int]:
        """The canonical code of each entry."""
        codes, code, length = [0] * len(self.symbols), 0, 0
        for entry in sorted(range(len(codes)), key=self.lengths.__getitem__):
            code, length = code << self.lengths[entry] - length, self.lengths[entry]
            codes[entry], code = code, code + 1
        return codes


def draw_words(stream: Stream) -> tuple[bytes, ...]:
    """The commonest come first."""
    consonants, vowels = stream.sample(b"bcdfghklmnprstvwz", 12), b"aeiou"
    words = (
        bytes(
            (vowels if place % 2 else consonants)[byte % (5 if place % 2 else 12)]
            for place, byte in enumerate(stream.bytes(2 + (number + 12) // 24 + number % 4))
        )
        for number in range(120)
    )
    return tuple(dict.fromkeys(words))


def draw_names(stream: Stream) -> bytes:
    """No text has anything in common with them."""
    return bytes(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"[b % 37] for b in stream.bytes(NAME_BYTES))


def code_for_text(stream: Stream, words: Sequence[bytes], spares: Sequence[Spare]) -> Code:
    """For the letters of the language."""
    counts = Counter(b" ".join(words))
    return _code(stream, [2 + 8 * counts[byte] for byte in range(256)], spares)


def code_for_residues(stream: Stream, spares: Sequence[Spare]) -> Code:
    """For what filters leave: bytes near zero."""
    peak, fall = stream.between(900, 1400), stream.between(60, 72) / 100
    return _code(stream, [2 + int(peak * fall ** min(n, 256 - n)) for n in range(256)], spares)


def _code(stream: Stream, literals: list[int], spares: Sequence[Spare]) -> Code:
    usual = [*literals, *(12 + 400 // (1 + number) for number in range(SYMBOLS - 256))]
    further = ((symbol, 2 + share * sum(usual) // 1000) for symbol, share in spares)
    symbols, weights = zip(*stream.shuffled([*enumerate(usual), *further]), strict=True)
    noise = stream.bytes(len(symbols))
    trees = [(weight * (384 + noise[entry]), [entry]) for entry, weight in enumerate(weights)]
    lengths = bytearray(len(symbols))
    heapq.heapify(trees)
    while len(trees) > 1:
        (first, left), (second, right) = heapq.heappop(trees), heapq.heappop(trees)
        for entry in left + right:
            lengths[entry] += 1
        heapq.heappush(trees, (first + second, left + right))
    return Code(symbols, bytes(lengths))
