"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_kits.ps3.questions import choices, worked
from degenbench_kits.ps3.variant import Ps3Variant


def questions(variant: Ps3Variant, stream: Stream) -> list[Question]:
    """In the form that the variant calls for."""
    if variant.worked_questions:
        return worked.questions(stream)
    return choices.questions(variant, stream)
