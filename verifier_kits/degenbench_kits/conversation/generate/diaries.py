"""Drawing two weeks for a meeting with guests.

The `windows` come first, then all that is public, and only then the answer, which is one of their
starts. Each mechanism gets an earlier start that it alone rules out, and diaries are filled until
no other is left.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_kits.conversation.generate import knock_ons
from degenbench_kits.conversation.generate.cast import Cast
from degenbench_kits.conversation.generate.commitments import (
    Commitment,
    draw_commitment,
    send_on_trip,
)
from degenbench_kits.conversation.generate.timetable import (
    CLOSES,
    DAWN,
    DAY,
    DAYS,
    DUSK,
    OPENS,
    WINDOW,
    Busy,
    Timetable,
)
from degenbench_kits.conversation.generate.windows import WINDOWS, Places, draw_places, draw_windows
from degenbench_kits.conversation.shared.files import Person
from degenbench_kits.conversation.shared.phrases import phrases

_ATTEMPTS = 2000
_TRIES = 40
_EARLY_DAYS = 2
"""So many days before the windows' own can be settled only by asking for diaries."""
_WITH_A_HOST = {"shadow", "standing", "relay", "write_up", "host_trip"}
_UNTIL_ASKED = ("buffer", "write_up")
"""These causes have no title, but follow from a diary's entry."""


class _DeadEnd(Exception):
    """What was drawn so far leaves no room for the rest."""


