"""Sets of numbers, held as sorted (start, end) pairs with the end excluded."""

from collections.abc import Iterable

Range = tuple[int, int]


def merged(ranges: Iterable[Range]) -> list[Range]:
    """The one spelling of a set: in order, with nothing empty, touching or overlapping."""
    result: list[Range] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif start < end:
            result.append((start, end))
    return result


def without(ranges: Iterable[Range], removed: Iterable[Range]) -> list[Range]:
    """What is in `ranges` and not in `removed`."""
    result: list[Range] = []
    holes = merged(removed)[::-1]
    for start, end in merged(ranges):
        while holes and holes[-1][0] < end:
            low, high = holes[-1]
            if start < low:
                result.append((start, low))
            start = max(start, high)
            if high > end:
                break
            holes.pop()
        if start < end:
            result.append((start, end))
    return result


def runs_of(numbers: Iterable[int]) -> list[Range]:
    """Single numbers as ranges."""
    return merged((number, number + 1) for number in numbers)


def total(ranges: Iterable[Range]) -> int:
    """How many numbers there are in ranges that do not overlap."""
    return sum(end - start for start, end in ranges)
