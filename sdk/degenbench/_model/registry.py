"""Each family's kit and oracle, by its name."""

from functools import cache
from typing import Any

from degenbench._base.entry_points import KITS, ORACLES, load_entry
from degenbench._base.errors import DegenbenchError
from degenbench._model.kit import Kit, Oracle


@cache
def kit_of(family: str) -> Kit[Any]:
    """The kit of a family."""
    kit = load_entry(KITS, family)
    if not isinstance(kit, Kit):
        raise DegenbenchError(f"{KITS} entry {family!r} is not a degenbench.kit.Kit")
    return kit


@cache
def oracle_of(family: str) -> Oracle:
    """The oracle of a family."""
    oracle = load_entry(ORACLES, family)
    if not isinstance(oracle, Oracle):
        raise DegenbenchError(f"{ORACLES} entry {family!r} is not a degenbench.kit.Oracle")
    return oracle
