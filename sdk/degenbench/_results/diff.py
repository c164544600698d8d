"""What differs between two revisions of a task, or of a set of tasks."""

import difflib
import hashlib
import json
import os
import re
import stat
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, existing_folder, is_unfinished
from degenbench._base.messages import tidy
from degenbench._base.stored import Document, Value
from degenbench._model.task import SEED_FILE, TASK_FILE, Description, SeedFile, load
from degenbench.formats import hash_folder

Part = Literal["instruction", "inputs", "truth", "checker", "environment", "variant"]

_INSTRUCTION = "public/instruction.md"
_PACKED_TASK = "tests/task.tar.gz"
# The first that a path begins with decides. Harbor's folders come after ours.
_PARTS: dict[str, Part | None] = {
    _INSTRUCTION: "instruction",
    "public/": "inputs",
    "private/": "truth",
    TASK_FILE: None,
    "instruction.md": "instruction",
    "tests/": "checker",
    "solution/": "truth",
    "": "environment",
}
_STEP_FOLDER = re.compile(r"^private/steps/\d+/(?=public/)|^steps/[^/]+/")
# In an export these only repeat the task, or the runtime in tests/.
_COPIES = ("task.tar.gz", "public.tar.gz", "world/runtime.tar.gz", "solution/runtime.tar.gz")


class Change(Value):
    """A file's digest, or a setting. None stands for its absence."""

    part: Part
    name: str
    before: str | None
    after: str | None


class ChangedTask(Value):
    """Two revisions of one task, by their folders. `instruction` is a unified diff."""

    before: str
    after: str
    changes: tuple[Change, ...]
    instruction: str


class Difference(Document):
    """The result of `diff`. It shows instructions, so it is as private as the tasks."""

    unchanged: int
    changed: tuple[ChangedTask, ...]
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True)
class _Revision:
    folder: Path
    identity: object
    """What stays the same from one revision to the next, as an id does not."""
    facts: dict[tuple[Part, str], str]
    instruction: str


def diff(before: StrPath, after: StrPath) -> Difference:
    """Compare two tasks, or two folders of them. A task may be ours or anyone's for Harbor."""
    old, new = (_revisions(existing_folder(path, "task or task set")) for path in (before, after))
    compared = [_compare(*pair) for pair in _take_pairs(old, new)]
    changed = tuple(each for each in compared if each.changes)
    return Difference(
        unchanged=len(compared) - len(changed),
        changed=changed,
        removed=tuple(tidy(str(each.folder)) for each in old),
        added=tuple(tidy(str(each.folder)) for each in new),
    )


def _revisions(root: Path) -> list[_Revision]:
    found = [_read(folder, root) for folder in _task_folders(root)]
    if not found:
        raise UsageError(f"there is no task (a folder with {TASK_FILE} or task.toml) in {root}")
    return found


def _take_pairs(old: list[_Revision], new: list[_Revision]) -> list[tuple[_Revision, _Revision]]:
    """Take out those that belong together: of one preset if possible, or else of one seed."""
    if len(old) == len(new) == 1:
        return [(old.pop(), new.pop())]
    pairs = []
    for told_by in (("variant", "preset"), None):
        waiting: dict[object, list[_Revision]] = defaultdict(list)
        for each in new:
            waiting[each.identity, told_by and each.facts.get(told_by)].append(each)
        for each in old:
            if partners := waiting[each.identity, told_by and each.facts.get(told_by)]:
                pairs.append((each, partners.pop(0)))
        taken = {id(each) for pair in pairs for each in pair}
        old[:], new[:] = ([each for each in side if id(each) not in taken] for side in (old, new))
    return pairs


