"""The changes to make to a right answer, whole and file by file."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from degenbench._base.folders import remove_tree
from degenbench._proving.mutations import Mutation, harmless, junk, wrong
from degenbench._proving.mutations.documents import read_text

MOST_FILES = 12
_SURPLUS = "surplus.txt"


@dataclass(frozen=True)
class Change:
    """One trial. `apply` gets the file at `path`, or without one the whole answer."""

    name: str
    path: str | None
    apply: Mutation
    is_harmless: bool = False


def changes(answer: Path, files: Sequence[str], *, odd_files: bool) -> Iterator[Change]:
    """The trials for an answer, of whose `files` a sample is changed one by one."""
    # Copied anew, it has other times and another path, and comes after the first run.
    yield Change("again", None, lambda folder: None, is_harmless=True)
    yield Change("nothing", None, _clear)
    if len(files) > 1 and any((answer / name).stat().st_size for name in files):
        yield Change("all_empty", None, partial(_empty, files))
    for folder in wrong.spread(sorted({Path(name).parent for name in files} | {Path()}), 2):
        if not (answer / (surplus := folder / _SURPLUS)).exists():
            yield Change("extra", surplus.as_posix(), partial(Path.write_text, data="surplus\n"))
    chosen = sample(files)
    for name in chosen:
        right = answer / name
        for trial, mutate in chain(harmless.same_json(right), harmless.same_text(right)):
            yield Change(trial, name, mutate, is_harmless=True)
        spoilt = [junk.junk(right), wrong.wrong_values(right), wrong.near_misses(right)]
        for trial, mutate in chain(*spoilt, junk.odd_files(right) if odd_files else ()):
            yield Change(trial, name, mutate)
        yield from _forgeries(answer, name, chosen)


def sample(files: Sequence[str]) -> list[str]:
    """So many files at most, with as many different extensions as there is room for."""
    kinds = list({Path(name).suffix: name for name in files}.values())
    chosen = dict.fromkeys([*kinds, *wrong.spread(files, MOST_FILES)])
    return sorted(list(chosen)[:MOST_FILES])


def _forgeries(answer: Path, name: str, others: Sequence[str]) -> Iterator[Change]:
    """A changed file, where the answer's own report gives the new hash."""
    digests = _digests(answer / name)
    reports = [o for o in others if any(d in (read_text(answer / o) or "") for d in digests)]

    def forge(file: Path) -> None:
        wrong.change_byte(file.stat().st_size // 2, file)
        for report in (file.parents[name.count("/")] / each for each in reports):
            data = report.read_bytes()
            for old, new in zip(digests, _digests(file), strict=True):
                data = data.replace(old.encode(), new.encode())
            report.write_bytes(data)

    if reports and (answer / name).stat().st_size:
        yield Change("changed_with_its_hash", name, forge)


def _digests(path: Path) -> list[str]:
    def digest(algorithm: str) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()

    return [digest(algorithm) for algorithm in ("sha256", "sha1", "md5")]


def _clear(folder: Path) -> None:
    remove_tree(folder)
    folder.mkdir()


def _empty(files: Sequence[str], folder: Path) -> None:
    for name in files:
        (folder / name).chmod(0o644)
        (folder / name).write_bytes(b"")
