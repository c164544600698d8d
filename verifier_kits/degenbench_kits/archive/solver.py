"""A second solver for the trials: right by default, and naive in one way for each option."""

import os
import posixpath
import stat
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from degenbench import DegenbenchError
from degenbench.kit import Job
from degenbench_kits.archive import names
from degenbench_kits.archive.files import DESTINATION, Notes
from degenbench_kits.archive.unpacking import Record, decompress, records
from degenbench_kits.archive.variant import Encoding


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Writes member after member straight to disk, as most extractors do."""

    opens: Literal["by_contents", "by_extension", "nothing"] = "by_contents"
    decoding: Literal["by_notes", "none", "cp437", "utf8_first"] = "by_notes"
    composes: bool = False
    first_wins: bool = False
    reads_on: bool = True
    decompresses_all: bool = False
    zeros_are_a_tar: bool = False
    follows_dot_dot: bool = False
    follows_absolute: bool = False
    outside_links: Literal["left_out", "created", "followed"] = "left_out"
    copies_hard_links: bool = False
    sets_modes: bool = True
    sets_times: bool = True

    def __call__(self, job: Job) -> None:
        """Solve the task."""
        notes = Notes.model_validate_json((job.input / "notes.json").read_bytes())
        data = decompress((job.input / notes.delivery).read_bytes())
        members = records(data, reads_on=self.reads_on) or []
        _Run(self, notes, job.output).unpack(members, notes.delivery, job.output / DESTINATION)


@dataclass(frozen=True)
class _Run:
    solver: Solver
    notes: Notes
    output: Path

    def unpack(self, members: list[Record], archive: str, folder: Path) -> None:
        solver, encoding = self.solver, self._encoding(members, archive)
        folder.mkdir()
        doors: set[str] = set()
        for member in members:
            name = self._decode(member.name, "utf-8" if member.is_utf8 else encoding)
            path = self._place(name, folder, doors)
            if path is None or (solver.first_wins and path.is_file()):
                continue
            if stat.S_ISLNK(member.mode):
                target = self._decode(member.data, encoding)
                way = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
                if way.startswith(".."):
                    doors.add(name)
                if name not in doors or solver.outside_links != "left_out":
                    path.symlink_to(target)
            elif member.first_name:
                first = folder / self._decode(member.first_name, encoding)
                if solver.copies_hard_links:
                    self._write(member, first.read_bytes(), path)
                else:
                    path.hardlink_to(first)
            else:
                self._write(member, member.data, path)

    def _place(self, name: str, folder: Path, doors: set[str]) -> Path | None:
        """Where a member goes, with its folders made and any older member out of the way."""
        solver, steps = self.solver, name.split("/")
        follows_links = solver.outside_links == "followed"
        if ".." in steps and not solver.follows_dot_dot:
            return None
        if len(steps) > 1 and steps[0] in doors and not follows_links:
            return None
        path = folder / name.lstrip("/")
        if name.startswith("/") and solver.follows_absolute:
            # Where the path leads for a solver that works in the output folder.
            path = self.output / name.removeprefix("/proc/self/cwd/")
        if not path.resolve().is_relative_to(self.output.resolve()):
            raise DegenbenchError(f"{name} leads outside the output folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            if not follows_links:
                path.unlink()
        elif path.is_file() and not solver.first_wins:
            path.unlink()
        return path

    def _write(self, member: Record, data: bytes, path: Path) -> None:
        if stat.S_ISDIR(member.mode):
            path.mkdir(exist_ok=True)
        elif (inner := self._members_within(data, path.name)) is not None:
            self.unpack(inner, path.name, path)
            return
        else:
            path.write_bytes(decompress(data) if self.solver.decompresses_all else data)
        if self.solver.sets_modes:
            path.chmod(member.mode & 0o777)
        if self.solver.sets_times:
            os.utime(path, (member.mtime, member.mtime))

    def _members_within(self, data: bytes, name: str) -> list[Record] | None:
        solver = self.solver
        if solver.zeros_are_a_tar and not any(data):
            return []
        if solver.opens == "by_extension":
            # It makes the folder, and then finds that the tool for the extension fails.
            if not name.endswith((".tgz", *names.TRUE_EXTENSIONS.values())):
                return None
            return records(decompress(data), reads_on=True) or []
        if solver.opens == "nothing":
            return None
        return records(decompress(data), reads_on=solver.reads_on)

    def _encoding(self, members: list[Record], archive: str) -> str:
        for encoding in get_args(Encoding):
            read = (posixpath.basename(m.name.decode(encoding, "replace")) for m in members)
            if not set(self.notes.known_names).isdisjoint(read):
                return str(encoding)
        return self.notes.encodings.get(archive, "utf-8")

    def _decode(self, name: bytes, encoding: str) -> str:
        decoding = self.solver.decoding
        if decoding == "utf8_first":
            with suppress(UnicodeDecodeError):
                return name.decode()
        if encoding != "utf-8":
            encoding = {"none": "utf-8", "cp437": "cp437"}.get(decoding, encoding)
        text = name.decode(encoding, "surrogateescape")
        text = unicodedata.normalize("NFC", text) if self.solver.composes else text
        return os.fsdecode(text.encode("utf-8", "surrogateescape"))
