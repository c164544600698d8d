from collections import Counter

import pytest

from degenbench import DegenbenchError
from degenbench.kit import Stream, worked_questions


def sums(stream):
    """The question shows in the answer, and the artefact's words may too."""
    rows = {name: [stream.between(1, 30) for _ in range(3)] for name in "abcd"}
    artefact = "\n".join(f"{name}: {' '.join(map(str, row))}" for name, row in rows.items())
    return artefact, {f"Row {name}?": f"{name} {sum(row)}" for name, row in rows.items()}


QUESTIONS = worked_questions(Stream(b""), sums, each=200)


def test_the_right_option_is_that_of_the_artefact_and_all_fit_the_question():
    for each in QUESTIONS:
        name = each.prompt[-2]
        (row,) = (line for line in each.prompt.splitlines() if line.startswith(f"{name}:"))
        assert each.right == f"{name} {sum(map(int, row.split()[1:]))}"
        assert [it[0] for it in {each.right, *each.wrong}] == [name] * 4


def test_the_right_option_is_neither_central_nor_extreme():
    ranks = Counter(
        sum(int(it[2:]) < int(each.right[2:]) for it in each.wrong) for each in QUESTIONS
    )
    assert all(35 < ranks[rank] < 65 for rank in range(4))


def test_a_puzzle_with_one_answer_is_refused(monkeypatch):
    def constant(stream):
        return stream.token(4), {"What?": 1}

    monkeypatch.setattr("degenbench._generating.worked._MOST_DRAWS", 3)
    with pytest.raises(DegenbenchError, match="constant drew no question"):
        worked_questions(Stream(b""), constant)
