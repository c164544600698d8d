"""nginx's configuration as nginx reads it: with its includes, and without its comments."""

import ctypes
import locale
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


class _Matches(ctypes.Structure):
    """The C library's `glob_t`, with space for the fields that differ between libraries."""

    _fields_ = (
        ("count", ctypes.c_size_t),
        ("paths", ctypes.POINTER(ctypes.c_char_p)),
        ("rest", ctypes.c_void_p * 16),
    )


def _included(pattern: str) -> list[str]:
    """By the function and the locale that nginx uses. Python's `glob` reads patterns otherwise."""
    if not set(pattern) & set("*?["):
        return [pattern]
    library, matches, before = ctypes.CDLL(None), _Matches(), locale.setlocale(locale.LC_ALL)
    locale.setlocale(locale.LC_ALL, "C")
    try:
        library.glob(os.fsencode(pattern), 0, None, ctypes.byref(matches))
        return [os.fsdecode(path) for path in matches.paths[: matches.count]]
    finally:
        library.globfree(ctypes.byref(matches))
        locale.setlocale(locale.LC_ALL, before)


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
                for path in _included(os.path.join(folder, arguments[0])):
                    found += _file(path, folder)
            else:
                inner = _block(tokens, folder) if token["mark"] == "{" else []
                found.append(Directive(name, arguments, inner))
        elif token.lastgroup:
            word = token[token.lastgroup]
            words.append(re.sub(r"""\\(["'\\trn])""", lambda m: _ESCAPES.get(m[1], m[1]), word))
    return found
