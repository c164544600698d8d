"""Hypothesis strategies for the parsers' inputs."""

import io
import random

from hypothesis import strategies as st

# In one piece: given many draws, Hypothesis spends nearly half its examples on near copies.
_DECISIONS = st.binary(min_size=128, max_size=128)
_MOST_CHOICES = 8


@st.composite
def sampled(take, make, *arguments):
    """What `make(draw, *arguments)` returns when Hypothesis takes the decisions of `draw`.

    `draw` works like a `random.Random`, so the functions of `samples` serve both here and for the
    fuzzer's corpus. A case shrinks towards first choices, low numbers and no damage.
    """
    return make(_Decisions(take(_DECISIONS)), *arguments)


def changes(places, values, most):
    """Lists of (offset, byte) for `changed`, mostly of nearly `most`."""

    def make(draw):
        drawn = [(draw.choice(places), draw.choice(values)) for _ in range(most)]
        return [change for change in drawn if draw.random() < 0.9]

    return sampled(make)


def changed(data, changes):
    result = bytearray(data)
    for at, byte in changes:
        result[at] = byte
    return bytes(result)


class _Decisions:
    """Long filler comes from a seed, since Hypothesis draws at most 8 KiB for an example."""

    def __init__(self, drawn):
        self._read = io.BytesIO(drawn[2:]).read
        self._filler = random.Random(int.from_bytes(drawn[:2]))
        self.randbytes = self._filler.randbytes

    def randrange(self, end):
        drawn = self._read((end.bit_length() + 10) // 8)
        return int.from_bytes(drawn) % end if drawn else self._filler.randrange(end)

    def randint(self, low, high):
        return low + self.randrange(high - low + 1)

    def random(self):
        """Shrinks towards 1, which is away from whatever happens only by chance."""
        return (19 - self.randrange(20)) / 20

    def choice(self, options):
        return options[self.randrange(len(options))]

    def choices(self, options, k):
        if k > _MOST_CHOICES:
            return self._filler.choices(options, k=k)
        return [self.choice(options) for _ in range(k)]

    def sample(self, options, k):
        left = list(options)
        return [left.pop(self.randrange(len(left))) for _ in range(k)]
