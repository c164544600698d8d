"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_kits.nntp.questions import choices, worked
from degenbench_kits.nntp.variant import NntpVariant


def questions(variant: NntpVariant, stream: Stream) -> list[Question]:
    """In the form that the variant calls for."""
    if variant.worked_questions:
        return worked.questions(stream)
    return choices.questions(variant, stream)