def _task_folders(root: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(root):
        is_task = TASK_FILE in files or "task.toml" in files
        inner[:] = [] if is_task else sorted(n for n in inner if not is_unfinished(n))
        if is_task:
            yield Path(folder)


def _read(folder: Path, root: Path) -> _Revision:
    """Files are hashed afresh, so that an edit by hand shows too."""
    files = dict(_fingerprints(folder))
    is_stored = "task.toml" not in files
    try:
        if is_stored:
            load(folder)
            own = {name: (folder / name).read_bytes() for name in (TASK_FILE, SEED_FILE)}
        elif own := _unpack(folder / _PACKED_TASK) if _PACKED_TASK in files else {}:
            files = {name: each for name, each in files.items() if not name.endswith(_COPIES)}
            files |= Description.model_validate_json(own[TASK_FILE]).files
            files["task.toml"] = _digest_without_ids(folder / "task.toml")
            del files[_INSTRUCTION]
        shown = [name for name in files if _part_of(name) == "instruction"]
        shown.sort(key=lambda name: [*map(int, re.findall(r"steps/(\d+)", name))])
        paths = filter(Path.is_file, (folder / name for name in shown))
        instruction = "".join(path.read_text("utf-8", "replace") for path in paths)
        facts = {(part, name): each for name, each in files.items() if (part := _part_of(name))}
        if not own:
            return _Revision(folder, folder.relative_to(root), facts, instruction)
        task = Description.model_validate_json(own[TASK_FILE])
        seed = SeedFile.model_validate_json(own[SEED_FILE]).seed
    except (OSError, ValueError, EOFError, tarfile.TarError) as error:
        raise UsageError(tidy(f"cannot read the task {folder}: {error}")) from error
    identity = (task.family, task.condition, task.key_id, seed, task.chain and task.chain.step)
    return _Revision(folder, identity, facts | _settings(task), instruction)


def _fingerprints(folder: Path) -> Iterator[tuple[str, str]]:
    for file in hash_folder(folder):
        is_program = (folder / file.path).stat().st_mode & stat.S_IXUSR
        yield file.path, f"executable {file.sha256}" if is_program else file.sha256
    for link in filter(Path.is_symlink, folder.rglob("*")):
        yield link.relative_to(folder).as_posix(), tidy(f"link to {link.readlink()}")


def _unpack(path: Path) -> dict[str, bytes]:
    """The two files that name a task in our export; nothing if the archive is someone else's."""
    with tarfile.open(path) as archive:
        members = (each for each in archive if each.name in (TASK_FILE, SEED_FILE))
        found = {each.name: file.read() for each in members if (file := archive.extractfile(each))}
    return found if len(found) == 2 else {}


def _digest_without_ids(path: Path) -> str:
    derived = (b"name =", b"task_id =", b"instance =", b"task_digest =", b"preset =")
    lines = (line for line in path.read_bytes().splitlines() if not line.startswith(derived))
    return hashlib.sha256(b"\n".join(lines)).hexdigest()


def _part_of(path: str) -> Part | None:
    own = _STEP_FOLDER.sub("", path)
    return next(part for start, part in _PARTS.items() if own.startswith(start))


def _settings(task: Description) -> dict[tuple[Part, str], str]:
    made_from = ("family", "preset", "material", "condition", "key_id", "generator_version")
    chain = {"mode": task.chain.label, "step names": task.steps} if task.chain else {}
    parts: dict[Part, dict[str, object]] = {
        "variant": {**task.variant, **{name: getattr(task, name) for name in made_from}, **chain},
        "checker": {"checker_version": task.checker_version},
        "environment": dict(task.tools),
    }
    return {
        (part, name): value if isinstance(value, str) else json.dumps(value)
        for part, settings in parts.items()
        for name, value in settings.items()
    }


def _compare(old: _Revision, new: _Revision) -> ChangedTask:
    changes = (
        Change(part=key[0], name=tidy(key[1]), before=old.facts.get(key), after=new.facts.get(key))
        for key in sorted({*old.facts, *new.facts})
        if old.facts.get(key) != new.facts.get(key)
    )
    texts = old.instruction.splitlines(), new.instruction.splitlines()
    lines = list(difflib.unified_diff(*texts, lineterm="", n=1))[2:]
    return ChangedTask(
        before=tidy(str(old.folder)),
        after=tidy(str(new.folder)),
        changes=tuple(changes),
        instruction="\n".join(map(tidy, lines)),
    )
