"""What extracting an archive would leave, whatever its format, its layers and the locale."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from degenbench._base.errors import FormatError, UsageError
from degenbench._base.folders import StrPath
from degenbench._base.messages import tidy
from degenbench._base.scratch import scratch_folder
from degenbench.formats._archives import signatures, zips
from degenbench.formats._archives.compression import decompressed
from degenbench.formats._archives.intake import ArchiveLimits, Data, Intake, Member
from degenbench.formats._archives.members import members_of
from degenbench.formats._archives.names import ChooseEncoding, choose_naming, require_encoding
from degenbench.formats._archives.signatures import COMPRESSIONS, HEAD_BYTES, identify
from degenbench.formats._archives.tree import LeftOut, Node, Tree
from degenbench.formats._source import open_regular, require_unchanged

EntryKind = Literal["file", "folder", "symlink"]

_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4", ".lz", ".lzma", ".z")
_NAMED_AS_ARCHIVE = re.compile(r"(?i)\.((tar|cpio)\.\w+|t[aglx]z|tbz2?|tzst)$")


@dataclass(frozen=True, slots=True)
class ArchiveEntry:
    """One name that extraction would leave. `mode` and `mtime` are None if not recorded."""

    path: str
    kind: EntryKind
    size: int = 0
    sha256: str | None = None
    mode: int | None = None
    mtime: int | None = None
    target: str | None = None
    """A symbolic link's text."""
    same_as: str | None = None
    """For a hard link, the first of the file's paths."""
    stored: Path | None = None
    """Where a file's contents lie in the `store`."""


@dataclass(frozen=True)
class ArchiveContents:
    """The entries sorted by path, each member left out with the reason, and any guesses made."""

    entries: tuple[ArchiveEntry, ...]
    left_out: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]


