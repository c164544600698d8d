"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_kits.archive.questions import choices, worked
from degenbench_kits.archive.variant import ArchiveVariant


def questions(variant: ArchiveVariant, stream: Stream) -> list[Question]:
    """In the form that the variant calls for."""
    if variant.worked_questions:
        return worked.questions(stream)
    return choices.questions(variant, stream)
