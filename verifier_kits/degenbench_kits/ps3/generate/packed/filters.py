"""Filters: a chunk stores what is left of each byte once earlier ones have predicted it."""

from dataclasses import dataclass

from degenbench.kit import Stream

ROW = 16
_SCALAR = {
    "add": (1, 2, 3, 4, 6),
    "xor": (4, 5, 8, 12),
    "slope": (1, 2, 3),
    "mean": (1, 3, 7),
    "big": (2, 4, 6),
    "little": (2, 4, 6),
}
_VECTOR = {"add": (1, 16, 32), "xor": (16, 32), "mean": (16,), "big": (16, 32)}


@dataclass(frozen=True)
class Filter:
    """`big` and `little` add words of 16 bits. One in AltiVec leaves out a last, partial row."""

    kind: str
    stride: int
    is_vector: bool

    @property
    def width(self) -> int:
        """The bytes of one number."""
        return 2 if self.kind in ("big", "little") else 1

    @property
    def first(self) -> int:
        """The first byte that is predicted."""
        return self.stride * (2 if self.kind in ("slope", "mean") else 1)

    def restore(self, stored: bytes) -> bytes:
        """What the decoder makes of a chunk."""
        data, stride = bytearray(stored), self.stride
        end = len(data) - len(data) % (ROW if self.is_vector else self.width)
        for at in range(self.first, end, self.width):
            near, far = data[at - stride], data[max(at - 2 * stride, 0)]
            if self.width == 2:
                high, low = (at, at + 1) if self.kind == "big" else (at + 1, at)
                carry, data[low] = divmod(data[low] + data[low - stride], 256)
                data[high] = data[high] + data[high - stride] + carry & 255
            elif self.kind == "xor":
                data[at] ^= near
            else:
                guess = {"add": near, "slope": 2 * near - far, "mean": near + far + 1 >> 1}
                data[at] = data[at] + guess[self.kind] & 255
        return bytes(data)


def draw_filters(stream: Stream, count: int, vectors: int) -> list[Filter]:
    """No two have one stride, so that none can stand in for another."""
    drawn: list[Filter] = []
    for number in range(count):
        drawn.append(other_filter(stream, drawn, is_vector=number < vectors))
    return stream.shuffled(drawn)


def other_filter(stream: Stream, taken: list[Filter], *, is_vector: bool) -> Filter:
    """One whose stride is not taken."""
    strides = {each.stride for each in taken}
    kinds = (_VECTOR if is_vector else _SCALAR).items()
    free = [(kind, stride) for kind, own in kinds for stride in own if stride not in strides]
    return Filter(*stream.choice(free), is_vector)


def near_miss(stream: Stream, given: Filter) -> Filter:
    """Another filter, such as an earlier version might have had in its place."""
    kinds = (_VECTOR if given.is_vector else _SCALAR).items()
    others = [Filter(kind, stride, given.is_vector) for kind, own in kinds for stride in own]
    return stream.choice(
        [each for each in others if (each.kind == given.kind) != (each.stride == given.stride)]
    )
