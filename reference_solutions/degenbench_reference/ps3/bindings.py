"""The C through which native code calls a lifted routine, and through which that calls back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from degenbench import UsageError
from degenbench_hw import (
    SYSTEM_CALL,
    VOID,
    CType,
    External,
    Float,
    Function,
    FunctionType,
    Integer,
    Pointer,
    Segment,
)
from degenbench_reference.ps3.code import SYSTEM

_WORD = Integer(8, is_signed=False)
_MOST_PARAMETERS, _REGISTERS, _FLOATS = 32, 8, 13
_FIRST_SLOT = 48
# An import's stub does this for its caller.
_SAVE_TOC = "store64(foreign(cpu->r1 + 40), cpu->r2);"
_CALLBACKS, _CALLBACK_BYTES = SYSTEM + 0x100, 32


def untyped(*, has_floats: bool = False) -> FunctionType:
    """Every register that can hold an argument, and r3 for a result."""
    kinds: list[CType] = [*[_WORD] * _REGISTERS, *[Float(8)] * _FLOATS * has_floats]
    return FunctionType({f"a{n}": kind for n, kind in enumerate(kinds)}, Integer(8, is_signed=True))


@dataclass(frozen=True)
class Routine:
    """A function of the executable, with the name and the type that it gets in C."""

    name: str
    function: Function
    kind: FunctionType


class Bindings:
    """Gathers that C. `wide` is the size of the program's pointers."""

    def __init__(self, wide: int) -> None:
        self._wide = wide
        self.declarations: dict[str, str] = {}
        self.calls: dict[int, str] = {}
        """By its address in the guest, the statements that answer a call."""
        self.definitions: list[str] = []
        self.descriptors: list[Segment] = []
        """Those through which the guest calls the caller's functions."""

    def add_routine(self, routine: Routine) -> None:
        """Define a C function that runs it."""
        kind, function = routine.kind, routine.function
        lines = ["STACK;", f"start(cpu, stack, {function.toc:#x});"]
        for number, (each, place) in enumerate(_places(routine.name, kind)):
            value = f"a{number}"
            if isinstance(each, Pointer) and each.function:
                value = self._callback(f"{routine.name}_callback{number}", each.function, value)
            lines.append(_assignment(place, self._to_guest(each, value)))
        lines.append(f"run(cpu, {function.address:#x});")
        if kind.returns is not VOID:
            lines.append(f"return {self._to_native(kind.returns, _result(kind))};")
        body = "".join(f"    {line}\n" for line in lines)
        self.definitions.append(f"{_signature(_own(routine.name), kind)}\n{{\n{body}}}")

    def add_external(self, address: int, external: External) -> None:
        """Declare an import, and call it where the guest calls its stub."""
        name, kind = _own(external.name), external.kind or untyped()
        self.declarations[name] = f"{_signature(name, kind)};"
        self.calls[address] = f"{_SAVE_TOC} {self._call(name, kind, external.first_slot)}"

    def add_system_call(self) -> None:
        """Declare the function that does the work of `sc`."""
        self.declarations[SYSTEM_CALL] = f"u64 {SYSTEM_CALL}(u64 number, u64 arguments[8]);"
        self.calls[SYSTEM] = f"cpu->r3 = make_system_call(cpu, {SYSTEM_CALL}); return cpu->resume;"

    def _callback(self, name: str, kind: FunctionType, value: str) -> str:
        address = _CALLBACKS + _CALLBACK_BYTES * len(self.descriptors)
        self.descriptors.append(
            Segment(address, _CALLBACK_BYTES, address.to_bytes(self._wide, "big"))
        )
        self.declarations[name] = f"static {_signature(f'(*{name})', kind)};"
        self.calls[address] = self._call(name, kind, 0)
        # Null, and the program's own functions, need no descriptor of ours.
        number = f"(uintptr_t){value}"
        return f"({name} = {value}, IN_IMAGE({number})) ? {number} : {address:#x}"

    def _call(self, name: str, kind: FunctionType, first_slot: int) -> str:
        values = (
            self._to_native(each, _value(place)) for each, place in _places(name, kind, first_slot)
        )
        call = f"{name}({', '.join(values)})"
        if kind.returns is not VOID:
            call = f"{_result(kind)} = {self._to_guest(kind.returns, call)}"
        return f"{call}; return cpu->lr;"

    def _to_guest(self, kind: CType, value: str) -> str:
        if isinstance(kind, Pointer):
            return f"(uintptr_t)({value})" if kind.function else f"guest({value})"
        return self._narrowed(kind, value)

    def _to_native(self, kind: CType, value: str) -> str:
        if isinstance(kind, Pointer):
            value = f"(u{8 * self._wide}){value}"
            return f"(void *)(uintptr_t){value}" if kind.function else f"native({value})"
        return f"({_spelling(kind)}){self._narrowed(kind, value)}"

    def _narrowed(self, kind: CType, value: str) -> str:
        if isinstance(kind, Integer) and not kind.size and self._wide == 4:
            return f"({_spelling(Integer(4, kind.is_signed))}){value}"
        return value


