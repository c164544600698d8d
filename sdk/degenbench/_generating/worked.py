"""Worked questions: each shows an artefact, and its answer is worked out from that and typed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, NamedTuple

from pydantic import Field

from degenbench._base.errors import DegenbenchError
from degenbench._model.kit import Question
from degenbench._model.stream import Stream

WorkedQuestions = Annotated[
    bool, Field(description="Under `knowledge`, answers are worked out from artefacts and typed.")
]
"""The parameter by which a variant asks for them."""

Puzzle = tuple[str, Mapping[str, object]]
"""An artefact with its explanation, and the answers to some questions on it."""

_OPTIONS, _BYTES_A_LINE = 4, 16
_MOST_DRAWS, _MOST_CHANGES, _MOST_WORDS_CHANGED = 1000, 200, 12


def worked_questions(
    stream: Stream, *kinds: Callable[[Stream], Puzzle], each: int = 4
) -> list[Question]:
    """So many of each kind. A puzzle that comes without questions is drawn again.

    The wrong options of the multiple-choice form answer the same question, on artefacts that differ
    in a few details. Any of the four may be the one that is shown, so no option looks likelier.
    """
    return stream.shuffled(_question(kind, stream) for kind in kinds for _ in range(each))


class _Altered(Stream):
    """Gives the draws of its secret, but for those that `others` replaces, by their number."""

    def __init__(self, secret: bytes, others: Mapping[int, bytes]) -> None:
        super().__init__(secret)
        self.others, self.count = others, 0

    def bytes(self, count: int) -> bytes:
        usual, self.count = super().bytes(count), self.count + 1
        return Stream(self.others[self.count]).bytes(count) if self.count in self.others else usual


class _Version(NamedTuple):
    stream: _Altered
    artefact: str
    answer: str


def _question(kind: Callable[[Stream], Puzzle], stream: Stream) -> Question:
    for _ in range(_MOST_DRAWS):
        artefact, answers = kind(first := _Altered(secret := stream.bytes(32), {}))
        if not answers:
            continue
        asked = stream.choice(list(answers))
        versions = [_Version(first, artefact, str(answers[asked]))]
        for _ in range(_MOST_CHANGES):
            before = stream.choice(versions)
            change = {stream.between(1, before.stream.count): stream.bytes(32)}
            artefact, answers = kind(
                altered := _Altered(secret, {**before.stream.others, **change})
            )
            if asked in answers:
                new = _Version(altered, artefact, str(answers[asked]))
                versions += [new] * _is_rival(new, before, versions)
            if len(versions) == _OPTIONS:
                right, *wrong = stream.shuffled(versions)
                prompt = f"{right.artefact.strip()}\n\n{asked}"
                return Question(prompt, right.answer, [it.answer for it in wrong], is_typed=True)
    raise DegenbenchError(f"{kind.__name__} drew no question with {_OPTIONS} different answers")


def _is_rival(new: _Version, before: _Version, versions: list[_Version]) -> bool:
    """Whether it has another answer for a small change, which no search for a word would find."""
    if any(new.answer.casefold() == it.answer.casefold() for it in versions):
        return False
    old, now = _words(before.artefact), _words(new.artefact)
    answered = _words(" ".join(it.answer for it in (new, *versions)))
    is_telling = any(answered.keys() & (now.keys() ^ _words(it.artefact)) for it in versions)
    return (now - old).total() <= _MOST_WORDS_CHANGED and not is_telling


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def fenced(lines: Iterable[str]) -> str:
    """A block of Markdown that keeps the lines as they are, with an empty line on each side."""
    return "\n".join(["\n\n```", *lines, "```\n\n"])


def hex_dump(data: bytes, start: int = 0) -> str:
    """A `fenced` block, whose lines begin with their offsets from `start` on."""
    offsets = range(0, len(data), _BYTES_A_LINE)
    return fenced(f"{start + at:08x}  {data[at : at + _BYTES_A_LINE].hex(' ')}" for at in offsets)
