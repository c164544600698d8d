"""Making a task from a family, a variant and a seed."""

import hmac
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from degenbench._base.folders import StrPath, remove_tree
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import folder_until_exit
from degenbench._base.stored import write_json
from degenbench._base.templates import fill_template
from degenbench._base.version import __version__
from degenbench._generating.chain import ChainOptions, write_cut, write_steps
from degenbench._generating.quiz import kit_for
from degenbench._generating.recipe import Recipe, TaskOptions, make_recipe
from degenbench._model.cut import Cut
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
    mode: str | None = None,
    max_step: int | None = None,
    step: int | None = None,
    earlier_instructions: bool = False,
    force: bool = False,
) -> Task:
    """Write one task to the folder `out`.

    The parameters start from `preset`; the TOML file `variant` changes them, and then `set`.
    Either may name a file or folder of one's own as `material`.
    With `key`, a file or its bytes, nobody who lacks it can rebuild the task.

    A chain's `mode` is `sequential`, which may end at `max_step`, or `flat`. A flat task is one
    `step`, and may repeat the `earlier_instructions`.
    """
    chain = ChainOptions(mode, max_step, earlier_instructions, step)
    recipe = make_recipe(family, TaskOptions(preset, set, variant, condition, key, chain), seed)
    return build(recipe, seed, out, force=force)


def ids_of(recipe: Recipe, seed: int) -> tuple[str, str]:
    """The `id` and the `instance` that the task of one seed will have."""
    made_from = [kit_of(recipe.family).generator_version, recipe.variant.model_dump(mode="json")]
    identity = task_stream(recipe.family, seed, recipe.key).fork(
        json.dumps(made_from, sort_keys=True)
    )
    if recipe.material_digest:
        identity = identity.fork(recipe.material_digest)
    named = (recipe.cut or Cut()).name_from
    return named(identity.fork(recipe.condition).token(20)), named(identity.token(20))


def build(recipe: Recipe, seed: int, out: StrPath, *, force: bool = False) -> Task:
    """Write the task of one seed."""
    with new_folder(out, force=force, spare=recipe.sources) as folder:
        if recipe.cut in (None, Cut()):
            _write(recipe, seed, folder)
        else:
            with _LATEST.whole(replace(recipe, cut=Cut()), seed) as whole:
                write_cut(whole, recipe.cut or Cut(), folder)
    return load(out)


class _LatestChain:
    """A seed's flat tasks are made in a row, so the chain that they are cut from is kept."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._case: tuple[Recipe, int, Path] | None = None

    @contextmanager
    def whole(self, recipe: Recipe, seed: int) -> Iterator[Task]:
        with self._turn:
            folder = folder_until_exit() / "chain"
            if self._case != (recipe, seed, folder):
                self._case = None
                remove_tree(folder)
                folder.mkdir()
                _write(recipe, seed, folder)
                self._case = recipe, seed, folder
            yield load(folder)


_LATEST = _LatestChain()


def _write(recipe: Recipe, seed: int, folder: Path) -> None:
    task_id, instance = ids_of(recipe, seed)
    kit, names = kit_for(recipe.family, recipe.condition), recipe.steps_of(seed)
    draft = Draft(
        variant=recipe.variant,
        stream=task_stream(recipe.family, seed, recipe.key).fork("task"),
        public=folder / "public",
        private=folder / "private",
        material=recipe.material,
    )
    draft.public.mkdir()
    draft.private.mkdir()

    def text_of(blanks: Mapping[str, object]) -> str:
        return "\n".join(fill_template(kit.package, n, blanks) for n in _TEXTS[recipe.condition])

    if names:
        generated = write_steps(kit, draft, names, text_of)
    else:
        generated = kit.generate(draft)
        (draft.public / "instruction.md").write_bytes(text_of(generated.blanks).encode())
    write_json(folder / SEED_FILE, SeedFile(seed=seed))
    description = Description(
        id=task_id,
        instance=instance,
        family=recipe.family,
        preset=recipe.preset,
        variant=recipe.variant.model_dump(mode="json"),
        material=recipe.material_digest,
        condition=recipe.condition,
        chain=Cut() if names else None,
        steps=tuple(names),
        generator_version=kit_of(recipe.family).generator_version,
        checker_version=kit.checker_version,
        tools={"degenbench": __version__, **generated.tools},
        key_id=hmac.digest(recipe.key, b"key id", "sha256").hex()[:16] if recipe.key else None,
        files={file.path: file.sha256 for file in hash_folder(folder)},
    )
    write_json(folder / TASK_FILE, description)
