"""Answers as they are really spelt.

`spellings.json` is model-labelled, and was written from the instruction alone.
"""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.facts import _values, draw_people
from degenbench_kits.conversation.shared.phrases import in_prose, phrases
from degenbench_kits.conversation.variant import ConversationVariant
from degenbench_kits.conversation.world.values import agrees

BLIND = json.loads(Path(__file__).with_name("spellings.json").read_bytes())["cases"]

# For each fact, its right spellings and its wrong ones.
CASES = {
    ("weekday", "Thursday"): (
        "thu|Thurs.|on Thursdays|**Thursday**|I work from home on Thursday|every THURSDAY",
        "Tue|Thursday?|Thursday or Friday|Thu/Fri|not Thursday|the day after Thursday"
        "|T|Thursday-Friday",
    ),
    ("time", "16:30"): (
        "4:30|4.30 p.m.|16h30|1630|half past four|half four|four thirty|at 16:30:00|4:30PM sharp",
        "4:30am|04:30|16:03|4|before 16:30|16:30-17:00|half past five|16:300|16:30+",
    ),
    ("time", "17:45"): (
        "quarter to six|a quarter to 6|five forty-five pm|15 minutes to 6|17.45 hrs",
        "quarter past six|quarter to five|5:45 or so, maybe 6|5 to 6",
    ),
    ("time", "17:00"): ("5|5pm|five o'clock|17h|seventeen hundred|5 in the afternoon", "5am|15:00"),
    ("date", "2031-04-17"): (
        "17 April|April 17th, 2031|17/04/31|4/17|17.4.2031|the seventeenth of April|Thu 17 Apr"
        "|20310417|17-Apr-2031|2031/4/17|2031 April 17",
        "17 June|April|the 17th|17 April 2030|Friday 17 April|17-18 April|April 17-20"
        "|after 17 April",
    ),
    ("date", "2031-06-23"): ("twenty-third of June|June twenty third", "June 2 3|June twentieth"),
    ("count", "12"): (
        "twelve|12 people|a dozen|12.0|a team of 12|12 (twelve)",
        "120|1 2|12.5|12+|11-12|over 12|at least 12|two dozen|half a dozen|-12",
    ),
    ("extension", "4821"): (
        "x4821|ext. 4821|48 21|four eight two one|forty-eight twenty-one|#4821|4,821",
        "48210|482|4812|4821 or 4822|4821, 4822|1 4821",
    ),
    ("extension", "7709"): ("double seven oh nine|seven thousand seven hundred and nine", "709"),
    ("room", "B214"): (
        "b214|Room B-214|B 214|B2.14|rm. B214|B two fourteen",
        "214|D214|B241|B2140|next to B214|B214/B215",
    ),
    ("person", "Inés Okafor"): (
        "ines|Okafor, Inés|Ms Okafor|I. Okafor|Ine\u0301s O.|it's Ines",
        "Ines Smith|A. Okafor|Ines and Bob|Inés's manager|I.|nobody|Inés 李",
    ),
    ("town", "St Orrin"): (
        "st. orrin|Saint Orrin|from St-Orrin",
        "Orrin|near St Orrin|St Orrin, Fenwold|St Orrington",
    ),
    ("room", None): (
        "unknown|Unknown.|I don\u2019t know|not sure|n/a|unknown (not in my profile)",
        "none|B214|unknown, maybe B214|not unknown|I know|?",
    ),
}


@pytest.mark.parametrize(("kind", "truth"), CASES)
def test_spellings(kind, truth):
    right, wrong = (each.split("|") for each in CASES[kind, truth])
    assert [answer for answer in right if not agrees(kind, truth, answer)] == []
    assert [answer for answer in wrong if agrees(kind, truth, answer)] == []


@pytest.mark.parametrize("right", [True, False])
def test_spellings_written_without_seeing_the_matcher(right):
    cases = [case for case in BLIND if case["right"] is right]
    assert len(cases) >= 40
    assert [c for c in cases if agrees(c["kind"], c["truth"], c["answer"]) is not right] == []


@pytest.mark.parametrize("kind", [topic.kind for topic in phrases().topics.values()])
def test_each_value_agrees_with_itself_alone(kind):
    stream = Stream(b"values")
    values = _values(kind, draw_people(ConversationVariant(), stream), stream)
    for value, other in zip(values, [*values[1:], values[0]], strict=True):
        assert agrees(kind, value, in_prose(kind, value))
        assert not any(agrees(kind, value, wrong) for wrong in (other, "unknown", "", "the"))
        assert not agrees(kind, None, value)


PIECES = [a for pair in CASES.values() for each in pair for a in each.replace("|", " ").split()]
PIECES += ["\0", "٣", "²", "9" * 60, "hundred", "thousand", "\N{LATIN SMALL LETTER LONG S}ept"]


@settings(max_examples=300)
@given(st.sampled_from(["", " ", "-"]), st.lists(st.sampled_from(PIECES), min_size=3, max_size=3))
def test_no_answer_crashes_the_matcher(joint, pieces):
    for kind, truth in CASES:
        assert not agrees(kind, truth, f"not {joint.join(pieces)} maybe")
