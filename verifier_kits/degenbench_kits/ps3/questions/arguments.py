"""A worked question on where the 64-bit PowerPC ELF ABI puts the bytes of a call's arguments."""

from degenbench.kit import Puzzle, Stream, fenced

_SAVE_AREA, _REGISTERS = 48, 8
# Each with its size and its alignment in the parameter save area.
_OTHERS = {
    "float": (8, 8),
    "double": (8, 8),
    "long double": (16, 8),
    "_Complex float": (16, 8),
    "__vector int": (16, 16),
}
_MEMBERS = {"char": 1, "short": 2, "int": 4, "double": 8, "__vector int": 16}


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


def _structure(stream: Stream) -> tuple[str, int, int, int]:
    """Its members, its size, its alignment, and the offset of its member `c`."""
    members, bits, alignment, offset = [], 0, 1, 0
    for name in stream.shuffled(stream.choice(("ac", "abc", "abcd"))):
        kind = (
            "char" if name == "c" else stream.choice([*_MEMBERS, "char", "short", "short", "int"])
        )
        unit = 8 * _MEMBERS[kind]
        if kind in ("short", "int") and stream.chance(0.7):
            # A bit-field shares its unit with other members, and one without a name aligns nothing.
            width = stream.choice((0, 3, 7, 9, 12))
            is_named = width > 0 and stream.chance(0.6)
            members.append(f"{kind} {name * is_named}:{width};")
            bits = (bits if 0 < width <= unit - bits % unit else _aligned(bits, unit)) + width
            alignment = max(alignment, unit // 8 * is_named)
        else:
            members.append(f"{kind} {name};")
            bits, alignment = _aligned(bits, unit) + unit, max(alignment, unit // 8)
            offset = bits // 8 - 1 if name == "c" else offset
    return " ".join(members), _aligned(_aligned(bits, 8) // 8, alignment), alignment, offset


def arguments(stream: Stream) -> Puzzle:
    """Every argument takes room in the save area, also one that travels in another register."""
    result = stream.choice(("long", "struct { char c; }", "struct { float x, y; }", "long double"))
    lines, parameters, places = [f"typedef {result} R;"], [], {}
    at = 8 * result.startswith("struct")
    kinds = stream.shuffled([*["struct"] * 4, *stream.sample(_OTHERS, 3), "unsigned char"])
    for name, kind in zip("pqstuvwx", kinds, strict=True):
        parameters.append(f"{name.upper() if kind == 'struct' else kind} {name}")
        if kind in _OTHERS:
            size, alignment = _OTHERS[kind]
            at = _aligned(at, alignment) + size
            continue
        size, alignment, offset = 1, 1, 0
        if kind == "struct":
            members, size, alignment, offset = _structure(stream)
            lines.append(f"typedef struct {{ {members} }} {name.upper()};")
        # What is smaller than a doubleword lies at its end, and all else at the start.
        start = _aligned(at, alignment) + max(0, 8 - size)
        register, byte = divmod(start + offset, 8)
        places[name + ".c" * (kind == "struct")] = (
            f"r{3 + register}:{byte}"
            if register < _REGISTERS
            else f"r1+{_SAVE_AREA + start + offset}"
        )
        at = _aligned(start + size, 8)
    lines.append(f"R f({', '.join(parameters)});")
    text = (
        "GCC compiles a call of `f` for the big-endian 64-bit PowerPC ELF ABI, version 1, with "
        f"AltiVec:{fenced(lines)}"
    )
    return text, {
        f"Where are the bytes {', '.join(asked)} at the first instruction of `f`? Answer as in "
        "`r3:0, r1+200, ...`: a register and its byte, with 0 the most significant, or else an "
        "address in decimal.": ", ".join(places[it] for it in asked)
        for asked in (stream.sample(places, 4) for _ in range(6))
    }
