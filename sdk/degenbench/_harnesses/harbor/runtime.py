"""The installed packages that a task needs, packed so that its containers use no package index."""

import json
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from degenbench._base.errors import Unavailable
from degenbench._harnesses.harbor.packing import write_tar

PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
"""Compiled modules are carried as they are, so the containers need this very version."""

# Our packages that no entry point names.
_OUR_LIBRARIES = ("degenbench_hw", "degenbench_native")
# These tell how and from where a package came to this machine.
_LOCAL_METADATA = ("INSTALLER", "RECORD", "REQUESTED", "direct_url.json", "uv_cache.json")


def write_runtime(path: Path, names: Iterable[str], extras: Iterable[str]) -> None:
    """Pack some distributions and all that they require, as a virtual environment's `lib`."""
    wanted = [(name, extra) for name in names for extra in ("", *extras)]
    files = {
        f"lib/{PYTHON}/site-packages/{name}": file
        for found in _with_requirements(wanted)
        for name, file in _files(found)
        if "__pycache__" not in name.split("/")
    }
    write_tar(path, files)


def _with_requirements(wanted: list[tuple[str, str]]) -> Iterable[Distribution]:
    """`wanted` has pairs of a distribution's name and an extra, which may be empty."""
    found: dict[str, Distribution] = {}
    seen = set()
    while wanted:
        spelt, extra = wanted.pop()
        if (name := canonicalize_name(spelt), extra) in seen:
            continue
        seen.add((name, extra))
        try:
            found[name] = distribution(name)
        except PackageNotFoundError as error:
            raise Unavailable(
                f"the export must carry {name}, which is missing; to get it: pip install {name}"
            ) from error
        for requirement in map(Requirement, found[name].requires or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                wanted += [(requirement.name, each) for each in ("", *requirement.extras)]
    return found.values()


def _files(found: Distribution) -> Iterator[tuple[str, Path]]:
    """Each file of a distribution, with its name in `site-packages`."""
    if found.read_text("RECORD") is None or found.files is None:
        raise Unavailable(
            f"{found.name} was installed without a list of its files, so the export cannot carry "
            "it; install degenbench with pip, in a virtual environment"
        )
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    editable = origin.get("dir_info", {}).get("editable", False)
    for file in found.files:
        if file.parts[0].endswith(".dist-info"):
            is_wanted = file.name not in _LOCAL_METADATA
        else:
            # Scripts lie outside; the loose files of an editable install point to its checkout.
            is_wanted = file.parts[0] != ".." and not (editable and len(file.parts) == 1)
        if is_wanted:
            yield file.as_posix(), Path(file.locate())
    if editable:
        yield from _checkout_files(found)


def _checkout_files(found: Distribution) -> Iterator[tuple[str, Path]]:
    """An editable install does not list its modules, so we ask the import system for them."""
    names = {
        found.name.replace("-", "_"),
        *(found.read_text("top_level.txt") or "").split(),
        *(point.module.partition(".")[0] for point in found.entry_points),
        *(_OUR_LIBRARIES if found.name == "degenbench" else ()),
    }
    for spec in filter(None, map(find_spec, names)):
        if spec.submodule_search_locations is None and spec.origin:
            yield Path(spec.origin).name, Path(spec.origin)
        for folder in map(Path, spec.submodule_search_locations or ()):
            for file in filter(Path.is_file, folder.rglob("*")):
                yield f"{spec.name}/{file.relative_to(folder).as_posix()}", file
