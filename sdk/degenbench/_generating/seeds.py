"""Which seeds a caller means."""

import re
from collections.abc import Iterable
from itertools import islice

from degenbench._base.errors import UsageError

DEFAULT_SEEDS = "0:10"

_MOST_SEEDS = 100_000


def parse_seeds(text: str) -> range:
    """Read `A:B`, with B excluded, or one seed."""
    if not (match := re.fullmatch(r"([0-9]{1,100})(?::([0-9]{1,100}))?", text.strip())):
        raise UsageError(f"--seeds takes A:B, such as 0:200, or one seed; not {text!r}")
    return range(int(match[1]), int(match[2] or int(match[1]) + 1))


def chosen_seeds(seeds: Iterable[int] | None) -> list[int]:
    """Each seed once. None stands for the default."""
    chosen = list(islice(parse_seeds(DEFAULT_SEEDS) if seeds is None else seeds, _MOST_SEEDS + 1))
    if not chosen:
        raise UsageError("there are no seeds; in A:B, B is excluded")
    if len(chosen) > _MOST_SEEDS:
        raise UsageError(f"one call takes 1 to {_MOST_SEEDS:,} seeds; split them up")
    return list(dict.fromkeys(chosen))
