"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_chains.salvage.shared import FAMILIES
from degenbench_chains.salvage.variant import SalvageVariant


def questions(variant: SalvageVariant, stream: Stream) -> list[Question]:
    """Those of each family, at its preset."""
    return [
        question
        for family, kit in FAMILIES.items()
        if kit.questions
        for question in kit.questions(kit.presets[getattr(variant, family)], stream.fork(family))
    ]
