"""The options that every maker of tasks takes, checked and combined."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast, get_args

from degenbench._base.entry_points import KITS, registered
from degenbench._base.errors import UsageError, unknown
from degenbench._base.folders import StrPath
from degenbench._generating.chain import ChainOptions, step_names
from degenbench._generating.material import Material, digest_of
from degenbench._generating.variant_file import choose_variant, read_variant_file
from degenbench._model.cut import Cut
from degenbench._model.kit import Chain, Kit
from degenbench._model.registry import kit_of
from degenbench._model.stream import task_stream
from degenbench._model.task import Condition
from degenbench._model.variant import Variant

_PART_OF_A_MIX = re.compile(r"([^:\s]+)\s*(?::\s*([0-9]{1,3}))?")
_SHORTEST_KEY = 16
_LONGEST_KEY = 1 << 20


@dataclass(frozen=True)
class TaskOptions:
    """What a caller asks of the tasks to be made, as given. `generate` explains each option."""

    preset: str | None = None
    """A name, or a mix such as `easy:1,hard:2`."""
    set: Mapping[str, object] | None = None
    variant: StrPath | None = None
    condition: str | Sequence[str] = "independent"
    """`all`, or names: as a list, or with commas."""
    key: StrPath | bytes | None = None
    chain: ChainOptions = field(default_factory=ChainOptions)

    def __bool__(self) -> bool:
        given = self.preset, self.set, self.variant, self.key, self.chain
        return any(given) or self.condition != "independent"


@dataclass(frozen=True)
class Recipe:
    """Everything that defines a task, but for the seed: the options, read and checked."""

    family: str
    preset: str
    variant: Variant
    condition: Condition
    key: bytes | None
    material: Material
    sources: tuple[Path, ...] = field(compare=False)
    """The user's files that it was read from, which no output may replace."""
    share: tuple[range, int] = (range(1), 1)
    """In a mix of presets: it makes the seeds that leave these remainders by this number."""
    chain: ChainOptions | None = None
    """None unless its tasks have steps."""
    cut: Cut | None = None
    """Which of a chain's tasks it makes. That depends on the seed, so `cases_of` sets it."""

    def steps_of(self, seed: int) -> Sequence[str]:
        """The names of all steps of the chain that a seed gives."""
        stream = task_stream(self.family, seed, self.key).fork("steps")
        return step_names(self.family, self.variant, stream) if self.chain is not None else ()

    @cached_property
    def material_digest(self) -> str | None:
        """None without material."""
        return digest_of(self.material) if self.material else None


def known_kit(family: str) -> Kit[Any]:
    """The kit of a family that a user named."""
    if family not in (names := registered(KITS)):
        raise unknown("family", family, names)
    return kit_of(family)


def make_recipe(family: str, options: TaskOptions, seed: int = 0) -> Recipe:
    """The recipe for one family and one condition. Of a mix, `seed` picks the preset."""
    _known_condition(str(options.condition))
    options.chain.require_one_task()
    return next(cases_of(make_recipes([family], options), [seed]))[0]


def make_recipes(families: Iterable[str], options: TaskOptions) -> list[Recipe]:
    """A recipe for each family, preset and condition."""
    kits = {family: known_kit(family) for family in families}
    given = options.condition if isinstance(options.condition, str) else ",".join(options.condition)
    names = get_args(Condition) if given == "all" else given.split(",")
    chosen = dict.fromkeys(_known_condition(name.strip()) for name in names)
    # Each is read once, because it may be a pipe.
    from_file = {} if options.variant is None else read_variant_file(Path(options.variant))
    secret = _read_key(options.key)
    chains = {family for family, kit in kits.items() if isinstance(kit, Chain)}
    if options.chain and not (chains and chosen.keys() - {"knowledge"}):
        raise UsageError("modes and steps are for chains, and not for their knowledge questions")
    recipes: list[Recipe] = []
    for family, kit in kits.items():
        if "knowledge" in chosen and kit.questions is None:
            raise UsageError(f"the family {family} has no knowledge questions")
        for preset, share in _mix(options.preset, kit):
            name, variant, material, place = choose_variant(
                family, kit, preset, from_file, options.set
            )
            sources = _files_among(options.variant, options.key, place)
            for each in chosen:
                chain = options.chain if family in chains and each != "knowledge" else None
                recipes.append(
                    Recipe(family, name, variant, each, secret, material, sources, share, chain)
                )
    return recipes


def cases_of(recipes: Sequence[Recipe], seeds: Iterable[int]) -> Iterator[tuple[Recipe, int]]:
    """Seed by seed, each with the recipes that make it. A seed keeps its preset in any set."""
    for seed in seeds:
        if type(seed) is not int or seed < 0:
            raise UsageError(f"a seed is a whole number from 0 up, not {seed!r}")
        for recipe in (each for each in recipes if seed % each.share[1] in each.share[0]):
            if recipe.chain is None:
                yield recipe, seed
            else:
                cuts = recipe.chain.cuts(len(recipe.steps_of(seed)))
                yield from ((replace(recipe, cut=cut), seed) for cut in cuts)


def _mix(given: str | None, kit: Kit[Any]) -> Iterator[tuple[str | None, tuple[range, int]]]:
    if given is None or given in kit.presets:
        yield given, (range(1), 1)
        return
    parts = [_PART_OF_A_MIX.fullmatch(part.strip()) for part in given.split(",")]
    weights = {part[1]: int(part[2] or 1) for part in parts if part}
    if len(weights) < len(parts) or not (total := sum(weights.values())):
        raise UsageError(
            f"a mix names each preset once, with a whole number up to 999, "
            f"as in easy:1,hard:2; not {given!r}"
        )
    start = 0
    for name, weight in weights.items():
        yield name, (range(start, start := start + weight), total)


def _known_condition(name: str) -> Condition:
    if name not in get_args(Condition):
        raise unknown("condition", name, get_args(Condition))
    return cast(Condition, name)


def _files_among(*given: StrPath | bytes | None) -> tuple[Path, ...]:
    return tuple(Path(each) for each in given if each and not isinstance(each, bytes))


def _read_key(key: StrPath | bytes | None) -> bytes | None:
    if key is None:
        return None
    if not isinstance(key, bytes):
        try:
            with Path(key).open("rb") as file:
                key = file.read(_LONGEST_KEY + 1)
        except OSError as error:
            raise UsageError(f"cannot read the key file {key!s}: {error.strerror}") from error
    # An editor that adds a BOM or a final newline must not change the held-out set.
    secret = key.removeprefix(b"\xef\xbb\xbf").strip()
    if len(secret) < _SHORTEST_KEY or len(key) > _LONGEST_KEY:
        raise UsageError(
            f"a key has {_SHORTEST_KEY} to {_LONGEST_KEY:,} bytes; "
            "make one with: openssl rand -hex 32 > FILE"
        )
    return secret
