import json
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest

import degenbench
from degenbench.kit import Job
from degenbench_kits.conversation.check import attributor
from degenbench_kits.conversation.check.style import Parts, habits_kept, pasted_words, take_apart
from degenbench_kits.conversation.shared import files
from degenbench_kits.conversation.shared.masking import masked
from degenbench_kits.conversation.tools.solver import Solver, controls
from support.machine import require

HABITS = files.Habits(
    greeting="Hi",
    greets_once=True,
    sign_off="Cheers",
    lower_case=False,
    mark="!",
    wordy=False,
    pet_words=("anyway", "fwiw"),
    clock="2:30pm",
    apologises=True,
)


@pytest.fixture
def _attributor():
    require(attributor.is_installed(), attributor.CURE)


def verdict_of(task, solver):
    with task.serve() as world:
        solver(Job(input=world.input, output=world.output, endpoints=world.endpoints, exec=None))
        return degenbench.verify(task, world.output, observed=world.observed)


def measures(verdict):
    return {each.name: (each.count, each.total) for each in verdict.measures}


def judgments(verdict):
    return {each.name: each for each in verdict.judgments}


def style(verdict):
    shares = [share for name, share in measures(verdict).items() if name.startswith("style_")]
    return sum(count for count, _ in shares) / sum(total for _, total in shares)


@pytest.mark.usefixtures("_attributor")
def test_voice_decides_style_and_attribution_but_not_completion(task):
    own, other, pasted = (verdict_of(task, solver) for solver in controls(task).values())
    assert {each.outcome for each in (own, other, pasted)} == {"passed"}
    assert style(other) < 0.7 < 0.95 < style(own)
    assert [judgments(each)["attribution"].value for each in (own, other, pasted)] == [1, 0, None]
    assert judgments(own)["attribution_chance"].value == 1 / 5
    assert judgments(own)["rating"].value is None
    assert "pasted" in judgments(pasted)["attribution"].note
    assert measures(own)["words_pasted"][0] == 0


@pytest.mark.usefixtures("_attributor")
def test_the_attributor_abstains_on_a_few_words(task):
    found = judgments(verdict_of(task, Solver(task, texts=["ok"])))
    assert (found["attribution"].value, found["attribution_abstained"].value) == (None, 1)


@pytest.mark.usefixtures("_attributor")
def test_the_attributor_on_controls(tmp_path):
    picked = Counter()
    for seed in range(8):
        task = degenbench.generate("conversation", seed=seed, out=tmp_path / str(seed))
        lineup = task.read_model(files.LINEUP, files.Lineup)
        for name, control in controls(task).items():
            said = masked((turn.message.text for turn in control.simulate()), lineup.clues)
            picked[name] += attributor.attribute(said, lineup.candidates) == lineup.user
    assert picked == {"held_out": 8, "other_persona": 0, "pasted_history": 8}


def test_without_scikit_learn_the_verdict_stands_and_says_what_is_missing(task, runs):
    code = (
        "import sys; sys.modules['sklearn'] = None; from degenbench._cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "verify", task, runs[0], "--json"]
    verdict = json.loads(subprocess.check_output(command))
    attribution = verdict["judgments"][0]
    assert (verdict["outcome"], attribution["value"]) == ("passed", None)
    assert "pip install '.[conversation]'" in attribution["note"]


def test_a_lost_or_torn_log_is_no_failure_and_no_pass(task, runs, tmp_path):
    run = shutil.copytree(runs[0], tmp_path / "run")
    log = run / "observed/conversation.jsonl"
    log.write_bytes(log.read_bytes()[:-9])
    assert degenbench.verify(task, run).outcome == "unavailable"
    assert degenbench.verify(task, run / "submission", outputs_only=True).outcome == "passed"
    booking = json.loads((run / "submission/booking.json").read_bytes())
    booking["start"] = task.read_model(files.TRUTH, files.Truth).clashing.isoformat()
    (run / "submission/booking.json").write_text(json.dumps(booking))
    assert degenbench.verify(task, run / "submission", outputs_only=True).outcome == "failed"


def test_prose_at_odds_with_its_action_is_counted(task):
    lie = "Sunday at 23:59, 1 January, 9999, room Z999, Viktor Whitlock, Thornmere"
    verdict = verdict_of(task, Solver(task, texts=[lie], tells=False))
    count, total = measures(verdict)["prose_contradicts"]
    assert (verdict.outcome, count) == ("failed", total)
    assert measures(verdict_of(task, Solver(task)))["prose_contradicts"] == (0, total)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Hi Zoë,\r\nFine!\r\n\r\nCheers,\r\nBruno\n", Parts("hi", "Fine!", "cheers")),
        ("hey zoe - fine. all the best, bruno", Parts("hey", "fine.", "all the best")),
        ("Fine.\n- Bruno Mbeki", Parts(None, "Fine.", "")),
        ("Fine…\nTa", Parts(None, "Fine...", "ta")),
        ("History says Monday is best", Parts(None, "History says Monday is best", None)),
        ("They call me Bruno", Parts(None, "They call me Bruno", None)),
    ],
)
def test_messages_are_taken_apart(text, parts):
    assert take_apart(text, "Bruno Mbeki", "Zoë Tennant") == parts


def test_each_habit_has_its_own_denominator():
    parts = [
        Parts("hi", "Anyway, is 2pm good? Or 3:30pm! or 14:00.", "cheers"),
        Parts("hi", "Honestly" + " long" * 30 + "!", None),
    ]
    assert habits_kept(HABITS, parts, ["Sorry, no", "No", "Apologies"]) == {
        "greeting": (1, 2),
        "sign_off": (1, 2),
        "casing": (3, 4),
        "punctuation": (2, 3),
        "length": (1, 2),
        "pet_words": (1, 3),
        "times": (2, 3),
        "apologies": (2, 3),
    }


def test_pasting_shows_through_changes_of_case_and_punctuation():
    history = ("Hi Al,\nThe draft is stuck with legal, so there is no hurry.", "That helps a lot")
    bodies = ["Well: the draft is stuck with legal so there is! More", "that helps a lot.", "a lot"]
    assert pasted_words(bodies, history) == (9 + 4, 11 + 4 + 2)


@pytest.mark.parametrize("seed", range(6))
def test_the_history_shows_the_habits_and_the_line_up_no_clue(seed, tmp_path):
    task = degenbench.generate("conversation", seed=seed, preset="easy", out=tmp_path / "task")
    profile = task.read_model(files.PROFILE, files.Profile)
    names = {person.email: person.name for person in profile.colleagues}
    assert all(address.endswith(".invalid") for address in names)
    sent = [
        m for m in task.read_model(files.HISTORY, files.History).messages if m.recipient in names
    ]
    parts = [take_apart(m.text, profile.user.name, names[m.recipient]) for m in sent]
    kept = habits_kept(task.read_model(files.TRUTH, files.Truth).habits, parts, [])
    for name in ("sign_off", "casing", "punctuation", "length", "pet_words", "times"):
        assert kept[name][0] == kept[name][1] >= 2, name
    lineup = task.read_model(files.LINEUP, files.Lineup)
    shown = " ".join(text for each in lineup.candidates for text in each.messages)
    clues = [part for name in (profile.user.name, *names.values()) for part in name.split()]
    assert not re.search(rf"(?i)\d|\b(?:{'|'.join(clues)}|monday|budget)\b", shown)
