"""The C source of a format's decoder, and of its packer."""

from collections.abc import Iterable, Iterator
from enum import IntFlag, auto

from degenbench_kits.ps3.generate.packed.filters import ROW, Filter
from degenbench_kits.ps3.generate.packed.formats import Format, Version
from degenbench_kits.ps3.generate.packed.words import NAME_BYTES
from degenbench_kits.ps3.generate.templates import c_file, lines

_GUESSES = {
    "add": "{p}[-{n}]",
    "slope": "2 * {p}[-{n}] - {p}[-2 * {n}]",
    "mean": "({p}[-{n}] + {p}[-2 * {n}] + 1) >> 1",
}
_VECTOR_STEPS = {
    "add": "*p += p[-{n}];",
    "xor": "*p ^= p[-{n}];",
    "mean": "*p += __builtin_vec_avg(p[-{n}], p[-2 * {n}]);",
    "big": "*p = (row)((words)*p + (words)p[-{n}]);",
}
_RUNNING_SUM = lines(
    [
        *(f"*p += __builtin_vec_sld(zero, *p, {ROW - shift});" for shift in (1, 2, 4, 8)),
        "carry = __builtin_vec_splat(*p += carry, 15);",
    ]
)


class Without(IntFlag):
    """What the packer can be told not to use."""

    NOTHING = 0
    WEIGHING = auto()
    """It then takes each longest match, whatever that costs."""
    HUFFMAN = auto()
    RESIDUES = auto()
    """The second Huffman code."""
    RANGE = auto()
    STATE = auto()
    DICTIONARY = auto()
    NAMES = auto()
    """The end of the dictionary."""
    HISTORY = auto()
    PADDING = auto()
    ALIASES = auto()
    """It then takes the last of a symbol's codes."""
    SHORT_MATCHES = auto()
    LONG_MATCHES = auto()
    CLIPPING = auto()
    PALETTE = auto()
    """It then takes the last of the bytes that have a colour."""
    REMAPPING = auto()
    """It then matches only that last one in what lies before the file."""
    BARE_END = auto()
    TRIMMING = auto()
    """It then sees no use in storing a chunk that has a filter."""
    FIRST_FILTER = auto()
    """The further filters have the bits that follow."""


LIBERTIES = (
    Without.ALIASES
    | Without.SHORT_MATCHES
    | Without.LONG_MATCHES
    | Without.CLIPPING
    | Without.PALETTE
    | Without.REMAPPING
    | Without.BARE_END
    | Without.TRIMMING
)
"""The decoder allows these, but the studio's own files never use them."""


def numbers(values: Iterable[int]) -> str:
    """For an initialiser."""
    return ", ".join(map(str, values))


def decoder_source(version: Version, prefix: str, *, altivec: bool) -> str:
    """Defines `decode`, `build`, `enter` and `leave`, each after the prefix."""
    own, parts = version.at_rest, dict[str, str]()

    def constant(data: Iterable[int], bits: int = 8) -> str:
        text = f"static const uint{bits}_t NAME[] = {{{numbers(data)}}};"
        return parts.setdefault(text, f"OWN_part{len(parts)}")

    def installs(each: Format, what: Iterable[str], *, whole: bool = False) -> Iterator[str]:
        for slot in range(0 if whole else len(each.filters) - 1, len(each.filters)):
            if "filter" in what:
                text = _filter_source(each.filters[slot], altivec)
                name = parts.setdefault(text, f"OWN_part{len(parts)}")
                yield f"OWN_filters[{each.filter_codes[slot + 1]}] = {name};"
        for table in range(not whole, 2) if "table" in what else ():
            code = each.codes[table]
            entries = (
                n << 9 | symbol for n, symbol in zip(code.lengths, code.symbols, strict=True)
            )
            yield f"OWN_build_code(OWN_codes + {table}, {constant(entries, 16)});"
        if "dictionary" in what and each.dictionary:
            at = 0 if whole else len(each.dictionary) - NAME_BYTES
            scrambled = _scrambled(each.dictionary[at:], each.forms["key"])
            yield f"OWN_build_dictionary({constant(scrambled)}, {at});"

    fixed = [f"OWN_filters[{own.filter_codes[0]}] = OWN_unfiltered;"]
    if own.palette:
        text = c_file(__package__, "palette_filter.c", name="NAME", palette=constant(own.palette))
        name = parts.setdefault(text, f"OWN_part{len(parts)}")
        fixed.append(f"OWN_filters[{own.filter_codes[-1]}] = {name};")
    steps = {
        "build": lines([*fixed, *installs(own, ("filter", "table", "dictionary"), whole=True)]),
        "enter": lines(installs(version.in_level, version.overlays)),
        "leave": lines(installs(own, version.overlays)),
    }
    members = (
        f"uint8_t history[{own.history_bytes}];" if name == "history" else f"uint32_t {name};"
        for name in own.context
    )
    return c_file(
        __package__,
        "decoder.c",
        **_blanks(own),
        **steps,
        **own.errors,
        **dict(zip(("stored", "text", "residues", "ranged"), own.method_codes, strict=True)),
        context_members=lines(members),
        parts=lines(text.replace("NAME", name) for text, name in parts.items()),
    ).replace("OWN_", prefix)


