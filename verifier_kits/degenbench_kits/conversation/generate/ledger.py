"""Telling things over several threads: changes, withdrawals, and dates that hang on other dates."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import TypeVar

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.history import Line, Thread
from degenbench_kits.conversation.shared.files import Person
from degenbench_kits.conversation.shared.phrases import in_prose, phrases, sentence

T = TypeVar("T")

_WEEKS = 14
_QUIET_WEEKS = 2
"""The history ends so long before the calendar begins that no small talk can be about it."""
_CONFUSIONS = ((0, 2), (1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (2, 3))
"""How often a value changes, and how many withdrawals, each of the one before, then follow."""


def working_days(first: date, days: int) -> list[date]:
    """Those among `days` days from `first` on."""
    return [day for n in range(days) if (day := first + timedelta(n)).weekday() < 5]


class Ledger:
    """The threads that tell something.

    Each has a day on which its two people exchange nothing else, so a date names one message.
    """

    def __init__(
        self,
        colleagues: Sequence[Person],
        monday: date,
        withdrawals: float,
        stream: Stream,
        *,
        pulls: bool,
    ) -> None:
        self._end = monday - timedelta(weeks=_QUIET_WEEKS)
        days = working_days(self._end - timedelta(weeks=_WEEKS), 7 * _WEEKS)
        self._free = {person: stream.shuffled(days) for person in colleagues}
        self._told = Counter[Person]()
        self._events = iter(stream.shuffled(phrases().events))
        self._withdrawals = withdrawals
        self._pulls = pulls
        self._stream = stream
        self._threads: list[Thread] = []

    def say(self, act: str, **blanks: object) -> str:
        """One of the sentences for `act`."""
        filled = {name: str(value) for name, value in blanks.items()}
        return sentence(phrases().story[act], self._stream, **filled)

    def quietest(self, people: Iterable[Person]) -> Person:
        """Whoever has had the fewest threads so far."""
        return min(self._stream.shuffled(people), key=self._told.__getitem__)

    def tell(self, colleague: Person, *said: str | None, by_user: bool = False) -> None:
        """A thread for each sentence, in this order. None withdraws the one before it."""
        days = sorted(self._free[colleague].pop() for _ in said)
        self._write(colleague, days, said, by_user)

    def in_turn(self, *turns: tuple[Person, str]) -> None:
        """Have colleagues write one after the other, on days of their own."""
        shared = set.intersection(*(set(self._free[colleague]) for colleague, _ in turns))
        days = sorted(self._stream.sample(sorted(shared), len(turns)))
        for day, (colleague, said) in zip(days, turns, strict=True):
            self._free[colleague].remove(day)
            self._write(colleague, [day], [said], by_user=False)

    def _write(
        self, colleague: Person, days: Sequence[date], said: Sequence[str | None], by_user: bool
    ) -> None:
        self._told[colleague] += len(said)
        for index, (day, words) in enumerate(zip(days, said, strict=True)):
            text = words or self.say("withdraw", date=_prose(days[index - 1]))
            noted = sentence(phrases().history["acknowledge"], self._stream)
            lines = [Line(by_user, [text]), Line(not by_user, [noted])]
            self._threads.append(Thread(colleague, lines, self._during(day)))

    def affirm(self, colleague: Person, said: str, *, by_user: bool = False) -> None:
        """Tell what holds, though it may have been withdrawn for a while."""
        doubts = [None, None] if self._stream.chance(self._withdrawals / 3) else []
        self.tell(colleague, said, *doubts, by_user=by_user)

    def retract(self, colleague: Person, said: str, *, by_user: bool = False) -> None:
        """Tell what does not hold, though it may have been reinstated for a while."""
        self.tell(colleague, said, *[None] * self._stream.choice((1, 1, 3)), by_user=by_user)

    def revise(
        self,
        colleague: Person,
        say: Callable[[T | None, T], str],
        true: T,
        wrong: T,
        *,
        by_user: bool = False,
    ) -> bool:
        """Tell a value that ends up `true`, not `wrong`. Returns whether withdrawals confuse that.

        `say` words a change from one value, or from none, to another.
        """
        is_confused = self._stream.chance(self._withdrawals)
        changes, withdrawals = self._stream.choice(_CONFUSIONS) if is_confused else (1, 0)
        standing = changes - withdrawals % 2
        values = [(true, wrong)[(standing - n) % 2] for n in range(changes + 1)]
        said = [say(old, new) for old, new in zip([None, *values], values, strict=False)]
        self.tell(colleague, *said, *[None] * withdrawals, by_user=by_user)
        return is_confused

    def event(self, day: date, *, may_hang: bool = True) -> str:
        """Have colleagues tell of an event that ends up on `day`. Returns its name."""
        near = [d for d in working_days(day - timedelta(12), 25) if d >= self._end and d != day]
        other = self._stream.choice([d for d in near if abs((d - day).days) > 2])
        if may_hang and self._pulls and self._stream.chance(0.25):
            return self.pulled_event(day, other)
        name, teller = next(self._events), self.quietest(self._free)
        if may_hang and self._stream.chance(0.25):
            way = "after" if other < day else "before"
            gap, anchor = abs((day - other).days), self.event(other, may_hang=False)
            self.affirm(teller, self.say("event_tied", event=name, days=gap, way=way, to=anchor))
            return name

        def say(old: date | None, new: date) -> str:
            if old is None:
                return self.say("event", event=name, date=_prose(new))
            return self._moved(name, old, new)

        self.revise(teller, say, day, other)
        return name

    def pulled_event(self, day: date, first: date) -> str:
        """One that is set for `first`, and gets to `day` only as one that is tied to it moves."""
        name, partner = next(self._events), next(self._events)
        said = (
            self.say("event", event=name, date=_prose(first)),
            self.say(
                "event_tied", event=partner, days=self._stream.choice((7, 14)), way="after", to=name
            ),
            self._moved(partner, first, day),
        )
        self.in_turn(*zip(self._stream.sample(list(self._free), 3), said, strict=True))
        return name

    def _moved(self, event: str, old: date, new: date) -> str:
        act = "put_back" if old < new else "brought_forward"
        return self.say(act, event=event, days=abs((new - old).days))

    def among(self, chatter: Iterable[Thread]) -> list[Thread]:
        """All threads, oldest first, with `chatter` on the days that are left."""
        dated = (
            replace(thread, begins=self._during(self._stream.choice(self._free[thread.colleague])))
            for thread in chatter
        )
        return sorted([*self._threads, *dated], key=lambda thread: str(thread.begins))

    def _during(self, day: date) -> datetime:
        return datetime.combine(day, time(11)) + timedelta(minutes=self._stream.between(0, 200))


def _prose(day: date) -> str:
    return in_prose("date", day.isoformat())
