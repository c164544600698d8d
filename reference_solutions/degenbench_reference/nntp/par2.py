"""Checking files against PAR2 recovery sets, and repairing them with the `par2` program."""

import hashlib
import mmap
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from degenbench.kit import Need
from degenbench_reference.nntp.assembly import Joined
from degenbench_reference.nntp.names import plain_name

PAR2 = Need.program("par2", "par2")

_MAGIC = b"PAR2\0PKT"
_DESCRIPTION = b"PAR 2.0\0FileDesc"
# The magic, length, packet hash, set, type, file, file hash, hash of the start, and size.
_PACKET = struct.Struct("<8sQ16s16s16s16s16s16sQ")
_START_BYTES = 16_384
_LONGEST_PACKET = 1 << 20
_LEADS_OUT = re.compile(rb"^[/\\]|^.:|(?:^|[/\\])\.\.(?:[/\\]|$)|\0")
_MORE_BLOCKS = re.compile(rb"You need ([0-9]+) more recovery blocks")


class _Described(NamedTuple):
    name: bytes
    md5: bytes
    start_md5: bytes
    size: int

    def text(self) -> str:
        return self.name.decode("utf-8", "surrogateescape")


def is_recovery_data(file: Joined) -> bool:
    """By its name, or by its start where the name is made up."""
    with file.path.open("rb") as opened:
        return file.name.lower().endswith(".par2") or opened.read(len(_MAGIC)) == _MAGIC


def check(files: list[Joined]) -> bool:
    """Hold files against the sets among `files`. True if a set's file needs repair."""
    needs_repair = False
    for described, _ in _sets(files):
        for wanted, file in _pairs(described, files).items():
            # Parts with good CRCs may still come from two uploads, so every file is compared.
            if file and _md5(file.path) == wanted.md5:
                file.faults, file.checked_by = [], file.checked_by or "par2"
            elif file and not file.faults:
                file.faults.append("its MD5 is not the one in the PAR2 set")
            needs_repair |= bool(file.faults) if file else True
    return needs_repair


def repair(files: list[Joined], scratch: Path) -> None:
    """Repair what the sets allow. A file that a set describes and nobody listed is added."""
    for described, volumes in _sets(files):
        pairs = _pairs(described, files)
        for wanted in (wanted for wanted, file in pairs.items() if file is None):
            (path := scratch / f"unlisted-{len(files)}").touch()
            files.append(Joined(path, wanted.text(), ["only the PAR2 set knows of it"]))
            pairs[wanted] = files[-1]
        known = {wanted: file for wanted, file in pairs.items() if file}
        if any(file.faults for file in known.values()):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                _repair_set(known, volumes, Path(folder))


def _repair_set(pairs: dict[_Described, Joined], volumes: list[Path], folder: Path) -> None:
    failure: str | None
    if not volumes:
        failure = "the PAR2 set names a file outside its folder, so it was not used"
    elif not PAR2.is_met():
        failure = f"repairing it needs par2; to get it: {PAR2.cure}"
    else:
        failure = _run_par2([file.path for file in pairs.values()], volumes, folder)
    for wanted, file in pairs.items():
        if not file.faults:
            continue
        result = folder / os.fsdecode(wanted.name.replace(b"\\", b"/"))
        if not failure and os.path.isfile(result) and _md5(result) == wanted.md5:
            result.replace(file.path)
            file.name = wanted.text()
            file.notes += file.faults
            file.faults, file.checked_by, file.is_repaired = [], "par2", True
        else:
            file.faults.append(failure or "par2 could not repair it")


def _run_par2(data: list[Path], volumes: list[Path], folder: Path) -> str | None:
    """On links under names of our own, so that it renames nothing of ours. Returns its failure."""
    token = os.urandom(8).hex()
    links = {f"{token}-{n}.par2": path for n, path in enumerate(volumes)}
    links |= {f"{token}-{n}": path for n, path in enumerate(data)}
    for name, path in links.items():
        try:
            os.link(path, folder / name)
        except OSError:
            shutil.copyfile(path, folder / name)
    ended = subprocess.run(
        ["par2", "repair", "-q", "--", *links],
        cwd=folder,
        # Or else its idle threads spin.
        env={"OMP_WAIT_POLICY": "passive", **os.environ},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if more := _MORE_BLOCKS.search(ended.stdout):
        return f"par2 needs {int(more[1]):,} more recovery blocks"
    return f"par2 could not repair it (exit code {ended.returncode})" if ended.returncode else None


def _sets(files: list[Joined]) -> list[tuple[list[_Described], list[Path]]]:
    """The files that each set describes, and those of its volumes that name none outside."""
    sets: dict[bytes, tuple[dict[_Described, None], dict[Path, None]]] = {}
    volumes = [file.path for file in files if is_recovery_data(file)]
    for path in volumes:
        for set_id, description in _descriptions(path):
            sets.setdefault(set_id, ({}, {}))[0][description] = None
            sets[set_id][1][path] = None
    unsafe = {
        path
        for described, own in sets.values()
        if any(_LEADS_OUT.search(each.name) for each in described)
        for path in own
    }
    found = []
    for described, own in sets.values():
        # par2 takes its set from the first file, and looks for that set's packets in the others.
        safe = [path for path in {**own, **dict.fromkeys(volumes)} if path not in unsafe]
        found.append((list(described), safe if own.keys() - unsafe else []))
    return found


def _descriptions(path: Path) -> Iterator[tuple[bytes, _Described]]:
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = -1
        while 0 <= (at := data.find(_MAGIC, at + 1)) <= len(data) - _PACKET.size:
            _, size, packet_md5, set_id, kind, _, *facts = _PACKET.unpack_from(data, at)
            if kind == _DESCRIPTION and _PACKET.size < size <= _LONGEST_PACKET:
                packet = data[at : at + size]
                if hashlib.md5(packet[32:], usedforsecurity=False).digest() == packet_md5:
                    yield set_id, _Described(packet[_PACKET.size :].rstrip(b"\0"), *facts)


def _pairs(described: list[_Described], files: list[Joined]) -> dict[_Described, Joined | None]:
    """Which of our files each description means. Its name may be made up, or its start lost."""
    free = {index: file for index, file in enumerate(files) if not is_recovery_data(file)}
    keys = {
        index: (_md5(file.path, _START_BYTES), plain_name(file.name), _size_if_damaged(file))
        for index, file in free.items()
    }
    pairs: dict[_Described, Joined | None] = dict.fromkeys(described)
    for chosen in (slice(0, 2), slice(0, 1), slice(1, 2), slice(2, 3)):
        found: dict[object, list[int]] = {}
        for index in free:
            found.setdefault(keys[index][chosen], []).append(index)
        for wanted in (wanted for wanted, file in pairs.items() if file is None):
            key = wanted.start_md5, plain_name(wanted.text()), wanted.size
            if indexes := found.get(key[chosen]):
                pairs[wanted] = free.pop(indexes.pop(0))
    return pairs


def _size_if_damaged(file: Joined) -> int | None:
    return file.stated_size if file.faults else None


def _md5(path: Path, most: int | None = None) -> bytes:
    with path.open("rb") as file:
        if most:
            return hashlib.md5(file.read(most), usedforsecurity=False).digest()
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).digest()
