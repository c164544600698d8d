"""Making a task from a family, a variant and a seed."""

import hmac
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any, cast, get_args

from degenbench import _knowledge
from degenbench._errors import DegenbenchError, UsageError
from degenbench._folders import StrPath, new_folder
from degenbench._material import Material, digest_of
from degenbench._protocol import Draft, Kit
from degenbench._registry import KITS, kit_of, registered
from degenbench._stored import write_json
from degenbench._stream import task_stream
from degenbench._task import SEED_FILE, TASK_FILE, Condition, Description, SeedFile, Task, load
from degenbench._variant import Variant, unknown
from degenbench._variant_file import choose_variant
from degenbench._version import __version__
from degenbench.formats import hash_folder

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


def generate(
    family: str,
    *,
    seed: int,
    out: StrPath,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str = "independent",
    key: StrPath | bytes | None = None,
    force: bool = False,
) -> Task:
    """Write one task to the folder `out`.

    The parameters start from `preset`; the TOML file `variant` changes them, and then `set`.
    Either may name a file or folder of one's own as `material`.
    With `key`, a file or its bytes, nobody who lacks it can rebuild the task.
    """
    return build(make_recipe(family, preset, set, variant, condition, key), seed, out, force=force)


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
    """Check and combine the options that every maker of tasks takes."""
    kit = known_kit(family)
    if condition not in get_args(Condition):
        raise unknown("condition", condition, get_args(Condition))
    if condition == "knowledge" and kit.questions is None:
        raise UsageError(f"the family {family} has no knowledge questions")
    name, variant, material, place = choose_variant(family, kit, preset, file, settings)
    sources = _files_among(file, key, place)
    secret = _read_key(key)
    return Recipe(family, name, variant, cast(Condition, condition), secret, material, sources)


def make_recipes(
    families: Iterable[str],
    preset: str | None,
    settings: Mapping[str, object] | None,
    file: StrPath | None,
    conditions: str,
    key: StrPath | bytes | None,
) -> list[Recipe]:
    """A recipe for each family and condition. `conditions` is `all`, or names with commas."""
    names = get_args(Condition) if conditions == "all" else map(str.strip, conditions.split(","))
    chosen = list(dict.fromkeys(names))
    # Once, because the file may be a pipe.
    secret = _read_key(key)
    recipes = (
        make_recipe(name, preset, settings, file, c, secret) for name in families for c in chosen
    )
    return [replace(each, sources=(*each.sources, *_files_among(key))) for each in recipes]


def build(recipe: Recipe, seed: int, out: StrPath, *, force: bool = False) -> Task:
    """Write the task of one seed."""
    if type(seed) is not int or seed < 0:
        raise UsageError(f"a seed is a whole number from 0 up, not {seed!r}")
    kit = kit_of(recipe.family)
    stream = task_stream(recipe.family, seed, recipe.key)
    parameters = recipe.variant.model_dump(mode="json")
    identity = stream.fork(json.dumps([kit.generator_version, parameters], sort_keys=True))
    if material := digest_of(recipe.material) if recipe.material else None:
        identity = identity.fork(material)
    with new_folder(out, force=force, spare=recipe.sources) as folder:
        draft = Draft(
            variant=recipe.variant,
            stream=stream.fork("task"),
            public=folder / "public",
            private=folder / "private",
            material=recipe.material,
        )
        draft.public.mkdir()
        draft.private.mkdir()
        tools = _fill(kit, draft, recipe.condition)
        write_json(folder / SEED_FILE, SeedFile(seed=seed))
        description = Description(
            id=identity.fork(recipe.condition).token(20),
            instance=identity.token(20),
            family=recipe.family,
            preset=recipe.preset,
            variant=parameters,
            material=material,
            condition=recipe.condition,
            generator_version=kit.generator_version,
            checker_version=(
                _knowledge.CHECKER_VERSION
                if recipe.condition == "knowledge"
                else kit.checker_version
            ),
            tools={"degenbench": __version__, **tools},
            key_id=hmac.digest(recipe.key, b"key id", "sha256").hex()[:16] if recipe.key else None,
            files={file.path: file.sha256 for file in hash_folder(folder)},
        )
        write_json(folder / TASK_FILE, description)
    return load(out)


def _fill(kit: Kit[Any], draft: Draft[Any], condition: Condition) -> Mapping[str, str]:
    """Write both sides of the task, and return the versions of the tools used."""
    if condition == "knowledge" and kit.questions is not None:
        text = _knowledge.write(draft, kit.questions(draft.variant, draft.stream.fork("questions")))
        tools: Mapping[str, str] = {}
    else:
        generated = kit.generate(draft)
        names = ["instruction.md", "plan.md"] if condition == "guided" else ["instruction.md"]
        text = "\n".join(_task_text(kit.package, name, generated.blanks) for name in names)
        tools = generated.tools
    (draft.public / "instruction.md").write_bytes(text.encode())
    return tools


def _task_text(package: str, name: str, blanks: Mapping[str, str]) -> str:
    template = resources.files(package).joinpath(name).read_text(encoding="utf-8")
    try:
        return re.sub(r"\{\{(\w+)\}\}", lambda blank: blanks[blank[1]], template)
    except KeyError as error:
        raise DegenbenchError(f"{package}: the generator left {error} of {name} blank") from error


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
