"""`export_harbor`: from families and seeds, or from stored tasks, to a task set."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from degenbench._base.entry_points import KITS, ORACLES, registered
from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath, remove_tree, require_outside
from degenbench._base.new_folder import new_folder
from degenbench._base.pool import map_in_chunks
from degenbench._base.version import __version__
from degenbench._generating.chain import ChainOptions
from degenbench._generating.quiz import kit_for
from degenbench._generating.recipe import Recipe, TaskOptions, cases_of, make_recipes
from degenbench._generating.seeds import chosen_seeds
from degenbench._generating.task_set import Target, families_and_tasks, give_up
from degenbench._harnesses.adapters.scores import known_reward
from degenbench._harnesses.harbor.keys import key_for, store_key
from degenbench._harnesses.harbor.runtime import PYTHON, write_runtime
from degenbench._harnesses.harbor.task_folder import ORGANISATION, Order, export_task, fill
from degenbench._model.task import Task
from degenbench.formats._hashing import hash_files

# Kits name Debian 12's packages, and its own Python is 3.11.
_DEFAULT_IMAGE = (
    "docker.io/library/debian:bookworm-slim"
    if PYTHON == "python3.11"
    else f"docker.io/library/python:{PYTHON.removeprefix('python')}-slim-bookworm"
)
_IMAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@-]*")

Source = tuple[Recipe, int] | Task


def export_harbor(
    *targets: Target,
    out: StrPath,
    seeds: Iterable[int] | None = None,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str = "independent",
    key: StrPath | bytes | None = None,
    mode: str | None = None,
    max_step: int | None = None,
    earlier_instructions: bool = False,
    base_image: str | None = None,
    network: bool = False,
    unkeyed: bool = False,
    reward: str = "passed",
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, str]:
    """Write a Harbor task set, and return each task's digest by the name of its folder in `out`.

    The targets are families (or `"all"`), made over `seeds` with the options of `generate`, or
    stored tasks. The agent reaches only its model, unless `network` opens the internet. Then the
    tasks need a key: without `key` or `unkeyed`, one is made and stored as `out` plus `.key`. The
    tasks are spread over `jobs` processes, or the workers of a Dask `scheduler`. `progress` gets
    (done, total). With `reward="progress"`, Harbor's reward is the partial credit.
    """
    if sys.platform != "linux":
        raise Unavailable("an export carries this machine's compiled modules; make it on Linux")
    image = _DEFAULT_IMAGE if base_image is None else base_image
    if not _IMAGE.fullmatch(image):
        raise UsageError(f"{image!r} is not the name of an image, such as debian:bookworm-slim")
    if not targets:
        raise UsageError("name a family, `all`, or task folders to export")
    families, stored = families_and_tasks(targets)
    chain = ChainOptions(mode, max_step, earlier_instructions)
    options = TaskOptions(preset, set, variant, condition, key, chain)
    if stored and (families or options or seeds is not None):
        raise UsageError(
            "stored tasks are exported as they are, without families, seeds or variants"
        )
    own_key = _own_key(stored, out, key, network, unkeyed)
    recipes = make_recipes(families, replace(options, key=own_key or key))
    sources: list[Source] = [*stored, *cases_of(recipes, chosen_seeds(seeds))]
    files = [file for recipe in recipes for file in recipe.sources]
    require_outside(out, *(task.path for task in stored))

    digests: dict[str, str] = {}
    with new_folder(out, force=force, spare=[*files, *(task.path for task in stored)]) as folder:
        (runtimes := folder / ".runtimes").mkdir()
        orders = list(_orders(sources, runtimes, folder, image, network, known_reward(reward)))
        work = map_in_chunks(export_task, orders, lost=give_up, jobs=jobs, scheduler=scheduler)
        with closing(work) as exported:
            for name, digest in exported:
                digests[name] = digest
                if progress:
                    progress(len(digests), len(orders))
        remove_tree(runtimes)
        _write_manifest(folder, sorted({*families, *(task.family for task in stored)}), digests)
        if own_key:
            store_key(own_key, out)
    return digests


def _own_key(
    stored: list[Task], out: StrPath, key: StrPath | bytes | None, network: bool, unkeyed: bool
) -> Path | bytes | None:
    if unkeyed and key is not None:
        raise UsageError("pass --key or --unkeyed, not both")
    if not network or unkeyed or key is not None:
        return None
    for task in stored:
        if task.key_id is None:
            raise UsageError(
                f"{task.path} has no key, so an agent with the network could rebuild its truth; "
                "generate it with --key, or pass --unkeyed"
            )
    return None if stored else key_for(out)


def _orders(
    sources: list[Source], runtimes: Path, out: Path, image: str, network: bool, reward: str
) -> Iterator[Order]:
    """Pack each different runtime once, for all the tasks that need it."""
    points = (registered(KITS), registered(ORACLES))
    packed: dict[object, tuple[Path, str]] = {}
    owners: dict[str, frozenset[str]] = {}
    for source in sources:
        origin = source if isinstance(source, Task) else source[0]
        family = origin.family
        extras = tuple(kit_for(family, origin.condition).extras)
        if family not in owners:
            found = (group[family].dist for group in points if family in group)
            owners[family] = frozenset({"degenbench", *(each.name for each in found if each)})
        if (owners[family], extras) not in packed:
            path = runtimes / str(len(packed)) / "runtime.tar.gz"
            path.parent.mkdir()
            write_runtime(path, owners[family], extras)
            packed[owners[family], extras] = path, hash_files([path])[0]
        runtime, sha256 = packed[owners[family], extras]
        yield Order(
            source=source.path if isinstance(source, Task) else source,
            out=out,
            base_image=image,
            network=network,
            reward=reward,
            runtime=runtime,
            runtime_sha256=sha256,
        )


def _write_manifest(folder: Path, families: list[str], digests: Mapping[str, str]) -> None:
    head = fill("dataset.toml", name=f"{ORGANISATION}/{'-'.join(families)}", version=__version__)
    # By name, so that the order does not tell the seeds.
    entries = (
        fill("dataset-entry.toml", name=f"{ORGANISATION}/{name}", digest=digest)
        for name, digest in sorted(digests.items())
    )
    (folder / "dataset.toml").write_bytes("\n".join([head, *entries]).encode())
