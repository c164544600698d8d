"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_kits.packages.questions import choices, worked
from degenbench_kits.packages.variant import PackagesVariant


def questions(variant: PackagesVariant, stream: Stream) -> list[Question]:
    """In the form that the variant calls for."""
    if variant.worked_questions:
        return worked.questions(stream)
    return choices.questions(variant, stream)
