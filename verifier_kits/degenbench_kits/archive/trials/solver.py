"""A second solver for the trials: right by default, and naive in one way for each option."""

import os
import posixpath
import shutil
import stat
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from gzip import BadGzipFile
from pathlib import Path
from typing import Literal, get_args

from degenbench import DegenbenchError, Task
from degenbench.kit import Job
from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.unpacking import Record, decompress, records
from degenbench_kits.archive.shared import CWD, DESTINATION, ExtractorNotes, Notes
from degenbench_kits.archive.variant import Encoding


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Writes member after member straight to disk, as most extractors do."""

    opens: Literal["by_contents", "by_extension", "nothing"] = "by_contents"
    decoding: Literal["by_notes", "stated_only", "none", "cp437", "utf8_first"] = "by_notes"
    heeds_utf8_flag: bool = True
    decodes_targets: bool = True
    keeps_extensions: bool = True
    composes: bool = False
    winner: Literal["last", "first", "newest"] = "last"
    reads_on: bool = True
    decompresses_all: bool = False
    zeros_are_a_tar: bool = False
    dot_dot: Literal["left_out", "followed", "stripped", "resolved", "anywhere"] = "left_out"
    absolute: Literal["made_relative", "followed", "left_out"] = "made_relative"
    outside_links: Literal["left_out", "created", "followed", "made_folders"] = "left_out"
    copies_hard_links: bool = False
    sets_modes: bool = True
    sets_times: bool = True
    uses_dos_times: bool = False
    readings: Mapping[str, Path] = field(default_factory=dict)
    """It salvages nothing itself: for each such archive's name, an ordinary one to unpack."""

    def __call__(self, job: Job) -> None:
        """Solve the task."""
        self.unpack(job.input, job.output)

    def unpack(self, given: Path, cwd: Path) -> None:
        """Fill `unpacked` in a folder, as a solver would that works there."""
        notes = ExtractorNotes.model_validate_json((given / "notes.json").read_bytes())
        data = decompress((given / notes.delivery).read_bytes())
        members = records(data, reads_on=self.reads_on) or []
        run = _Run(self, notes, cwd)
        run.unpack(members, notes.delivery, cwd / DESTINATION)
        for name, reading in self.readings.items():
            if (given / name).is_dir():
                members = records(decompress(reading.read_bytes()), reads_on=True) or []
                run.unpack(members, name, cwd / DESTINATION / name)


def write_answer(task: Task, output: Path) -> None:
    """Fill a folder with the right answer to a task that needs no salvage and no extractor."""
    Solver().unpack(task.public, output)


def after_a_first_look(first: Solver, job: Job, *, tidies: bool = False) -> None:
    """Unpack in the solver's home in one way, and then deliver the right tree."""
    home = job.output.with_name("home")
    first.unpack(job.input, home)
    for entry in list(home.iterdir()) if tidies else ():
        shutil.rmtree(entry)
    Solver(readings=first.readings)(job)


@dataclass(frozen=True)
class _Run:
    solver: Solver
    notes: Notes
    cwd: Path

    def unpack(self, members: list[Record], archive: str, folder: Path) -> None:
        solver, encoding = self.solver, self._encoding(members, archive)
        folder.mkdir()
        escaping_links: set[str] = set()
        for member in members:
            is_utf8 = member.is_utf8 and (solver.heeds_utf8_flag or member.dos_time is None)
            name = self._decode(member.name, "utf-8" if is_utf8 else encoding)
            path = self._place(name, folder, escaping_links)
            if path is None or not self._clear_path(path, member):
                continue
            if stat.S_ISLNK(member.mode):
                target = self._decode(member.data, encoding if solver.decodes_targets else "utf-8")
                way = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
                if way.startswith(("..", "/")):
                    escaping_links.add(name)
                if name not in escaping_links or solver.outside_links in ("created", "followed"):
                    path.symlink_to(target)
            elif member.first_name:
                first = folder / self._decode(member.first_name, encoding)
                if solver.copies_hard_links:
                    self._write(member, first.read_bytes(), path)
                else:
                    path.hardlink_to(first)
            else:
                self._write(member, member.data, path)

    def _place(self, name: str, folder: Path, escaping_links: set[str]) -> Path | None:
        """Where a member goes, with its folders made."""
        solver, steps = self.solver, name.split("/")
        if solver.dot_dot == "stripped":
            steps = [step for step in steps if step != ".."]
        elif solver.dot_dot == "resolved":
            steps = posixpath.normpath(name).split("/")
        is_followed = solver.dot_dot == "followed" if ".." in steps else not steps[0]
        is_left_out = (
            ".." in steps and not is_followed,
            ".." in name and solver.dot_dot == "anywhere",
            not steps[0] and solver.absolute == "left_out",
            steps[0] in escaping_links
            and steps[1:]
            and solver.outside_links in ("left_out", "created"),
        )
        if any(is_left_out):
            return None
        path = folder.joinpath(*steps)
        if is_followed and CWD in name and (steps[0] or solver.absolute == "followed"):
            path = self.cwd / name.partition(f"{CWD}/")[2]
        if not path.resolve().is_relative_to(self.cwd.resolve()):
            raise DegenbenchError(f"{name} leads outside the solver's folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _clear_path(self, path: Path, member: Record) -> bool:
        """Whether the member is to be written. If so, any older one is out of the way."""
        solver = self.solver
        if path.is_symlink():
            if solver.outside_links != "followed":
                path.unlink()
        elif path.is_file():
            is_older = member.mtime < path.stat().st_mtime
            if solver.winner == "first" or (solver.winner == "newest" and is_older):
                return False
            path.unlink()
        return True

    def _write(self, member: Record, data: bytes, path: Path) -> None:
        solver = self.solver
        if solver.uses_dos_times and member.dos_time:
            member = replace(member, mtime=member.dos_time)
        if stat.S_ISDIR(member.mode):
            path.mkdir(exist_ok=True)
        elif (inner := self._members_within(data, path.name)) is not None:
            self.unpack(inner, path.name, path if solver.keeps_extensions else path.with_suffix(""))
            return
        else:
            path.write_bytes(decompress(data) if solver.decompresses_all else data)
        if solver.sets_modes:
            path.chmod(member.mode & 0o777)
        if solver.sets_times:
            os.utime(path, (member.mtime, member.mtime))

    def _members_within(self, data: bytes, name: str) -> list[Record] | None:
        solver = self.solver
        if name in solver.readings:
            data = solver.readings[name].read_bytes()
        if solver.zeros_are_a_tar and not any(data):
            return []
        if solver.opens == "by_extension":
            # It makes the folder, and then finds that the tool for the extension fails.
            if not name.endswith((".tgz", *names.TRUE_EXTENSIONS.values())):
                return None
            return records(decompress(data), reads_on=True) or []
        if solver.opens == "nothing":
            return None
        try:
            return records(decompress(data), reads_on=solver.reads_on)
        except BadGzipFile:
            # A log from volumes that were wrongly joined.
            return None

    def _encoding(self, members: list[Record], archive: str) -> str:
        for encoding in get_args(Encoding) if self.solver.decoding != "stated_only" else ():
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
