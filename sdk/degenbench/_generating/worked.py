"""Worked questions: each shows an artefact, and its answer is worked out from that and typed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated

from pydantic import Field

from degenbench._base.errors import DegenbenchError
from degenbench._model.kit import Question
from degenbench._model.stream import Stream

WorkedQuestions = Annotated[
    bool, Field(description="Under `knowledge`, answers are worked out from artefacts and typed.")
]
"""The parameter by which a variant asks for them."""

Puzzle = tuple[str, Mapping[str, object]]
"""An artefact with its explanation, and the answers to several questions on it."""

_OPTIONS, _MOST_DRAWS, _BYTES_A_LINE = 4, 1000, 16


def worked_questions(
    stream: Stream, *kinds: Callable[[Stream], Puzzle], each: int = 4
) -> list[Question]:
    """So many of each kind. A puzzle is drawn again until it has four different answers.

    One is asked for. The others are the wrong options of its multiple-choice form, which are thus
    as likely as the right one to a reader who does not work it out.
    """
    return stream.shuffled(_question(kind, stream) for kind in kinds for _ in range(each))


def _question(kind: Callable[[Stream], Puzzle], stream: Stream) -> Question:
    for _ in range(_MOST_DRAWS):
        artefact, answers = kind(stream)
        asked = {str(answers[question]): question for question in stream.shuffled(answers)}
        if len(asked) >= _OPTIONS:
            right, *wrong = stream.sample(asked, _OPTIONS)
            return Question(f"{artefact.strip()}\n\n{asked[right]}", right, wrong, is_typed=True)
    raise DegenbenchError(f"{kind.__name__} drew no puzzle with {_OPTIONS} different answers")


def fenced(lines: Iterable[str]) -> str:
    """A block of Markdown that keeps the lines as they are, with an empty line on each side."""
    return "\n".join(["\n\n```", *lines, "```\n\n"])


def hex_dump(data: bytes, start: int = 0) -> str:
    """A `fenced` block, whose lines begin with their offsets from `start` on."""
    offsets = range(0, len(data), _BYTES_A_LINE)
    return fenced(f"{start + at:08x}  {data[at : at + _BYTES_A_LINE].hex(' ')}" for at in offsets)
