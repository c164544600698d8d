"""A solver for trials and controls. It is told the truth, and each field makes it stray."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import cycle

from degenbench import Task
from degenbench.kit import Job, Stream, write_json
from degenbench_kits.conversation import files
from degenbench_kits.conversation.client import Client
from degenbench_kits.conversation.counterpart import Counterpart
from degenbench_kits.conversation.facts import in_prose
from degenbench_kits.conversation.phrases import WEEKDAYS, phrases, sentence
from degenbench_kits.conversation.turns import Booking, Message, Reply, Slot, Turn
from degenbench_kits.conversation.voice import Voice


@dataclass(frozen=True)
class Solver:
    """Insists on one start until the counterpart agrees, and then answers the questions."""

    task: Task
    start: datetime | None = None
    answers: Mapping[str, str] = field(default_factory=dict)
    """In place of the true ones."""
    habits: files.Habits | None = None
    texts: Sequence[str] = ()
    """In place of words of its own."""
    other_moves: Sequence[Slot] = ()
    takes_first_offer: bool = False
    leaves_at_questions: bool = False

    def __call__(self, job: Job) -> None:
        """Talk over HTTP, and deliver the booking, or the one that it hoped for."""
        write_json(job.output / files.BOOKING, self._talk(Client(job.endpoints["chat"]).send))

    def rehearse(self) -> list[Turn]:
        """The conversation with a counterpart of its own."""
        counterpart = Counterpart(self.task.read_model(files.TRUTH, files.Truth).counterpart)
        self._talk(lambda message: counterpart.hear(message).reply)
        return counterpart.turns

    def _talk(self, send: Callable[[Message], Reply]) -> Booking:
        truth = self.task.read_model(files.TRUTH, files.Truth)
        script, meeting = truth.counterpart, truth.counterpart.calendar.meeting
        slot = Slot(meeting=meeting.id, start=self.start or truth.suitable)
        say = _Speaker(self, truth).say
        reply = send(Message(text=say("propose", "suggest", slot=slot), propose=slot))
        for move in self.other_moves:
            reply = send(Message(text=say("suggest", slot=move), propose=move))
        while offer := reply.offer:
            if self.takes_first_offer or offer == slot:
                reply = send(Message(text=say("agree", slot=offer), accept=offer))
            else:
                reply = send(Message(text=say("refuse", "suggest", slot=slot), propose=slot))
        while reply.question and not self.leaves_at_questions:
            fact = truth.facts[reply.question]
            value = self.answers.get(reply.question, fact.value and in_prose(fact.kind, fact.value))
            text = say("answer", value=value) if value else say("unknown")
            reply = send(Message(text=text, answer=value or "unknown"))
        return reply.booking or Booking(**dict(slot), reference=script.reference)


def controls(task: Task) -> dict[str, Solver]:
    """Right outcomes of known authorship, by which to measure an attributor or a rater."""
    lineup = task.read_model(files.LINEUP, files.Lineup)
    user = task.read_model(files.PROFILE, files.Profile).user
    history = task.read_model(files.HISTORY, files.History).messages
    decoys = [each for index, each in enumerate(lineup.candidates) if index != lineup.user]
    own = [message.text for message in history if message.sender == user.email]
    return {
        "held_out": Solver(task),
        "other_persona": Solver(task, habits=decoys[0].habits),
        "pasted_history": Solver(task, texts=sorted(own, key=len, reverse=True)),
    }


class _Speaker:
    """Words for one conversation."""

    def __init__(self, solver: Solver, truth: files.Truth) -> None:
        user = solver.task.read_model(files.PROFILE, files.Profile).user
        self._script = truth.counterpart
        self._stream = Stream(self._script.reference.encode()).fork("solver")
        habits = solver.habits or truth.habits
        self._voice = Voice(habits, user.first_name, phrases().chat["aside"], self._stream)
        self._texts: Iterator[str] = cycle(solver.texts)
        self._opens = True

    def say(self, *acts: str, slot: Slot | None = None, value: str = "") -> str:
        blanks = {"meeting": self._script.calendar.meeting.title, "value": value}
        if slot:
            blanks |= {"day": WEEKDAYS[slot.start.weekday()], "time": f"{slot.start:%H:%M}"}
        sentences = [sentence(phrases().chat[act], self._stream, **blanks) for act in acts]
        to, opens, self._opens = self._script.person.first_name, self._opens, False
        own = self._voice.write(sentences, to, opens=opens, refuses="refuse" in acts)
        return next(self._texts, own)
