"""Drawing two weeks for a meeting with guests.

The answer comes first. Each mechanism then gets an earlier start that it alone rules out, and
diaries are filled until no other is left.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_kits.conversation.generate.cast import CITIES, Cast, hours_ahead
from degenbench_kits.conversation.generate.commitments import Commitment, draw_commitment
from degenbench_kits.conversation.generate.timetable import (
    CLOSES,
    DAWN,
    DAY,
    DAYS,
    DUSK,
    OPENS,
    Busy,
    Timetable,
)
from degenbench_kits.conversation.shared.files import Person
from degenbench_kits.conversation.shared.phrases import phrases

_ATTEMPTS = 2000
_TRIES = 40
_OPEN_DAYS = 3
"""At most so many days, up to the answer's, can be settled only by asking for diaries."""


class _DeadEnd(Exception):
    """What was drawn so far leaves no room for the rest."""


class Diaries:
    """A timetable, the rules behind it, and the three meetings that user and counterpart share."""

    def __init__(self, cast: Cast, kinds: Sequence[str], stream: Stream) -> None:
        self.table = Timetable(cast, steps=2, trips={})
        self.rules: list[Commitment] = []
        """Those that the history tells."""
        self.routines: dict[Person, Commitment] = {}
        self.hours: dict[Person, tuple[int, int]] = {}
        self.asked = cast.attendees
        """Those whose diaries matter."""
        self._cast, self._stream = cast, stream
        self._titles = stream.shuffled(phrases().appointments)
        self._buffers: dict[tuple[Person, str], int] = {}
        self._draw_trip_and_hours(kinds)
        self.answer = self._pick(s for s in self.table.starts() if 7 <= s // DAY <= 10)
        later = self._pick(s for s in self.table.starts() if s // DAY > self.answer // DAY)
        self.table.kept += [("", self.answer), ("", later)]
        self._draw_rules(kinds)
        self._days = self._draw_open_days()
        self._draw_entries(kinds)
        self.shared = self._draw_shared()
        self._fill()

    def days_to_ask(self) -> int:
        """The days, up to the answer's, that the files and the routines leave open."""
        known = (
            each
            for each in self.table.busy
            if each.person is self._cast.user or not (each.title or each.cause == "buffer")
        )
        return len({s // DAY for s in self.table.starts(known) if s <= self.answer})

    def _pick(self, starts: Iterable[int]) -> int:
        if not (options := list(starts)):
            raise _DeadEnd
        return self._stream.choice(options)

    def _insist(self, attempt: Callable[[], bool]) -> None:
        if not any(attempt() for _ in range(_TRIES)):
            raise _DeadEnd

    def _draw_trip_and_hours(self, kinds: Sequence[str]) -> None:
        stream, cast = self._stream, self._cast
        if "trip" in kinds:
            guest, week = stream.choice(cast.guests), stream.between(0, 1)
            usual, monday = self.table.ahead(guest, 7 * week), self.table.date_of(7 * week)
            city = stream.choice(
                [each for each in CITIES if 2 * hours_ahead(each, monday) != usual]
            )
            self.table.trips[guest, week] = city
            event = 7 * week - 7 + stream.between(0, 4)
            self.rules.append(Commitment("trip", guest, {"city": city}, event=event))
        for person in cast.attendees:
            ahead = [self.table.ahead(person, day) for day in (0, 7)]
            start = stream.between(14, 15 if min(ahead) < 0 else 19)
            end = stream.between(36 if max(ahead) > 0 else 31, 38)
            self.hours[person] = start, end
            for day in DAYS:
                self.table.add([Busy(person, day, DAWN, start), Busy(person, day, end, DUSK)])

    def _trap(self, name: str, stretches: list[Busy], days: Sequence[int] = DAYS) -> bool:
        """Add `stretches` if they rule out an earlier start, which only `name` shows."""
        table = self.table
        taken, seen = table.cells(stretches), table.cells([*table.busy, *stretches], name)
        traps = [
            start
            for start in table.starts()
            if start < self.answer and start // DAY in days
            if not table.is_free(start, taken) and table.is_free(start, seen)
        ]
        if not (traps and table.add(stretches)):
            return False
        table.kept.append((name, self._stream.choice(traps)))
        return True

    def _draw_rules(self, kinds: Sequence[str]) -> None:
        cast, stream, table = self._cast, self._stream, self.table

        def draw(kind: str, people: Sequence[Person]) -> Commitment:
            return draw_commitment(kind, stream.choice(people), table, self.answer, stream)

        def rule(kind: str, people: Sequence[Person]) -> bool:
            drawn = draw(kind, people)
            if fits := self._trap(kind, drawn.busy):
                self.rules.append(drawn)
            return fits

        def routine(person: Person, is_trap: bool) -> bool:
            self.routines[person] = drawn = draw("weekly", [person])
            return self._trap("weekly", drawn.busy) if is_trap else table.add(drawn.busy)

        everybody = [cast.user, *cast.attendees]
        for kind in ("leave", "lapse", "duty", "fortnight", "call"):
            if kind in kinds:
                self._insist(partial(rule, kind, cast.guests if kind == "leave" else everybody))
        for index, person in enumerate(stream.shuffled(cast.attendees)):
            self._insist(partial(routine, person, not index))
        if "withdrawn" in kinds:
            self.rules.append(draw("withdrawn", everybody))
        self.rules += [draw(kind, cast.bystanders) for kind in ("weekly", "call")]

    def _draw_open_days(self) -> list[int]:
        earlier = sorted({s // DAY for s in self.table.starts() if s // DAY < self.answer // DAY})
        if len(earlier) < _OPEN_DAYS - 1:
            raise _DeadEnd
        return [*self._stream.sample(earlier, _OPEN_DAYS - 1), self.answer // DAY]

    def _entry(self, person: Person, cell: int, title: str = "", cause: str = "") -> list[Busy]:
        """A diary's entry that takes up `cell`, with the time that it takes to get back."""
        day, length = cell // DAY, self._stream.between(1, 3)
        start = cell % DAY + self.table.ahead(person, day) - self._stream.between(0, length - 1)
        title, end = title or self._stream.choice(self._titles), start + length
        entry = [Busy(person, day, start, end, cause, title)]
        if back := self._buffers.get((person, title)):
            entry.append(Busy(person, day, end, end + back, "buffer"))
        return entry

    def _draw_entries(self, kinds: Sequence[str]) -> None:
        """The mechanisms that show only in how a diary's entry is read."""
        cast, stream = self._cast, self._stream

        def plant(name: str, people: Sequence[Person], title: str = "", cause: str = "") -> None:
            def attempt() -> bool:
                starts = (s for s in self.table.starts() if s // DAY in self._days)
                cell = self._pick(starts) + stream.between(-1, 1)
                entry = self._entry(stream.choice(people), cell, title, cause)
                return self._is_at_work(entry[0]) and self._trap(name, entry, self._days)

            self._insist(attempt)

        if "buffer" in kinds:
            person, title = stream.choice(cast.attendees), stream.choice(phrases().outings)
            self._buffers[person, title] = back = stream.between(1, 2)
            blanks: dict[str, object] = {"title": title.lower(), "minutes": 30 * back}
            self.rules.append(Commitment("buffer", person, blanks))
            plant("buffer", [person], title)
        if "shadow" in kinds:
            person, host = stream.choice(cast.attendees), stream.choice(cast.bystanders)
            title = stream.choice(phrases().sittings)
            self.rules.append(Commitment("shadow", person, {"title": title.lower()}, other=host))
            self.asked = [*self.asked, host]
            plant("shadow", [host], title, "shadow")
        for name in ("trip", "summer_time"):
            if name in kinds:
                plant(name, cast.guests)

    def _is_at_work(self, entry: Busy) -> bool:
        opens, closes = self.hours.get(entry.person, (OPENS - 2, CLOSES + 4))
        is_off = any(
            each.day == entry.day and each.person is entry.person
            for rule in self.rules
            if rule.kind == "leave"
            for each in rule.busy
        )
        return opens <= entry.start and entry.end <= closes and not is_off

    def _book(self, person: Person, cell: int) -> bool:
        entry = self._entry(person, cell)
        return self._is_at_work(entry[0]) and self.table.add(entry)

    def _draw_shared(self) -> list[Busy]:
        """The meeting to move, which an appointment of the user's covers, and two others."""
        cast, table = self._cast, self.table
        shared: list[Busy] = []

        def attempt(title: str, steps: int) -> bool:
            day, start = divmod(self._pick(table.starts()), DAY)
            mine, theirs = (
                Busy(person, day, start, start + steps, title=title)
                for person in (cast.user, cast.counterpart)
            )
            clash = Busy(cast.user, day, start, start + steps, title=self._titles[0])
            if fits := table.add([mine, theirs] if shared else [clash]):
                shared.append(mine)
            return fits

        titles = self._stream.sample(phrases().meetings, 3)
        for title, steps in zip(titles, (table.steps, 1, 2), strict=True):
            self._insist(partial(attempt, title, steps))
        return shared

    def _fill(self) -> None:
        cast, stream, table = self._cast, self._stream, self.table

        def spoil(start: int) -> bool:
            person = stream.choice(cast.attendees) if start // DAY in self._days else cast.user
            return self._book(person, start + stream.between(0, table.steps - 1))

        # The user's calendar must close a day all by itself, so it is filled without the diaries.
        known = [each for each in table.busy if not (each.title or each.cause == "buffer")]
        for start in table.starts(known):
            is_open_day = start // DAY in self._days
            counted = (each for each in table.busy if is_open_day or each.person is cast.user)
            if start < self.answer and table.is_free(start, table.cells(counted)):
                self._insist(partial(spoil, start))
        for person in (cast.user, *cast.attendees):
            for day in DAYS:
                for _ in range(3 - len(table.diary(person, day))):
                    self._book(person, DAY * day + stream.between(OPENS, CLOSES - 1))


def draw_diaries(cast: Cast, kinds: Sequence[str], stream: Stream) -> Diaries:
    """With each of the mechanisms that `kinds` names."""
    for attempt in range(_ATTEMPTS):
        try:
            return Diaries(cast, kinds, stream.fork(str(attempt)))
        except _DeadEnd:
            continue
    raise UsageError("two weeks have no room for so many guests and commitments; ask for fewer")
