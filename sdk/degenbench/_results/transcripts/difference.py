"""Two runs side by side. The page's script `compare.js` aligns their steps by the same rule."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal

from degenbench._base.stored import Document, Value
from degenbench._results.transcripts.transcript import Step, Transcript

_MOST_PAIRS_TRIED = 4_000_000
_TIME_IN_A_LISTING = re.compile(r"(?<=\d )[A-Z][a-z]{2} [ \d]\d \d\d:\d\d(?= )", re.ASCII)


class Pair(Value):
    """A step of each run, by its place. They differ in their `output`, or already in `action`."""

    first: int | None
    second: int | None
    differs: Literal["action", "output"] | None


class Parting(Value):
    """Where two runs first differ: a pair's place, and the first unequal line of each side."""

    pair: int
    first: str
    second: str


class RunDifference(Document):
    """The result of `diff_runs`. Each table has only what differs, as the two values by name."""

    first: Transcript
    second: Transcript
    pairs: tuple[Pair, ...]
    parting: Parting | None
    checks: dict[str, tuple[str, str]]
    files: dict[str, tuple[str, str]]
    settings: dict[str, tuple[str, str]]
    costs: dict[str, tuple[str, str]]


def difference_of(first: Transcript, second: Transcript) -> RunDifference:
    """Where any step calls a tool, words alone do not make two runs part."""
    runs = first, second
    actions = [[_plain(_action(step), run) for step in run.steps] for run in runs]
    outputs = [[_plain(_output(step), run) for step in run.steps] for run in runs]
    has_calls = any(step.tool for run in runs for step in run.steps)
    pairs, parting = list[Pair](), None
    for places in _aligned(*actions):
        did, saw = (
            ["" if n is None else side[n] for side, n in zip(texts, places, strict=True)]
            for texts in (actions, outputs)
        )
        is_other = None in places or did[0] != did[1]
        differs: Literal["action", "output"] | None = (
            "action" if is_other else "output" if saw[0] != saw[1] else None
        )
        is_call = any(n is not None and r.steps[n].tool for r, n in zip(runs, places, strict=True))
        if differs and not parting and (is_call or not has_calls):
            lines = zip_longest(
                *(it.split("\n") for it in (did if is_other else saw)), fillvalue=""
            )
            one, other = next((pair for pair in lines if pair[0] != pair[1]), ("", ""))
            parting = Parting(pair=len(pairs), first=one, second=other)
        pairs.append(Pair(first=places[0], second=places[1], differs=differs))
    return RunDifference(
        first=first,
        second=second,
        pairs=tuple(pairs),
        parting=parting,
        checks=_differing(*({it.name: it.status for it in run.checks} for run in runs)),
        files=_differing(*({it.path: it.sha256 or it.kind for it in run.files} for run in runs)),
        settings=_differing(first.settings, second.settings),
        costs=_differing(first.costs, second.costs),
    )


def _action(step: Step) -> str:
    return "\n".join(filter(None, [step.input, step.script])) if step.tool else step.message


def _output(step: Step) -> str:
    """The world's logs say what a step brought about only where it has no output of its own."""
    return step.output or "\n".join("  ".join(row) for it in step.world for row in it.rows)


def _plain(text: str, run: Transcript) -> str:
    """Every world has its own folder, ports and time of making, and that is no difference."""
    text = _TIME_IN_A_LISTING.sub("TIME", text)
    return re.sub(r"[\w-]+", lambda word: run.places.get(word[0], word[0]), text, flags=re.ASCII)


def _aligned(one: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int | None, int | None]]:
    """Along a longest common subsequence. The steps between its items are paired in turn."""
    left = right = 0
    for until_left, until_right in [*_common(one, other), (len(one), len(other))]:
        yield from zip_longest(range(left, until_left), range(right, until_right))
        if until_left < len(one):
            yield until_left, until_right
        left, right = until_left + 1, until_right + 1


def _common(one: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int, int]]:
    if len(one) * len(other) > _MOST_PAIRS_TRIED:
        return
    longest = [[0] * (len(other) + 1) for _ in range(len(one) + 1)]
    for i in reversed(range(len(one))):
        row, below = longest[i], longest[i + 1]
        for j in reversed(range(len(other))):
            row[j] = below[j + 1] + 1 if one[i] == other[j] else max(below[j], row[j + 1])
    i = j = 0
    while i < len(one) and j < len(other):
        if one[i] == other[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i + 1][j] >= longest[i][j + 1]:
            i += 1
        else:
            j += 1


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    both = {name: (one.get(name, ""), other.get(name, "")) for name in {**one, **other}}
    return {name: pair for name, pair in both.items() if pair[0] != pair[1]}
