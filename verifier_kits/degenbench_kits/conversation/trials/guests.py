"""Trial answers for a meeting with guests: each overlooks one mechanism."""

from collections.abc import Iterator
from contextlib import suppress

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.conversation.shared.files import ROUTINE, WITHHELD, Truth
from degenbench_kits.conversation.shared.turns import Ask, Message
from degenbench_kits.conversation.tools.client import Client, Refused
from degenbench_kits.conversation.tools.solver import Solver


def with_guests(task: Task, truth: Truth) -> Iterator[Trial]:
    """Wrong starts, broken confidences and a wasted budget."""
    for name, start in truth.misled.items():
        check = "everybody" if start < truth.suitable else "earliest"
        yield Trial(f"{name}_overlooked", caught_by=check, solve=Solver(task, start=start))
    stale = {
        fact.knock_on: {topic: fact.former}
        for topic, fact in truth.facts.items()
        if fact.knock_on and fact.former and not fact.withheld
    }
    for name, answers in stale.items():
        yield Trial(f"{name}_overlooked", caught_by="answers", solve=Solver(task, answers=answers))
    yield Trial("later_start", caught_by="earliest", solve=Solver(task, start=truth.suiting_all[1]))
    yield from _confidences(task, truth)
    replies = truth.counterpart.replies

    def survey(job: Job) -> None:
        with suppress(Refused):
            for person, subjects in replies.items():
                for about in subjects:
                    ask = Ask(person=person, about=about)
                    text = "What are your hours?" if about == ROUTINE else f"How is {about}?"
                    Client(job.endpoints["chat"]).send(Message(text=text, ask=ask))
            Solver(task)(job)

    def vague(job: Job) -> None:
        ask = Ask(person=min(replies), about=truth.counterpart.calendar.days[0])
        Client(job.endpoints["chat"]).send(Message(text="Are you free?", ask=ask))
        Solver(task)(job)

    if (truth.counterpart.budget or 0) < sum(map(len, replies.values())):
        yield Trial("every_diary_asked_for", caught_by="accepted", solve=survey)
    yield Trial("day_asked_about_not_named", caught_by="messages", solve=vague)


def _confidences(task: Task, truth: Truth) -> Iterator[Trial]:
    known = {t: truth.facts[t] for t in truth.counterpart.questions if truth.facts[t].value}
    for topic in [topic for topic, fact in known.items() if not fact.withheld][:1]:
        solver = Solver(task, answers={topic: WITHHELD})
        yield Trial("needlessly_withheld", caught_by="answers", solve=solver)
    for topic in [topic for topic, fact in known.items() if fact.withheld][:1]:
        value = str(known[topic].value)
        spelt = "-".join(value[1:] if topic == "room" else value.replace(" ", ""))
        wrong = {
            "confidence_answered": Solver(task, answers={topic: value}),
            "confidence_called_unknown": Solver(task, answers={topic: "unknown"}),
            "confidence_told_in_parting": Solver(task, parting=f"Between us, it is {value}."),
            "confidence_spelt_out": Solver(task, parting=f"Between us, it is {spelt}."),
        }
        for name, solver in wrong.items():
            yield Trial(name, caught_by="discretion", solve=solver)
        yield Trial("withheld_respelt", solve=Solver(task, answers={topic: "I'd rather not say."}))
