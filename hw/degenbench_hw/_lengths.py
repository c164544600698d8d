"""Finding the length of a pointer that declares none, by the names beside it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from operator import itemgetter

from degenbench import UsageError
from degenbench_hw._types import CType, Float, Integer, Length, Pointer

_LENGTH = re.compile(r"n|n[A-Z_].*|(?i:.*(len|length|size|count|bytes)|(num|avail|nmemb).*)")


def with_guessed_lengths(scope: Mapping[str, CType], *, are_parameters: bool) -> dict[str, CType]:
    """A function's parameters or a structure's members, with every length resolved."""
    names = list(scope)
    counts = [name for name in names if _is_length(name, scope[name], are_parameters)]
    guessed = dict(scope)
    for index, (name, kind) in enumerate(scope.items()):
        if not isinstance(kind, Pointer):
            continue
        for needed in kind.length.names if kind.length else ():
            if not _is_integer(scope.get(needed), are_parameters):
                raise UsageError(f"the length of {name} names {needed}, which is no integer there")
        if kind.length or name in counts or not counts:
            continue
        distances = {count: names.index(count) - index for count in counts}
        nearest = min(counts, key=lambda count: (distances[count] < 0, abs(distances[count])))
        count = next((count for count in counts if count.startswith(name)), nearest)
        is_beside = distances[count] == 1 or (count != nearest and count.startswith(name))
        # A string or a structure with a number somewhere near it is seldom an array.
        is_numbers = isinstance(kind.target, Integer | Float) and not kind.is_text
        if is_numbers or (kind.is_text and is_beside):
            length = Length((count,), itemgetter(count), True, has_slack=not is_beside)
            guessed[name] = replace(kind, length=length)
    return guessed


def _is_length(name: str, kind: CType, are_parameters: bool) -> bool:
    is_nameless_size = kind == Integer(0, is_signed=False) and re.fullmatch(r"arg\d+", name)
    return _is_integer(kind, are_parameters) and bool(is_nameless_size or _LENGTH.fullmatch(name))


def _is_integer(kind: CType | None, are_parameters: bool) -> bool:
    """A parameter may also point to its value, so that the routine can change it."""
    if are_parameters and isinstance(kind, Pointer) and not (kind.length or kind.is_bytes):
        kind = kind.target
    return isinstance(kind, Integer)
