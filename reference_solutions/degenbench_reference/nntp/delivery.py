"""The folder that `fetch` and `decode` fill, and their account of it."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from degenbench import UsageError
from degenbench.kit import StrPath, new_folder
from degenbench_reference.nntp import par2
from degenbench_reference.nntp.assembly import Joined
from degenbench_reference.nntp.names import Names

DAMAGED = ".damaged"


@dataclass(frozen=True, kw_only=True)
class DeliveredFile:
    """One file. A `damaged` one has a name that ends in `.damaged`; a `missing` one is absent."""

    name: str
    size: int
    status: Literal["whole", "repaired", "damaged", "missing"]
    checked_by: str | None
    """`crc32` or `par2`; None if the post has no checksum."""
    faults: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What `fetch` or `decode` left in the folder."""

    ok: bool
    """True if every file is whole or repaired; recovery data need not be."""
    files: tuple[DeliveredFile, ...]
    faults: tuple[str, ...]
    """Those of servers and of inputs, which need not have cost a file."""


@contextmanager
def folders(out: StrPath, force: bool, spare: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """The folder that becomes `out`, and one inside it for files under working names."""
    try:
        with (
            new_folder(out, force=force, spare=spare) as staging,
            tempfile.TemporaryDirectory(prefix=".", dir=staging) as scratch,
        ):
            yield staging, Path(scratch)
    except OSError as error:
        if error.filename or not error.errno:
            raise
        raise UsageError(f"cannot write to {os.fspath(out)}: {error.strerror}") from error


def are_sound(files: list[Joined]) -> bool:
    """Whether every file is whole; recovery data need not be."""
    data = [file for file in files if not par2.is_recovery_data(file)] or files
    return bool(files) and not any(file.faults for file in data)


def deliver(
    files: list[Joined], folder: Path, faults: Iterable[str], ok: bool = True, keep: bool = False
) -> Delivery:
    """Give each file its name in `folder`. With `keep`, it also stays where it is."""
    ok = ok and are_sound(files)
    names, delivered = Names(), []
    for file in files:
        size = file.path.stat().st_size
        status: Literal["whole", "repaired", "damaged", "missing"]
        if file.faults:
            status = "damaged" if size else "missing"
        else:
            status = "repaired" if file.is_repaired else "whole"
        name = names.claim(file.name, DAMAGED if status == "damaged" else "")
        if status != "missing":
            (par2.link_or_copy if keep else os.rename)(file.path, folder / name)
        delivered.append(
            DeliveredFile(
                name=name,
                size=size,
                status=status,
                checked_by=None if file.faults else file.checked_by,
                faults=tuple(file.faults),
                notes=tuple(file.notes),
            )
        )
    return Delivery(ok=ok, files=tuple(delivered), faults=tuple(faults))
