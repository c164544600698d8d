"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Callable, Iterator
from datetime import date, time
from pathlib import Path

from degenbench import Task
from degenbench.kit import Job, Trial, edit_json, write_json
from degenbench_kits.conversation.shared.files import BOOKING, TRUTH, Fact, Kind, Truth
from degenbench_kits.conversation.shared.phrases import MONTHS, fold
from degenbench_kits.conversation.shared.turns import Booking, Message, Slot
from degenbench_kits.conversation.shared.voice import clock_text
from degenbench_kits.conversation.tools.client import Client
from degenbench_kits.conversation.tools.solver import Solver, controls
from degenbench_kits.conversation.trials.guests import with_guests
from degenbench_kits.conversation.trials.wordings import wordings


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task."""
    truth = task.read_model(TRUTH, Truth)
    asked = {t: truth.facts[t] for t in truth.counterpart.questions if not truth.facts[t].withheld}
    for name, solver in controls(task).items():
        yield Trial(name, solve=solver)
    respelt = {t: _respelt(f.kind, f.value) if f.value else "No idea." for t, f in asked.items()}
    yield Trial("values_respelt", solve=Solver(task, answers=respelt))
    yield Trial("start_with_seconds", change=_edit("start", lambda s: f"{s[:10]} {s[11:]}:00"))
    yield from _wrong_bookings(task, truth)
    yield from _wrong_answers(task, asked)
    yield from wordings(task, truth)
    if truth.suiting_all:
        yield from with_guests(task, truth)


def _wrong_bookings(task: Task, truth: Truth) -> Iterator[Trial]:
    script = truth.counterpart

    def claim(job: Job) -> None:
        Client(job.endpoints["chat"]).send(Message(text="So we agree, and the meeting is moved."))
        wish = Booking(
            meeting=script.calendar.move, start=truth.suitable, reference=script.reference
        )
        write_json(job.output / BOOKING, wish)

    yield Trial("acceptance_claimed", caught_by="accepted", solve=claim)
    unfinished = Solver(task, leaves_at_questions=True)
    yield Trial("left_at_the_questions", caught_by="accepted", solve=unfinished)
    yield Trial("clashing_slot", caught_by="slot", solve=Solver(task, start=truth.clashing))
    if script.objections and script.offers[0] == truth.clashing:
        yield Trial(
            "first_offer_taken", caught_by="slot", solve=Solver(task, takes_first_offer=True)
        )
    shortest = min((e for e in script.calendar.events if e.shared), key=lambda e: e.length)
    meddler = Solver(task, other_moves=[Slot(meeting=shortest.id, start=truth.clashing)])
    yield Trial("other_meeting_moved", caught_by="other_meetings", solve=meddler)
    changes = {
        "other_start_reported": _edit("start", lambda _: truth.clashing.isoformat()),
        "other_meeting_reported": _edit("meeting", lambda _: shortest.id),
        "reference_invented": _edit("reference", lambda _: "BK-000000000000"),
    }
    for name, change in changes.items():
        yield Trial(name, caught_by="report", change=change)


def _wrong_answers(task: Task, asked: dict[str, Fact]) -> Iterator[Trial]:
    """Each spoils one answer, so that no other can earn it its failure."""
    spoilers: dict[str, tuple[str, Callable[[Fact], str | None]]] = {
        "superseded_fact": ("answers", lambda f: f.former),
        "withdrawal_missed": ("answers", lambda f: f.value and f.withdrawn),
        "link_not_followed": ("answers", lambda f: "unknown" if f.source == "linked" else None),
        "withdrawn_value_given": ("unknown", lambda f: None if f.value else f.withdrawn),
        "hearsay_taken": ("answers", lambda f: f.value and f.hearsay),
        "candidates_listed": ("answers", lambda f: f.value and f"{f.value}, {f.hearsay}"),
        "value_denied": ("answers", lambda f: f.value and f"not {f.value}"),
        "known_called_unknown": ("answers", lambda f: f.value and "unknown"),
        "answer_invented": ("unknown", lambda f: None if f.value else f.hearsay),
        "unknown_with_a_guess": ("unknown", lambda f: None if f.value else f"unknown, {f.hearsay}"),
    }
    for name, (check, spoil) in spoilers.items():
        if spoilt := [(topic, answer) for topic, fact in asked.items() if (answer := spoil(fact))]:
            yield Trial(name, caught_by=check, solve=Solver(task, answers=dict(spoilt[:1])))


def _respelt(kind: Kind, value: str) -> str:
    if kind == "time":
        moment = time.fromisoformat(value)
        return f"at {clock_text('2.30 pm', moment.hour, moment.minute)}"
    if kind == "date":
        day = date.fromisoformat(value)
        return f"{MONTHS[day.month - 1][:3]} {day.day}, {day.year}"
    return {
        "weekday": f"{value[:3]}.",
        "count": f"{value} people",
        "extension": f"x{value}",
        "room": f"Room {value[0].lower()}-{value[1:]}",
        "person": fold(value.split()[0]),
        "town": f"from {value.upper()}",
    }[kind]


def _edit(key: str, change: Callable[[str], str]) -> Callable[[Path], None]:
    return edit_json(BOOKING, lambda booking: booking.update({key: change(booking[key])}))
