"""A run's delivered files and its world's logs, from its folder or from a Harbor trial's TAR."""

import hashlib
import json
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from degenbench._base.messages import tidy
from degenbench._model.findings import Mismatch
from degenbench._model.submission import Submission
from degenbench._results.transcripts.transcript import DeliveredFile, Events

_PACKED_RUN = "artifacts/evidence/run.tar"
_MOST_FILES, _MOST_FILES_SHOWN, _LONGEST_FILE_SHOWN = 2000, 20, 4000
_MOST_LOG_BYTES, _MOST_ROWS = 32 << 20, 2000


@dataclass
class RunFiles:
    """What could be read of them. `notes` say what could not."""

    delivered: list[DeliveredFile] = field(default_factory=list)
    logs: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path, digests: Mapping[str, str]) -> "RunFiles":
        """`digests` are the record's, so that no large file is read for its hash."""
        found = cls()
        try:
            if (folder / _PACKED_RUN).is_file():
                found._take_packed(folder / _PACKED_RUN)
            else:
                found._take_folder(folder, digests)
        except (Mismatch, OSError, tarfile.TarError) as error:
            found.notes.append(tidy(f"Not all files could be read: {error}"))
        if (unlisted := len(found.delivered) - _MOST_FILES) > 0:
            found.notes.append(f"{unlisted:,} more delivered files are not listed.")
        found.delivered = sorted(found.delivered, key=lambda file: file.path)[:_MOST_FILES]
        return found

    def events(self, start: Mapping[str, int], end: Mapping[str, int] | None) -> Iterator[Events]:
        """What the logs gained between two of their sizes. Any other document counts as last."""
        for name, data in sorted(self.logs.items()):
            part = data[start.get(name, 0) : None if end is None else end.get(name, 0)]
            if entries := list(_entries(part.splitlines() if name[-1] == "l" else [part])):
                flat = [dict(_flattened(entry)) for entry in entries[:_MOST_ROWS]]
                columns = tuple(dict.fromkeys(key for entry in flat for key in entry))
                rows = tuple(tuple(entry.get(key, "") for key in columns) for entry in flat)
                log, left_out = name.partition(".")[0], len(entries) - len(rows)
                yield Events(log=log, columns=columns, rows=rows, left_out=left_out)

    def _take_folder(self, folder: Path, digests: Mapping[str, str]) -> None:
        run = Submission(folder)
        for part in ("observed", "submission"):
            for entry in run.walk(part):
                if entry.kind == "file":
                    with suppress(Mismatch), run.open(entry.path) as file:
                        self._take(
                            entry.path, entry.stat.st_size, file, digests.get(entry.path, "")
                        )
                elif entry.kind != "folder":
                    self._take_other(entry.path, entry.kind)

    def _take_packed(self, path: Path) -> None:
        with tarfile.open(path) as run:
            for member in run:
                if member.isfile() and (file := run.extractfile(member)):
                    digest = hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
                    file.seek(0)
                    self._take(member.name, member.size, file, digest)
                elif not member.isdir():
                    self._take_other(member.name, "symlink" if member.issym() else "other")

    def _take(self, path: str, size: int, file: IO[bytes], sha256: str) -> None:
        part, _, name = path.partition("/")
        if part == "observed" and name.endswith((".json", ".jsonl")) and name != "observation.json":
            self.logs[tidy(name)] = file.read(_MOST_LOG_BYTES)
            if size > _MOST_LOG_BYTES:
                self.notes.append(tidy(f"Only the first 32 MiB of {name} are shown."))
        elif part == "submission":
            start = file.read(_LONGEST_FILE_SHOWN * (len(self.delivered) < _MOST_FILES_SHOWN))
            text = "" if b"\0" in start else start.decode(errors="replace")
            text += f"\n[{size - len(start):,} more bytes]" * bool(text and size > len(start))
            self.delivered.append(
                DeliveredFile(path=tidy(name), size=size, sha256=sha256, text=text)
            )

    def _take_other(self, path: str, kind: str) -> None:
        if path.startswith("submission/"):
            self.delivered.append(DeliveredFile(path=tidy(path.partition("/")[2]), kind=kind))


def _entries(lines: list[bytes]) -> Iterator[dict[str, object]]:
    """A document's lists of objects give a row for each."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            if not isinstance(entry := json.loads(line), dict) or entry.pop("format", None) is None:
                yield entry if isinstance(entry, dict) else {"entry": entry}
                continue
            for name, value in entry.items():
                for each in value if isinstance(value, list) else [value]:
                    yield each if isinstance(each, dict) else {name: each}


def _flattened(entry: Mapping[str, object], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in entry.items():
        if isinstance(value, dict) and not above:
            yield from _flattened(value, f"{key} ")
        elif value is not None and value is not False and value not in ({}, []):
            yield tidy(above + key), tidy(value if isinstance(value, str) else json.dumps(value))
