import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from degenbench import DegenbenchError
from degenbench._base import templates

PIECES = [*"{}#% \n$a-", "{{", "}}", "{{a}}", "{%", "%}", "{#", "#}", "{{ a }}", "{% raw %}"]


@pytest.fixture
def fill(monkeypatch):
    monkeypatch.setattr(templates, "read_template", lambda package, text: text)
    return lambda text, **blanks: templates.fill_template("kit", text, blanks)


@given(st.lists(st.sampled_from(PIECES)).map("".join).filter(lambda text: "aa" not in text))
def test_nothing_but_a_blank_is_touched(fill, text):
    value = "{{a}} <b>"
    assert fill(text, a=value) == re.sub(r"\{\{a\}\}", value, text)


def test_a_passage_may_depend_on_a_blank(fill):
    text = "one\n{% if more %}\ntwo\n{% endif %}\nend\n"
    assert (fill(text, more=True), fill(text, more=False)) == ("one\ntwo\nend\n", "one\nend\n")


def test_a_blank_that_nothing_fills_is_named(fill):
    with pytest.raises(DegenbenchError, match="'count' is undefined"):
        fill("{{count}}")
