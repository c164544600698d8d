"""Checking files against PAR2 recovery sets, and repairing them with the `par2` program."""

import hashlib
import mmap
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from degenbench.kit import Need
from degenbench_reference.nntp.assembly import Joined
from degenbench_reference.nntp.names import plain_name
from degenbench_reference.nntp.splits import absorb, concatenate, split_files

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

    def path(self) -> str:
        return os.fsdecode(self.name.replace(b"\\", b"/"))


@dataclass
class _Set:
    pairs: dict[_Described, Joined | None]
    """Which of our files each description means."""
    volumes: list[Path]
    """Empty if the set names a file outside its folder."""
    pieces: dict[_Described, list[Joined]]
    """Of those files that were posted in pieces."""


def is_recovery_data(file: Joined) -> bool:
    """By its name, or by its start where the name is made up."""
    with file.path.open("rb") as opened:
        return file.name.lower().endswith(".par2") or opened.read(len(_MAGIC)) == _MAGIC


def check(files: list[Joined], scratch: Path) -> bool:
    """Hold files against the sets among them, which name and join them. True if one is damaged."""
    needs_repair, md5 = False, cache(_md5)
    for one in _sets(files, md5):
        for wanted, file in one.pairs.items():
            if wanted in one.pieces:
                file = _joined(wanted, one.pieces[wanted], files, scratch)
            # Parts with good CRCs may still come from two uploads, so every file is compared.
            elif file and md5(file.path) == wanted.md5:
                file.faults, file.checked_by = [], file.checked_by or "par2"
                _rename(file, wanted)
            elif file and not file.faults:
                file.faults.append("its MD5 is not the one in the PAR2 set")
            needs_repair |= bool(file.faults) if file else True
    return needs_repair


def repair(files: list[Joined], scratch: Path) -> None:
    """Repair what the sets allow. A file that a set describes and nobody listed is added."""
    for one in _sets(files, cache(_md5)):
        known = {
            wanted: file or _added(wanted, files, scratch, wanted in one.pieces)
            for wanted, file in one.pairs.items()
        }
        if any(file.faults for file in known.values()):
            # Any other file may hold blocks too, such as a piece under a made-up name.
            others = [file for file in files if not is_recovery_data(file)]
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                _repair_set(known, others, one.volumes, Path(folder))
        for wanted, pieces in one.pieces.items():
            if not known[wanted].faults:
                absorb(known[wanted], pieces, files)


