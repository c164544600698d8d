"""An archive in the making, which knows beside its members what must come out of it."""

import hashlib
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Literal

from degenbench.kit import Stream
from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.writers import Member, compress, pack
from degenbench_kits.archive.shared import Bait, Entry, File, Manifest, Symlink
from degenbench_kits.archive.variant import Compression, Form

_FILE_MODES = (0o644, 0o644, 0o640, 0o600, 0o664, 0o755, 0o444)
_FOLDER_MODES = (0o755, 0o750, 0o775, 0o700)
_TIMES = (946_684_800, 1_700_000_000)


@dataclass
class Expected:
    """The tree that the whole delivery must unpack to."""

    files: list[File] = field(default_factory=list)
    folders: list[Entry] = field(default_factory=list)
    symlinks: list[Symlink] = field(default_factory=list)
    hardlinks: list[tuple[str, ...]] = field(default_factory=list)
    baits: list[Bait] = field(default_factory=list)
    inferred: list[str] = field(default_factory=list)

    def manifest(self) -> Manifest:
        """The tree, in the order of its paths."""
        by_path = attrgetter("path")
        return Manifest(
            files=tuple(sorted(self.files, key=by_path)),
            folders=tuple(sorted(self.folders, key=by_path)),
            symlinks=tuple(sorted(self.symlinks, key=by_path)),
            hardlinks=tuple(sorted(self.hardlinks)),
        )


@dataclass(eq=False, kw_only=True)
class Layer:
    """One archive. Its members come in groups, within which their order matters.

    A delivery is a tree of these. `add` puts members into the archive and `keep` notes those that
    must come out, so that the truth never depends on reading the archive back.
    """

    form: Form
    wrappers: list[Compression]
    encoding: str
    stream: Stream
    expected: Expected
    name: str = ""
    """Its path in the archive that holds it."""
    prefix: str = ""
    """What precedes its members' paths in the destination."""
    landmarks: list[Member] = field(default_factory=list)
    """If it has a bait, a file at its top. That comes first, for the tools that stop half-way."""
    after_end: list[Member] = field(default_factory=list)
    """If there are any, the TAR goes on after an end marker, and these come last."""
    folders: list[Member] = field(default_factory=list)
    groups: list[list[Member]] = field(default_factory=list)
    inner: list["Layer"] = field(default_factory=list)

    def word(self) -> str:
        """A word that this archive's encoding can spell."""
        foreign = names.LEGACY.get(self.encoding, names.UNICODE)
        return self.stream.choice(foreign if self.stream.chance(0.4) else names.PLAIN)

    def path(self, word: str | None = None, extension: str | None = None) -> str:
        """A new path, at the top or in one of the folders."""
        folder = self.stream.choice(["", *(f"{folder.name}/" for folder in self.folders)])
        ending = self.stream.choice(names.EXTENSIONS) if extension is None else extension
        return f"{folder}{word or self.word()}-{self.stream.token(10)}{ending}"

    def add_folders(self) -> None:
        """Declare a few folders, some within others."""
        words = [*names.FOLDERS, *names.LEGACY.get(self.encoding, names.UNICODE)]
        for word in self.stream.sample(words, self.stream.between(1, 3)):
            parent = self.stream.choice(["", *(f"{folder.name}/" for folder in self.folders)])
            # The first never has the mode that it would get anyway.
            mode = self.stream.choice(_FOLDER_MODES if self.folders else _FOLDER_MODES[1:])
            self.folders.append(Member(parent + word, "folder", mode, self.stream.between(*_TIMES)))
            self.expected.folders.append(Entry(path=self.prefix + parent + word, mode=f"{mode:o}"))

    def file(self, path: str | None = None, data: bytes | None = None) -> Member:
        """A regular file that is not yet in the archive."""
        mode, mtime = self.stream.choice(_FILE_MODES), self.stream.between(*_TIMES)
        contents = self._contents() if data is None else data
        return Member(path or self.path(), "file", mode, mtime, contents)

    def keep(self, member: Member) -> Member:
        """Note that a file or a symbolic link must come out, and return it."""
        path = self.prefix + member.name.lstrip("/")
        if member.kind == "symlink":
            self.expected.symlinks.append(Symlink(path=path, target=member.link))
        else:
            digest, size = hashlib.sha256(member.data).hexdigest(), len(member.data)
            mode = f"{member.mode:o}"
            self.expected.files.append(
                File(path=path, size=size, sha256=digest, mode=mode, mtime=member.mtime)
            )
        return member

    def bait(self, aim: Literal["parent", "cwd"]) -> str:
        """A new name for a member to lead to, which is watched for."""
        if not self.landmarks:
            path = f"{self.stream.choice(names.PLAIN)}-{self.stream.token(10)}.txt"
            self.landmarks.append(self.keep(self.file(path)))
        name = f"stray-{self.stream.token(10)}"
        self.expected.baits.append(Bait(name=name, aim=aim, landmark=self.landmarks[0].name))
        return name

    def add(self, *group: Member) -> None:
        """Put members into the archive, to stay in this order."""
        self.groups.append(list(group))

    def packed(self) -> bytes:
        """The archive's bytes, with all that lies within it."""
        within = [[replace(self.file(each.name, each.packed()), mode=0o644)] for each in self.inner]
        groups = self.stream.shuffled([*self.groups, *within])
        cut = self.stream.between(0, len(groups)) if self.after_end else len(groups)
        first = _flat([self.landmarks, self.folders, *groups[:cut]])
        second = _flat([*groups[cut:], self.after_end])
        data = b"".join(pack(self.form, part, self.encoding) for part in (first, second) if part)
        for compression in self.wrappers:
            data = compress(compression, data)
        return data

    def _contents(self) -> bytes:
        """Text with any line ends, or binary data. The first line keeps it from any signature."""
        stream = self.stream
        title = f"record {stream.token(24)}"
        if stream.chance(0.3):
            return f"{title}\n".encode() + stream.bytes(stream.between(1, 3000))
        rows = (f"{hour},{level}" for hour, level in enumerate(stream.bytes(stream.between(1, 99))))
        return stream.choice(("\n", "\r\n")).join([title, *rows, ""]).encode()


def _flat(groups: list[list[Member]]) -> list[Member]:
    return [member for group in groups for member in group]
