"""A game's made-up language, and the Huffman codes that are trained on it."""

import heapq
from collections import Counter
from collections.abc import Sequence

from degenbench.kit import Stream

SYMBOLS = 272
"""The bytes, and then sixteen lengths of matches."""
NAME_BYTES = 96
"""The dictionary ends with so many bytes of names, in capitals."""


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


def lengths_for_text(stream: Stream, words: Sequence[bytes]) -> bytes:
    """The length of each symbol's code."""
    counts = Counter(b" ".join(words))
    return _lengths(stream, [2 + 8 * counts[byte] for byte in range(256)])


def lengths_for_residues(stream: Stream) -> bytes:
    """For what filters leave: bytes near zero."""
    peak, fall = stream.between(900, 1400), stream.between(60, 72) / 100
    return _lengths(stream, [2 + int(peak * fall ** min(n, 256 - n)) for n in range(256)])


def codes_of(lengths: bytes, *, descending: bool) -> list[int]:
    """The canonical codes. Among those of one length, symbols go up or else down."""
    order = sorted(range(SYMBOLS), key=lambda each: (lengths[each], -each if descending else each))
    codes, code, length = [0] * SYMBOLS, 0, 0
    for symbol in order:
        code, length = code << lengths[symbol] - length, lengths[symbol]
        codes[symbol], code = code, code + 1
    return codes


def _lengths(stream: Stream, literals: list[int]) -> bytes:
    weights = [*literals, *(12 + 400 // (1 + number) for number in range(SYMBOLS - 256))]
    noise = stream.bytes(SYMBOLS)
    trees = [(weight * (384 + noise[symbol]), [symbol]) for symbol, weight in enumerate(weights)]
    lengths = bytearray(SYMBOLS)
    heapq.heapify(trees)
    while len(trees) > 1:
        (first, left), (second, right) = heapq.heappop(trees), heapq.heappop(trees)
        for symbol in left + right:
            lengths[symbol] += 1
        heapq.heappush(trees, (first + second, left + right))
    return bytes(lengths)