class Diaries:
    """A timetable, the rules behind it, and the three meetings that user and counterpart share."""

    def __init__(self, cast: Cast, kinds: Sequence[str], places: Places, stream: Stream) -> None:
        self.table = Timetable(cast, steps=2, trips={})
        self.rules: list[Commitment] = []
        """Those that the history tells."""
        self.routines: dict[Person, Commitment] = {}
        self.hours: dict[Person, tuple[int, int]] = {}
        self.asked = cast.attendees
        """Those whose diaries matter."""
        self.freed: dict[str, list[Busy]] = {}
        """For some mechanisms, the time that seems taken to whoever overlooks them."""
        self._promised: dict[Person, set[int]] = defaultdict(set)
        """The half hours that people spend in entries which their own diaries do not show."""
        self._cast, self._stream = cast, stream
        self._titles = stream.shuffled(phrases().appointments)
        self._joined, self._unjoined = stream.shuffled(phrases().sittings)
        self._buffers: dict[tuple[Person, str], int] = {}
        # Bystanders have a part each, so that no absence has a consequence that was not drawn.
        parts = stream.shuffled(cast.bystanders)
        self._host, self._next_host, self._owner, *rest = parts
        self._absentees, self._idle = rest[:WINDOWS], rest[WINDOWS:]
        self._draw_trips_and_hours(kinds)
        self._draw_joining(kinds)
        self.windows = draw_windows(self.table, kinds, stream)
        if not self.windows:
            raise _DeadEnd
        self.candidates = [window + n for window in self.windows for n in range(WINDOW)]
        self._horizon = self.windows[0]
        """Traps lie before this start."""
        # Whoever finds the last window taken still finds a start, beyond what covers that.
        later = self._pick(s for s in self.table.starts() if s >= self.windows[-1] + 2 * WINDOW)
        self.table.kept += [("", start) for start in (*self.candidates, later)]
        self.shared = [self._draw_old_time(self.windows[places.vacated])]
        if "vacated" in kinds:
            self.freed["vacated"] = [*self.shared]
        self._draw_knock_ons(kinds)
        self._draw_rules(kinds)
        self._draw_routines(kinds)
        self._days = [*self._draw_early_days(), *(window // DAY for window in self.windows)]
        self._draw_shared()
        self._top_up(cast.user, self._days[_EARLY_DAYS:])
        self.answer = self._horizon = self.candidates[places.answer]
        released = [("", start) for start in self.candidates if start != self.answer]
        self.table.kept = [each for each in self.table.kept if each not in released]
        self._draw_entries(kinds)
        self._fill()

    def days_to_ask(self) -> int:
        """The days that the files and the routines leave open.

        They count up to the last window's, or the limit on messages would tell the answer's day.
        """
        known = (
            each
            for each in self.table.busy
            if each.person is self._cast.user or not (each.title or each.cause in _UNTIL_ASKED)
        )
        return len({s // DAY for s in self.table.starts(known) if s <= self.windows[-1]})

    def misled(self) -> dict[str, int]:
        """For each mechanism, the start that seems the earliest to somebody who overlooks it."""
        table = self.table
        early = {name: table.starts(overlooked=name)[0] for name, _ in table.kept if name}
        return early | {
            name: table.starts([*table.busy, *more])[0] for name, more in self.freed.items()
        }

    def is_off(self, person: Person, day: int) -> bool:
        """Whether they are on leave, or their city does not work."""
        return any(
            any(each.day == day and each.person is person for each in rule.busy)
            if rule.kind == "leave"
            else (rule.event, rule.blanks["city"]) == (day, self._cast.cities[person])
            for rule in self.rules
            if rule.kind in ("leave", "shutdown")
        )

    def is_promised(self, entry: Busy) -> bool:
        """Whether it would keep its person from something that they join."""
        return not self._promised[entry.person].isdisjoint(self.table.cells([entry]))

    def _pick(self, starts: Iterable[int]) -> int:
        if not (options := list(starts)):
            raise _DeadEnd
        return self._stream.choice(options)

    def _insist(self, attempt: Callable[[], bool]) -> None:
        if not any(attempt() for _ in range(_TRIES)):
            raise _DeadEnd

    def _draw_trips_and_hours(self, kinds: Sequence[str]) -> None:
        stream, cast = self._stream, self._cast
        for kind, person in (("trip", stream.choice(cast.guests)), ("host_trip", self._host)):
            if kind in kinds:
                self.rules.append(send_on_trip(person, stream.between(0, 1), self.table, stream))
        for person in cast.bystanders:
            self.hours[person] = stream.between(14, 16), stream.between(36, 38)
        for person in cast.attendees:
            ahead = [self.table.ahead(person, day) for day in (0, 7)]
            start = stream.between(14, 15 if min(ahead) < 0 else 19)
            end = stream.between(36 if max(ahead) > 0 else 31, 38)
            self.hours[person] = start, end
            for day in DAYS:
                self.table.add([Busy(person, day, DAWN, start), Busy(person, day, end, DUSK)])

    def _draw_joining(self, kinds: Sequence[str]) -> None:
        """Who joins whose appointments, and who has notes to write after them."""
        stream, host = self._stream, self._host
        self._joiner = stream.choice(self._cast.attendees)
        if _WITH_A_HOST.intersection(kinds):
            passed_on = self._joined if "relay" in kinds else self._unjoined
            self.rules += [
                Commitment("shadow", self._joiner, {"title": self._joined.lower()}, other=host),
                Commitment("shadow", host, {"title": passed_on.lower()}, other=self._next_host),
            ]
            self.asked = [*self.asked, host, *[self._next_host] * ("relay" in kinds)]
        if "buffer" in kinds or "write_up" in kinds:
            noted = self._joined if "write_up" in kinds else self._unjoined
            length = stream.between(1, 2)
            hosts = (host, self._next_host) if "write_up" in kinds else ()
            self._buffers = {(person, noted): length for person in (self._joiner, *hosts)}
            blanks = {"title": noted.lower(), "minutes": 30 * length}
            self.rules.append(Commitment("buffer", self._joiner, blanks))

    def _draw_old_time(self, window: int) -> Busy:
        """The meeting to move, whose last half hour is a window's first."""
        user, (day, start) = self._cast.user, divmod(window - 1, DAY)
        clash = Busy(user, day, max(OPENS, start - self._stream.between(0, 2)), start + 1)
        if window - 1 not in self.table.starts():
            raise _DeadEnd
        self.table.busy.append(replace(clash, title=self._titles[0]))
        return Busy(user, day, start, start + self.table.steps)

    def _draw_knock_ons(self, kinds: Sequence[str]) -> None:
        cast, stream, table = self._cast, self._stream, self.table

        def plant(name: str, draw: Callable[[], knock_ons.KnockOn]) -> bool:
            drawn = draw()
            if fits := self._trap(name, drawn.busy):
                self.rules += drawn.rules
            return fits

        if "off_duty" in kinds:
            for absentee, window in zip(self._absentees, self.windows, strict=True):
                lifted = knock_ons.off_duty(absentee, table, window, stream)
                if not table.add(lifted.busy):
                    raise _DeadEnd
                self.rules += lifted.rules
                self.freed.setdefault("off_duty", []).extend(lifted.rules[0].busy)
        if "shutdown" in kinds:
            on_leave = [cast.cities[each] for each in (self._owner, *self._absentees)]
            guest = stream.choice(cast.guests)
            if cast.cities[guest] in on_leave or any(guest is each for each, _ in table.trips):
                raise _DeadEnd
            self._insist(
                partial(plant, "shutdown", partial(knock_ons.shutdown, guest, table, stream))
            )
        if "stand_in" in kinds:
            draw = partial(knock_ons.stand_in, self._owner, table, stream)
            self._insist(partial(plant, "stand_in", draw))

    def _trap(self, name: str, stretches: list[Busy], days: Sequence[int] = DAYS) -> bool:
        """Add `stretches` if they rule out an earlier start, which only `name` shows."""
        table = self.table
        if not table.fits(stretches):
            return False
        taken, seen = table.cells(stretches), table.cells([*table.busy, *stretches], name)
        traps = [
            start
            for start in table.starts()
            if start < self._horizon and start // DAY in days
            if not table.is_free(start, taken) and table.is_free(start, seen)
        ]
        if not (traps and table.add(stretches)):
            return False
        table.kept.append((name, self._stream.choice(traps)))
        return True

    def _joined_trap(self, name: str, stretches: list[Busy], days: Sequence[int] = DAYS) -> bool:
        """As `_trap`, but only if there is no doubt that whoever passes the entry on can go."""
        table, entries = self.table, [each for each in stretches if each.cause != "write_up"]
        cells = table.cells(entries)
        people = [self._host] * (entries[0].person is self._next_host)
        people += [self._joiner] * (name == "write_up")
        for person in people:
            opens, closes = self.hours[person]
            own = table.cells(each for each in table.busy if each.person is person)
            local = (cell % DAY + table.ahead(person, cell // DAY) for cell in cells)
            if cells & (own | self._promised[person]) or not all(
                opens <= n < closes for n in local
            ):
                return False
        if is_planted := self._trap(name, stretches, days):
            for person in people:
                self._promised[person] |= cells
        return is_planted

    def _draw_rules(self, kinds: Sequence[str]) -> None:
        cast, stream, table = self._cast, self._stream, self.table

        def draw(kind: str, people: Sequence[Person], window: int | None = None) -> Commitment:
            return draw_commitment(kind, stream.choice(people), table, stream, window)

        def weekly() -> bool:
            drawn = draw("weekly", everybody)
            if fits := table.add([replace(each, cause="") for each in drawn.busy]):
                self.rules.append(drawn)
            return fits

        def rule(kind: str, people: Sequence[Person]) -> bool:
            drawn = draw(kind, people, self.windows[0] if kind == "lapse" else None)
            drawn = replace(drawn, other=self._next_host if kind == "duty" else None)
            if fits := self._trap(kind, drawn.busy):
                self.rules.append(drawn)
            return fits

        everybody = [cast.user, *cast.attendees]
        for kind in ("leave", "lapse", "duty", "fortnight", "call"):
            if kind in kinds:
                self._insist(partial(rule, kind, cast.guests if kind == "leave" else everybody))
        if "withdrawn" in kinds:
            # Each wording also occurs in rules that hold.
            self._insist(weekly)
            for window in self.windows:
                void = draw(stream.choice(("weekly", "call", "fortnight")), everybody, window)
                self.rules.append(replace(void, is_withdrawn=True))
        self.rules += [draw(kind, self._idle) for kind in ("weekly", "call")]

    def _draw_routines(self, kinds: Sequence[str]) -> None:
        cast, stream, table = self._cast, self._stream, self.table
        plain = [each for each in self._titles if each not in phrases().sittings]
        traps = {stream.choice(cast.attendees): "weekly"}
        if "standing" in kinds:
            traps[self.asked[-1]] = "standing"

        def routine(person: Person) -> bool:
            cause = traps.get(person, "weekly")
            drawn = draw_commitment(cause, person, table, stream)
            title = self._joined if cause == "standing" else stream.choice(plain)
            self.routines[person] = replace(drawn, blanks={**drawn.blanks, "title": title})
            busy = [*drawn.busy, *(it for each in drawn.busy for it in self._notes(each, title))]
            opens, closes = self.hours[person]
            if not opens <= busy[0].start < busy[0].end <= closes:
                return False
            if any(map(self.is_promised, drawn.busy)):
                return False
            if cause == "standing":
                return self._joined_trap(cause, busy)
            if person in traps:
                return self._trap(cause, busy)
            if person is self._host:
                self._promised[person] |= table.cells(busy)
            return person in cast.bystanders or table.add(busy)

        for person in dict.fromkeys([*traps, *cast.attendees, *cast.bystanders]):
            self._insist(partial(routine, person))

    def _draw_early_days(self) -> list[int]:
        earlier = sorted({s // DAY for s in self.table.starts() if s // DAY < self._horizon // DAY})
        if len(earlier) < _EARLY_DAYS:
            raise _DeadEnd
        return self._stream.sample(earlier, _EARLY_DAYS)

    def _entry(self, person: Person, cell: int, title: str = "", cause: str = "") -> list[Busy]:
        """A diary's entry that takes up `cell`, with the time for its notes."""
        day, length = cell // DAY, self._stream.between(1, 3)
        start = cell % DAY + self.table.ahead(person, day) - self._stream.between(0, length - 1)
        title, end = title or self._stream.choice(self._titles), start + length
        entry = Busy(person, day, start, end, cause, title)
        return [entry, *self._notes(entry, title)]

    def _notes(self, entry: Busy, title: str) -> list[Busy]:
        """After a host's entry they are the joiner's, but go by the host's clock like the entry."""
        length = self._buffers.get((entry.person, title))
        cause = "buffer" if entry.person is self._joiner else "write_up"
        return (
            [Busy(entry.person, entry.day, entry.end, entry.end + length, cause)] if length else []
        )

    def _draw_entries(self, kinds: Sequence[str]) -> None:
        """The mechanisms that show only in how a diary's entry is read."""
        cast, stream = self._cast, self._stream

        def plant(name: str, people: Sequence[Person], title: str, cause: str) -> None:
            starts = [s for s in self.table.starts() if s // DAY in self._days and s < self.answer]
            # Whoever goes straight to the windows should meet traps there too.
            starts += 3 * [start for start in starts if start in self.candidates]

            def attempt() -> bool:
                cell = self._pick(starts) + stream.between(-1, 1)
                entry = self._entry(stream.choice(people), cell, title, cause)
                trap = self._joined_trap if cause else self._trap
                return self._is_at_work(entry[0]) and trap(name, entry, self._days)

            self._insist(attempt)

        noted = next((title for _, title in self._buffers), "")
        plants = {
            "host_trip": ([self._host], self._joined, "shadow"),
            "trip": (cast.guests, "", ""),
            "summer_time": (cast.guests, "", ""),
            "write_up": ([self._host], self._joined, "shadow"),
            "buffer": ([self._joiner], noted, ""),
            "relay": ([self._next_host], self._joined, "relay"),
            "shadow": ([self._host], self._joined, "shadow"),
        }
        for name, how in plants.items():
            if name in kinds:
                plant(name, *how)

    def _is_at_work(self, entry: Busy) -> bool:
        opens, closes = self.hours.get(entry.person, (OPENS - 2, CLOSES + 4))
        return (
            opens <= entry.start
            and entry.end <= closes
            and not self.is_off(entry.person, entry.day)
        )

    def _book(self, person: Person, cell: int) -> bool:
        entry = self._entry(person, cell)
        can_go = self._is_at_work(entry[0]) and not self.is_promised(entry[0])
        return can_go and self.table.add(entry)

    def _draw_shared(self) -> None:
        """The title of the meeting to move, and two other meetings."""
        cast, table, shared = self._cast, self.table, self.shared

        def attempt(title: str, steps: int) -> bool:
            day, start = divmod(self._pick(table.starts()), DAY)
            mine, theirs = (
                Busy(person, day, start, start + steps, title=title)
                for person in (cast.user, cast.counterpart)
            )
            if fits := table.add([mine, theirs]):
                shared.append(mine)
            return fits

        moved, *titles = self._stream.sample(phrases().meetings, 3)
        shared[0] = replace(shared[0], title=moved)
        for steps, title in enumerate(titles, start=1):
            self._insist(partial(attempt, title, steps))

    def _top_up(self, person: Person, days: Iterable[int]) -> None:
        for day in days:
            for _ in range(3 - len(self.table.diary(person, day))):
                self._book(person, DAY * day + self._stream.between(OPENS, CLOSES - 1))

    def _fill(self) -> None:
        cast, stream, table = self._cast, self._stream, self.table

        def spoil(start: int) -> bool:
            person = stream.choice(cast.attendees) if start // DAY in self._days else cast.user
            return self._book(person, start + stream.between(0, table.steps - 1))

        # The user's calendar must close a day all by itself, so it is filled without the diaries.
        known = [each for each in table.busy if not (each.title or each.cause in _UNTIL_ASKED)]
        for start in table.starts(known):
            is_open_day = start // DAY in self._days
            counted = (each for each in table.busy if is_open_day or each.person is cast.user)
            until = self.answer if is_open_day else self.windows[-1]
            if start < until and table.is_free(start, table.cells(counted)):
                self._insist(partial(spoil, start))
        self._top_up(cast.user, [day for day in DAYS if day not in self._days[_EARLY_DAYS:]])
        for person in cast.attendees:
            self._top_up(person, DAYS)


def draw_diaries(cast: Cast, kinds: Sequence[str], stream: Stream) -> Diaries:
    """With each of the mechanisms that `kinds` names."""
    places = draw_places(kinds, stream.fork("places"))
    for attempt in range(_ATTEMPTS):
        try:
            return Diaries(cast, kinds, places, stream.fork(str(attempt)))
        except _DeadEnd:
            continue
    raise UsageError(
        "two weeks have no room for so many guests, commitments and knock-ons; ask for fewer"
    )
