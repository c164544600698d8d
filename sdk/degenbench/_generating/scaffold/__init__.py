"""`degenbench new`: a small family that works, to grow one's own from."""

import re
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from importlib.util import find_spec
from pathlib import Path
from string import Template

from degenbench._base.entry_points import KITS, registered
from degenbench._base.errors import UsageError
from degenbench._base.new_folder import new_folder
from degenbench._base.version import __version__

_NAME = re.compile(r"(?=.{1,40}$)[a-z][a-z0-9]*([-_][a-z0-9]+)*")


class _Text(Template):
    """Task texts have `$` and `{{` of their own."""

    delimiter = "@"


def write_package(family: str, out: Path, *, force: bool) -> list[str]:
    """Write the package, and return the paths of its files."""
    if not _NAME.fullmatch(family):
        raise UsageError(
            f"{family!r} cannot name a family: use up to 40 small letters and digits, with a "
            "letter first and - or _ between words; the folder is given with --out"
        )
    package = f"degenbench_{family.replace('-', '_')}"
    if family in ("all", "chains", *registered(KITS)) or find_spec(package):
        raise UsageError(f"the name {family} is taken; choose another")
    blanks = {"family": family, "package": package, "version": __version__}
    texts = {
        name.replace("/package/", f"/{package}/"): _Text(text).substitute(blanks)
        for name, text in _templates(resources.files(__name__) / "template", "")
    }
    with new_folder(out, force=force) as folder:
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    return sorted(texts)


def _templates(folder: Traversable, prefix: str) -> Iterator[tuple[str, str]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _templates(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name.removesuffix(".in"), entry.read_text(encoding="utf-8")
