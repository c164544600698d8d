"""Filling in the C templates."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import resources
from string import Template


def c_file(package: str, name: str, /, **blanks: object) -> str:
    """A whole file of the folder `c/` in `package`."""
    return _fill(_read(package, name), blanks)


def source_rules() -> str:
    """The last section of the instruction, which says what `check.candidate.build` accepts."""
    text = resources.files(__package__.rpartition(".")[0]).joinpath("instruction.md")
    return text.read_text(encoding="utf-8").partition("## Rules\n")[2].strip()


def piece(name: str, /, **blanks: object) -> str:
    """One piece of `c/pieces.c`."""
    return _fill(_pieces()[name], blanks)


def table(name: str, values: Iterable[int]) -> str:
    """A constant array."""
    return piece("table", name=name, values=", ".join(map(hex, values)))


def lines(pieces: Iterable[str]) -> str:
    """Those of `pieces` that are not empty, one under the other."""
    return "\n".join(filter(None, pieces))


def _read(package: str, name: str) -> str:
    return resources.files(package).joinpath("c").joinpath(name).read_text(encoding="utf-8")


@cache
def _pieces() -> dict[str, str]:
    _, *parts = re.split(r"(?m)^//@ (.*)\n", _read(__package__, "pieces.c"))
    return dict(zip(parts[::2], map(str.rstrip, parts[1::2]), strict=True))


def _fill(template: str, blanks: dict[str, object]) -> str:
    """A blank of several lines is indented like the line that it stands on."""
    filled = []
    for line in template.split("\n"):
        text = Template(line).substitute(blanks)
        if text.strip() or not line:
            filled.append(text.replace("\n", "\n" + line[: len(line) - len(line.lstrip())]))
    return "\n".join(filled)
