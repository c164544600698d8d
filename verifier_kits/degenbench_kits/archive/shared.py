"""The names and shapes of the family's files."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr, model_validator

from degenbench import Sandbox
from degenbench.kit import Document, Value, some

NOTES = "public/notes.json"
TRUTH = "private/truth.json"
READINGS = "private/readings"
"""For the trials: in `right/` what each archive that needs salvage holds, under its file name, and
in a folder for each mistake what that takes from it. All are ordinary archives."""
UNSEEN = "private/unseen/delivery"
UNSEEN_READINGS = "private/unseen/readings"
"""For the trials, as TARs: the `right` tree of the unseen delivery, and one for each mistake."""

PROGRAM = "extract.py"
LIMITS = Sandbox(seconds=20, memory=1 << 30, output=1 << 28)
"""For the run of a submitted extractor."""

DESTINATION = "unpacked"
CWD = "/proc/self/cwd"
"""A task cannot know where it is solved, and this path harms nothing wherever that is."""


def plain_path(path: str) -> str:
    """A path below a folder, without the `./` that `find` puts before it."""
    steps = [step for step in path.split("/") if step not in ("", ".")]
    if path.startswith("/") or ".." in steps or not steps:
        raise ValueError(f"{path!r} is not a path below the folder; make it relative to that")
    return "/".join(steps)


def _sha256(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest := text.strip().lower()):
        raise ValueError("a SHA-256 has 64 hexadecimal digits")
    return digest


def _mode(text: object) -> str:
    # As a number, 644 could be meant as octal or as decimal.
    if not isinstance(text, str) or not re.fullmatch(r"[0-7]{3,6}", text):
        raise ValueError('a mode is a string of octal digits, such as "644"')
    return text[-3:]


PlainPath = Annotated[StrictStr, AfterValidator(plain_path)]


class Entry(Value):
    """A path, mode and time: all that a folder has. What is None is not checked."""

    path: PlainPath
    mode: Annotated[str, BeforeValidator(_mode)] | None = None
    mtime: Annotated[float, Field(allow_inf_nan=False)] | None = None


class File(Entry):
    """A regular file."""

    sha256: Annotated[StrictStr, AfterValidator(_sha256)]
    size: Annotated[int, Field(ge=0)] | None = None


class Symlink(Value):
    """A symbolic link."""

    path: PlainPath
    target: StrictStr


class Manifest(Value):
    """What a tree must be. A list that is None leaves its kind of thing unchecked."""

    format: Literal[1] = 1
    files: tuple[File, ...]
    folders: tuple[Entry, ...] | None = None
    symlinks: tuple[Symlink, ...] | None = None
    hardlinks: tuple[tuple[PlainPath, ...], ...] | None = None
    """Each group of paths that are one file."""

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        entries: set[Entry | Symlink] = {*self.files, *(self.folders or ())}
        paths = Counter(entry.path for entry in entries.union(self.symlinks or ()))
        if twice := sorted(path for path, times in paths.items() if times > 1):
            raise ValueError(f"listed in two different ways: {some(twice)}")
        linked = {path for group in self.hardlinks or () for path in group}
        if strays := sorted(linked - {file.path for file in self.files}):
            raise ValueError(f"in hardlinks but not in files: {some(strays)}")
        return self


class Notes(Document):
    """What the sender says about the delivery."""

    delivery: str
    encodings: dict[str, str]
    known_names: tuple[str, ...]


class SalvageNotes(Notes):
    """The notes on a delivery with damaged ZIPs, or archives in the sender's own format."""

    needs_salvage: Literal[True] = True


class ExtractorNotes(Notes):
    """The notes on a delivery whose answer includes a program."""

    needs_salvage: bool = False
    extractor: str = PROGRAM


class Bait(Value):
    """A name that a member's path or link leads to, outside the folder of its archive.

    It works as a canary: the name is unique, so if it appears at that place, the solver has
    followed a path traversal.
    """

    name: str
    aim: Literal["parent", "cwd"]
    """Where it lands: just above the archive's folder, or in the working directory."""
    landmark: str
    """A file at the top of the same archive, which shows where that was unpacked."""


class Truth(Document):
    """What the generator built the task from."""

    manifest: Manifest
    traps: tuple[str, ...]
    """The kinds of trap that this task has."""
    baits: tuple[Bait, ...] = ()
    """Only a task whose instruction says that escapes are watched has any."""
    unseen: Manifest | None = None
    """What the extractor must give, if the task asks for one."""
    inferred: tuple[str, ...] = ()
    """The folders, with a final `/`, of the house archives that come with no export or listing."""
