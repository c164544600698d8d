"""Calls that prepare a program for its routine, as people type them."""

import ast
import re
from dataclasses import dataclass

from degenbench import UsageError
from degenbench_hw import Argument, Machine

_CALL = re.compile(r"\s*(?:(\w+)\s*=\s*)?([\w.]+)\s*(?:\((.*)\))?\s*;?\s*", re.DOTALL)


@dataclass(frozen=True)
class SetUp:
    """A call such as `init(16, "text")`, or `state = make()` for the parameter `state`."""

    function: str
    arguments: tuple[Argument, ...]
    name: str

    @classmethod
    def parse(cls, text: str) -> "SetUp":
        """Its arguments are numbers and strings."""
        call = _CALL.fullmatch(text)
        values = literals(call[3] or "") if call else None
        if call is None or values is None or None in values:
            raise UsageError(f'a set-up call looks like init(16, "text"), and not like {text!r}')
        arguments = (
            v.encode() + b"\0" if isinstance(v, str) else v for v in values if v is not None
        )
        return cls(call[2], tuple(arguments), call[1] or "")

    def run(self, machine: Machine) -> None:
        """Make the call."""
        function = machine.executable.function(self.function)
        machine.set_up(function, *self.arguments, name=self.name)


def literals(text: str) -> list[int | float | str | None] | None:
    """Numbers, strings and NULL with commas between. None for anything else."""
    try:
        nodes = ast.parse(f"[{text}]", mode="eval").body
        is_null = (getattr(node, "id", "") == "NULL" for node in getattr(nodes, "elts", ()))
        pairs = zip(is_null, getattr(nodes, "elts", ()), strict=True)
        values = [None if null else ast.literal_eval(node) for null, node in pairs]
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    return values if all(isinstance(v, int | float | str | None) for v in values) else None
