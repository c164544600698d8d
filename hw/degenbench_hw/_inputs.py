"""Making inputs, as strings of bytes: from nothing, from others, and simpler than another."""

from collections.abc import Iterator, Sequence

from degenbench.kit import Stream

_EDGE_BYTES = b"\x00\x01\x7f\x80\xfe\xff"
_ALPHABETS = (
    b"",
    b"",
    b"",
    b"ab",
    b"aAbB /.,",
    b"0123456789" * 3 + b"+-.ex ",
    bytes(range(32, 127)),
)


def varied_inputs(samples: Sequence[bytes], count: int, seed: int = 0) -> Iterator[bytes]:
    """`count` inputs: the samples cut, changed, lengthened and spliced, or else random bytes."""
    stream = Stream(b"inputs %d" % seed)
    for index in range(count):
        if not samples:
            data = stream.bytes(stream.between(0, min(index, 256)))
            yield _changed(data, b"", stream) if index % 2 else data
            continue
        yield mutated(samples, stream)[: 2 * max(map(len, samples)) + 256]


def mutated(samples: Sequence[bytes], stream: Stream) -> bytes:
    """One of the samples, with a few changes."""
    data = stream.choice(samples)
    for _ in range(stream.choice((1, 1, 2, 4))):
        data = _changed(data, stream.choice(samples), stream)
    return data


def random_bytes(stream: Stream, size: int) -> bytes:
    """Any bytes, or those of a few kinds of text, so that strings parse and are often alike."""
    data, alphabet = stream.bytes(size), stream.choice(_ALPHABETS) if size > 1 else b""
    return data.translate((alphabet * 256)[:256]) if alphabet and size not in (2, 4, 8) else data


def _changed(data: bytes, other: bytes, stream: Stream) -> bytes:
    place, span = stream.between(0, len(data)), stream.between(1, 4)
    head, tail = data[:place], data[place:]
    nudged = bytes((byte + stream.choice((-1, 1))) % 256 for byte in tail[:1])
    ways = (
        (head,),
        (head, stream.bytes(1), tail[1:]),
        (head, bytes([stream.choice(_EDGE_BYTES)]) * span, tail[span:]),
        (head, nudged, tail[1:]),
        (head, stream.bytes(span), tail),
        (head, tail[span:]),
        (head, other[stream.between(0, len(other)) :]),
    )
    return b"".join(stream.choice(ways))


def simpler(data: bytes) -> Iterator[bytes]:
    """`data` with a stretch cut out, and then with one set to zero; the longest first."""
    spans = [len(data) >> halvings for halvings in range(len(data).bit_length())]
    for span in spans:
        for start in range(len(data) - span, -1, -span):
            yield data[:start] + data[start + span :]
    for span in spans:
        for start in range(len(data) - span, -1, -span):
            if any(data[start : start + span]):
                yield data[:start] + bytes(span) + data[start + span :]
