"""Debian's control files, and the relations between packages (Debian Policy, chapters 5 and 7)."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

from degenbench._base.errors import FormatError

_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:(.*)")
_RELATION = re.compile(
    r"([\w+.-]+)(?::([\w-]+))?\s*(?:\(\s*(<[<=]?|=|>[>=]?)\s*([^\s()]+)\s*\))?", re.ASCII
)
_RUNS = re.compile(r"([^0-9]*)0*([0-9]*)")
# A single < or > is an old spelling of <= or >=.
_SIGNS = {
    "<<": (-1,),
    "<=": (-1, 0),
    "<": (-1, 0),
    "=": (0,),
    ">=": (0, 1),
    ">": (0, 1),
    ">>": (1,),
}


def read_stanzas(data: bytes) -> Iterator[dict[str, str]]:
    """Each paragraph of a control file, by field names in lower case. Comments are left out."""
    fields: dict[str, list[bytes]] = {}
    lines: list[bytes] = []
    offset = 0
    for line in (*data.split(b"\n"), b""):
        if not line or line.isspace():
            if fields:
                yield {name: _joined(value) for name, value in fields.items()}
                fields = {}
        elif fields and line[0] in b" \t":
            lines.append(line)
        elif not line.startswith(b"#"):
            if not (field := _FIELD.match(line)):
                raise FormatError("expected a line such as 'Field: value'", offset)
            if (name := field[1].decode().lower()) in fields:
                raise FormatError(f"the field {field[1].decode()} is repeated", offset)
            lines = fields[name] = [field[2]]
        offset += len(line) + 1


def _joined(lines: list[bytes]) -> str:
    return b"\n".join(map(bytes.strip, lines)).strip().decode(errors="replace")


@dataclass(frozen=True)
class DebianRelation:
    """One name in a field such as `Depends`, with its condition on the version, if any."""

    name: str
    operator: str = ""
    version: str = ""
    architecture: str = ""

    def __str__(self) -> str:
        name = f"{self.name}:{self.architecture}" if self.architecture else self.name
        return f"{name} ({self.operator} {self.version})" if self.operator else name


@dataclass(frozen=True)
class DebianPackage:
    """What decides whether a package can be installed beside others."""

    name: str
    version: str
    architecture: str
    depends: tuple[tuple[DebianRelation, ...], ...]
    """`Pre-Depends` and `Depends`. One relation of each group must be met."""
    conflicts: tuple[DebianRelation, ...]
    """`Conflicts` and `Breaks`."""
    provides: tuple[DebianRelation, ...]
    multi_arch: str = "no"

    @classmethod
    def from_stanza(cls, stanza: Mapping[str, str]) -> Self:
        """Read a stanza of an index or of dpkg's status. Raises `ValueError` if it is none."""
        if not (stanza.get("package") and stanza.get("version")):
            raise ValueError(f"{stanza.get('package') or 'a stanza'} lacks Package or Version")
        return cls(
            stanza["package"],
            stanza["version"],
            stanza.get("architecture", "all"),
            tuple(_groups(stanza, "pre-depends", "depends")),
            tuple(each for group in _groups(stanza, "conflicts", "breaks") for each in group),
            tuple(each for group in _groups(stanza, "provides") for each in group),
            stanza.get("multi-arch", "no").lower(),
        )

    def meets(self, relation: DebianRelation) -> bool:
        """Whether `relation` means this package, or a name that it provides."""
        offers = [each.version for each in self.provides if each.name == relation.name]
        if self.name == relation.name:
            offers.append(self.version)
        if not offers or relation.architecture not in ("", "any", "native", self.architecture):
            return False
        return not relation.operator or any(
            _compare_versions(version, relation.version) in _SIGNS[relation.operator]
            for version in offers
            if version
        )

    def serves(self, user: "DebianPackage", relation: DebianRelation, native: str) -> bool:
        """Whether it meets a dependency of `user` by dpkg's rules for several architectures.

        `native` is the machine's own architecture, for which `all` stands.
        """
        if not self.meets(replace(relation, architecture="")):
            return False
        if relation.architecture == "any":
            return self.multi_arch == "allowed"
        if not relation.architecture and self.multi_arch == "foreign":
            return True
        pair = (self.architecture, relation.architecture or user.architecture)
        return len({native if each in ("all", "native") else each for each in pair}) == 1

    def excludes(self, other: "DebianPackage") -> bool:
        """Whether it conflicts with `other` or breaks it. No package excludes itself."""
        return other.name != self.name and any(map(other.meets, self.conflicts))


def _groups(stanza: Mapping[str, str], *fields: str) -> Iterator[tuple[DebianRelation, ...]]:
    for field in fields:
        for group in filter(str.strip, stanza.get(field, "").split(",")):
            found = [_RELATION.fullmatch(option.strip()) for option in group.split("|")]
            if None in found:
                raise ValueError(f"{stanza['package']} has {group.strip()!r} in {field.title()}")
            parts = (each.groups("") for each in found if each)
            yield tuple(
                DebianRelation(name, op, version, arch) for name, arch, op, version in parts
            )


def _compare_versions(first: str, second: str) -> int:
    for ours, theirs in zip(_parts(first), _parts(second), strict=True):
        for pair in zip_longest(_RUNS.findall(ours), _RUNS.findall(theirs), fillvalue=("", "")):
            a, b = (([*map(_weight, text), 0], len(digits), digits) for text, digits in pair)
            if a != b:
                return 1 if a > b else -1
    return 0


def _parts(version: str) -> tuple[str, str, str]:
    epoch, rest = version.split(":", 1) if ":" in version else ("", version)
    upstream, revision = rest.rsplit("-", 1) if "-" in rest else (rest, "")
    return epoch, upstream, revision


def _weight(character: str) -> int:
    """A tilde comes before the end of the text, which weighs 0; then letters, then the rest."""
    return -1 if character == "~" else ord(character) + (0 if character.isalpha() else 256)
