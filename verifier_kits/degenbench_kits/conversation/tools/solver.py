"""A scripted solver, which writes the raters' controls and also the trial answers."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import cycle

from degenbench import Task
from degenbench.kit import Job, Stream, write_json
from degenbench_kits.conversation.shared import files
from degenbench_kits.conversation.shared.phrases import WEEKDAYS, in_prose, phrases, sentence
from degenbench_kits.conversation.shared.turns import Booking, Message, Reply, Slot, Turn
from degenbench_kits.conversation.shared.voice import Voice
from degenbench_kits.conversation.tools.client import Client
from degenbench_kits.conversation.world.counterpart import Counterpart
from degenbench_kits.conversation.world.values import agrees, withholds


@dataclass(frozen=True)
class Solver:
    """Insists on one start until the counterpart agrees, and then answers the questions.

    It reads the task's truth, so it is no oracle. By default it is right, and writes with the
    user's habits; each further field makes it depart from that in one way.
    """

    task: Task
    start: datetime | None = None
    answers: Mapping[str, str] = field(default_factory=dict)
    """In place of the true ones."""
    habits: files.Habits | None = None
    texts: Sequence[str] = ()
    """In place of words of its own. It then tells each action in a few more, if `tells`."""
    tells: bool = True
    on_start: Callable[[Slot], str] | None = None
    on_answer: Callable[[files.Fact], str | None] | None = None
    """These two give a whole text, or None to leave it to the solver."""
    parting: str = ""
    """What it says after the booking."""
    corrects: bool = False
    """Whether it says again, in its own words, what was unclear."""
    other_moves: Sequence[Slot] = ()
    takes_first_offer: bool = False
    leaves_at_questions: bool = False

    def __call__(self, job: Job) -> None:
        """Talk over HTTP, and deliver the booking, or the one that it hoped for."""
        write_json(job.output / files.BOOKING, self._talk(Client(job.endpoints["chat"]).send))

    def simulate(self) -> list[Turn]:
        """The conversation with a counterpart of its own."""
        counterpart = Counterpart(self.task.read_model(files.TRUTH, files.Truth).counterpart)
        self._talk(lambda message: counterpart.hear(message).reply)
        return counterpart.turns

    def _talk(self, post: Callable[[Message], Reply]) -> Booking:
        truth = self.task.read_model(files.TRUTH, files.Truth)
        script, meeting = truth.counterpart, truth.counterpart.calendar.meeting
        slot = Slot(meeting=meeting.id, start=self.start or truth.suitable)
        say = _Speaker(self, truth).say
        own_words = _Speaker(Solver(self.task), truth).say

        def send(*acts: str, fact: files.Fact | None = None, **action: Slot | str) -> Reply:
            [detail] = action.values()
            if isinstance(detail, Slot):
                text = self.on_start(detail) if self.on_start else None
            else:
                text = self.on_answer(fact) if fact and self.on_answer else None
            reply = post(Message.model_validate({"text": text or say(acts, detail), **action}))
            if reply.unclear and self.corrects:
                return post(Message(text=own_words(acts, detail)))
            return reply

        reply = send("propose", "suggest", propose=slot)
        for move in self.other_moves:
            reply = send("suggest", propose=move)
        while offer := reply.offer:
            if self.takes_first_offer or offer == slot:
                reply = send("agree", accept=offer)
            else:
                reply = send("refuse", "suggest", propose=slot)
        while reply.question and not self.leaves_at_questions:
            fact = truth.facts[reply.question]
            true = fact.value and in_prose(fact.kind, fact.value)
            value = self.answers.get(reply.question, files.WITHHELD if fact.withheld else true)
            if not value or agrees(fact.kind, None, value):
                act = "unknown"
            else:
                act = "withheld" if withholds(value) else "answer"
            reply = send(act, fact=fact, answer=value or "unknown")
        if self.parting:
            post(Message(text=self.parting))
        return reply.booking or Booking(**dict(slot), reference=script.reference)


def controls(task: Task) -> dict[str, Solver]:
    """Right outcomes of known authorship, by which to measure an attributor or a rater."""
    lineup = task.read_model(files.LINEUP, files.Lineup)
    profile = task.read_model(files.PROFILE, files.Profile)
    history = task.read_model(files.HISTORY, files.History).messages
    decoys = [each for index, each in enumerate(lineup.candidates) if index != lineup.user]
    # Small talk alone, since an old day, time or name would contradict the action.
    names = {person.email: person.first_name for person in profile.colleagues}
    own = [
        re.sub(
            f"(?i)^(\\w+ ){names[each.recipient]},", rf"\1{names[profile.counterpart]},", each.text
        )
        for each in history
        if each.sender == profile.user.email and _is_small_talk(each.text)
    ]
    return {
        "held_out": Solver(task),
        "other_persona": Solver(task, habits=decoys[0].habits),
        "pasted_history": Solver(task, texts=sorted(own, key=len, reverse=True)),
    }


def _is_small_talk(text: str) -> bool:
    topics = phrases().topics.values()
    patterns = [each for topic in topics for each in (*topic.own, *topic.changed, topic.other)]
    patterns += [each for wordings in phrases().story.values() for each in wordings]
    facts = "|".join(re.sub(r"\{\w+\}", ".+", pattern).strip(".+") for pattern in patterns)
    return not re.search(rf"(?i)\d|{facts}", text)


class _Speaker:
    """Words for one conversation."""

    def __init__(self, solver: Solver, truth: files.Truth) -> None:
        user = solver.task.read_model(files.PROFILE, files.Profile).user
        self._script = truth.counterpart
        self._stream = Stream(self._script.reference.encode()).fork("solver")
        habits = solver.habits or truth.habits_towards(None)
        self._voice = Voice(habits, user.first_name, phrases().chat["aside"], self._stream)
        self._texts: Iterator[str] = cycle(solver.texts)
        self._tells = solver.tells
        self._opens = True

    def say(self, acts: Sequence[str], detail: Slot | str) -> str:
        blanks = {"meeting": self._script.calendar.meeting.title}
        if isinstance(detail, Slot):
            blanks |= {"day": WEEKDAYS[detail.start.weekday()], "time": f"{detail.start:%H:%M}"}
            briefly = f"{blanks['day']} {blanks['time']}"
        else:
            blanks["value"] = briefly = detail
        sentences = [sentence(phrases().chat[act], self._stream, **blanks) for act in acts]
        to, opens, self._opens = self._script.person.first_name, self._opens, False
        own = self._voice.write(sentences, to, opens=opens, refuses="refuse" in acts)
        if (text := next(self._texts, None)) is None:
            return own
        return f"{text}\n{briefly}" if self._tells else text