def link_or_copy(source: Path, target: Path) -> None:
    """Some file systems have no hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _rename(file: Joined, wanted: _Described) -> None:
    if plain_name(file.name) != plain_name(wanted.text()):
        file.notes.append(f"named by the PAR2 set; it was posted as {plain_name(file.name)}")
    file.name = wanted.text()


def _working_name(scratch: Path) -> Path:
    (path := scratch / f"described-{os.urandom(8).hex()}").touch()
    return path


def _added(wanted: _Described, files: list[Joined], scratch: Path, is_split: bool) -> Joined:
    fault = "its pieces do not join to it" if is_split else "only the PAR2 set knows of it"
    files.append(Joined(_working_name(scratch), wanted.text(), [fault]))
    return files[-1]


def _joined(
    wanted: _Described, pieces: list[Joined], files: list[Joined], scratch: Path
) -> Joined | None:
    """The file, if its pieces are all there and intact."""
    if sum(piece.path.stat().st_size for piece in pieces) != wanted.size:
        return None
    concatenate(pieces, path := _working_name(scratch))
    if _md5(path) != wanted.md5:
        path.unlink()
        return None
    files.insert(files.index(pieces[0]), whole := Joined(path, wanted.text(), checked_by="par2"))
    absorb(whole, pieces, files)
    return whole


def _repair_set(
    pairs: dict[_Described, Joined], data: list[Joined], volumes: list[Path], folder: Path
) -> None:
    failure: str | None
    if not volumes:
        failure = "the PAR2 set names a file outside its folder, so it was not used"
    elif not PAR2.is_met():
        failure = f"repairing it needs par2; to get it: {PAR2.cure}"
    else:
        # par2 makes no folder for an intact file that it only has to move.
        for wanted in pairs:
            with suppress(OSError):
                (folder / wanted.path()).parent.mkdir(parents=True, exist_ok=True)
        failure = _run_par2([file.path for file in data], volumes, folder)
    for wanted, file in pairs.items():
        if not file.faults:
            continue
        result = folder / wanted.path()
        if not failure and os.path.isfile(result) and _md5(result) == wanted.md5:
            result.replace(file.path)
            _rename(file, wanted)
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
        link_or_copy(path, folder / name)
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


def _sets(files: list[Joined], md5: Callable[[Path], bytes]) -> Iterator[_Set]:
    """Each is held against `files` as they are when its turn comes."""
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
    # A set may describe the pieces themselves, and then they are files like any other.
    every = [each for described, _ in sets.values() for each in described]
    hashes, names = {each.md5 for each in every}, {plain_name(each.text()) for each in every}
    for described, own in sets.values():
        # par2 takes its set from the first file, and looks for that set's packets in the others.
        safe = [path for path in {**own, **dict.fromkeys(volumes)} if path not in unsafe]
        data = [file for file in files if not is_recovery_data(file)]
        present = {md5(file.path) for file in data}
        loose = [f for f in data if md5(f.path) not in hashes and plain_name(f.name) not in names]
        pieces = _pieces([each for each in described if each.md5 not in present], loose)
        taken = {piece for group in pieces.values() for piece in group}
        # What is intact by another set's word is no damaged file of this one.
        foreign = hashes - {each.md5 for each in described}
        free = [file for file in data if file not in taken and md5(file.path) not in foreign]
        pairs = _pairs([each for each in described if each not in pieces], free, md5)
        yield _Set(pairs | dict.fromkeys(pieces), safe if own.keys() - unsafe else [], pieces)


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


def _pieces(described: list[_Described], files: list[Joined]) -> dict[_Described, list[Joined]]:
    """Pieces are told by their name, or where that is made up by their start."""
    found, splits = {}, split_files(files)
    for wanted in described:
        for name, pieces in splits.items():
            size = sum(piece.path.stat().st_size for piece in pieces)
            fits = len(pieces) > 1 and _start_md5(pieces) == wanted.start_md5
            if size <= wanted.size and (fits or name == plain_name(wanted.text())):
                found[wanted] = splits.pop(name)
                break
    return found


def _pairs(
    described: list[_Described], files: list[Joined], md5: Callable[[Path], bytes]
) -> dict[_Described, Joined | None]:
    """Which of our files each description means. Its name may be made up, or its start lost."""
    free = {
        file: (md5(file.path), _start_md5([file]), plain_name(file.name), _size_if_damaged(file))
        for file in files
    }
    pairs: dict[_Described, Joined | None] = dict.fromkeys(described)
    for chosen in (slice(0, 3), slice(0, 1), slice(1, 3), slice(1, 2), slice(2, 3), slice(3, 4)):
        found: dict[object, list[Joined]] = {}
        for file, facts in free.items():
            found.setdefault(facts[chosen], []).append(file)
        for wanted in (wanted for wanted, file in pairs.items() if file is None):
            key = wanted.md5, wanted.start_md5, plain_name(wanted.text()), wanted.size
            if candidates := found.get(key[chosen]):
                pairs[wanted] = file = candidates.pop(0)
                del free[file]
    return pairs


def _size_if_damaged(file: Joined) -> int | None:
    return file.stated_size if file.faults else None


def _start_md5(pieces: list[Joined]) -> bytes:
    start = b""
    for piece in pieces:
        with piece.path.open("rb") as file:
            start += file.read(_START_BYTES - len(start))
    return hashlib.md5(start, usedforsecurity=False).digest()


def _md5(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).digest()
