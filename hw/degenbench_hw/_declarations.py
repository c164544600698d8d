"""Reading C declarations into types, with pycparser."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from degenbench import UsageError
from degenbench_hw._c_text import plain_c
from degenbench_hw._lengths import with_guessed_lengths
from degenbench_hw._types import (
    VOID,
    Array,
    CType,
    Float,
    FunctionType,
    Integer,
    Length,
    Pointer,
    Struct,
    size_of,
)

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "|": operator.or_,
    "&": operator.and_,
    "/": lambda a, b: a // b if b else 0,
    "<<": lambda a, b: a << min(max(b, 0), 64),
    ">>": lambda a, b: a >> max(b, 0),
}
_MOST_ARRAY_BYTES = 16 << 20


def _known_types() -> Iterator[tuple[str, CType]]:
    """The names that the standard headers, and those of the PS3's toolchains, define."""
    for size, word in {1: "char", 2: "short", 4: "int", 8: ""}.items():
        for sign, is_signed in {"": True, "u": False}.items():
            kind, bits = Integer(size, is_signed), 8 * size
            yield from dict.fromkeys((f"{sign}int{bits}_t", f"{sign or 's'}{bits}"), kind).items()
            vector = Array(kind, 16 // size, is_vector=True)
            spellings = ("", "signed_") if is_signed else ("unsigned_", "bool_")
            names = [f"vec_{sign}{word}{16 // size}", *(f"__vector_{s}{word}" for s in spellings)]
            yield from dict.fromkeys(names if word else (), vector).items()
    yield from dict.fromkeys(("size_t", "uintptr_t"), Integer(0, False)).items()
    yield from dict.fromkeys(("ssize_t", "intptr_t", "ptrdiff_t"), Integer(0, True)).items()
    yield from dict.fromkeys(("vec_float4", "__vector_float"), Array(Float(4), 4, True)).items()
    yield from (("f32", Float(4)), ("f64", Float(8)))
    yield "bool", Integer(1, False, choices=(0, 1))


class Declarations:
    """The `functions` and `variables` that a piece of C declares, in its order."""

    def __init__(self, text: str) -> None:
        from pycparser.c_parser import CParser, ParseError

        self.functions: dict[str, FunctionType] = {}
        self.variables: dict[str, CType] = {}
        self.members: set[str] = set()
        """The names of the members of all structures."""
        self._named: dict[str, CType | FunctionType] = dict(_known_types())
        self._tagged: dict[str, CType] = {}
        self._constants: dict[str, int] = {}
        known = f'typedef int {", ".join(self._named)};\n#line 1 "prototype"\n'
        try:
            for node in CParser().parse(known + plain_c(text)).ext[len(self._named) :]:
                self._declare(getattr(node, "decl", node))
        except ParseError as error:
            cure = "declare each type that it uses, as no header is read"
            raise UsageError(f"cannot read the C declarations: {error}; {cure}") from error
        except RecursionError as error:
            raise UsageError("the C declarations are nested too deeply") from error

    def _declare(self, node: Any) -> None:
        if not hasattr(node, "type"):
            return
        kind = self._type(node.type)
        if type(node).__name__ == "Typedef":
            self._named[node.name] = kind
        elif isinstance(kind, FunctionType):
            self.functions[node.name] = kind
        elif node.name:
            self.variables[node.name] = _complete(kind, node.name)

    def _type(self, node: Any) -> CType | FunctionType:
        match type(node).__name__:
            case "IdentifierType":
                return self._named.get(node.names[0]) or _basic(node.names)
            case "PtrDecl" if type(node.type).__name__ == "ArrayDecl":
                return self._pointer(node.type.type, node.type.dim)
            case "PtrDecl":
                return self._pointer(node.type, None)
            case "ArrayDecl":
                element = _complete(self._type(node.type), "an element")
                array = Array(element, max(self._constant(node.dim), 0))
                if size_of(array, 8) > _MOST_ARRAY_BYTES:
                    raise UsageError(f"{node.coord}: an array has over {_MOST_ARRAY_BYTES:,} bytes")
                return array
            case "FuncDecl":
                return self._function(node)
            case "Struct" | "Union":
                return self._struct(node)
            case "Enum":
                return self._enum(node)
        return self._type(node.type)

    def _pointer(self, target: Any, count: Any) -> Pointer:
        kind, inner = self._type(target), target
        while type(inner).__name__ == "ArrayDecl":
            inner = inner.type
        is_constant = "const" in getattr(inner, "quals", ())
        length = None if count is None else self._length(count)
        if isinstance(kind, FunctionType):
            return Pointer(None, function=kind)
        return Pointer(kind, is_constant, length)

    def _function(self, node: Any) -> FunctionType:
        parameters: dict[str, CType] = {}
        listed = node.args.params if node.args else []
        for number, each in enumerate((each for each in listed if hasattr(each, "type")), start=1):
            is_array = type(each.type).__name__ == "ArrayDecl"
            kind = self._pointer(each.type.type, each.type.dim) if is_array else self._type(each)
            if isinstance(kind, Array) and not kind.is_vector:
                kind = Pointer(kind.element, length=self._fixed(kind.count))
            if isinstance(kind, FunctionType):
                kind = Pointer(None, function=kind)
            if kind is not VOID:
                name = each.name or f"arg{number}"
                parameters[name] = _complete(kind, name)
        returns = self._type(node.type)
        return FunctionType(
            with_guessed_lengths(parameters, are_parameters=True),
            VOID if returns is VOID else _complete(returns, "the result"),
            is_variadic=any(type(each).__name__ == "EllipsisParam" for each in listed),
        )

    def _struct(self, node: Any) -> CType:
        word = type(node).__name__.lower()
        kind: CType = Struct(f"{word} {node.name or '{...}'}", is_union=word == "union")
        kind = self._tagged.setdefault(f"{word} {node.name}", kind) if node.name else kind
        if node.decls and isinstance(kind, Struct):
            members = {}
            for number, member in enumerate(node.decls, start=1):
                if member.bitsize is not None:
                    cure = "declare the whole word as one integer"
                    raise UsageError(f"cannot lay out the bit-fields of {kind.name}; {cure}")
                name = member.name or f"member{number}"
                members[name] = _complete(self._type(member), name)
            self.members |= members.keys()
            kind.members = kind.members or with_guessed_lengths(members, are_parameters=False)
        return kind

    def _enum(self, node: Any) -> CType:
        values = [-1]
        for each in node.values.enumerators if node.values else ():
            values.append(values[-1] + 1 if each.value is None else self._constant(each.value))
            self._constants[each.name] = values[-1]
        kind = Integer(4, is_signed=True, choices=tuple(values[1:]))
        return self._tagged.setdefault(f"enum {node.name}", kind) if node.name else kind

    def _constant(self, node: Any) -> int:
        if node is None or (length := self._length(node)).names:
            raise UsageError(
                "an array needs a constant size; for a pointer with a length, write "
                "`TYPE *name __counted_by(length)`"
            )
        return length.compute({})

    def _fixed(self, count: int) -> Length:
        return Length((), lambda values: count)

    def _length(self, node: Any) -> Length:
        match type(node).__name__, getattr(node, "op", ""):
            case "Constant", _ if digits := re.match(r"0[xX][0-9a-fA-F]+|\d+", node.value):
                return self._fixed(int(digits[0], 8 if re.match(r"0[0-7]+$", digits[0]) else 0))
            case "ID", _ if node.name in self._constants:
                return self._fixed(self._constants[node.name])
            case "ID", _:
                return Length((node.name,), operator.itemgetter(node.name), is_one_name=True)
            case "UnaryOp", "*" | "+":
                return self._length(node.expr)
            case "UnaryOp", "-":
                return _combined("-", self._fixed(0), self._length(node.expr))
            case "BinaryOp", sign if sign in _OPERATORS:
                return _combined(sign, self._length(node.left), self._length(node.right))
        raise UsageError(f"{node.coord}: a length has numbers, names and {' '.join(_OPERATORS)}")


def _combined(sign: str, left: Length, right: Length) -> Length:
    def compute(values: Mapping[str, int]) -> int:
        return _OPERATORS[sign](left.compute(values), right.compute(values))

    return Length((*left.names, *right.names), compute)


def _basic(words: list[str]) -> CType:
    if {"long", "double"} <= {*words} or "_Complex" in words:
        raise UsageError(f"{' '.join(words)} is not supported")
    sizes = {"char": 1, "short": 2, "long": 8 if words.count("long") > 1 else 0}
    size = next((size for word, size in sizes.items() if word in words), 4)
    special: dict[str, CType] = {
        "void": VOID,
        "float": Float(4),
        "double": Float(8),
        "char": Integer(1, is_signed=False, is_text=True),
        "_Bool": Integer(1, is_signed=False, choices=(0, 1)),
    }
    return special.get(" ".join(words)) or Integer(size, "unsigned" not in words)


def _complete(kind: CType | FunctionType, name: str) -> CType:
    if isinstance(kind, FunctionType) or (isinstance(kind, Struct) and kind.members is None):
        raise UsageError(f"the type of {name} is incomplete; declare its members")
    # An array of void is the manual pages' way to give a length in bytes.
    return replace(kind) if kind is VOID else kind
