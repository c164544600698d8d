"""When two values count as the same."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from degenbench import UsageError
from degenbench_hw._values import Single, packed


@dataclass(frozen=True)
class Tolerance:
    """How far floats may differ. By default not even in the sign of a zero. All NaNs are one."""

    ulps: int = 0
    """Units in the last place: steps from one `float` or `double` to the next."""
    absolute: float = 0

    def __post_init__(self) -> None:
        if not (self.ulps >= 0 and 0 <= self.absolute < math.inf):
            raise UsageError("a tolerance is 0 or more, and finite")

    def differences(self, path: str, first: Any, second: Any) -> Iterator[tuple[str, Any, Any]]:
        """The innermost parts of two values that differ, each with its path."""
        if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
            for name in first:
                yield from self.differences(f"{path}.{name}", first[name], second[name])
        elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
            for index, pair in enumerate(zip(first, second, strict=True)):
                yield from self.differences(f"{path}[{index}]", *pair)
        elif isinstance(first, float) and isinstance(second, float):
            if not self._allows(first, second):
                yield path, first, second
        elif first != second:
            yield path, first, second

    def _allows(self, first: float, second: float) -> bool:
        if not (math.isfinite(first) and math.isfinite(second)):
            return first == second or (math.isnan(first) and math.isnan(second))
        size = 4 if isinstance(first, Single) else 8
        if packed(first, size) == packed(second, size):
            return True
        is_near = abs(first - second) <= self.absolute
        steps = abs(_rank(first, size) - _rank(second, size))
        return bool(self.ulps or self.absolute) and (is_near or steps <= self.ulps)


def _rank(number: float, size: int) -> int:
    rank = int.from_bytes(packed(abs(number), size), "big")
    return -rank if number < 0 else rank
