"""The options that every maker of tasks takes, checked and combined."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast, get_args

from degenbench._errors import UsageError
from degenbench._folders import StrPath
from degenbench._material import Material
from degenbench._protocol import Kit
from degenbench._registry import KITS, kit_of, registered
from degenbench._task import Condition
from degenbench._variant import Variant, unknown
from degenbench._variant_file import choose_variant, read_variant_file

_SHORTEST_KEY = 16
_LONGEST_KEY = 1 << 20


@dataclass(frozen=True)
class Recipe:
    """Everything that defines a task, but for the seed."""

    family: str
    preset: str
    variant: Variant
    condition: Condition
    key: bytes | None
    material: Material
    sources: tuple[Path, ...] = field(compare=False)
    """The user's files that it was read from, which no output may replace."""


def known_kit(family: str) -> Kit[Any]:
    """The kit of a family that a user named."""
    if family not in (names := registered(KITS)):
        raise unknown("family", family, names)
    return kit_of(family)


def make_recipe(
    family: str,
    preset: str | None,
    settings: Mapping[str, object] | None,
    file: StrPath | None,
    condition: str,
    key: StrPath | bytes | None,
) -> Recipe:
    """The recipe for one family and one condition."""
    return make_recipes([family], preset, settings, file, _known_condition(condition), key)[0]


def make_recipes(
    families: Iterable[str],
    preset: str | None,
    settings: Mapping[str, object] | None,
    file: StrPath | None,
    conditions: str,
    key: StrPath | bytes | None,
) -> list[Recipe]:
    """A recipe for each family and condition. `conditions` is `all`, or names with commas."""
    kits = {family: known_kit(family) for family in families}
    names = get_args(Condition) if conditions == "all" else map(str.strip, conditions.split(","))
    chosen = dict.fromkeys(map(_known_condition, names))
    # Each is read once, because it may be a pipe.
    from_file, secret = {} if file is None else read_variant_file(Path(file)), _read_key(key)
    recipes: list[Recipe] = []
    for family, kit in kits.items():
        if "knowledge" in chosen and kit.questions is None:
            raise UsageError(f"the family {family} has no knowledge questions")
        name, variant, material, place = choose_variant(family, kit, preset, from_file, settings)
        sources = _files_among(file, key, place)
        recipes += (Recipe(family, name, variant, c, secret, material, sources) for c in chosen)
    return recipes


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
