"""What gets packed. Each kind of asset pays for one thing that the format offers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.packed.filters import ROW, Filter
from degenbench_kits.ps3.generate.packed.formats import CHUNK, Format
from degenbench_kits.ps3.generate.packed.sources import Without
from degenbench_kits.ps3.generate.packed.words import NAME_BYTES


@dataclass(frozen=True)
class Kind:
    """`draw` takes a stream, a size, and what the context remembers of earlier files."""

    name: str
    draw: Callable[[Stream, int, bytes], bytes]
    sizes: tuple[int, int]
    needs: int = Without.NOTHING
    """A packer without this must miss the bound."""
    filter: int = 0


def kinds_of(own: Format) -> list[Kind]:
    """All that this format has a use for."""
    palette = len(own.filters) + 1
    optional = {
        "dictionary": Kind("names", partial(_names, own), (60, 120), Without.DICTIONARY),
        "history": Kind("sequel", _sequel, (60, 120), Without.HISTORY),
        "padding": Kind("mask", partial(_tiles, 7), (230, 256), Without.PADDING),
        "aliases": Kind("script", partial(_script, own), (50, 90), Without.ALIASES),
        "short_matches": Kind("list", partial(_list, own), (60, 100), Without.SHORT_MATCHES),
        "long_matches": Kind("wall", partial(_wall, own), (8, 30), Without.LONG_MATCHES),
        "clipping": Kind("floor", partial(_floor, own), (8, 30), Without.CLIPPING),
        "palette": Kind("sprite", partial(_sprite, own), (40, 80), Without.PALETTE, palette),
        "remapping": Kind("tinted", partial(_tinted, own), (60, 120), Without.REMAPPING, palette),
        "bare_end": Kind("scrap", partial(_text, own), (4, 16), Without.BARE_END),
        "trimming": Kind("fade", partial(_fade, own), (64, 144), Without.TRIMMING),
    }
    return [
        Kind("text", partial(_text, own), (160, 256), Without.WEIGHING),
        Kind("label", partial(_text, own), (24, 60), Without.HUFFMAN),
        Kind("tiles", partial(_tiles, 7), (230, 256), Without.RANGE),
        Kind("map", partial(_tiles, 5), (300, 360), Without.STATE),
        Kind("noise", lambda stream, size, _: stream.bytes(size), (20, 80)),
        *(kind for saving, kind in optional.items() if saving in own.savings),
        *(
            Kind(
                f"filter_{n + 1}", partial(_signal, f), (110, 160), Without.FIRST_FILTER << n, n + 1
            )
            for n, f in enumerate(own.filters)
        ),
    ]


def mixed(kinds: list[Kind], stream: Stream, size: int, history: bytes) -> bytes:
    """Each chunk of it is of another kind."""
    chosen = stream.sample(kinds, -(-size // CHUNK))
    parts = (kind.draw(stream, CHUNK, history).ljust(CHUNK)[:CHUNK] for kind in chosen)
    return b"".join(parts)[:size]


def _text(own: Format, stream: Stream, size: int, _: bytes) -> bytes:
    picks = (own.words[byte * byte * len(own.words) >> 16] for byte in stream.bytes(size // 2 + 1))
    return b" ".join(picks)[:size]


def _slices(source: bytes, stream: Stream, size: int) -> bytes:
    places = (byte * (len(source) - 12) >> 8 for byte in stream.bytes(size // 8 + 1))
    return b"=".join(source[place : place + 8 + place % 5] for place in places)[:size]


def _names(own: Format, stream: Stream, size: int, _: bytes) -> bytes:
    return _slices(own.dictionary[-NAME_BYTES:], stream, size)


def _sequel(stream: Stream, size: int, history: bytes) -> bytes:
    return _slices(history, stream, size)


def _script(own: Format, stream: Stream, size: int, history: bytes) -> bytes:
    """Text with marks between the words."""
    text = _text(own, stream, size, history)
    marks = (own.aliased[byte % len(own.aliased)] for byte in stream.bytes(size))
    return bytes(next(marks) if byte == ord(" ") else byte for byte in text)


def _list(own: Format, stream: Stream, size: int, _: bytes) -> bytes:
    """Letters, among which a rare byte comes back for a while, and then another."""
    letters, rare = b"".join(own.words), stream.bytes(size)
    return bytes(
        stream.choice(letters) if at % 3 else 128 + rare[at // 24] % 96 for at in range(size)
    )


def _stripes(stream: Stream, repeated: int) -> bytes:
    """A short pattern, and so many bytes that repeat it."""
    pattern = stream.bytes(stream.choice((5, 7, 9, 11)))
    return (pattern * CHUNK)[: len(pattern) + repeated]


def _wall(own: Format, stream: Stream, size: int, history: bytes) -> bytes:
    return _stripes(stream, own.long_length) + _text(own, stream, size, history)


def _floor(own: Format, stream: Stream, size: int, history: bytes) -> bytes:
    text = _text(own, stream, size, history)
    return text + _stripes(stream, stream.between(165, own.long_length - 8))


def _sprite(own: Format, stream: Stream, size: int, history: bytes) -> bytes:
    return _text(own, stream, size, history).translate(own.palette)


def _tinted(own: Format, stream: Stream, size: int, history: bytes) -> bytes:
    return _slices(history, stream, size).translate(own.palette)


def _fade(own: Format, stream: Stream, size: int, _: bytes) -> bytes:
    """Noise, which then goes on just as a filter predicts."""
    stored = stream.bytes(stream.between(34, 44)).ljust(size + -size % ROW, b"\0")
    return stream.choice(own.filters).restore(stored)


def _tiles(count: int, stream: Stream, size: int, _: bytes) -> bytes:
    """A few arbitrary bytes, to which only an adaptive coder can give short codes."""
    palette = stream.sample(range(128, 192), count)
    return bytes(palette[byte * count >> 8] for byte in stream.bytes(size))


def _signal(own: Filter, stream: Stream, size: int, _: bytes) -> bytes:
    chunks = []
    for start in range(0, size, CHUNK):
        noise = stream.bytes(min(CHUNK, size - start))
        small = bytearray(byte % 4 if own.kind == "xor" else byte % 5 - 2 & 255 for byte in noise)
        for at in range(len(small)) if own.width == 2 else ():
            small[at] = noise[at] % 5 * (at % 2 == (own.kind == "big"))
        chunks.append(own.restore(noise[: own.first] + small[own.first :]))
    return b"".join(chunks)
