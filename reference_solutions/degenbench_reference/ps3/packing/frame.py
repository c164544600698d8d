"""Recognising what surrounds the payloads: the magic number, the chunks' tags, the checksum."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar

from degenbench import DegenbenchError
from degenbench_reference.ps3.packing.blocks import Checksum, checksums
from degenbench_reference.ps3.packing.original import Original

T = TypeVar("T")

NOISE = hashlib.shake_128(b"probe").digest(1024)
PLAIN = NOISE[:101]
"""Long enough for every filter to change it."""
_BITS = [1 << place for place in range(8)]


@dataclass(frozen=True)
class Frame:
    """`tag` is that of a last chunk that is stored. Each other property flips some of its bits."""

    magic: bytes
    checksum: Checksum
    size_sign: int
    size_bias: int
    tag: int
    more: int = 0
    full: int = 0
    """Leaves out the size, which is then 256."""

    def chunk(self, flips: int, size: int, payload: bytes) -> bytes:
        """One chunk that unpacks to `size` bytes."""
        stated = self.size_sign * size + self.size_bias & 255
        return bytes([self.tag ^ flips, stated]) + payload

    def gives(self, original: Original, chunks: bytes, data: bytes) -> bool:
        """Whether the original takes a file of these chunks, and makes `data` of it."""
        result, output = original.unpack(self.magic + chunks + self.checksum.of(data))
        return result == len(data) and output.startswith(data)


def first(what: str, fitting: Iterable[T]) -> T:
    """The first form that fits."""
    for each in fitting:
        return each
    raise DegenbenchError(f"the decoder's {what} is none of the known building blocks")


def recognise_frame(original: Original, samples: Sequence[bytes]) -> Frame:
    """The samples give the magic number and the checksum, and stored chunks the rest."""
    sample = samples[0]
    spoilt = (sample[:at] + bytes([sample[at] ^ 1]) + sample[at + 1 :] for at in range(8))
    errors = [original.unpack(each)[0] for each in spoilt]
    magic = sample[: first("header", (at for at in range(8) if errors[at] != errors[0]))]
    plain = [output[:size] for size, output in map(original.unpack, samples)]
    memory = b"".join(each.data for each in original.program.segments if each.writable)
    checksum = first(
        "checksum",
        (
            each
            for each in checksums(memory)
            if all(map(bytes.endswith, samples, map(each.of, plain)))
        ),
    )
    # Tags are tried upwards, so the one that is found lacks the flag that resets the coder.
    data, forms = PLAIN, product(range(256), ((1, -1), (-1, 0), (1, 0)))
    frames = (Frame(magic, checksum, *size_form, tag) for tag, size_form in forms)
    frame = first(
        "tag", (f for f in frames if f.gives(original, f.chunk(0, len(data), data), data))
    )
    original.mark()
    twice = {bit: frame.chunk(bit, 1, b"a") + frame.chunk(0, 1, b"b") for bit in _BITS}
    whole = {bit: bytes([frame.tag ^ bit]) + NOISE[:256] for bit in _BITS}
    return replace(
        frame,
        more=first("end", (bit for bit in _BITS if frame.gives(original, twice[bit], b"ab"))),
        full=first("size", (b for b in _BITS if frame.gives(original, whole[b], NOISE[:256]))),
    )
