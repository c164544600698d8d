"""Telling which building blocks a decoder has, by files that only the right guess gets through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from degenbench_reference.ps3.packing import blocks
from degenbench_reference.ps3.packing.blocks import Event, Filter, Huffman, Matches, RangeCoder
from degenbench_reference.ps3.packing.frame import NOISE, PLAIN, Frame, first, recognise_frame
from degenbench_reference.ps3.packing.original import CONTEXT_ROOM, Original

_PIECE, _FARTHEST = 16, 1024


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """All that an encoder must know. A filter or a coder comes under the bits that it flips."""

    frame: Frame
    filters: dict[int, Filter]
    palette: tuple[int, bytes]
    """A filter that looks each byte up in a table, or 0 and no table."""
    codes: dict[int, Huffman]
    matches: Matches
    ranged: int
    range_coder: RangeCoder
    is_padded: bool
    """Whether the range coder reads zeros beyond its payload."""
    is_clipped: bool
    """Whether a match may claim more than is left of its chunk."""
    may_end_bare: bool
    """Whether the checksum may be left out."""
    is_filled: bool
    """Whether zeros make up a stored chunk in which the file ends."""
    window_is_restored: bool
    """Whether later matches see a chunk as it is after its filter."""
    window: bytes
    """What lies before a file, with a context of zeros."""
    history: tuple[int, int, int]
    """Where in that a part of the context lies, where in the context, and its size."""


def recognise(original: Original, samples: Sequence[bytes]) -> Scheme:
    """Each step writes its files with what the steps before it found."""
    frame = recognise_frame(original, samples)
    taken = frame.more | frame.full
    for bit in (1 << place for place in range(8)):
        taken |= bit * frame.gives(original, frame.chunk(bit, len(PLAIN), PLAIN), PLAIN)
    filters = dict(_filters(original, frame, _flips_without(taken)))
    palette = next(_palettes(original, frame, _flips_without(taken)), (0, b""))
    for flips in (*filters, palette[0]):
        taken |= flips
    codes = dict(_codes(original, frame, _flips_without(taken)))
    probe = _Probe(original, frame, *first("Huffman code", codes.items()))
    matches = first("form of matches", filter(probe.has_matches, blocks.MATCHES))
    methods = [flips for flips in _flips_without(taken) if flips not in codes]
    guesses = product(blocks.RANGE_CODERS, methods)
    coder, ranged = first("range coder", (g for g in guesses if probe.has_range_coder(*g)))
    # One of these two starts with a match, for which the range coder has further code.
    for payload in (b"\x01" * 9, b"\xfe" * 9):
        original.unpack(frame.magic + frame.chunk(ranged, 1, bytes([len(payload)]) + payload))
        original.mark()
    # Without padding, an empty payload is refused like a file that is cut short.
    cut_short = original.unpack(frame.magic)[0]
    empty = original.unpack(frame.magic + frame.chunk(ranged, 1, b"\0") + b"..")[0]
    window, history = probe.window(matches)
    return Scheme(
        frame=frame,
        filters=filters,
        palette=palette,
        codes=codes,
        matches=matches,
        ranged=ranged,
        range_coder=coder,
        is_padded=empty != cut_short,
        is_clipped=probe.is_clipped(matches),
        may_end_bare=original.unpack(frame.magic + frame.chunk(0, 1, b"a"))[0] == 1,
        is_filled=original.unpack(frame.magic + frame.chunk(0, 9, b"a"))[0] == 9,
        window_is_restored=probe.window_is_restored(matches, *first("filter", filters.items())),
        window=window,
        history=history,
    )


def _flips_without(taken: int) -> list[int]:
    return [flips for flips in range(1, 256) if not flips & taken]


def _literals(data: bytes) -> list[Event]:
    return [(-1, 0, byte) for byte in data]


def _filters(
    original: Original, frame: Frame, open_flips: list[int]
) -> Iterator[tuple[int, Filter]]:
    """A stored chunk shows its filter. The size is odd, to show what becomes of a last row."""
    stored = NOISE[:155]
    for flips in open_flips:
        output = original.unpack(frame.magic + frame.chunk(flips, len(stored), stored))[1]
        output = output[: len(stored)]
        same = next(
            (at for at, (a, b) in enumerate(zip(stored, output, strict=False)) if a != b), 0
        )
        # A prediction may be zero by chance, so the filter can have started earlier.
        guesses = (
            each for start in range(max(same - 4, 1), same + 1) for each in blocks.filters(start)
        )
        if found := [each for each in guesses if each.apply(output) == stored]:
            original.mark()
            yield flips, found[0]


def _palettes(
    original: Original, frame: Frame, open_flips: list[int]
) -> Iterator[tuple[int, bytes]]:
    """A chunk of all bytes shows the table, and a second chunk that it is one."""
    for flips in open_flips:
        table = original.unpack(frame.magic + frame.chunk(flips, 256, bytes(range(256))))[1][:256]
        chunk = frame.chunk(flips, len(PLAIN), PLAIN)
        if len(set(table)) > 1 and frame.gives(original, chunk, PLAIN.translate(table)):
            original.mark()
            yield flips, table


def _codes(
    original: Original, frame: Frame, open_flips: list[int]
) -> Iterator[tuple[int, Huffman]]:
    """Memory holds the codes of other decoders too, and those that an overlay has replaced."""
    memory = b"".join(each.data for each in original.program.segments if each.writable)
    data, forms = bytes(range(256)), list(product((0, 1), repeat=2))
    for entries in blocks.code_tables(memory):
        for form in list(forms):
            code = Huffman(entries, *form)
            payload = code.write(_literals(data))
            for flips in open_flips:
                if frame.gives(original, frame.chunk(flips, len(data), payload), data):
                    forms = [form]
                    yield flips, code


@dataclass(frozen=True)
class _Probe:
    """Writes chunks with one of the Huffman codes."""

    original: Original
    frame: Frame
    flips: int
    code: Huffman

    def chunk(self, size: int, events: list[Event]) -> bytes:
        return self.frame.chunk(self.flips, size, self.code.write(events))

    def output(self, chunks: bytes, context: bytes = bytes(CONTEXT_ROOM)) -> bytes:
        return self.original.unpack(self.frame.magic + chunks, context)[1]

    def has_matches(self, form: Matches) -> bool:
        data, events = NOISE[:70], _literals(NOISE[:70])
        for length, distance in ((5, 11), (29, 67), (7, 14), (26, 98)):
            data += data[-distance:][:length] + b"xyz"
            events += form.events(length, distance) + _literals(b"xyz")
        if fits := self.frame.gives(self.original, self.chunk(len(data), events), data):
            self.original.mark()
        return fits

    def has_range_coder(self, coder: RangeCoder, flips: int) -> bool:
        data = bytes(byte & 0xC3 for byte in NOISE[:32])
        code = coder.write(data)
        chunk = self.frame.chunk(flips, len(data), bytes([len(code)]) + code)
        return self.frame.gives(self.original, chunk, data)

    def is_clipped(self, form: Matches) -> bool:
        chunk = self.chunk(5, _literals(b"a") + form.events(9, 1))
        return self.frame.gives(self.original, chunk, b"aaaaa")

    def window_is_restored(self, form: Matches, flips: int, own: Filter) -> bool:
        data = NOISE[:96]
        filtered = self.frame.chunk(flips ^ self.frame.more, len(data), own.apply(data))
        copy = self.chunk(_PIECE, form.events(_PIECE, _PIECE))
        return self.frame.gives(self.original, filtered + copy, data + data[-_PIECE:])

    def window(self, form: Matches) -> tuple[bytes, tuple[int, int, int]]:
        """Matches read it out, until one is too far. It is read under two contexts."""
        blank, noisy = b"", b""
        for distance in range(_PIECE, _FARTHEST + 1, _PIECE):
            # The last literal shows whether the match before it was taken.
            chunk = self.chunk(_PIECE + 1, form.events(_PIECE, distance) + _literals(b"!"))
            if not (output := self.output(chunk))[_PIECE]:
                break
            blank, noisy = output[:_PIECE] + blank, self.output(chunk, NOISE)[:_PIECE] + noisy
        places = range(0, len(blank), _PIECE)
        moved = [at for at in places if blank[at : at + _PIECE] != noisy[at : at + _PIECE]]
        if not moved:
            return blank, (0, 0, 0)
        part = noisy[moved[0] : moved[-1] + _PIECE]
        return blank, (moved[0], NOISE.index(part), len(part))
