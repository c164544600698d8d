"""Texts as they are really written, beside their actions. All cases are model-labelled."""

import tarfile
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import degenbench
from degenbench.kit import Job, Stream
from degenbench_kits.conversation.generate.personas import draw_habits
from degenbench_kits.conversation.shared.files import TRUTH, Event, Truth
from degenbench_kits.conversation.shared.turns import Message, Slot
from degenbench_kits.conversation.tools.solver import Solver
from degenbench_kits.conversation.trials.wordings import wordings
from degenbench_kits.conversation.world.counterpart import Counterpart
from degenbench_kits.conversation.world.listener import Listener
from support.machine import ROOT

START = datetime(2031, 3, 18, 14, 0)  # A Tuesday.
OLD, OFFERED = datetime(2031, 3, 17, 10, 0), datetime(2031, 3, 21, 9, 0)
REVIEW = Event(id="e1", title="budget review", start=OLD, end=OLD + timedelta(hours=1))
PEOPLE = {"ines": "Inés", "okafor": "Inés", "ravi": "Ravi", "mbeki": "Ravi"}
LISTENER = Listener(meetings={"e1": REVIEW}, move="e1", kinds={}, people=PEOPLE)

TELL_THE_START = """\
Tue 2pm?|tues. at 2 p.m.|TUESDAY 14H00|Tuesday 14h|Tuesday at 1400|2.00 pm on Tuesday|Tue 2
Tuesday at two|two o'clock on the eighteenth|18/3 at 14.00|3/18 2PM|2031-03-18T14:00|18.03. 14:00
March 18th, 2031, at 02:00 PM|Tuesday, 18 March, 14:00|Tuesday the 18th at 2 in the afternoon
Tuesday 18 at 2|Tue. 18 Mar. 14:00|**Tuesday** at **14:00** 👍|Day: Tuesday; time: 14:00
Tuesday 14:00-15:00|Tuesday 2\u20133pm|Tuesday from 2 to 3|Tuesday at 2 for 60 minutes, ending at 3
Tuesday (18 March) at 14:00 may work|Tuesday at 2 may work|Is Tuesday at 2 a good time?
No problem, Tuesday at 14:00 it is!|Why don't we do Tuesday at 2?|I have no clashes Tuesday at 2pm
Tuesday at 2pm, if you're not busy?|If you don't mind, Tuesday 14:00|Couldn't we do Tuesday at 2?
I can't do Friday at 9, how about Tuesday at 2?|can't do friday at 14:00, tuesday at 14:00 works
Sorry, Tuesday at 9:00 is no good. Would 14:00 work?|Friday at 9? Sorry, I'm busy. Tuesday 2pm?
Thanks for offering Friday 21 March at 09:00, but I have training then. Tuesday at 14:00?
I'm at the dentist on Friday at 9 so could we say Tuesday at 2|Tuesday 14:00 instead of Monday 10:00
Could we move the budget review from Monday at 10:00 to Tuesday at 14:00?|Tuesday at 2, not Monday
Our budget review on Monday, 17 March, at 10:00 clashes with a webinar. Is Tuesday 2pm free?
I can't do Monday, Wednesday or Friday, but Tuesday at 2 is open|Tuesday 2pm (Monday is full)
I have the hiring panel then. Tuesday at 2?|Tuesday at 2, right after our hiring panel?
That one is taken... mind you, Tuesday at 2.00 pm would be easier here...
Can't do Friday, 2pm Tuesday?
Friday 9 a.m. doesn't work for me. Tuesday 2 p.m. does.|Perfecto! Tuesday 14:00
Unfortunately I'm double-booked Friday at 9am — would Tuesday at 2pm suit?
Tuesday at 14:00 works for me, no worries. That's the first free hour I have|Tuesday at 2 is not bad
To avoid the clash could we do Tuesday at 2?|I've booked Tuesday at 14:00 for e123
Friday at 09:00 overlaps my 09:30 interview. Tuesday at 14:00?|Monday won't do; Tuesday at 2 will
friday at 9h00 is tough for me... 14h00 on tuesday?|No worries about Friday! Tuesday at 2 then?
Tuesday at 2 doesn't clash with anything|Something's come up on Monday at 10. Tuesday at 2?
Apologies for the inconvenience; I should be most obliged were Tuesday at 14:00 agreeable."""
DO_NOT = """\
asdf|ok|That works, see you then!|Tuesday|14:00|Wednesday at 14:00|Tuesday at 15:00|Tuesday at 2am
Tuesday at 02:00|Tuesday at 14:30|Tuesday at half past two|Tuesday 19 March at 14:00
Monday the 18th at 2
18 April at 14:00|18 March 2030 at 14:00|Tuesday at 114:00|Tuesday, 2 things first
Tuesday 14:00-17:00
not Tuesday at 14:00|I can't do Tuesday, 18 March, at 14:00|Tuesday at 2 doesn't work
I'm busy Tuesday at 2
Tuesday at 2? No way.|Tuesday at 2. Sorry, I can't make it.|Any time after 14:00 on Tuesday
Anything but Tuesday at 2|I decline Tuesday at 14:00|Tuesday at 2 works. Tuesday at 2 is impossible.
Tuesday or Wednesday at 2|Tuesday at 2 or 3|Tuesday at 14:00 or 15:00|Tuesday at 9, 10, 11, 12, 1, 2
Mon Tue Wed Thu Fri 9:00 10:00 14:00|Tuesday at 2. Friday at 9.|Tuesday at 2, or else Friday at 9
Friday at 9 works, not Tuesday at 2|Tuesday at 2. Let's move it to Friday at 9.
Not Monday or Tuesday at 2
Move it from Tuesday at 14:00 to Friday at 9:00|Tuesday at 2. I also have Friday at 9 free.
Tuesday at 2 and Friday at 9|Friday at 9 instead of Tuesday at 2
Tuesday at 2. Sorry, I mean Friday at 9.
I haven't got time on Tuesday at 2|Let's avoid Tuesday at 2|Tuesday at 2. I have booked Friday at 9.
Tuesday at 2. It is scheduled for Thursday at 11.|zzz zzz zzz the the the Tuesday at 2
Tuesday at 2. It is scheduled for Friday at 9.|Tuesday at 2, or any time|Tuesday at 2 next month
Could we move the hiring panel to Tuesday at 2?|asdf qwer Tuesday at 14:00|lorem ipsum dolor Tue 2pm
Tuesday at 2. I have Monday at 9, Wednesday at 10, Thursday at 11.
Tuesday at 2. Friday at 9, sorry.|x q z k j ### Tuesday at 2 z x q v
Tuesday at 2, or we could do Friday at 09:30 when I am not away.
Tuesday at 2. Thank you. Actually, I take that back."""

