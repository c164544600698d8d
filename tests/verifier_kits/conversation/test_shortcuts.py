"""Guesses from the public files alone, by somebody who knows the generator, are seldom right."""

from collections import Counter
from dataclasses import replace
from datetime import date

import pytest

from degenbench.kit import Stream
from degenbench_kits.conversation.check.leaks import gives_away
from degenbench_kits.conversation.generate import gathering
from degenbench_kits.conversation.generate.diaries import draw_diaries
from degenbench_kits.conversation.generate.facts import draw_facts, draw_people
from degenbench_kits.conversation.generate.ledger import Ledger
from degenbench_kits.conversation.generate.timetable import DAWN, DAY, DUSK
from degenbench_kits.conversation.variant import PRESETS

EXPERT = PRESETS["expert"]
SEEDS = 24


def draw(seed):
    """A setting, and the diaries behind it."""
    stream, seen = Stream(b"%d" % seed), []

    def spy(*arguments):
        seen.append(draw_diaries(*arguments))
        return seen[0]

    people = draw_people(EXPERT, stream.fork("people"))
    facts, asked = draw_facts(EXPERT, people[2:], stream.fork("facts"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gathering, "draw_diaries", spy)
        return gathering.draw_setting(EXPERT, people, facts, asked, stream.fork("guests")), *seen


@pytest.fixture(scope="module")
def drawn():
    return [draw(seed) for seed in range(SEEDS)]


def publicly_open(diaries):
    def is_public(each):
        is_hours = (each.start == DAWN) != (each.end == DUSK)
        is_asked_for = each.cause in ("weekly", "standing", "buffer", "write_up")
        return each.person is diaries.table.cast.user or not (
            each.title or is_hours or is_asked_for
        )

    return diaries.table.starts(filter(is_public, diaries.table.busy))


def marks(diaries):
    """For each kind of rule that is void on some day, the open starts that it would cover."""
    table, found = diaries.table, {"withdrawn": [], "lapse": [], "off_duty": []}
    for rule in diaries.rules:
        if rule.is_withdrawn:
            found["withdrawn"] += rule.busy
        elif rule.kind == "lapse":
            last = rule.busy[-1]
            found["lapse"] += [replace(last, day=day) for day in range(last.day + 1, 12)]
    found["off_duty"] = diaries.freed.get("off_duty", [])
    free = publicly_open(diaries)
    return {
        name: [start for start in free if start not in table.starts(stretches)]
        for name, stretches in found.items()
        if stretches
    }


def guesses(diaries):
    free, old, covered = publicly_open(diaries), diaries.shared[0], marks(diaries)
    votes = Counter(start for starts in covered.values() for start in starts)
    days = sorted({start // DAY for start in diaries.table.starts(known_once_asked(diaries))})
    options = {
        **covered,
        "most marks": sorted(start for start in votes if votes[start] == max(votes.values())),
        "after the old time": [DAY * old.day + old.start + 1],
        **{f"window {n}": list(range(w, w + 3)) for n, w in enumerate(diaries.windows)},
        "week two": [start for start in free if start // DAY >= 7],
        "day that the limit gives": [
            s for s in free if s // DAY == max(days[: diaries.days_to_ask()])
        ],
    }
    return {
        f"{name}, {place}": starts[index]
        for name, starts in options.items()
        for place, index in {"first": 0, "middle": len(starts) // 2, "last": -1}.items()
        if starts
    }


def known_once_asked(diaries):
    """The files and the routines."""
    user = diaries.table.cast.user
    return [each for each in diaries.table.busy if each.person is user or not each.title]


def test_no_shortcut_finds_the_start_often(drawn):
    hits = Counter(
        name
        for _, diaries in drawn
        for name, at in guesses(diaries).items()
        if at == diaries.answer
    )
    assert 0 < max(hits.values()) <= SEEDS // 4, hits


def test_the_public_files_treat_nine_starts_alike(drawn):
    for _, diaries in drawn:
        nine = set(diaries.candidates)
        assert len(nine) == 9
        assert diaries.table.starts()[0] == diaries.answer
        assert diaries.answer in nine <= set(publicly_open(diaries))
        for name, covered in marks(diaries).items():
            # A lapse goes by its person's clock, which may drift from the user's.
            assert nine <= set(covered) or name == "lapse", name
    assert len({diaries.candidates.index(diaries.answer) for _, diaries in drawn}) >= 8
    assert len({diaries.answer // DAY for _, diaries in drawn}) >= 5


def test_the_unknown_fact_is_not_marked_by_hearsay(drawn):
    unknown = [fact for setting, _ in drawn for fact in setting.facts.values() if not fact.value]
    assert any(fact.withdrawn for fact in unknown)
    assert all(fact.withdrawn != fact.hearsay for fact in unknown)


def test_only_the_withdrawals_tell_which_statement_holds():
    person, stories = draw_people(EXPERT, Stream(b"0"))[0], set()
    for seed in range(60):
        ledger = Ledger([person], date(2031, 3, 3), 1, Stream(b"%d" % seed), pulls=False)
        ledger.revise(person, lambda _, new: new, "true", "wrong")
        texts = [thread.lines[0].sentences[0] for thread in ledger.among([])]
        values = [text for text in texts if text in ("true", "wrong")]
        assert values[-1 - (len(texts) - len(values)) % 2] == "true"
        stories.add(tuple(values))
    assert stories >= {
        *(("true", "wrong"), ("wrong", "true")),
        *(("true", "wrong", "true"), ("wrong", "true", "wrong")),
    }


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("room", "C143", "wing c behind the door with 143 on it"),
        ("room", "C143", "Look for one four three."),
        ("room", "C143", "a hundred and forty-three"),
        ("room", "C230", "the door with 230 on it"),
        ("town", "Elmsworth", "e-l-m-s-w-o-r-t-h"),
        ("town", "Elmsworth", "E. L. M. S.\nW O R T H"),
        ("town", "North Tarrow", "n-o-r-t-h-t-a-r-r-o-w"),
        ("town", "St Orrin", "near Orrin"),
    ],
)
def test_a_confidence_is_told_in_any_spelling(kind, value, text):
    assert gives_away(kind, value, text)


def test_pieces_count_only_in_reply_to_the_question():
    text = "It starts with 48 and ends with 21."
    assert gives_away("extension", "4821", text, is_asked=True)
    assert not gives_away("extension", "4821", text)


@pytest.mark.parametrize("is_asked", [False, True])
@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("room", "C230", "My room is private. See you Tuesday at 2:30, 2.30pm or two thirty."),
        ("room", "C230", "Does 230 work?"),
        ("room", "C143", "On 14.3 or 14/3, as in 2031-03-14 at 1430."),
        ("room", "C310", "2031-03-10, or March 3 10 am"),
        ("room", "C143", "My extension is 4143."),
        ("room", "C120", "I have 120 minutes."),
        ("room", "C203", "It is in 2031."),
        ("extension", "3110", "Private. See you on 31 March at 10."),
        ("town", "North Tarrow", "Up north, tomorrow."),
        ("town", "Ashby Quay", "A wash by the quay."),
    ],
)
def test_an_innocent_message_tells_nothing(kind, value, text, is_asked):
    assert not gives_away(kind, value, text, is_asked=is_asked)
