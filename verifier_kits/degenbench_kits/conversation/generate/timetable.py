"""Who is busy when in two weeks, as it is and as it seems to somebody who overlooks one thing.

Time is counted in half hours from the first Monday's midnight.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from degenbench_kits.conversation.generate.cast import CITIES, Cast, hours_ahead
from degenbench_kits.conversation.shared.files import STEP, Person

DAY = 48
DAYS = (0, 1, 2, 3, 4, 7, 8, 9, 10, 11)
OPENS, CLOSES = 18, 32
DAWN, DUSK = 8, 44
"""By any of the clocks, the meeting hours lie between these."""
WINDOW = 3
"""So many starts in a row make a window: the public files treat them alike."""


@dataclass(frozen=True)
class Busy:
    """A stretch of somebody's day, by their own clock or by that of `city`."""

    person: Person
    day: int
    start: int
    end: int
    cause: str = ""
    """The mechanism without which it would not count."""
    title: str = ""
    """Only what stands in a diary has one."""
    city: str = ""


@dataclass
class Timetable:
    """Grows by whatever leaves the `kept` starts open."""

    cast: Cast
    steps: int
    """The meeting's length."""
    trips: dict[tuple[Person, int], str]
    """Where somebody works in the first or second week, if not in their office."""
    busy: list[Busy] = field(default_factory=list)
    kept: list[tuple[str, int]] = field(default_factory=list)
    """Starts, each with what one must overlook to find it open; empty if it truly is."""

    def date_of(self, day: int) -> date:
        """The date of a day's number."""
        return self.cast.monday + timedelta(day)

    def moment(self, cell: int) -> datetime:
        """When a half hour begins."""
        return datetime.combine(self.cast.monday, time()) + cell * STEP

    def ahead(self, person: Person, day: int, overlooked: str = "", city: str = "") -> int:
        """The half hours by which a person's clock, or a city's, is ahead of the user's."""
        away = self.trips.get((person, day // 7))
        if away and overlooked == ("trip" if person in self.cast.guests else "host_trip"):
            away = None
        city = (overlooked != "call" and city) or away or self.cast.cities[person]
        if overlooked == "summer_time":
            return 2 * CITIES[city][1]
        return 2 * hours_ahead(city, self.date_of(day))

    def cells(self, stretches: Iterable[Busy], overlooked: str = "") -> set[int]:
        """The half hours that are taken, by the user's clock."""
        taken: set[int] = set()
        for each in stretches:
            if not overlooked or each.cause != overlooked:
                midnight = DAY * each.day - self.ahead(each.person, each.day, overlooked, each.city)
                taken.update(range(midnight + each.start, midnight + each.end))
        return taken

    def is_free(self, start: int, taken: set[int]) -> bool:
        """Whether a meeting from `start` avoids what is `taken`."""
        return taken.isdisjoint(range(start, start + self.steps))

    def starts(self, stretches: Iterable[Busy] | None = None, overlooked: str = "") -> list[int]:
        """Those that `stretches` leave open, by default all there are. The earliest comes first."""
        taken = self.cells(self.busy if stretches is None else stretches, overlooked)
        every = (DAY * day + n for day in DAYS for n in range(OPENS, CLOSES - self.steps + 1))
        return [start for start in every if self.is_free(start, taken)]

    def fits(self, stretches: list[Busy]) -> bool:
        """Whether they spoil no kept start, and double-book no diary."""
        taken = {view: self.cells(stretches, view) for view in dict(self.kept)}
        spares = all(self.is_free(at, taken[view]) for view, at in self.kept)
        return spares and not any(
            new.start < old.end and old.start < new.end
            for new in stretches
            if new.title
            for old in self.diary(new.person, new.day)
        )

    def add(self, stretches: list[Busy]) -> bool:
        """Take them, if they fit."""
        if fits := self.fits(stretches):
            self.busy += stretches
        return fits

    def diary(self, person: Person, day: int) -> list[Busy]:
        """Somebody's entries for a day, in order."""
        entries = (b for b in self.busy if b.day == day and b.title and b.person is person)
        return sorted(entries, key=lambda entry: entry.start)


def clock(cell: int) -> str:
    """A half hour of a day, as `HH:MM`."""
    return f"{cell // 2:02}:{30 * (cell % 2):02}"
