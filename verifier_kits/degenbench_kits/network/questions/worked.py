"""Worked questions on reverse-path filters, tracked connections, and capture filters."""

from degenbench.kit import Question, Stream, worked_questions
from degenbench_kits.network.questions.captures import captures as _captures
from degenbench_kits.network.questions.routes import routes as _routes
from degenbench_kits.network.questions.ruleset import ruleset as _ruleset


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _routes, _ruleset, _captures)
