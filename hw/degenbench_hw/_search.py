"""Searching for inputs that take a routine's rare branches, and for the globals that it changes."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence

from degenbench.kit import Stream
from degenbench_hw._coverage import Coverage
from degenbench_hw._inputs import mutated
from degenbench_hw._prototype import Prototype
from degenbench_hw._signature import Signature

_LEAST_TRIES, _MOST_TIMEOUTS = 100, 20
_MOST_TRIED_BYTES = 256 << 20
_MOST_PATCHES_OF_A_BRANCH, _MOST_PLACES = 48, 4
_MOST_CHANGED_WORDS = 1 << 16


class Search:
    """Runs inputs under `coverage`, and keeps those that do something new."""

    def __init__(
        self, coverage: Coverage, signature: Signature | Prototype, longest: int, seed: int = 0
    ) -> None:
        self.coverage, self._signature, self._longest = coverage, signature, longest
        self._stream = Stream(b"search %d" % seed)
        self.found: list[bytes] = []
        self.changed: set[int] = set()
        """The address of a byte in each word of the globals that was seen to change."""
        self._at_first = coverage.machine.written_pages()
        self._latest = dict(self._at_first)
        self._patches = deque[bytes]()
        self._patched = Counter[int]()
        self._compared: set[tuple[int, int, int]] = set()
        self._timeouts = 0

    def run(self, samples: Sequence[bytes], *, tries: int, most_found: int) -> None:
        """Try the samples, and then inputs made from all that has been of use."""
        for sample in samples:
            self._is_new(sample)
        for number in range(min(tries, _MOST_TRIED_BYTES // self._longest)):
            is_complete = not self.coverage.missing and number >= _LEAST_TRIES
            if is_complete or len(self.found) >= most_found or self._timeouts > _MOST_TIMEOUTS:
                return
            if self._patches and number % 4:
                data = self._patches.popleft()
            else:
                data = next_input(self._signature, samples, self.found, self._stream)
            if self._is_new(data := data[: self._longest]):
                self.found.append(data)

    def _is_new(self, data: bytes) -> bool:
        coverage = self.coverage
        before = coverage.total - len(coverage.missing), len(self.changed)
        (outcome,) = coverage.call_each([self._signature.arguments_for(coverage.machine, data)])
        self._timeouts += outcome.stop == "timeout"
        for branch, *numbers in sorted(coverage.operands - self._compared):
            if self._patched[branch] < _MOST_PATCHES_OF_A_BRANCH:
                patches = [*_patched(data, *numbers), *_patched(data, *reversed(numbers))]
                self._patches += patches
                self._patched[branch] += len(patches)
        self._compared |= coverage.operands
        if outcome.stop == "returned":
            self._note_changes()
        has_changed_more = len(self.changed) > before[1] and len(self.found) < _LEAST_TRIES
        return coverage.total - len(coverage.missing) > before[0] or has_changed_more

    def _note_changes(self) -> None:
        machine = self.coverage.machine
        for page, now in machine.written_pages().items():
            if now == self._latest.get(page) or len(self.changed) > _MOST_CHANGED_WORDS:
                continue
            self._latest[page], first = now, self._at_first.get(page) or machine.loaded_page(page)
            flipped = (int.from_bytes(now) ^ int.from_bytes(first)).to_bytes(len(now))
            self.changed.update(page + run.start() for run in re.finditer(b"[^\0]{1,4}", flipped))


def next_input(
    signature: Signature | Prototype,
    samples: Sequence[bytes],
    found: Sequence[bytes],
    stream: Stream,
) -> bytes:
    """A variation of a sample or of a find, or one from nothing."""
    # Beside real files, random bytes would only be turned away at the header.
    is_random = stream.chance(0.125 if samples else 0.5)
    if is_random or not (samples or found):
        return signature.random_input(stream)
    return mutated(samples if samples and (not found or stream.chance(0.5)) else found, stream)


def _patched(data: bytes, seen: int, wanted: int) -> Iterator[bytes]:
    """`data`, with a number that a branch compared replaced by what it was compared with."""
    for size in (8, 4, 2, 1):
        mask = (1 << 8 * size) - 1
        fits = all(
            n % (1 << 32) >> 8 * size in (0, 0xFFFF_FFFF >> 8 * size) for n in (seen, wanted)
        )
        spelt = [
            (number & mask).to_bytes(size) for number in (seen, wanted, wanted + 1, wanted - 1)
        ]
        for step in (1, -1) if fits and spelt[0] != spelt[1] else ():
            old, *news = (each[::step] for each in spelt)
            places = [found.start() for found in re.finditer(re.escape(old), data)]
            # A number that stands in many places says little about which one was compared.
            if 0 < len(places) <= _MOST_PLACES:
                yield from (data[:at] + new + data[at + size :] for at in places for new in news)
                return
