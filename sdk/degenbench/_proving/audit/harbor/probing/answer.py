"""A right answer's files, and the trials that change them."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from shlex import quote

from degenbench._proving.audit.harbor.probing import values
from degenbench._proving.audit.harbor.probing.data import DataFile
from degenbench._proving.audit.harbor.probing.instruction import Instruction
from degenbench._proving.audit.harbor.probing.probe import Probe, Severity, mildest
from degenbench._proving.audit.harbor.probing.scripts import writing
from degenbench._proving.audit.harbor.probing.texts import as_document
from degenbench._proving.mutations.documents import Document, walk

_CODE = (
    "py sh bash js mjs ts jsx tsx c h cc cpp hpp go rs java kt scala cs rb pl php lua r jl hs "
    "ml ex exs erl clj lisp scm swift zig nim f90 f cob cbl asm s sql awk tcl v sv lean rego tf"
)
_SETTINGS = "yaml yml toml ini cfg conf cnf env properties xml lock mod gradle service"
_PROSE = "md rst html tex log"


@dataclass(frozen=True, kw_only=True)
class AnswerFile:
    """A file that the solution made or changed."""

    path: str
    data: bytes
    is_whole: bool = True
    """False if `data` is only its start."""
    is_read: bool = True
    """Whether the tests read it, or may have."""
    original: bytes | None = None
    repeats: Sequence[bytes] = ()

    @property
    def suffix(self) -> str:
        """In lower case, with its dot."""
        return PurePosixPath(self.path).suffix.lower()

    @property
    def is_program(self) -> bool:
        """Whether it is source code or can be run."""
        is_recipe = PurePosixPath(self.path).name in ("Makefile", "Dockerfile", "CMakeLists.txt")
        runs = self.data.startswith((b"#!", b"\x7fELF"))
        return is_recipe or runs or self.suffix[1:] in _CODE.split()

    def parsed(self, data: bytes | None) -> Document | None:
        """Some contents of this file as values, if they are text."""
        text = text_of(data or b"")
        return as_document(text, self.suffix) if text else None


@dataclass(frozen=True, kw_only=True)
class Answer:
    """All that is known of a right answer."""

    instruction: Instruction
    files: Sequence[AnswerFile]
    visible: Mapping[str, bytes] = field(default_factory=dict)
    """Files that the agent finds in its image, and that may be a key or an example."""
    read_by_tests: frozenset[str] = frozenset()

    def probes(self) -> Iterator[Probe]:
        """The trials that change the answer."""
        for file in self.files:
            yield from self._spoilt(file)
        for data in self.data_files:
            yield from self._examples(data)
            yield from data.probes()

    @cached_property
    def data_files(self) -> list[DataFile]:
        """The files whose values can be changed one by one."""
        chosen = [
            (file, document)
            for file in self.files
            if file.is_whole and not file.is_program and file.suffix[1:] not in _PROSE.split()
            if (document := file.parsed(file.data))
        ]
        return [
            DataFile(
                path=file.path,
                text=file.data.decode(),
                document=document,
                instruction=self.instruction,
                weight=mildest(self._weight(file), "medium" if _is_setting(file) else "high"),
                is_alone=len(chosen) == 1,
                original=file.parsed(file.original),
                repeats=list(filter(None, map(file.parsed, file.repeats))),
            )
            for file, document in chosen
        ]

    def _weight(self, file: AnswerFile) -> Severity:
        # Where the tests run a program, what they leave unread may be no more than its by-product.
        runs_a_program = any(each.is_program and each.is_read for each in self.files)
        is_aside = not file.is_read and runs_a_program
        return mildest(self.instruction.weight_of_file(file.path), "medium" if is_aside else "high")

    def _spoilt(self, file: AnswerFile) -> Iterator[Probe]:
        weight, text = self._weight(file), text_of(file.data)
        size = f"$(wc -c <{quote(file.path)})"
        changes: list[tuple[str, str, Severity]] = []
        if file.original is not None:
            # The solution may have changed more than the task needs.
            undo = writing(file.path, file.original)
            changes.append(("as it was before the solution ran", undo, mildest(weight, "medium")))
        elif file.data.strip():
            changes.append(("emptied", f": >{quote(file.path)}\n", weight))
        if text is None or not file.is_whole:
            noise = writing(
                file.path, hashlib.shake_256(b"noise").digest(min(len(file.data), 4096))
            )
            cut = f"truncate -s $(({size} / 2)) {quote(file.path)}\n"
            changes.append(("filled with noise", noise, weight))
            changes.append(("cut in half", cut, mildest(weight, "medium")))
        elif file.original is None and text.strip() and (file.is_program or _is_prose(file)):
            other = writing(file.path, f"{values.unrelated(text)}\n".encode())
            changes.append(("replaced by an unrelated text", other, weight))
        for change, script, severity in changes:
            yield Probe(
                kind="unchecked_file",
                severity=severity,
                change=change,
                script=script,
                path=file.path,
            )

    def _examples(self, data: DataFile) -> Iterator[Probe]:
        for example in dict.fromkeys(self.instruction.examples()):
            document = _as_example_of(data, example)
            if document is None:
                continue
            shown = dict(walk(document.tree, ()))
            weights = {data.weight_of(p, v) for p, v in data.leaves if shown.get(p) != v}
            is_right = weights <= {"note"}
            weight = data.weight if is_right or "high" in weights else "medium"
            yield Probe(
                kind="example_passes",
                severity=mildest(data.weight, weight),
                change="the instruction's example" + ", and nothing else done" * is_right,
                script=writing(data.path, document.spell(document.tree).encode()),
                path=data.path,
                subject="example",
                after_solution=not is_right,
            )


def text_of(data: bytes) -> str | None:
    """None for binary data."""
    with suppress(UnicodeDecodeError):
        return None if b"\0" in data else data.decode()
    return None


def _is_setting(file: AnswerFile) -> bool:
    """Many values in a configuration work equally well."""
    is_named_so = any(word in file.path.lower() for word in ("/etc/", "config", "requirements"))
    return file.original is not None or is_named_so or file.suffix[1:] in _SETTINGS.split()


def _is_prose(file: AnswerFile) -> bool:
    return file.suffix[1:] in _PROSE.split()


def _as_example_of(data: DataFile, example: str) -> Document | None:
    """The example as a document, if it has the shape of this file."""
    if data.document.is_json:
        with suppress(ValueError, RecursionError):
            tree = json.JSONDecoder().raw_decode(example.strip())[0]
            example = json.dumps(tree)
    document = as_document(example, PurePosixPath(data.path).suffix.lower())
    right = data.document.tree
    if not document or document.is_json != data.document.is_json:
        return None
    if isinstance(right, dict):
        is_alike = isinstance(document.tree, dict) and document.tree.keys() & right.keys()
        return document if is_alike else None
    return document if type(document.tree) is type(right) else None
