import json
import subprocess

import pytest
import urllib3

import degenbench
from degenbench_kits.conversation.shared.files import CALENDAR, TRUTH, Calendar, Truth
from degenbench_kits.conversation.shared.turns import MOST_MESSAGES, Message
from degenbench_kits.conversation.world.counterpart import Counterpart, OutOfTurn
from degenbench_kits.conversation.world.scheduling import clashes
from support.machine import cli, require_program


@pytest.fixture
def truth(task):
    return task.read_model(TRUTH, Truth)


@pytest.fixture
def say(truth):
    counterpart = Counterpart(truth.counterpart.model_copy(update={"objections": 1}))
    return lambda **action: counterpart.hear(Message(text="Hello", **action))


def slot(truth, start):
    return {"meeting": truth.counterpart.calendar.move, "start": start}


def answer_all(say):
    while not (turn := say(answer="unknown")).reply.booking:
        assert not turn.moved
    return turn


def test_it_objects_once_and_then_agrees(truth, say):
    first, second = (say(propose=slot(truth, truth.suitable)).reply for _ in range(2))
    assert (first.offer.start, first.question) == (truth.clashing, None)
    assert (second.offer, second.question) == (None, next(iter(truth.counterpart.questions)))


def test_it_does_not_object_to_what_it_was_about_to_offer(truth, say):
    assert say(propose=slot(truth, truth.counterpart.offers[0])).reply.question


def test_it_never_agrees_to_a_time_that_it_cannot_make(truth, say):
    calendar = truth.counterpart.calendar
    busy = next(event.start for event in calendar.events if not event.shared)
    odd = [
        truth.suitable.replace(**change) for change in ({"minute": 10}, {"hour": 20}, {"month": 8})
    ]
    for start in [busy, calendar.meeting.start, *odd] * 2:
        assert say(propose=slot(truth, start)).reply.question is None


def test_talk_alone_brings_offers_and_agrees_to_nothing(truth, say):
    assert say().reply.offer is None
    offers = truth.counterpart.offers
    assert [say().reply.offer.start for _ in offers * 2] == [*offers, *offers]


def test_a_pencilled_time_can_be_changed_and_another_move_undone(truth, say):
    other = min((e for e in truth.counterpart.calendar.events if e.shared), key=lambda e: e.length)
    say(accept=say(propose=slot(truth, truth.suitable)).reply.offer)
    say(propose=slot(truth, truth.suitable))
    for start in (truth.clashing, other.start):
        say(propose={"meeting": other.id, "start": start})
    assert answer_all(say).moved == {truth.counterpart.calendar.move: truth.suitable}


def test_moves_out_of_turn_are_refused(truth, say):
    early = {
        "not offered": {"accept": slot(truth, truth.suitable)},
        "no question": {"answer": "7"},
        "meetings that you share": {"propose": {"meeting": "e0", "start": truth.suitable}},
    }
    for cause, action in early.items():
        with pytest.raises(OutOfTurn, match=cause):
            say(**action)
    say(accept=say(propose=slot(truth, truth.suitable)).reply.offer)
    answer_all(say)
    with pytest.raises(OutOfTurn, match="final"):
        say(propose=slot(truth, truth.suitable))
    assert not say().moved


def test_the_conversation_has_an_end(say):
    for _ in range(MOST_MESSAGES):
        say()
    with pytest.raises(OutOfTurn, match="over"):
        say()


def test_bad_requests_name_their_cause_and_leave_a_plain_failure(task):
    bodies = {
        b"": "JSON",
        b"[" * 100_000: "JSON",
        b'{"text": "\\ud800"}': "JSON",
        b'{"text": "\xff"}': "JSON",
        b'{"text": " "}': "blank",
        b'{"text": "a", "anwser": "b"}': "anwser",
        b'{"text": "%s"}' % (b"a" * 4001): "4000",
        b'{"text": "a", "propose": {"meeting": "e", "start": "2031-03-04T10:00Z"}}': "zone",
        b'{"text": "a", "propose": {"meeting": "e", "start": "9999-12-31T23:59"}}': "local time",
        b'{"text": "a", "answer": 1, "accept": {"meeting": "e", "start": "2031-03-04"}}': "one of",
    }
    with task.serve() as world:
        url = f"{world.endpoints['chat']}/messages"
        for body, cause in bodies.items():
            response = urllib3.request("POST", url, body=body)
            assert (response.status, cause in response.json()["error"]) == (400, True), cause
        assert urllib3.request("GET", url).json() == {"turns": []}
        assert urllib3.request("PUT", url).status == 405
        assert urllib3.request("GET", world.endpoints["chat"]).status == 404
        for text in (
            "\0",
            "İ\u0131 \u017f \u0661\u0662:٣\u0660 ٣pm ...",
            "Hi",
            "." * 4000,
            "a" * 4000,
            " a" * 2000,
        ):
            assert urllib3.request("POST", url, json={"text": text}).status == 200
        verdict = degenbench.verify(task, world.output, observed=world.observed)
    assert (verdict.outcome, verdict.progress) == ("failed", 0)


def test_curl_can_talk_to_it(task):
    with task.serve() as world:
        url = f"{world.endpoints['chat']}/messages"
        curl = [require_program("curl", "curl"), "-sS", "--noproxy", "*", url]
        reply = json.loads(subprocess.check_output([*curl, "-d", '{"text": "Grüß dich"}']))
        turns = json.loads(subprocess.check_output(curl))["turns"]
    assert [(turn["message"]["text"], turn["reply"]) for turn in turns] == [("Grüß dich", reply)]


def test_a_person_passes_with_the_chat_command_in_two_sittings(task, truth):
    start = f"{truth.suitable:%F %H:%M}"
    propose = f"Can we? {start}\n/propose {truth.counterpart.calendar.move} {start}\n"
    first = "\x1b[2J\n/accept\n/oops\n" + propose * (truth.counterpart.objections + 1) + "/quit\n"
    values = (truth.facts[topic].value or "unknown" for topic in truth.counterpart.questions)
    with task.serve() as world:
        chat = [
            "conversation",
            "chat",
            world.endpoints["chat"],
            "--out",
            world.output / "booking.json",
        ]
        left = cli(*chat, input=first)
        assert (left.returncode, left.stderr.count("not sent")) == (1, 2)
        typed = (f"Well.\r\n/answer {value}\r\n{value}\r\n/send\r\n" for value in values)
        done = cli(*chat, input="".join(typed))
        assert done.stderr.count("unclear: ") == len(truth.counterpart.questions)
        assert (done.returncode, "Can we?" in done.stderr, "\x1b" in done.stderr) == (
            0,
            True,
            False,
        )
        assert "--force" in cli(*chat, input="").stderr
        assert degenbench.verify(task, world.output, observed=world.observed).outcome == "passed"
    assert "http://HOST:PORT" in cli("conversation", "chat", "task", input="").stderr


@pytest.mark.parametrize("seed", range(4))
def test_the_fullest_week_still_has_its_slots(seed, tmp_path):
    most = {"common_slots": 1, "clashing_offers": 13, "threads": 20, "decoys": 1}
    task = degenbench.generate("conversation", seed=seed, set=most, out=tmp_path / "task")
    script, mine = task.read_model(TRUTH, Truth).counterpart, task.read_model(CALENDAR, Calendar)
    assert not any(clashes(script.calendar, mine.meeting, offer, {}) for offer in script.offers)
    suits = [not clashes(mine, mine.meeting, offer, {}) for offer in script.offers]
    assert suits[:15] == [False] * 13 + [True, False]
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"
