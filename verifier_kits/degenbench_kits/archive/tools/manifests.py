"""Reading a manifest as people save it: our JSON, or the output of `sha256sum`."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from degenbench import UsageError
from degenbench.kit import (
    Mismatch,
    StrPath,
    Submission,
    decode_text,
    read_file,
    scratch_folder,
    tidy,
)
from degenbench_kits.archive.shared import Manifest, plain_path

_MOST_BYTES = 512 << 20
_DIGEST = "(?P<sha256>[0-9A-Fa-f]{64})"
_LINES = (
    re.compile(rf"[ \t]*(?P<escaped>\\)?{_DIGEST}( [ *]|[ \t])(?P<path>.+)", re.S),
    re.compile(rf"[ \t]*(?P<escaped>\\)?SHA(2-)?256 ?\((?P<path>.+)\) ?= {_DIGEST}\s*", re.S),
)
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"\\": b"\\"}


def read_manifest(source: StrPath | Mapping[str, object]) -> Manifest:
    """A manifest from a file or a pipe, or from the contents of a JSON one."""
    name = "the manifest" if isinstance(source, Mapping) else os.fspath(source)
    try:
        if isinstance(source, Mapping):
            text = json.dumps(dict(source))
        else:
            # sha256sum prints a name's bytes, in whatever encoding they are.
            text = decode_text(read_file(source, most_bytes=_MOST_BYTES), strict=False)
        if not text.lstrip().startswith(("{", "[")):
            text = json.dumps({"files": _listed_files(text)})
        # The reader of submissions is strict about JSON, and words its complaints well.
        with scratch_folder() as scratch:
            (scratch / "it").write_bytes(text.encode("utf-8", "surrogateescape"))
            return Submission(scratch).read_model("it", Manifest, most_bytes=2 * _MOST_BYTES)
    except UsageError:
        raise
    except (Mismatch, ValueError, TypeError) as error:
        raise UsageError(tidy(f"cannot use {name}: {error}")) from error


def _listed_files(text: str) -> list[dict[str, str]]:
    if files := list(_checksum_lines(text)):
        return files
    raise ValueError("it lists no file")


def _checksum_lines(text: str) -> Iterator[dict[str, str]]:
    lines = text.split("\0") if text.endswith("\0") else re.split(r"\r*\n|\r", text)
    for number, line in enumerate(lines, start=1):
        line = line.removeprefix("\ufeff")
        if line.lstrip()[:1] in ("", "#"):
            continue
        found = _LINES[0].fullmatch(line) or _LINES[1].fullmatch(line)
        try:
            if found is None:
                raise ValueError(f"expected a SHA-256, two spaces and a path, not {line[:100]!r}")
            path = plain_path(_unescaped(found["path"]) if found["escaped"] else found["path"])
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
        yield {"path": path, "sha256": found["sha256"]}


def _unescaped(path: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        return _ESCAPES.get(escape[1]) or bytes.fromhex(escape[1][1:].decode())

    stored = re.sub(rb"\\([nr\\]|x[0-9a-f]{2})", byte, path.encode("utf-8", "surrogateescape"))
    return stored.decode("utf-8", "surrogateescape")
