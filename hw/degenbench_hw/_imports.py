"""Doing the work of a replaced function on the host, and listing its calls."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from degenbench import UsageError
from degenbench_hw import _layout as at
from degenbench_hw import _libc
from degenbench_hw._declarations import Declarations
from degenbench_hw._elf import nid_of
from degenbench_hw._executable import Executable, Import
from degenbench_hw._guest import Guest, GuestFault, Heap
from degenbench_hw._image import Image, own_functions_replaced
from degenbench_hw._libc import Replacement
from degenbench_hw._outcome import ImportCall
from degenbench_hw._types import VOID, CType, Float, FunctionType, Integer, Pointer, size_of
from degenbench_hw._values import Decoder, Read, Reference

MOST_CALLS = 100_000
"""A call of a routine that makes more has timed out."""

SYSTEM_CALL = "system_call"
"""The import that lifted C calls where the original has `sc`."""

_WORD = Integer(4, is_signed=False)
_TEXT = Pointer(Integer(1, is_signed=False, is_text=True), is_constant=True)
_CONVERSION = re.compile(rb"%[-+ #0]*(\*?)\d*(?:\.(\*?)\d*)?(h*|ll|[ljzt]?)([a-zA-Z%])")


@dataclass(frozen=True)
class Imports:
    """What stands in for imports, beside the common ones of libc.

    `declarations` is C, and gives their types. `functions` do their work: each gets a `Guest`
    and the arguments, with a pointer as its address. One that is only declared returns 0. One that
    is not declared gets unsigned 32-bit integers.
    """

    declarations: str = ""
    functions: Mapping[str, Replacement] | None = None

    @property
    def names(self) -> list[str]:
        """Every function that can be called as an import."""
        declared = (_declared(text) for text in (_libc.UNLISTED, _libc.LISTED, self.declarations))
        return sorted({SYSTEM_CALL}.union(*declared, self.functions or {}))

    def replacing(self, executable: Executable) -> list[str]:
        """The executable's own functions that are replaced."""
        return own_functions_replaced(executable, self.functions or ())

    def externals(self, executable: Executable) -> dict[int, "External"]:
        """What is answered outside the guest, by the address at which the program calls it."""
        own = (Import(name, nid_of(name), 0) for name in self.replacing(executable))
        found = {}
        for each in (*executable.imports, *own):
            # Until it is linked, a console program's slot leads to the stub.
            stub = int.from_bytes(executable.read(each.slot, 4), "big") if each.slot else 0
            if not executable.is_code(stub) and executable.has_function(each.name):
                stub = executable.function(each.name).address
            known = _stand_in(each, self)
            found[stub] = (
                External(known.name, known.kind, known.first_slot)
                if known
                else External(each.c_name)
            )
        return found


@dataclass(frozen=True)
class External:
    """An import or a replaced function. `kind` is None if it is not declared."""

    name: str
    kind: FunctionType | None = None
    first_slot: int = 0
    """How many arguments come before the declared ones."""


@dataclass(frozen=True)
class _StandIn:
    name: str
    kind: FunctionType
    work: Replacement | None
    first_slot: int = 0
    is_listed: bool = True


