"""Values that have the pattern of a right one, and are not it."""

import re
import string
from collections.abc import Iterable

# Braces hold a flag. Otherwise a value has a digit, and is no label such as `sha256:`.
_VALUE = re.compile(r"(?<=\{)[\w-]+(?=\})|\b\d+(?:\.\d+)+\b|\b(?=[^\W\d]*+\d)\w++(?! ?[:=])")
_WORD = re.compile(r"\w+")
_HEXADECIMAL = re.compile(r"(0x)?([0-9a-fA-F]+)")


def _rotation(*alphabets: str) -> dict[int, int]:
    # No digit becomes 0, which would shorten a number.
    turned = "".join(letters[1:] + letters[0] for letters in alphabets)
    return str.maketrans(string.digits + "".join(alphabets), "1234567891" + turned)


_NEXT = _rotation(string.ascii_lowercase, string.ascii_uppercase)
_NEXT_HEXADECIMAL = _rotation("abcdef", "ABCDEF")


def values_in(text: str) -> list[re.Match[str]]:
    """The numbers, hashes and flags in a text, or else its words."""
    return list(_VALUE.finditer(text)) or list(_WORD.finditer(text))


def with_others(text: str, values: Iterable[re.Match[str]]) -> str:
    """The text with a lookalike in place of each of these."""
    pieces, at = [], 0
    for value in values:
        pieces += [text[at : value.start()], _lookalike(value[0])]
        at = value.end()
    return "".join([*pieces, text[at:]])


def dummy(leaf: object) -> object:
    """Other numbers, hashes and flags of the same pattern. Plain words and truth values stay."""
    if isinstance(leaf, str):
        return with_others(leaf, _VALUE.finditer(leaf))
    return leaf if leaf is None or isinstance(leaf, bool) else wrong(leaf)


def wrong(leaf: object) -> object:
    """A different value of the same type."""
    if isinstance(leaf, str):
        return with_others(leaf, values_in(leaf)[-1:]) if _WORD.search(leaf) else f"{leaf}x"
    if isinstance(leaf, bool):
        return not leaf
    if isinstance(leaf, int):
        return leaf + 1
    # Far enough to be outside any sensible tolerance.
    return leaf + max(1, abs(leaf) / 2) if isinstance(leaf, float) else 1


def candidates(leaf: object) -> object:
    """The right value among wrong ones."""
    listed = [wrong(leaf), leaf, wrong(wrong(leaf))]
    return " ".join(map(str, listed)) if isinstance(leaf, str) else listed


def _lookalike(word: str) -> str:
    if match := _HEXADECIMAL.fullmatch(word):
        return (match[1] or "") + match[2].translate(_NEXT_HEXADECIMAL)
    return turned if (turned := word.translate(_NEXT)) != word else word[:-1] + "x"
