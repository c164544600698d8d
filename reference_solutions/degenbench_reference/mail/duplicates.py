"""Finding the duplicates in a Maildir, and moving them aside."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import chain, count
from pathlib import Path

from degenbench import UsageError
from degenbench.formats import MaildirFile, maildir_folders, merge_flags
from degenbench.kit import Document, StrPath, Value
from degenbench_reference.mail.delivery import PLACES, locked, sync


class Group(Value):
    """The copies of one message in one folder, by their paths in the Maildir before any move."""

    folder: str
    kept: str
    duplicates: tuple[str, ...]
    flags: str
    """Those of all the copies, merged."""


class Duplicates(Document):
    """What `dedup` found, and how many files it `moved`."""

    messages: int
    duplicates: int
    moved: int
    groups: tuple[Group, ...]


def dedup(
    maildir: StrPath,
    *,
    move_to: StrPath | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Duplicates:
    """Find the messages that a folder holds more than once. Nothing is ever deleted.

    With `move_to`, the oldest copy gets the flags of all, and the others go there.
    """
    root, aside = Path(maildir), None if move_to is None else Path(move_to)
    folders = maildir_folders(root)
    if aside:
        _require_fit(root, aside)
    groups, steps = [], count(1)
    with locked(root) if aside else nullcontext():
        listed = [(folder, folder.files()) for folder in folders]
        total = sum(len(files) for _, files in listed)
        for folder, files in listed:
            for copies in _copies(files, lambda: progress and progress(next(steps), total)):
                kept, *others = (os.path.relpath(copy.path, root) for copy in copies)
                flags = merge_flags(copy.flags for copy in copies)
                groups.append(
                    Group(folder=folder.name, kept=kept, duplicates=tuple(others), flags=flags)
                )
                if aside:
                    _move_aside(copies, flags, aside / folder.path.relative_to(root))
    found = sum(len(group.duplicates) for group in groups)
    return Duplicates(
        messages=total, duplicates=found, moved=found if aside else 0, groups=tuple(groups)
    )


def _copies(
    files: Sequence[MaildirFile], advance: Callable[[], object]
) -> Iterator[list[MaildirFile]]:
    """Each set of two or more, with the one to keep first: as a rule, the oldest."""
    by_key: dict[str, list[tuple[float, str]]] = {}
    for file in files:
        # A file that a client has just renamed waits for the next run.
        with suppress(FileNotFoundError):
            dated = (os.stat(file.path).st_mtime, file.path)
            by_key.setdefault(file.key(), []).append(dated)
        advance()
    for found in (found for found in by_key.values() if len(found) > 1):
        copies = [MaildirFile(path) for _, path in sorted(found)]
        # A copy may already have the name that the oldest would get.
        merged = copies[0].with_flags(merge_flags(copy.flags for copy in copies))
        yield sorted(copies, key=lambda copy: copy.path != merged)


def _move_aside(copies: Sequence[MaildirFile], flags: str, folder: Path) -> None:
    """Flags are merged first, so that stopping half-way loses none."""
    kept, *others = copies
    renamed = kept.with_flags(flags)
    if flags != kept.flags:
        if os.path.lexists(renamed):
            raise UsageError(f"{renamed} is another message under the name of {kept.path}")
        os.rename(kept.path, renamed)
        sync(os.path.dirname(renamed))
    for place in PLACES:
        (folder / place).mkdir(mode=0o700, parents=True, exist_ok=True)
    for copy in others:
        place, name = Path(copy.path).parts[-2:]
        names = chain([name], (f"{number}-{name}" for number in count(2)))
        paths = (folder / place / each for each in names)
        os.rename(copy.path, next(path for path in paths if not os.path.lexists(path)))


def _require_fit(maildir: Path, aside: Path) -> None:
    target = aside.resolve()
    if target.is_relative_to(maildir.resolve()):
        raise UsageError(f"{aside} lies in the Maildir; choose a folder beside it")
    existing = next(path for path in (target, *target.parents) if path.exists())
    if not existing.is_dir():
        raise UsageError(f"{existing} is not a folder")
    if existing.stat().st_dev != maildir.stat().st_dev:
        raise UsageError(f"{aside} is on another file system; choose a folder beside the Maildir")