def answer_source(own: Format) -> str:
    """A file that defines `decode` for this format, by the rules that a solver has to keep."""
    decoder = decoder_source(Version(own, {}), "own_", altivec=False)
    return c_file(__package__, "alone.c", decoder=decoder)


def packer_source(own: Format) -> str:
    """A file that defines `pack`."""
    return c_file(
        __package__,
        "packer.c",
        **_blanks(own),
        handicaps=", ".join(f"{each.name} = {each.value}" for each in Without),
        symbols=", ".join(f"{{{numbers(each.symbols)}}}" for each in own.codes),
        lengths=", ".join(f"{{{numbers(each.lengths)}}}" for each in own.codes),
        codes=", ".join(f"{{{numbers(each.bits)}}}" for each in own.codes),
        palette=numbers(own.palette or b"\0"),
        has_palette=int(bool(own.palette)),
        has_short_matches=int("short_matches" in own.savings),
        long_length=own.long_length,
        dictionary=numbers(own.dictionary + b"\0"),
        method_codes=numbers(own.method_codes),
        filter_codes=numbers(own.filter_codes),
        name_bytes=NAME_BYTES,
        filter_count=len(own.filters),
        filters=lines(_filter_case(number, each) for number, each in enumerate(own.filters, 1)),
    )


def _blanks(own: Format) -> dict[str, object]:
    return {
        **own.forms,
        **{
            name: int(name in own.savings)
            for name in ("padding", "clipping", "bare_end", "trimming")
        },
        "magic": numbers(own.magic),
        "dictionary_bytes": len(own.dictionary),
        "history_bytes": own.history_bytes,
        "history_at": own.history_at,
    }


def _scrambled(data: bytes, key: int) -> bytes:
    return bytes(byte ^ (key := key * 1664525 + 1013904223 & 0xFFFF_FFFF) >> 24 for byte in data)


def _step(each: Filter, sign: str, source: str) -> str:
    """Adds or subtracts at `p` what the bytes before `source` predict."""
    if each.kind == "xor":
        return f"*p ^= {source}[-{each.stride}];"
    if each.width == 1:
        return f"*p {sign}= {_GUESSES[each.kind].format(p=source, n=each.stride)};"
    high, low = (0, 1) if each.kind == "big" else (1, 0)
    earlier = f"{source}[{high - each.stride}] << 8 | {source}[{low - each.stride}]"
    word = f"uint32_t word = (p[{high}] << 8 | p[{low}]) {sign} ({earlier});"
    return f"{word} p[{high}] = word >> 8, p[{low}] = word;"


def _grain(each: Filter) -> int:
    return ROW if each.is_vector else each.width


def _filter_source(each: Filter, altivec: bool) -> str:
    if altivec and each.is_vector:
        rows = each.stride // ROW
        step = _VECTOR_STEPS[each.kind].format(n=rows) if rows else _RUNNING_SUM
        return c_file(
            __package__, "vector_filter.c", name="NAME", first=each.first // ROW, step=step
        )
    figures = {"first": each.first, "grain": _grain(each), "width": each.width}
    return c_file(
        __package__, "scalar_filter.c", name="NAME", step=_step(each, "+", "p"), **figures
    )


def _filter_case(number: int, each: Filter) -> str:
    loop = f"for (uint32_t at = {each.first}; at < (size & -{_grain(each)}); at += {each.width})"
    step = _step(each, "-", "(asset + at)")
    return f"case {number}: {loop} {{ uint8_t *p = bytes + at; {step} }} break;"
