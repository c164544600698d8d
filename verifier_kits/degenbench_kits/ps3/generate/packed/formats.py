"""Drawing a compressed format, and the versions that can be mistaken for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.packed import words
from degenbench_kits.ps3.generate.packed.filters import Filter, draw_filters, near_miss
from degenbench_kits.ps3.generate.packed.words import Code, Spare
from degenbench_kits.ps3.variant import Ps3Variant

CHUNK, MOST_BYTES, HISTORY = 256, 1024, 256
ERRORS = (
    *("TRUNCATED", "BAD_MAGIC", "BAD_FILTER", "TOO_LONG", "FULL"),
    *("BAD_DISTANCE", "OVERRUN", "BAD_CHECKSUM", "SURPLUS"),
)
_TAG = {"method": 2, "filter": 3, "last": 1, "reset": 1, "full": 1}
_COUNTERS = ("files", "bytes", "chunks", "error")
_FORMS = {
    "last_value": (0, 1),
    "size_form": (0, 1, 2),
    "shortest": (2, 3),
    "long_bits": (4, 5, 6),
    "near_bits": (4, 5, 6),
    "far_bits": (10, 11),
    "far_value": (0, 1),
    "repeats": (0, 1),
    "first_distance": (1, 2, 3, 4),
    "window_is_restored": (0, 1),
    "history_is_first": (0, 1),
    "low_bit_first": (0, 1),
    "codes_inverted": (0, 1),
    "carries": (0, 1),
    "precision": (11, 12, 15),
    "rate": (4, 5),
    "lower_bit": (0, 1),
    "context_bits": (0, 1, 2),
    "sum_form": (0, 1, 2),
    "sum_modulus": (251, 255, 256),
    "first_sum": (0, 1, 0xFFFF),
    "sum_is_big": (0, 1),
    "reset_forgets": (0, 1),
    "failure_keeps": (0, 1),
}
"""Each choice that the templates in `c/` ask for by this name."""
_REVISED = ("reset_forgets", "failure_keeps")
_BUILDS_ON = {
    "clipping": ("long_matches",),
    "remapping": ("palette", "history"),
    "trimming": ("bare_end",),
}
_MARKS = b"!#$%&*+,-./:;<>?@"
_ALIASES, _COLOURS = 4, 64


@dataclass(frozen=True, kw_only=True)
class Format:
    """A magic number, chunks and a checksum. A chunk is stored, or is coded literals and matches.

    The first filter is the one in which old versions differ, and the last the one that an overlay
    replaces.
    """

    magic: bytes
    forms: Mapping[str, int]
    savings: frozenset[str]
    method_codes: tuple[int, ...]
    """Of stored chunks, the two Huffman codes and the range coder."""
    filter_codes: tuple[int, ...]
    """Of no filter, of each of `filters`, and of the palette."""
    filters: tuple[Filter, ...]
    palette: bytes
    """What one more filter makes of each byte, if there is such a filter."""
    words: tuple[bytes, ...]
    dictionary: bytes
    aliased: bytes
    """Rare bytes that have a second, short code."""
    long_length: int
    """That of a match which has a code of its own, or 0."""
    spares: tuple[Spare, ...]
    codes: tuple[Code, Code]
    context: tuple[str, ...]
    errors: Mapping[str, int]

    @property
    def history_bytes(self) -> int:
        """How much of earlier files the context keeps."""
        return HISTORY * ("history" in self.savings)

    @property
    def history_at(self) -> int:
        """Where it keeps that."""
        return 4 * self.context.index("history") if self.history_bytes else 0

    @property
    def context_bytes(self) -> int:
        """The size of `struct context`."""
        return 4 * len(_COUNTERS) + self.history_bytes


@dataclass(frozen=True)
class Version:
    """One decoder of the game. Overlays change it while levels load, and are then taken off."""

    in_level: Format
    overlays: Mapping[str, Format]
    """For each, the format as it would be without that one."""

    @property
    def at_rest(self) -> Format:
        """Before the levels, and after them."""
        own, lacking = self.in_level, self.overlays
        return replace(
            own,
            filters=lacking.get("filter", own).filters,
            codes=lacking.get("table", own).codes,
            dictionary=lacking.get("dictionary", own).dictionary,
        )


@dataclass(frozen=True)
class Cast:
    """All decoders of one game."""

    live: Version
    old: tuple[Version, ...]
    look_alikes: tuple[Version, ...]


def draw_cast(key: str, variant: Ps3Variant) -> Cast:
    """The decoders that `key` stands for."""
    root = Stream(key.encode())
    live = _draw_format(root.fork("live"), variant)
    counts = (root.between(*variant.old_versions), root.between(*variant.look_alikes))
    old = (_revised(root.fork(f"old {number}"), live) for number in range(counts[0]))
    others = (_draw_format(root.fork(f"other {number}"), variant) for number in range(counts[1]))
    # The same stream gives related versions the same overlays, so that these mark none of them.
    return Cast(
        _overlaid(root.fork("overlays"), live, variant),
        tuple(_overlaid(root.fork("overlays"), each, variant) for each in old),
        tuple(_overlaid(root.fork(each.magic.hex()), each, variant) for each in others),
    )


def _draw_format(stream: Stream, variant: Ps3Variant) -> Format:
    forms = {name: stream.choice(options) for name, options in _FORMS.items()}
    place = 0
    for name in stream.shuffled(_TAG):
        forms[f"{name}_at"], place = place, place + _TAG[name]
    forms["polynomial"] = stream.between(0, 0xFFFF) | 0x8001
    forms["key"] = stream.between(0, 0xFFFF_FFFF)
    savings = _some(stream, variant.savings, variant.saving_count)
    savings += [base for each in savings for base in _BUILDS_ON.get(each, ())]
    if "short_matches" in savings:
        # Only then is a match of one byte cheaper than a rare literal.
        forms["near_bits"] = 4
    aliased = bytes(stream.sample(_MARKS, _ALIASES)) * ("aliases" in savings)
    long_length = stream.between(180, 215) * ("long_matches" in savings)
    spares = [(byte, 35) for byte in aliased]
    # The decoder keeps a length in a byte, so the last symbols wrap round to the shortest.
    spares += [(513 - forms["shortest"], 300)] * ("short_matches" in savings)
    spares += [(256 + long_length - forms["shortest"], 20)] * bool(long_length)
    spares += [(byte, 0) for byte in stream.sample(range(128, 224), words.SPARES - len(spares))]
    colours = stream.sample(range(256), _COLOURS) * (256 // _COLOURS)
    count = stream.between(*variant.filters)
    vectors = min(stream.between(*variant.vector_filters), count)
    language = words.draw_words(stream.fork("words"))
    common = b" ".join(stream.shuffled(language[:60]))[: 16 * stream.between(8, 14)]
    base = 0x8061_0000 + (stream.between(1, 0xFF) << 8) - (1 << 32)
    return Format(
        magic=bytes(stream.sample(b"ABCDEFGHKLMNPRSTVXZ", stream.between(2, 4))),
        forms=forms,
        savings=frozenset(savings),
        method_codes=tuple(stream.shuffled(range(4))),
        filter_codes=tuple(stream.sample(range(8), count + 2)),
        filters=tuple(draw_filters(stream, count, vectors)),
        palette=bytes(stream.shuffled(colours)) * ("palette" in savings),
        words=language,
        dictionary=(common + words.draw_names(stream)) * ("dictionary" in savings),
        aliased=aliased,
        long_length=long_length,
        spares=tuple(spares),
        codes=(
            words.code_for_text(stream, language, spares),
            words.code_for_residues(stream, spares),
        ),
        context=tuple(stream.shuffled([*_COUNTERS, *["history"] * ("history" in savings)])),
        errors=dict(zip(ERRORS, stream.shuffled(range(base + 1, base + 64)), strict=False)),
    )


def _revised(stream: Stream, live: Format) -> Format:
    """Each of the two rules may be the old one, so that no vote among versions finds the live."""
    rules = {name: stream.between(0, 1) for name in _REVISED}
    filters = (near_miss(stream, live.filters[0]), *live.filters[1:])
    return replace(live, forms={**live.forms, **rules}, filters=filters)


def _overlaid(stream: Stream, own: Format, variant: Ps3Variant) -> Version:
    names = own.dictionary[: -words.NAME_BYTES] + words.draw_names(stream)
    lacking = {
        "filter": replace(own, filters=(*own.filters[:-1], near_miss(stream, own.filters[-1]))),
        "table": replace(own, codes=(own.codes[0], words.code_for_residues(stream, own.spares))),
        "dictionary": replace(own, dictionary=names),
    }
    possible = tuple(each for each in variant.overlays if each != "dictionary" or own.dictionary)
    chosen = _some(stream, possible, variant.overlay_count)
    return Version(own, {name: lacking[name] for name in chosen})


def _some(stream: Stream, names: tuple[str, ...], count: tuple[int, int]) -> list[str]:
    return stream.shuffled(dict.fromkeys(names))[: stream.between(*count)]