class Host:
    """Answers the guest's requests. `calls` gathers them until its owner clears it."""

    def __init__(self, image: Image, imports: Imports) -> None:
        self._image, self._imports, self._wide = image, imports, image.executable.pointer_bytes
        self._stand_ins: dict[int, _StandIn | None] = {}
        self.heap = Heap()
        self.calls: list[ImportCall] = []
        self.served = 0

    def begin(self) -> None:
        """A new call of a routine starts."""
        self.calls, self.served = [], 0

    def serve(self, read: Read, write: Callable[[int, bytes], None]) -> None:
        """Answer the request that the guest has stopped at, or raise `GuestFault`."""
        guest = Guest(self._image.segments, self.heap, read, write)
        *registers, stack, index = at.REQUEST.unpack(read(at.REQUEST_AT, at.REQUEST.size))
        if index >= len(self._image.replaced):
            raise GuestFault("jump into the harness")
        if index not in self._stand_ins:
            self._stand_ins[index] = _stand_in(self._image.replaced[index], self._imports)
        if (function := self._stand_ins[index]) is None:
            name = self._image.replaced[index].name
            raise GuestFault(f"call of the import {name}, which is neither declared nor replaced")
        self.served += 1
        try:
            result = self._call(function, guest, registers, stack) or 0
        except GuestFault as fault:
            raise GuestFault(f"{fault} (in {function.name})") from None
        if isinstance(function.kind.returns, Float):
            write(at.REQUEST_AT + 8 * at.REGISTER_SLOTS, at.DOUBLE.pack(result))
        elif isinstance(result, int):
            write(at.REQUEST_AT, (result % (1 << 64)).to_bytes(8, "big"))
        else:
            raise UsageError(f"the replacement of {function.name} returned {result!r:.80}")

    def _call(self, function: _StandIn, guest: Guest, registers: Sequence[Any], stack: int) -> Any:
        decoder, values = Decoder(self._wide, self._wide, guest.peek), dict[str, Any]()
        floats, kinds = iter(registers[at.REGISTER_SLOTS :]), dict(function.kind.parameters)

        def take(name: str, kind: CType, *, is_variadic: bool = False) -> None:
            slot = function.first_slot + len(values)
            if slot < at.REGISTER_SLOTS:
                word = registers[slot].to_bytes(8, "big")
            else:
                word = guest.read(stack + at.FIRST_SLOT + 8 * slot, 8)
            if isinstance(kind, Float):
                values[name] = at.DOUBLE.unpack(word)[0] if is_variadic else next(floats, 0.0)
            elif isinstance(kind, Integer | Pointer):
                plain = kind if isinstance(kind, Integer) else Integer(0, is_signed=False)
                values[name] = decoder.decode(plain, word[-size_of(kind, self._wide) :], name)
            else:
                raise UsageError(f"{function.name} takes {name} by value, which no import can")

        for name, kind in kinds.items():
            take(name, kind)
        if function.kind.is_variadic and kinds and [*kinds.values()][-1] == _TEXT:
            for kind in _formatted(guest.string([*values.values()][-1])):
                kinds[name := f"...{len(values)}"] = kind
                take(name, kind, is_variadic=True)
        if function.is_listed:
            told = (self._told(kinds[name], name, values, decoder) for name in values)
            self.calls.append(ImportCall(function.name, tuple(told)))
        return function.work(guest, *values.values()) if function.work else 0

    def _told(self, kind: CType, name: str, values: Mapping[str, Any], decoder: Decoder) -> object:
        """Addresses differ from program to program, and what is not constant may be unwritten."""
        if not isinstance(kind, Pointer):
            return values[name]
        if kind.is_constant:
            return decoder.follow(kind, values[name], name, values)
        if (size := self.heap.sizes.get(values[name])) is not None:
            return Reference(f"{size:,} allocated bytes")
        return Reference("a pointer") if values[name] else None


@cache
def _declared(text: str) -> Mapping[str, FunctionType]:
    return Declarations(text).functions if text else {}


def _stand_in(wanted: Import, imports: Imports) -> _StandIn | None:
    if name := _libc.REENTRANT.get(wanted.name):
        plain = _stand_in(Import(name, nid_of(name), 0), imports)
        return plain and replace(plain, first_slot=1)
    own, works = _declared(imports.declarations), imports.functions or {}
    unlisted, listed = _declared(_libc.UNLISTED), _declared(_libc.LISTED)
    for name in (*works, *own, *unlisted, *listed):
        # The system library has libc's functions under other names.
        if wanted.name == name or wanted.nid in (nid_of(name), nid_of(f"_sys_{name}")):
            work = works.get(name) or _libc.REPLACEMENTS.get(name)
            kind = unlisted.get(name) or listed.get(name) or own.get(name) or _untyped(works[name])
            return _StandIn(name, kind, work, is_listed=name in works or name not in unlisted)
    return None


def _untyped(work: Replacement) -> FunctionType:
    names = list(inspect.signature(work).parameters)[1:]
    return FunctionType(dict.fromkeys(names, _WORD), VOID)


def _formatted(text: bytes) -> Iterator[CType]:
    """The further arguments that a format of `printf` asks for."""
    for width, precision, size, letter in _CONVERSION.findall(text):
        yield from [Integer(4, is_signed=True)] * len(width + precision)
        if letter in b"diuoxXc":
            yield Integer(
                {b"ll": 8, b"j": 8}.get(size, 0 if size in (b"l", b"z") else 4), letter in b"di"
            )
        elif letter != b"%":
            yield _TEXT if letter == b"s" else Pointer(VOID) if letter in b"pn" else Float(8)
