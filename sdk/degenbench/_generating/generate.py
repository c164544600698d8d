"""Making a task from a family, a variant and a seed."""

import hmac
import json
from collections.abc import Mapping

from degenbench._base.folders import StrPath
from degenbench._base.new_folder import new_folder
from degenbench._base.stored import write_json
from degenbench._base.templates import fill_template
from degenbench._base.version import __version__
from degenbench._generating.quiz import kit_for
from degenbench._generating.recipe import Recipe, TaskOptions, make_recipe
from degenbench._model.kit import Draft
from degenbench._model.registry import kit_of
from degenbench._model.stream import task_stream
from degenbench._model.task import (
    SEED_FILE,
    TASK_FILE,
    Condition,
    Description,
    SeedFile,
    Task,
    load,
)
from degenbench.formats import hash_folder

_TEXTS: dict[Condition, tuple[str, ...]] = {
    "independent": ("instruction.md",),
    "guided": ("instruction.md", "plan.md"),
    "knowledge": ("knowledge.md",),
}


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
    recipe = make_recipe(family, TaskOptions(preset, set, variant, condition, key), seed)
    return build(recipe, seed, out, force=force)


def ids_of(recipe: Recipe, seed: int) -> tuple[str, str]:
    """The `id` and the `instance` that the task of one seed will have."""
    made_from = [kit_of(recipe.family).generator_version, recipe.variant.model_dump(mode="json")]
    identity = task_stream(recipe.family, seed, recipe.key).fork(
        json.dumps(made_from, sort_keys=True)
    )
    if recipe.material_digest:
        identity = identity.fork(recipe.material_digest)
    return identity.fork(recipe.condition).token(20), identity.token(20)


def build(recipe: Recipe, seed: int, out: StrPath, *, force: bool = False) -> Task:
    """Write the task of one seed."""
    task_id, instance = ids_of(recipe, seed)
    kit, stream = (
        kit_for(recipe.family, recipe.condition),
        task_stream(recipe.family, seed, recipe.key),
    )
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
        generated = kit.generate(draft)
        texts = (fill_template(kit.package, n, generated.blanks) for n in _TEXTS[recipe.condition])
        (draft.public / "instruction.md").write_bytes("\n".join(texts).encode())
        write_json(folder / SEED_FILE, SeedFile(seed=seed))
        description = Description(
            id=task_id,
            instance=instance,
            family=recipe.family,
            preset=recipe.preset,
            variant=recipe.variant.model_dump(mode="json"),
            material=recipe.material_digest,
            condition=recipe.condition,
            generator_version=kit_of(recipe.family).generator_version,
            checker_version=kit.checker_version,
            tools={"degenbench": __version__, **generated.tools},
            key_id=hmac.digest(recipe.key, b"key id", "sha256").hex()[:16] if recipe.key else None,
            files={file.path: file.sha256 for file in hash_folder(folder)},
        )
        write_json(folder / TASK_FILE, description)
    return load(out)
