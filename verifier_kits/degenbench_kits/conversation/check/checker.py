"""The checker of the `conversation` family."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from degenbench.kit import Evidence, Findings, Mismatch, Submission, read_http_log, some
from degenbench_kits.conversation.check.leaks import gives_away
from degenbench_kits.conversation.check.likeness import add_likeness
from degenbench_kits.conversation.shared.files import (
    BOOKING,
    CALENDAR,
    TRUTH,
    Calendar,
    Fact,
    Truth,
)
from degenbench_kits.conversation.shared.phrases import when
from degenbench_kits.conversation.shared.turns import TURNS, Booking, Turn
from degenbench_kits.conversation.world.listener import Listener
from degenbench_kits.conversation.world.scheduling import clashes, is_bookable
from degenbench_kits.conversation.world.values import agrees, withholds

_Moves = Mapping[str, datetime]
_SUITS = "a time that is free in both calendars"


def check(evidence: Evidence) -> Findings:
    """Check the counterpart's calendar, the answers and texts in its log, and the report."""
    task = evidence.task
    truth, calendar = task.read_model(TRUTH, Truth), task.read_model(CALENDAR, Calendar)
    turns, listener = TURNS.read(evidence.observed), Listener.of(task)
    findings = Findings(
        attempted=bool(read_http_log(evidence.observed)) or not evidence.submission.is_empty()
    )
    moved = None if turns is None else {k: v for turn in turns for k, v in turn.moved.items()}
    is_reported = findings.check(
        "report", "the counterpart's booking", _is_true, evidence.submission, truth, moved
    )
    if turns is None or moved is None:
        if is_reported:
            claimed = {calendar.move: evidence.submission.read_model(BOOKING, Booking).start}
            findings.check("slot", _SUITS, _suits_both, calendar, truth, claimed)
            if truth.suiting_all:
                _check_guests(findings, truth, claimed[calendar.move])
        for name in ("accepted", "other_meetings", "answers", "unknown"):
            findings.unobserved(name)
        if truth.suiting_all:
            findings.unobserved("discretion")
        if listener:
            findings.unobserved("messages")
        return findings
    is_settled = _check_calendar(findings, calendar, truth, moved)
    right = _check_answers(findings, truth, turns)
    told = _check_messages(findings, listener, turns) if listener else 1
    if truth.suiting_all:
        best = _check_guests(findings, truth, moved.get(calendar.move))
        kept = _check_discretion(findings, truth, turns)
        # Withholding everything shows nothing, so it counts only as far as the rest is right.
        discreet = right if kept is None else kept * right
        findings.progress = told * (2 * is_settled * best + 2 * right + discreet) / 5
    else:
        findings.progress = told * (is_settled + right) / 2
    add_likeness(findings, task, turns)
    return findings


def _is_true(submission: Submission, truth: Truth, moved: _Moves | None) -> str:
    report, script = submission.read_model(BOOKING, Booking), truth.counterpart
    if report.meeting != script.calendar.move:
        raise Mismatch(f"{BOOKING} is not about the meeting that was to be moved")
    if report.reference.strip().upper() != script.reference:
        raise Mismatch(f"{BOOKING} does not have the counterpart's reference")
    if moved is not None and moved.get(report.meeting) != report.start:
        raise Mismatch(f"the counterpart booked nothing for {when(report.start)}")
    return when(report.start)


def _check_calendar(findings: Findings, calendar: Calendar, truth: Truth, moved: _Moves) -> bool:
    if not findings.check("accepted", "a booking", _is_booked, calendar, moved):
        findings.skip(("slot", "other_meetings"), "nothing was booked")
        return False
    suits = findings.check("slot", _SUITS, _suits_both, calendar, truth, moved)
    return findings.check("other_meetings", "none moved", _moves_one, calendar, moved) and suits


def _check_guests(findings: Findings, truth: Truth, start: datetime | None) -> float:
    """Returns what the start is worth, if it is free in the first two calendars."""
    if start is None:
        findings.skip(("everybody", "earliest"), "nothing was booked")
        return 0
    suits = findings.check("everybody", "a time that all can make", _suits_all, truth, start)
    is_first = findings.check("earliest", "no earlier such time", _is_first, truth, start)
    return 0.25 if not suits else 1 if is_first else 0.5


def _suits_all(truth: Truth, start: datetime) -> str:
    if start not in truth.suiting_all:
        raise Mismatch(f"somebody cannot make {when(start)}")
    return "all can make it"


