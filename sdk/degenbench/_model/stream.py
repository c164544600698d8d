"""The keyed random stream from which every task is drawn."""

import builtins
import hashlib
import hmac
import json
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


class Stream:
    """Random draws that depend on a secret alone, and are the same on every Python.

    `random` promises that for none of its integer methods. Fork a stream for each purpose, so
    that one more draw in one place changes nothing elsewhere.
    """

    def __init__(self, secret: builtins.bytes) -> None:
        self._secret = secret
        self._draws = 0

    def fork(self, label: str) -> "Stream":
        """An independent stream that depends on `label`, and not on the draws made so far."""
        return Stream(hmac.digest(self._secret, label.encode(), "sha256"))

    def bytes(self, count: int) -> builtins.bytes:
        """`count` random bytes."""
        self._draws += 1
        return hashlib.shake_256(self._secret + self._draws.to_bytes(8, "big")).digest(count)

    def token(self, length: int) -> str:
        """`length` random hexadecimal digits."""
        return self.bytes(length).hex()[:length]

    def between(self, low: int, high: int) -> int:
        """An integer from `low` to `high`, both included."""
        if low > high:
            raise ValueError(f"cannot draw between {low} and {high}")
        width = high - low + 1
        # With 128 spare bits the bias of the remainder is below 2**-128.
        return low + int.from_bytes(self.bytes(width.bit_length() // 8 + 17), "big") % width

    def chance(self, probability: float) -> bool:
        """True with the given probability."""
        return self.between(0, 2**53 - 1) < probability * 2**53

    def choice(self, options: Sequence[T]) -> T:
        """One of `options`."""
        return options[self.between(0, len(options) - 1)]

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        """`count` of `options` in random order, none of them twice."""
        pool = list(options)
        if not 0 <= count <= len(pool):
            raise ValueError(f"cannot draw {count} of {len(pool)} options")
        for index in range(count):
            other = self.between(index, len(pool) - 1)
            pool[index], pool[other] = pool[other], pool[index]
        return pool[:count]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        """All of `options` in random order."""
        pool = list(options)
        return self.sample(pool, len(pool))


def task_stream(family: str, seed: int, key: bytes | None) -> Stream:
    """The root stream of one task."""
    return Stream(hmac.digest(key or b"", json.dumps([family, seed]).encode(), "sha256"))
