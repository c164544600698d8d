"""nginx's configuration as nginx reads it: with its includes, and without its comments."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#[^\n]* | (?P<mark>[;{}]) | "(?P<double>(?:\\.|[^"\\])*)" | '(?P<single>(?:\\.|[^'\\])*)'
    | (?P<bare>(?:\\.|\$\{+|[^ \t\r\n;{])+)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"t": "\t", "r": "\r", "n": "\n"}


class Directive(NamedTuple):
    """A name with its arguments, and what stands between its braces."""

    name: str
    arguments: list[str]
    block: list["Directive"]

    def own(self, *names: str) -> list["Directive"]:
        """Those of these names that stand directly in the block."""
        return [each for each in self.block if each.name in names]

    def within(self, *names: str) -> Iterator["Directive"]:
        """Those at any depth."""
        for each in self.block:
            if each.name in names:
                yield each
            yield from each.within(*names)


def read(path: str) -> Directive:
    """The main block of a file that nginx has accepted."""
    return Directive("", [], _file(path, os.path.dirname(path)))


def _file(path: str, folder: str) -> list[Directive]:
    with open(path, "rb") as file:
        return _block(_TOKEN.finditer(os.fsdecode(file.read())), folder)


def _block(tokens: Iterator[re.Match[str]], folder: str) -> list[Directive]:
    found: list[Directive] = []
    words: list[str] = []
    for token in tokens:
        if token["mark"] == "}":
            break
        if token["mark"]:
            name, *arguments = words or [""]
            words = []
            if name == "include":
                for path in sorted(glob.glob(os.path.join(folder, arguments[0]))):
                    found += _file(path, folder)
            else:
                inner = _block(tokens, folder) if token["mark"] == "{" else []
                found.append(Directive(name, arguments, inner))
        elif token.lastgroup:
            word = token[token.lastgroup]
            words.append(re.sub(r"""\\(["'\\trn])""", lambda m: _ESCAPES.get(m[1], m[1]), word))
    return found