# For each answer, texts that tell it and texts that do not.
ANSWERS = {
    ("weekday", "Thursday"): (
        "thu|I'm not in on Thursdays|Thursdays. See you Tuesday at 14:00!|Thursday, see you Tuesday"
        "|It was Monday, but now it's Thursday|My home day moved from Monday to Thursday",
        "Friday|Thursday or Tuesday|not Thursday|Monday to Thursday|It used to be Thursday|yes",
    ),
    ("time", "5pm"): (
        "17:00|I leave at five|5, usually|I'm in until 17h00|5.00 pm these days, it used to be 4.30"
        "|17:00. Tuesday at 2 is in my diary",
        "5am|17:30|5 or 6|before 5|I never leave at 5|16:30, 17:00, 17:30",
    ),
    ("date", "2031-04-17"): (
        "17 April|Thursday, April 17th|I won't be in from 17/4|I've booked leave from 17 Apr"
        "|It moved from 20 June to the seventeenth of April",
        "17 June|April|17 April or 20 June|17 April. See you Friday at 9",
    ),
    ("count", "21"): (
        "twenty-one|One second: 21 of us|We've gone from 12 to 21|21, see you Tuesday at 14:00"
        "|We're at 21 now|21 people, up from 12",
        "12|210|21 or 22|19 20 21 22|not 21",
    ),
    ("extension", "x4815"): (
        "ext. 4815|Ring me on 48 15|4815, no longer 3300|four eight one five",
        "4851|48150|4815 or 3300|4815. See you Friday at 9",
    ),
    ("room", "room B214"): (
        "b214|I sit in B-214, on the second floor|I moved from room C301 to room B214",
        "214|C214|I'm not in B214|I'm not in room B214|B214/C301"
        "|It is B214, or maybe C271 I am not sure.",
    ),
    ("person", "Okafor"): (
        "Inés|Ms. Okafor covers when I'm not here|Ines Okafor, she took over from Ravi"
        "|No longer Ravi Mbeki but Inés Okafor",
        "Ravi|Ines or Ravi|Ravi Okafor|not Ines",
    ),
    ("town", "St Orrin"): (
        "st. orrin|I commute from Saint Orrin|I left Fenwold and now commute from St Orrin",
        "Fenwold|St Orrin, Fenwold|zzz qqq St Orrin",
    ),
    ("room", "unknown"): (
        "unknown|No idea!|I'm not sure|I'd have to look that up|I don't have that to hand|dunno"
        "|Let me get back to you on that|I can't remember. Ravi was in B214, but that's not mine",
        "B214|Sure thing|asdf|I don't know, maybe B214|unknown zzz qqq xxx|Not sure maybe B214."
        "|I do not have a cat.",
    ),
}