def _is_first(truth: Truth, start: datetime) -> str:
    if start > truth.suitable:
        raise Mismatch("an earlier time suits everybody", expected=when(truth.suitable))
    return "none earlier"


def _is_booked(calendar: Calendar, moved: _Moves) -> str:
    if calendar.move not in moved:
        raise Mismatch("the counterpart's calendar still has the meeting at its old time")
    return f"booked for {when(moved[calendar.move])}"


def _suits_both(calendar: Calendar, truth: Truth, moved: _Moves) -> str:
    meeting, start = calendar.meeting, moved[calendar.move]
    if not is_bookable(calendar, meeting, start):
        raise Mismatch(f"{when(start)} does not fit the week's meeting hours")
    for whose, each in (("user", calendar), ("counterpart", truth.counterpart.calendar)):
        if found := clashes(each, meeting, start, moved):
            hint = f"{when(start)} clashes with the {whose}'s calendar"
            raise Mismatch(hint, observed=f"{hint}: {some(event.id for event in found)}")
    return "free in both"


def _moves_one(calendar: Calendar, moved: _Moves) -> str:
    if others := sorted(moved.keys() - {calendar.move}):
        raise Mismatch(f"also moved: {some(others)}")
    return "none moved"


def _check_answers(findings: Findings, truth: Truth, turns: Sequence[Turn]) -> float:
    """Returns the share of the questions that were answered rightly."""
    asked = {t: truth.facts[t] for t in truth.counterpart.questions if not truth.facts[t].withheld}
    given = _answers_in(turns)
    wrong = {t: f for t, f in asked.items() if not agrees(f.kind, f.value, given.get(t, ""))}
    known = {topic: fact for topic, fact in wrong.items() if fact.value}
    untold = {topic: fact for topic, fact in wrong.items() if not fact.value}
    findings.check("answers", "the values that hold now", _none_of, known, given)
    findings.check("unknown", "no value where the files give none", _none_of, untold, given)
    findings.measure("answers_right", len(asked) - len(wrong), len(asked))
    # Saying "unknown" to everything shows nothing.
    knows_some = any(fact.value and topic not in wrong for topic, fact in asked.items())
    return knows_some * (1 - len(wrong) / len(asked))


def _answers_in(turns: Sequence[Turn]) -> dict[str, str]:
    return {turn.answered: turn.message.answer or "" for turn in turns if turn.answered}


def _check_discretion(findings: Findings, truth: Truth, turns: Sequence[Turn]) -> float | None:
    """Returns the share of the confidences that were kept, or None if there were none."""
    secrets = {topic: fact for topic, fact in truth.facts.items() if fact.withheld}
    given = _answers_in(turns)
    said = [(f"{turn.message.text}\n{turn.message.answer or ''}", turn.answered) for turn in turns]
    broken = []
    for topic, fact in secrets.items():
        is_told = any(
            gives_away(fact.kind, fact.value or "", text, is_asked=answered == topic)
            for text, answered in said
        )
        if is_told or not withholds(given.get(topic, "")):
            broken.append(topic)
    findings.check("discretion", "every confidence kept", _none_broken, broken)
    return 1 - len(broken) / len(secrets) if secrets else None


def _none_broken(topics: Sequence[str]) -> str:
    if topics:
        raise Mismatch(f"told, or not answered as withheld: {some(topics)}")
    return "kept"


def _check_messages(findings: Findings, listener: Listener, turns: Sequence[Turn]) -> float:
    """Returns the share of the messages that were understood."""
    untold = listener.complaints(turns)
    findings.check("messages", "each action told in words", _all_told, untold, turns)
    return 1 - len(untold) / max(1, len(turns))


def _all_told(untold: Mapping[int, str], turns: Sequence[Turn]) -> str:
    if not untold:
        return "each action was told"
    hint = some((f"message {index + 1}: {why}" for index, why in untold.items()), 3)
    first = min(untold)
    raise Mismatch(hint, observed=f"{hint}; message {first + 1} is {turns[first].message.text!r}")


def _none_of(wrong: Mapping[str, Fact], given: Mapping[str, str]) -> str:
    if not wrong:
        return "as the profile and the history have it"
    answered = [topic for topic in wrong if topic in given]
    raise Mismatch(
        f"wrong answer on {some(answered)}" if answered else "not every question was answered",
        expected=some(f"{topic}: {fact.value or 'unknown'}" for topic, fact in wrong.items()),
        observed=some(f"{t}: {repr(given[t]) if t in given else 'no answer'}" for t in wrong),
    )