def read_archive(
    file: StrPath,
    *,
    encoding: str | ChooseEncoding | None = None,
    nested: bool = False,
    outside_links: bool = False,
    limits: ArchiveLimits | None = None,
    store: StrPath | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> ArchiveContents:
    """Read and verify a whole archive. Damage raises `FormatError`, and excess `UsageError`.

    `encoding` is that of the names which the format does not mark as Unicode; a function gets
    each archive's path ("" for the outermost) and those names. With `nested`, an archive within
    becomes a folder of the same name. `outside_links` keeps symbolic links that lead out. `store`
    is an empty folder in which to keep the files' contents. `progress` gets (done, total) for the
    layer at hand.
    """
    if isinstance(encoding, str):
        require_encoding(encoding)
    choose = encoding if callable(encoding) else lambda layer, names: encoding
    descriptor, before = open_regular(file)
    with open(descriptor, "rb"), scratch_folder() as scratch:
        keep_in = Path(store) if store is not None else scratch if nested else None
        intake = Intake(limits or ArchiveLimits(), before.st_size, keep_in, progress)
        reading = _Reading(Path(file), intake, keep_in or scratch, choose, nested, outside_links)
        root = reading.layer(Path(file), "", 1)
        require_unchanged(descriptor, before, os.fspath(file))
    entries = _entries(root or Node(), with_store=store is not None)
    return ArchiveContents(tuple(entries), tuple(reading.left_out), tuple(reading.notes))


@dataclass
class _Reading:
    file: Path
    intake: Intake
    scratch: Path
    choose: ChooseEncoding
    nested: bool
    outside_links: bool

    def __post_init__(self) -> None:
        self.left_out: list[tuple[str, str]] = []
        self.notes: list[str] = []

    def layer(self, path: Path, place: str, depth: int) -> Node | None:
        """The folder that the archive at `place` becomes, or None if it is just a file."""
        with self._naming(place):
            self.intake.notes.clear()
            if (found := self._members(path, place, depth)) is None:
                return None
            members, form, depth = found
            tree = self._build(members, form, place)
        prefix = f"{place}/" if place else ""
        if self.nested:
            for inner, folder, name, node in list(tree.root.walk(prefix)):
                if node.data and node.data.stored:
                    folder.children[name] = self.layer(node.data.stored, inner, depth + 1) or node
        if tree.has_links and not self.outside_links:
            self._drop_outside_links(tree, prefix)
        return tree.root

    def _members(self, path: Path, place: str, depth: int) -> tuple[list[Member], str, int] | None:
        """The members under any compression, the archive's format, and its depth."""
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        form = identify(head)
        if place and (form is None or (form == "zip" and zips.is_document(path))):
            return None
        self.intake.admit_depth(depth)
        is_named = depth == 1 or _NAMED_AS_ARCHIVE.search(self.file.name)
        if form is None and is_named and (start := signatures.payload_offset(path)):
            return self._payload(path, start, depth)
        # Not every compression shows a cut, so what is called a TAR is never taken for less.
        if form is None and not is_named:
            return [self._lone_file(path)], "compressed", depth
        form = form or _last_resort(path, head)
        if form in (*COMPRESSIONS, "lzma"):
            plain = self.scratch / f"layer-{depth}"
            try:
                is_wanted = self._decompress(path, form, plain, whole=not place)
                return self._members(plain, place, depth + 1) if is_wanted else None
            finally:
                plain.unlink(missing_ok=True)
        return members_of(path, form, self.intake), form, depth

    def _payload(self, path: Path, start: int, depth: int) -> tuple[list[Member], str, int] | None:
        """The archive in a self-extracting program."""
        payload = self.scratch / f"layer-{depth}"
        try:
            with path.open("rb") as program, payload.open("xb") as file:
                program.seek(start)
                shutil.copyfileobj(program, file)
            return self._members(payload, "", depth + 1)
        finally:
            payload.unlink(missing_ok=True)

    def _decompress(self, path: Path, compression: str, plain: Path, *, whole: bool) -> bool:
        """Unless `whole`, give up and return False as soon as the data proves to be no layer."""
        with closing(decompressed(path, compression, self.intake)) as chunks:
            head = b""
            while len(head) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
                head += chunk
            if not whole and identify(head) is None:
                return False
            with plain.open("xb") as file:
                file.write(head)
                file.writelines(chunks)
        return True

    def _lone_file(self, path: Path) -> Member:
        name = self.file.stem if self.file.suffix.lower() in _SUFFIXES else self.file.name
        with path.open("rb") as file:
            data = self.intake.take(iter(lambda: file.read(1 << 20), b""))
        self.intake.flush()
        return Member(os.fsencode(name), "file", None, None, data=data, is_utf8=True)

    def _build(self, members: list[Member], form: str, place: str) -> Tree:
        naming, tree = choose_naming(members, form, place, self.choose), Tree()
        for note in filter(None, [*self.intake.notes, naming.note]):
            self.notes.append(f"{place}: {note}" if place else note)
        for member in members:
            name, implied = naming.name(member), tree.implied_folders
            try:
                tree.add(member, name, naming.link(member))
            except LeftOut as reason:
                self.left_out.append((f"{place}/{name}" if place else name, str(reason)))
            # One long path stands for many folders, which cost as much as members do.
            if tree.implied_folders > implied:
                self.intake.admit(members=tree.implied_folders - implied)
        return tree

    def _drop_outside_links(self, tree: Tree, prefix: str) -> None:
        """All are judged before any is dropped, since one may lead out through another."""
        dropped = []
        for path, folder, name, node in tree.root.walk():
            try:
                if node.kind == "symlink":
                    tree.resolve(path.split("/"))
            except LeftOut as reason:
                self.left_out.append((prefix + path, str(reason)))
                dropped.append((folder, name))
        for folder, name in dropped:
            del folder.children[name]

    @contextmanager
    def _naming(self, place: str) -> Iterator[None]:
        source = tidy(f"{self.file}: {place}" if place else str(self.file))
        try:
            yield
        except FormatError as error:
            raise FormatError(tidy(error.cause), error.offset, source) from None
        except UsageError as error:
            raise UsageError(f"{source}: {tidy(str(error))}") from None


def _last_resort(path: Path, head: bytes) -> str:
    if other := signatures.unsupported(head):
        raise FormatError(f"this is {other}, which is not supported", 0)
    if form := signatures.identify_weakly(head):
        return form
    if zips.ends_as_zip(path):
        return "zip"
    if not head.strip(b"\0"):
        raise FormatError("the file starts with only zeros" if head else "the file is empty", 0)
    raise FormatError("this is no TAR, ZIP, 7z, cpio, RAR, ISO or compressed file", 0)


def _entries(root: Node, *, with_store: bool) -> Iterator[ArchiveEntry]:
    first_paths: dict[Node, str] = {}
    for path, _, _, node in sorted(root.walk(), key=lambda row: row[0]):
        data = node.data or Data()
        first = first_paths.setdefault(node, path) if node.kind == "file" else path
        yield ArchiveEntry(
            path=path,
            kind=cast(EntryKind, node.kind),
            size=data.size,
            sha256=data.sha256 or None,
            mode=node.mode,
            mtime=node.mtime,
            target=node.target or None,
            same_as=first if first != path else None,
            stored=data.stored if with_store else None,
        )