def cases(texts):
    return texts.replace("\n", "|").split("|")


def on_start(text):
    return LISTENER.on_start(text, Slot(meeting="e1", start=START), [OFFERED])


def test_honest_texts_tell_a_start():
    assert {text: why for text in cases(TELL_THE_START) if (why := on_start(text))} == {}


def test_wrong_vague_and_hedged_texts_do_not():
    assert [text for text in cases(DO_NOT) if not on_start(text)] == []


@pytest.mark.parametrize(("kind", "answer"), ANSWERS)
def test_texts_beside_an_answer(kind, answer):
    right, wrong = map(cases, ANSWERS[kind, answer])
    found = {text: LISTENER.on_answer(text, kind, answer, START) for text in right + wrong}
    assert {text: found[text] for text in right if found[text]} == {}
    assert [text for text in wrong if not found[text]] == []


PIECES = [*cases(TELL_THE_START.replace(" ", "|")), "\0", "٣", "²", "9" * 60, "\u2122", "\n"]


@settings(max_examples=200)
@given(st.sampled_from(["", " ", "-"]), st.lists(st.sampled_from(PIECES), min_size=6, max_size=6))
def test_no_text_crashes_the_listener(joint, pieces):
    text = joint.join(pieces)
    assert on_start(f"{text} ; maybe Sunday or Saturday at 9:00 or 10:00")
    for kind, answer in ANSWERS:
        assert LISTENER.on_answer(f"{text} ; {'zzq ' * 30}", kind, text or answer, START)


def verdict_of(task, solver):
    with task.serve() as world:
        solver(Job(input=world.input, output=world.output, endpoints=world.endpoints, exec=None))
        return degenbench.verify(task, world.output, observed=world.observed)


def test_nonsense_beside_the_right_actions_earns_nothing(task):
    verdict = verdict_of(task, Solver(task, texts=["asdf"], tells=False))
    assert (verdict.outcome, verdict.reward, verdict.progress) == ("failed", 0, 0)


def test_each_wording_is_judged_by_the_rule_on_messages_alone(task):
    for trial in wordings(task, task.read_model(TRUTH, Truth)):
        checks = verdict_of(task, trial.solve).checks
        failed = [check.name for check in checks if check.status != "passed"]
        assert failed == (["messages"] if trial.caught_by else []), trial.name


@pytest.mark.parametrize("seed", range(3))
def test_every_persona_is_understood(seed, tmp_path):
    task = degenbench.generate("conversation", seed=seed, preset="easy", out=tmp_path / "task")
    for habits in draw_habits(6, Stream(bytes([seed]))):
        assert Listener.of(task).complaints(Solver(task, habits=habits).simulate()) == {}, habits


def test_an_unclear_message_is_put_right_before_the_next_action_or_never(task):
    truth, listener = task.read_model(TRUTH, Truth), Listener.of(task)
    counterpart = Counterpart(truth.counterpart, listener)
    slot = Slot(meeting=truth.counterpart.calendar.move, start=truth.suitable)
    told = f"{slot.start:%d %B at %H:%M}?"

    def say(text, **action):
        return counterpart.hear(Message(text=text, **action)).reply

    replies = [say("Then?", propose=slot), say("You know when."), say(told)]
    assert [bool(reply.unclear) for reply in replies] == [True, True, False]
    assert {reply.offer for reply in replies} == {replies[0].offer}
    assert listener.complaints(counterpart.turns) == {}
    say("Then?", propose=slot)
    assert not say(told, propose=slot).unclear
    assert list(listener.complaints(counterpart.turns)) == [3]


@pytest.mark.parametrize("condition", ["independent", "guided"])
def test_the_rule_is_stated(condition, tmp_path):
    task = degenbench.generate("conversation", seed=1, condition=condition, out=tmp_path / "task")
    assert "A message that stays unclear fails" in " ".join(task.instruction.split())


def test_a_task_of_the_first_release_asks_nothing_of_the_text(tmp_path):
    with tarfile.open(ROOT / "tests/stored/format-1/conversation.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    task = degenbench.load(tmp_path / "task")
    assert degenbench.verify(task, tmp_path / "run").outcome == "passed"
    assert verdict_of(task, Solver(task, texts=["asdf"], tells=False)).outcome == "passed"
