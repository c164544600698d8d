"""Labelled ranges that never overlap."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import Generic, TypeVar

T = TypeVar("T")

_END = itemgetter(1)


class Spans(Generic[T]):
    """Ranges with the end excluded. Where two labels meet, the one added first holds."""

    __slots__ = ("_spans",)

    def __init__(self) -> None:
        self._spans: list[tuple[int, int, T]] = []

    def __iter__(self) -> Iterator[tuple[int, int, T]]:
        return iter(self._spans)

    def __bool__(self) -> bool:
        return bool(self._spans)

    def add(self, start: int, end: int, label: T) -> None:
        """Label what has no label yet."""
        for low, high in list(self.gaps(start, end)):
            first = last = bisect_right(self._spans, low, key=_END)
            if first and self._spans[first - 1][1:] == (low, label):
                first -= 1
                low = self._spans[first][0]
            if last < len(self._spans) and self._spans[last][::2] == (high, label):
                high = self._spans[last][1]
                last += 1
            self._spans[first:last] = [(low, high, label)]

    def within(self, start: int, end: int) -> Iterator[tuple[int, int, T]]:
        """The labelled parts of a range."""
        for index in range(bisect_right(self._spans, start, key=_END), len(self._spans)):
            low, high, label = self._spans[index]
            if max(low, start) >= end:
                return
            yield max(low, start), min(high, end), label

    def gaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The other parts."""
        for low, high, _ in self.within(start, end):
            if start < low:
                yield start, low
            start = high
        if start < end:
            yield start, end
