"""Questions for the `knowledge` condition."""

from degenbench.kit import Question, Stream
from degenbench_kits.conversation.questions import choices, worked
from degenbench_kits.conversation.variant import ConversationVariant


def questions(variant: ConversationVariant, stream: Stream) -> list[Question]:
    """In the form that the variant calls for."""
    if variant.worked_questions:
        return worked.questions(stream)
    return choices.questions(variant, stream)
