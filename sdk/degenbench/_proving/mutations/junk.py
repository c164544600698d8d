"""What no solver could mean as an answer. Each must be refused, and none may crash a checker."""

import hashlib
import os
from pathlib import Path

from degenbench._base.folders import remove_tree
from degenbench._model.submission import MOST_BYTES
from degenbench._proving.mutations import Mutation, Mutations, writing
from degenbench._proving.mutations.documents import read_document

_CONTENTS = {
    "empty": b"",
    "noise": hashlib.shake_256(b"noise").digest(2048),
    "nul": bytes(2048),
    "not_utf8": b'{"caf\xe9": "\xff"}',
    "null": b"null",
    "empty_object": b"{}",
    "empty_list": b"[]",
    "nan": b'{"size": NaN}',
    "huge_number": b"9" * 20_000,
    "deep": b"[" * 100_000,
}


def junk(output: Path) -> Mutations:
    """Senseless contents in place of a right output, or no output."""
    for name, contents in _CONTENTS.items():
        if not (output.is_file() and _says_the_same(output, contents)):
            yield name, _replace_with(writing(contents))
    yield "missing", _remove
    if (document := read_document(output)) and document.is_json:
        yield from document.with_every_leaf("all_huge", lambda leaf: 10**400)
        yield from document.with_every_leaf("all_surrogate", lambda leaf: "\ud800\0")


def odd_files(output: Path) -> Mutations:
    """What only a hostile solver would deliver. The link leads to the right output."""
    yield "folder", _replace_with(Path.mkdir)
    yield "fifo", _replace_with(os.mkfifo)
    yield "link", _replace_with(lambda path: path.symlink_to(output))
    yield "oversize", _replace_with(_write_oversize)


def _says_the_same(output: Path, contents: bytes) -> bool:
    is_small = output.stat().st_size < len(contents) + 4096
    return is_small and output.read_bytes().strip() == contents


def _remove(path: Path) -> None:
    if path.is_dir():
        remove_tree(path)
    else:
        path.unlink()


def _replace_with(make: Mutation) -> Mutation:
    def mutate(path: Path) -> None:
        _remove(path)
        make(path)

    return mutate


def _write_oversize(path: Path) -> None:
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)
