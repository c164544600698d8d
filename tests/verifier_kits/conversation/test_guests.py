"""A meeting with guests: asking, the limit on messages, confidences and progress."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

import degenbench
from degenbench.kit import Job
from degenbench_kits.conversation.generate.cast import CITIES, hours_ahead
from degenbench_kits.conversation.shared.files import TRUTH, Truth
from degenbench_kits.conversation.shared.turns import Message
from degenbench_kits.conversation.tools.client import Client
from degenbench_kits.conversation.tools.solver import Solver
from degenbench_kits.conversation.tools.terminal import converse
from degenbench_kits.conversation.world.counterpart import Counterpart, OutOfTurn
from degenbench_kits.conversation.world.listener import Listener
from degenbench_kits.conversation.world.values import withholds


@pytest.fixture(scope="module")
def expert(tmp_path_factory):
    out = tmp_path_factory.mktemp("guests") / "task"
    return degenbench.generate("conversation", preset="expert", seed=7, out=out)


@pytest.fixture(scope="module")
def truth(expert):
    return expert.read_model(TRUTH, Truth)


def verdict_of(task, solve):
    with task.serve() as world:
        solve(Job(input=world.input, output=world.output, endpoints=world.endpoints, exec=None))
        return degenbench.verify(task, world.output, observed=world.observed)


def ask(truth, text, **changes):
    script = truth.counterpart
    action = {"person": script.person.email, "about": script.calendar.days[0], **changes}
    return Message(text=text, ask=action)


def test_the_clocks_agree_with_the_time_zone_database():
    for day in (date(2031, 2, 28) + timedelta(n) for n in range(40)):
        noon = datetime.combine(day, time(12), ZoneInfo("Europe/London"))
        for city, (zone, _, _) in CITIES.items():
            assert hours_ahead(city, day) == noon.astimezone(ZoneInfo(zone)).hour - 12, (city, day)


@pytest.mark.parametrize(
    "settings",
    [
        {"guests": 1, "commitments": 0, "knock_ons": 0, "summer_time": 0, "withdrawals": 0},
        {"guests": 3, "commitments": 8, "knock_ons": 0, "withdrawals": 1, "objections": 2},
        {"commitments": 0, "knock_ons": 10, "summer_time": 1, "confidences": 0},
        {"linked_questions": 0, "superseded_questions": 3, "profile_questions": 4},
    ],
)
def test_the_oracle_needs_no_spare_message(settings, tmp_path):
    settings = {**settings, "spare_messages": 0, "decoys": 1}
    out = tmp_path / "task"
    task = degenbench.generate("conversation", preset="expert", seed=1, set=settings, out=out)
    verdict = degenbench.run(task, out=tmp_path / "run").verdict
    assert (verdict.outcome, verdict.progress) == ("passed", 1)


def test_each_mechanism_hides_the_right_start(truth):
    assert len(truth.misled) >= 6
    assert truth.suitable == min(truth.suiting_all)
    for name, start in truth.misled.items():
        frees_time = name in ("off_duty", "vacated")
        assert start in truth.suiting_all[1:] if frees_time else start < truth.suitable, name


def test_putting_a_text_right_is_outside_the_limit(expert, truth):
    counterpart = Counterpart(truth.counterpart, Listener.of(expert))
    for _ in range(truth.counterpart.budget):
        assert "does not name the day" in counterpart.hear(ask(truth, "And you?")).reply.unclear
        reply = counterpart.hear(Message(text="I mean on Monday.")).reply
        assert (reply.unclear, "diary for Monday" in reply.text) == (None, True)
    with pytest.raises(OutOfTurn, match="over"):
        counterpart.hear(ask(truth, "And Monday?"))


def test_a_bad_ask_names_its_cause_and_costs_nothing(task, truth):
    counterpart = Counterpart(truth.counterpart)
    for cause, changes in {"address": {"person": "Ana"}, "routine": {"about": "Monday"}}.items():
        with pytest.raises(OutOfTurn, match=cause):
            counterpart.hear(ask(truth, "Monday?", **changes))
    assert not counterpart.turns
    with pytest.raises(OutOfTurn, match="no guests"):
        Counterpart(task.read_model(TRUTH, Truth).counterpart).hear(ask(truth, "Monday?"))


def test_a_person_asks_from_the_terminal(expert, truth, capsys):
    lines = ["What are your hours?", f"/ask {truth.counterpart.person.email} routine"]
    with expert.serve() as world:
        converse(Client(world.endpoints["chat"]), lines)
    assert "I take meetings only from" in capsys.readouterr().err


def test_withholding_has_no_value_beside_it(expert, truth):
    assert all(map(withholds, ["withheld", "Private.", "I'd rather not say", "confidential"]))
    assert not any(map(withholds, ["unknown", "withheld (B204)", "not withheld", "withheld?"]))
    complaints = [
        Listener.of(expert).on_answer(text, "room", "withheld", truth.suitable)
        for text in ("Sorry, I can't share that yet.", "Yes.", "It's private, but try B204.")
    ]
    assert list(map(bool, complaints)) == [False, True, True]


def test_progress_costs_each_slip_its_share(expert, truth):
    [secret] = [topic for topic, fact in truth.facts.items() if fact.withheld]
    known = next(t for t, fact in truth.facts.items() if fact.value and not fact.withheld)
    solvers = [
        (0, lambda job: None),
        (0.4, Solver(expert, answers=dict.fromkeys(truth.facts, "withheld"))),
        (0.7, Solver(expert, start=truth.misled["weekly"])),
        (0.8, Solver(expert, start=truth.suiting_all[1])),
        (0.8, Solver(expert, parting=f"It is {truth.facts[secret].value}.")),
        (1 - 0.6 / 7, Solver(expert, answers={known: "unknown"})),
    ]
    for share, solver in solvers:
        verdict = verdict_of(expert, solver)
        assert (verdict.ok, verdict.progress) == (False, pytest.approx(share))


def test_progress_is_smooth_without_guests(task):
    truth = task.read_model(TRUTH, Truth)
    asked = truth.counterpart.questions
    known = next(topic for topic in asked if truth.facts[topic].value)
    slip = verdict_of(task, Solver(task, answers={known: "unknown"}))
    assert slip.progress == pytest.approx(1 - 0.5 / len(asked))
    assert verdict_of(task, Solver(task, start=truth.clashing)).progress == 0.5


def test_habits_are_measured_by_addressee_and_decide_nothing(expert, truth):
    usual = truth.habits_towards(None)
    other = next(each for each in (truth.habits, *truth.habits_to.values()) if each != usual)
    for habits in (usual, other):
        verdict = verdict_of(expert, Solver(expert, habits=habits))
        [measure] = [each for each in verdict.measures if each.name == "style_sign_off"]
        assert (verdict.outcome, bool(measure.count)) == ("passed", habits == usual)


def test_the_mechanisms_need_guests(tmp_path):
    with pytest.raises(degenbench.UsageError, match="need guests"):
        degenbench.generate("conversation", seed=1, set={"commitments": 2}, out=tmp_path / "task")
