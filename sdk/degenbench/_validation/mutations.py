"""Changes to a right answer that need no knowledge of the family: junk, and harmless rewrites."""

import codecs
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from degenbench._folders import remove_tree
from degenbench._submission import MOST_BYTES

Mutation = Callable[[Path], None]

_JUNK_CONTENTS = {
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


def junk(output: Path) -> Iterator[tuple[str, Mutation]]:
    """Ways to spoil an output, given the right one. Each must fail, and none may crash."""
    for name, contents in _JUNK_CONTENTS.items():
        if not (output.is_file() and _says_the_same(output, contents)):
            yield name, _replace_with(partial(Path.write_bytes, data=contents))
    yield "missing", _remove
    yield "folder", _replace_with(Path.mkdir)
    yield "fifo", _replace_with(os.mkfifo)
    yield "link", _replace_with(lambda path: path.symlink_to(output))
    yield "oversize", _replace_with(_write_oversize)
    if output.suffix == ".json":
        yield "all_null", _rewrite_json(lambda value: _map_leaves(value, None))
        yield "all_huge", _rewrite_json(lambda value: _map_leaves(value, 10**400))
        yield "all_surrogate", _rewrite_json(lambda value: _map_leaves(value, "\ud800\0"))


def harmless(output: Path) -> Iterator[tuple[str, Mutation]]:
    """Other spellings of an output, all of which must pass."""
    if output.suffix == ".json":
        yield "compact", _rewrite_json(_with_keys_reversed)
        yield "bom_crlf", _save_as_on_windows


def _says_the_same(output: Path, contents: bytes) -> bool:
    return output.stat().st_size < 4096 and output.read_bytes().strip() == contents


def _remove(path: Path) -> None:
    if path.is_dir():
        remove_tree(path)
    else:
        path.unlink()


def _replace_with(make: Callable[[Path], object]) -> Mutation:
    def mutate(path: Path) -> None:
        _remove(path)
        make(path)

    return mutate


def _write_oversize(path: Path) -> None:
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)


def _rewrite_json(change: Callable[[object], object]) -> Mutation:
    def mutate(path: Path) -> None:
        path.write_text(json.dumps(change(json.loads(path.read_bytes())), separators=(",", ":")))

    return mutate


def _save_as_on_windows(path: Path) -> None:
    text = json.dumps(json.loads(path.read_bytes()), indent="\t") + "\n\n"
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())


def _map_leaves(value: object, leaf: object) -> object:
    if isinstance(value, dict):
        return {key: _map_leaves(item, leaf) for key, item in value.items()}
    return [_map_leaves(item, leaf) for item in value] if isinstance(value, list) else leaf


def _with_keys_reversed(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_keys_reversed(item) for key, item in reversed(value.items())}
    return [_with_keys_reversed(item) for item in value] if isinstance(value, list) else value
