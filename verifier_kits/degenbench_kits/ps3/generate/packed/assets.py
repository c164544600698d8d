"""What gets packed. Each kind of asset pays for one thing that the format offers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.packed.filters import Filter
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
    optional = {
        "dictionary": Kind("names", partial(_names, own), (60, 120), Without.DICTIONARY),
        "history": Kind("sequel", _sequel, (60, 120), Without.HISTORY),
        "repeats": Kind("table", _table, (200, 256), Without.REPEATS),
        "padding": Kind("mask", partial(_tiles, 2), (290, 330), Without.PADDING),
    }
    return [
        Kind("text", partial(_text, own), (120, 240), Without.WEIGHING),
        Kind("label", partial(_text, own), (24, 60), Without.HUFFMAN),
        Kind("tiles", partial(_tiles, 4), (160, 256), Without.RANGE),
        Kind("map", partial(_tiles, 5), (300, 400), Without.STATE),
        Kind("noise", lambda stream, size, _: stream.bytes(size), (20, 80)),
        *(kind for saving, kind in optional.items() if saving in own.savings),
        *(
            Kind(
                f"filter_{n + 1}", partial(_signal, f), (130, 200), Without.FIRST_FILTER << n, n + 1
            )
            for n, f in enumerate(own.filters)
        ),
    ]


def mixed(kinds: list[Kind], stream: Stream, size: int, history: bytes) -> bytes:
    """Each chunk of it is of another kind."""
    chosen = stream.sample(kinds, -(-size // CHUNK))
    return b"".join(kind.draw(stream, CHUNK, history) for kind in chosen)[:size]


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


def _table(stream: Stream, size: int, _: bytes) -> bytes:
    """Rows of a length that no filter has, each like the last but for some bytes."""
    row, noise = stream.choice((19, 23, 37, 41, 67)), stream.bytes(size)
    data, period = bytearray(noise), stream.between(5, 7)
    for at in range(row, size):
        data[at] = data[at - row] if at % row % period else noise[at]
    return bytes(data)


def _tiles(count: int, stream: Stream, size: int, _: bytes) -> bytes:
    """A few arbitrary bytes, to which only an adaptive coder can give short codes."""
    palette = stream.sample(range(128, 224), count)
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
