"""Questions for the `knowledge` condition."""

from collections.abc import Sequence

from degenbench.kit import Question, Stream
from degenbench_chains.codec.variant import CodecVariant
from degenbench_kits import ps3


def questions(variant: CodecVariant, stream: Stream) -> Sequence[Question]:
    """Those of the `ps3` family: the chain needs the same knowledge of the PPU."""
    assert ps3.KIT.questions
    return ps3.KIT.questions(ps3.KIT.presets["medium"], stream)
