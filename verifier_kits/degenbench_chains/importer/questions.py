"""Questions for the `knowledge` condition: those of the `mail` family."""

from collections.abc import Sequence

from degenbench.kit import Question, Stream
from degenbench_chains.importer.variant import ImporterVariant
from degenbench_kits.mail import KIT as MAIL


def questions(variant: ImporterVariant, stream: Stream) -> Sequence[Question]:
    """They do not depend on which steps a task has."""
    assert MAIL.questions
    return MAIL.questions(MAIL.presets[MAIL.default_preset], stream)
