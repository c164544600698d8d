"""Comparing two routines on many inputs, and shrinking the first on which they differ."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, tee
from typing import Any, NamedTuple

from degenbench import Unavailable
from degenbench_hw._comparison import Comparison, Difference
from degenbench_hw._equality import Tolerance
from degenbench_hw._executable import Function
from degenbench_hw._guest import HEAP_IS_FULL
from degenbench_hw._inputs import simpler
from degenbench_hw._machine import Machine
from degenbench_hw._outcome import Outcome
from degenbench_hw._prototype import Prototype
from degenbench_hw._signature import Signature

Routine = tuple[Machine, Function]

_MOST_SHRINKING_CALLS = 20_000
_MOST_HELD_BYTES = 256 << 20
_FIRST_BATCH, _LARGEST_BATCH = 16, 512
_MOST_FLUKES = 5
# Each failure may cost an emulator's start, so a routine that hardly ever returns is given up.
_HOPELESS_SKIPS, _HOPELESS_RATIO = 200, 10


class _Case(NamedTuple):
    data: bytes
    original: Outcome
    candidate: Outcome


def compare(
    original: Routine,
    candidate: Routine,
    signature: Signature | Prototype,
    inputs: Iterable[bytes],
    *,
    ignore: Collection[str] = (),
) -> Comparison:
    """Call both routines on each input, up to the first on which they differ.

    A difference counts once it shows again on fresh machines. `ignore` names aspects, globals and
    imports to leave out.
    """
    if isinstance(signature, Prototype):
        narrower = min(machine.executable.pointer_bytes for machine, _ in (original, candidate))
        signature = replace(signature, long_bytes=narrower)
    return _Comparing(_Pair(original, candidate, signature, ignore), iter(inputs)).run()


@dataclass(frozen=True)
class _Pair:
    original: Routine
    candidate: Routine
    signature: Signature | Prototype
    ignore: Collection[str]

    def cases(self, inputs: Iterable[bytes]) -> Iterator[_Case]:
        own, *copies = tee(inputs, 3)
        sides = zip((self.original, self.candidate), copies, strict=True)
        return map(_Case, own, *(self.signature.outcomes(*side, copy) for side, copy in sides))

    def afresh(self, inputs: Sequence[bytes], *, restart: bool = False) -> _Case:
        """The last of these calls, made from the first state."""
        for machine, _ in (self.original, self.candidate):
            machine.restart() if restart else machine.reset()
        return deque(self.cases(inputs), maxlen=1)[0]

    def parts(self, case: _Case) -> list[tuple[str, Any, Any]]:
        """What differs. Nothing does where the original did not return."""
        _, first, second = case
        if first.stop != "returned":
            return []
        if second.stop != "returned":
            return [("stop", first.stop, f"{second.stop}: {second.detail}")]
        parts = list(self.signature.differences(first, second))
        if first.calls or second.calls:
            parts += self._calls(first, second)
        if first.strays != second.strays:
            parts.append(("strays", first.strays, second.strays))
        if not set(second.clobbered) <= set(first.clobbered):
            parts.append(("registers", first.clobbered, second.clobbered))
        return [part for part in parts if _aspect(part[0]) not in self.ignore]

    def _calls(self, *outcomes: Outcome) -> Iterator[tuple[str, Any, Any]]:
        signature = self.signature
        tolerance = signature.tolerance if isinstance(signature, Prototype) else Tolerance()
        first, second = ([c for c in each.calls if c.name not in self.ignore] for each in outcomes)
        for index in range(max(len(first), len(second))):
            one, other = (calls[index : index + 1] for calls in (first, second))
            sides = ([[call.name, *call.arguments] for call in each] for each in (one, other))
            if any(tolerance.differences("", *sides)):
                told = [str(each[0]) if each else "none" for each in (one, other)]
                yield f"calls[{index}]", told[0], told[1]
                return


class _Comparing:
    """Both routines keep their state from call to call, and lose it together."""

    def __init__(self, pair: _Pair, inputs: Iterator[bytes]) -> None:
        self._pair, self._inputs = pair, inputs
        self._waiting = deque[bytes]()
        self._history: list[bytes] = []
        self._causes = Counter[str]()
        self._compared = self._flukes = 0

    def run(self) -> Comparison:
        size, difference = _FIRST_BATCH, None
        while not (difference or self._is_hopeless()) and (batch := self._batch(size)):
            done = self._compared + self._causes.total()
            if suspect := self._first_suspect(batch):
                position = self._compared + self._causes.total()
                self._waiting.extendleft(reversed(batch[position - done + 1 :]))
                difference = self._confirmed(position, suspect)
            size = min(2 * size, _LARGEST_BATCH)
        causes = self._causes.most_common(3)
        why = "; ".join(f"{count:,} times " * (len(causes) > 1) + cause for cause, count in causes)
        return Comparison(self._compared, self._causes.total(), why, difference)

    def _is_hopeless(self) -> bool:
        return self._causes.total() >= max(_HOPELESS_SKIPS, _HOPELESS_RATIO * self._compared)

    def _batch(self, size: int) -> list[bytes]:
        if sum(map(len, self._history)) > _MOST_HELD_BYTES:
            self._history = []
            for machine, _ in (self._pair.original, self._pair.candidate):
                machine.reset()
        batch, room = list[bytes](), _MOST_HELD_BYTES // self._pair.signature.room(0)
        held = 0
        while len(batch) < min(size, room) and held < _MOST_HELD_BYTES:
            data = self._waiting.popleft() if self._waiting else next(self._inputs, None)
            if data is None:
                break
            batch.append(data)
            held += 16 * len(data)
        return batch

    def _first_suspect(self, batch: Sequence[bytes]) -> _Case | None:
        pair = self._pair
        firsts = zip(batch, pair.signature.outcomes(*pair.original, batch), strict=True)
        for has_returned, group in groupby(firsts, key=lambda each: each[1].stop == "returned"):
            inputs, outcomes = zip(*group, strict=True)
            if not has_returned:
                self._causes.update(outcome.detail for outcome in outcomes)
                self._history = []
                pair.candidate[0].reset()
                continue
            for case in map(
                _Case, inputs, outcomes, pair.signature.outcomes(*pair.candidate, inputs)
            ):
                if pair.parts(case):
                    return case
                self._compared += 1
                self._history.append(case.data)
        return None

    def _confirmed(self, index: int, suspect: _Case) -> Difference | None:
        """None if the emulator or the harness was to blame. The input is then dealt with."""
        pair, data, history = self._pair, suspect.data, self._history
        case, after, self._history = pair.afresh([data], restart=True), 0, [data]
        if history and not pair.parts(case) and HEAP_IS_FULL not in suspect.candidate.detail:
            case, after, self._history = (
                pair.afresh([*history, data]),
                len(history),
                [*history, data],
            )
        if case.original.stop != "returned":
            self._causes[case.original.detail] += 1
            self._history = []
            pair.candidate[0].reset()
            return None
        self._compared += 1
        if pair.parts(case):
            case = case if after else _shrink(pair, case)
            parts = tuple(pair.parts(case))
            aspects = tuple(dict.fromkeys(_aspect(path) for path, *_ in parts))
            return Difference(index, data, case.data, aspects, *case[1:], parts, after)
        self._flukes += HEAP_IS_FULL not in suspect.candidate.detail
        if self._flukes > _MOST_FLUKES:
            raise Unavailable("differences keep showing only once, so the emulator is not steady")
        return None


def _aspect(path: str) -> str:
    """The parameter or global that a path starts from."""
    return re.split(r"->|\[|\.(?!\d)", path)[0]


def _shrink(pair: _Pair, found: _Case) -> _Case:
    """Take the first simpler input that still differs, until none does or the budget is spent."""
    budget = min(_MOST_SHRINKING_CALLS, _MOST_HELD_BYTES // pair.signature.room(len(found.data)))
    has_state = any(outcome.globals or outcome.calls for outcome in found[1:])
    best, shrinking = found, True
    while shrinking and budget > 0:
        shrinking, inputs = False, simpler(best.data)
        for case in (pair.afresh([data]) for data in inputs) if has_state else pair.cases(inputs):
            # A time-out is slow, and so is a reset, so each uses up more of the budget.
            timeouts = sum(outcome.stop == "timeout" for outcome in case[1:])
            budget -= 1 + 20 * has_state + timeouts * _MOST_SHRINKING_CALLS // 10
            if shrinking := bool(pair.parts(case)):
                best = case
            if shrinking or budget <= 0:
                break
    again = pair.afresh([best.data])
    return again if pair.parts(again) else found
