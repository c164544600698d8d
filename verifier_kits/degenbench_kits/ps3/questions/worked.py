"""Worked questions on a call's arguments, floating-point corners, and bare AltiVec words."""

from degenbench.kit import Question, Stream, worked_questions
from degenbench_kits.ps3.questions.arguments import arguments as _arguments
from degenbench_kits.ps3.questions.floats import floats as _floats
from degenbench_kits.ps3.questions.vectors import vectors as _vectors


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _arguments, _floats, _vectors)
