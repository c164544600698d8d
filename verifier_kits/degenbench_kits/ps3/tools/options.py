"""Reading the options of `ps3 diff` that are small languages of their own."""

import inspect
import runpy
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from degenbench import UsageError
from degenbench.kit import read_file
from degenbench_hw import Prototype, Replacement, Tolerance, read_declarations
from degenbench_kits.ps3.tools.set_up import literals


def prototype(given: str, values: Iterable[str], tolerance: Tolerance) -> Prototype:
    """`given` is C, or else the name of a file of it."""
    choices = {name: _choices(text) for name, text in pairs(values, "--value")}
    return Prototype(read_declarations(given), None, choices, tolerance)


def pairs(texts: Iterable[str], option: str) -> Iterator[tuple[str, str]]:
    """Each `NAME=VALUE`."""
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value):
            raise UsageError(f"{option} takes NAME=VALUE, not {text!r}")
        yield name, value


def replacements(path: Path | None) -> dict[str, Replacement]:
    """The functions that a Python file defines. A name that starts with `__` is its own affair."""
    if path is None:
        return {}
    read_file(path)
    try:
        defined = runpy.run_path(str(path), run_name="imports")
    except Exception as error:
        raise UsageError(f"cannot run {path}: {type(error).__name__}: {error}") from error
    return {
        name: each
        for name, each in defined.items()
        if inspect.isfunction(each) and each.__module__ == "imports" and not name.startswith("__")
    }


def _choices(text: str) -> Sequence[object]:
    match literals(text.replace("..", ",")) if ".." in text else None:
        case [int(low), int(high)] if 0 <= high - low < 1 << 62:
            return range(low, high + 1)
    if values := literals(text):
        return values
    raise UsageError(f"values are numbers, strings and NULL with commas, or LOW..HIGH: {text!r}")
