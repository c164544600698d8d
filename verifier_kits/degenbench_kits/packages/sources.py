"""Reading apt's sources in both syntaxes, as sources.list(5) describes them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from degenbench.formats import FormatError, read_stanzas
from degenbench.kit import Mismatch
from degenbench_kits.packages.files import APT

SOURCE_FILES = re.compile(rf"{APT}/sources\.list(\.d/[\w:-][\w:.-]*\.(list|sources))?", re.ASCII)

_MOST_SOURCES = 100
# apt would decode quotes and per cent signs, which could disguise an option.
_LINE = re.compile(r"(\S+)\s+(?:\[([^\]\"%]*)\]\s+)?([^\s\[]\S*)\s+(\S.*)")
_LOCAL = re.compile(r"(copy|file):(?://)?(.+)")
_NO = ("no", "false", "without", "off", "disable", "0")


@dataclass(frozen=True)
class Source:
    """One repository. `options` has names in lower case, and `file` says where it is written."""

    file: str
    kind: str
    uri: str
    suite: str
    options: Mapping[str, str]

    def has(self, option: str) -> bool:
        """Whether an option is switched on."""
        return self.options.get(option, "no").lower() not in _NO

    def folder(self) -> tuple[str, str] | None:
        """The method and the path, if this is a flat repository in a folder."""
        local = _LOCAL.fullmatch(self.uri)
        if not local or self.kind != "deb" or not re.fullmatch(r"\S*/", self.suite):
            return None
        return local[1], posixpath.normpath(f"{local[2]}/{self.suite}")


def read_sources(files: Mapping[str, bytes]) -> list[Source]:
    """The enabled sources, in the order in which apt takes them."""
    sources: list[Source] = []
    for path in sorted(filter(SOURCE_FILES.fullmatch, files)):
        read = _read_stanzas if path.endswith(".sources") else _read_lines
        for source in read(path, files[path]):
            sources.append(source)
            if len(sources) > _MOST_SOURCES:
                raise Mismatch(f"there are more than {_MOST_SOURCES} sources")
    return sources


def _read_lines(path: str, data: bytes) -> Iterator[Source]:
    for number, line in enumerate(data.decode(errors="replace").split("\n"), start=1):
        if text := line.partition("#")[0].strip():
            if not (found := _LINE.fullmatch(text)):
                raise Mismatch(f"line {number} of {path} is not 'deb [OPTIONS] URI SUITE'")
            kind, options, uri, suite = found.groups("")
            pairs = (option.partition("=") for option in options.split())
            named = {name.lower(): value for name, _, value in pairs}
            yield Source(path, kind, uri.strip('"'), suite, named)


def _read_stanzas(path: str, data: bytes) -> Iterator[Source]:
    try:
        for fields in read_stanzas(data):
            if fields.get("enabled", "yes").lower() in _NO:
                continue
            lists = [fields.get(name, "").split() for name in ("types", "uris", "suites")]
            if not all(lists):
                raise Mismatch(f"a stanza of {path} lacks Types, URIs or Suites")
            for kind, uri, suite in product(*lists):
                yield Source(
                    path, kind, uri, f"{suite} {fields.get('components', '')}".strip(), fields
                )
    except FormatError as error:
        raise Mismatch(f"{path} cannot be read: {error}") from error
