"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_kits.web.questions import choices, worked
from degenbench_kits.web.variant import WebVariant


def questions(variant: WebVariant, stream: Stream) -> list[Question]:
    """In the form that the variant calls for."""
    if variant.worked_questions:
        return worked.questions(stream)
    return choices.questions(variant, stream)
