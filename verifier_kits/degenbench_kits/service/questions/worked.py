"""Worked questions on nginx's internal redirects, and PostgreSQL's grants and row security."""

from degenbench.kit import Question, Stream, worked_questions
from degenbench_kits.service.questions.access import grants as _grants
from degenbench_kits.service.questions.access import policies as _policies
from degenbench_kits.service.questions.redirects import redirects as _redirects


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _redirects, _grants, _policies)