def without_clashes(source: str) -> str:
    """A helper gives way to a routine or an import that has its name."""
    helpers = {*re.findall(r"^(?:HELPER|APART|static) [^(\[=]*?(\w+)[(\[]", source, re.MULTILINE)}
    for name in {*re.findall(r"@(\w+)", source)} & (helpers | {"cpu", "pc", "stack"}):
        source = re.sub(rf"(?<![@\w]){name}\b", f"{name}_", source)
    return source.replace("@", "")


def _own(name: str) -> str:
    """Marks a name of the program's, until `without_clashes`."""
    return f"@{name}"


def _places(
    name: str, kind: FunctionType, first_slot: int = 0
) -> Iterator[tuple[CType, str | int]]:
    """Each parameter's type, and its register or else its distance from r1."""
    name, kinds = name.lstrip("@"), [*kind.parameters.values()]
    if not all(isinstance(each, Integer | Float | Pointer) for each in (*kinds, kind.returns)):
        raise UsageError(f"{name} passes a structure or a vector by value, which cannot be lifted")
    floats = sum(isinstance(each, Float) for each in kinds)
    if kind.is_variadic or len(kinds) > _MOST_PARAMETERS or floats > _FLOATS:
        raise UsageError(
            f"{name} needs a fixed list of at most {_MOST_PARAMETERS} parameters, "
            f"and at most {_FLOATS} floats"
        )
    numbers = iter(range(1, _FLOATS + 1))
    for slot, each in enumerate(kinds, start=first_slot):
        if isinstance(each, Float):
            yield each, f"cpu->f{next(numbers)}"
        else:
            yield each, f"cpu->r{3 + slot}" if slot < _REGISTERS else _FIRST_SLOT + 8 * slot


def _value(place: str | int) -> str:
    return place if isinstance(place, str) else f"load64(foreign(cpu->r1 + {place}))"


def _assignment(place: str | int, value: str) -> str:
    if isinstance(place, str):
        return f"{place} = {value};"
    return f"store64(foreign(cpu->r1 + {place}), {value});"


def _result(kind: FunctionType) -> str:
    return "cpu->f1" if isinstance(kind.returns, Float) else "cpu->r3"


def _signature(name: str, kind: FunctionType) -> str:
    parameters = (_declared(f"a{n}", each) for n, each in enumerate(kind.parameters.values()))
    return f"{_spelling(kind.returns)} {name}({', '.join(parameters) or 'void'})".replace("* ", "*")


def _declared(name: str, kind: CType) -> str:
    if isinstance(kind, Pointer) and kind.function:
        return _signature(f"(*{name})", kind.function)
    return f"{_spelling(kind)} {name}"


def _spelling(kind: CType) -> str:
    """What a pointer leads to is in the PPU's layout, so no type of this machine's fits it."""
    match kind:
        case Pointer():
            return f"{'const ' * kind.is_constant}{'char' if kind.is_text else 'void'} *"
        case Float():
            return "float" if kind.size == 4 else "double"
        case Integer(size=0):
            return "ptrdiff_t" if kind.is_signed else "size_t"
        case Integer() if kind is not VOID:
            return f"{'u' * (not kind.is_signed)}int{8 * kind.size}_t"
    return "void"
