"""Who attends a meeting with guests, where everybody works, and what their clocks show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import Gathering, Person
from degenbench_kits.conversation.shared.phrases import YEAR

HOME = "London"
_EUROPE, _AMERICA = date(YEAR, 3, 30), date(YEAR, 3, 9)
CITIES = {
    HOME: ("Europe/London", 0, _EUROPE),
    "Berlin": ("Europe/Berlin", 1, _EUROPE),
    "Helsinki": ("Europe/Helsinki", 2, _EUROPE),
    "Halifax": ("America/Halifax", -4, _AMERICA),
    "Recife": ("America/Recife", -3, date.max),
    "Reykjavik": ("Atlantic/Reykjavik", 0, date.max),
    "Lagos": ("Africa/Lagos", 1, date.max),
    "Nairobi": ("Africa/Nairobi", 3, date.max),
}
"""Each one's zone, its hours east of UTC in winter, and the day on which summer time begins."""


@cache
def hours_ahead(city: str, day: date) -> int:
    """By how much a city's clocks are ahead of the user's, on a day up to the summer."""
    there, here = (east + (day >= summer) for _, east, summer in (CITIES[city], CITIES[HOME]))
    return there - here


@dataclass(frozen=True)
class Cast:
    """The people, and the Monday on which the two weeks begin."""

    user: Person
    counterpart: Person
    guests: Sequence[Person]
    bystanders: Sequence[Person]
    cities: Mapping[Person, str]
    monday: date

    @property
    def attendees(self) -> list[Person]:
        """Those whom the user is to meet."""
        return [self.counterpart, *self.guests]

    def is_abroad(self, person: Person) -> bool:
        """Whether their office is another than the user's."""
        return self.cities[person] != HOME

    def gathering(self) -> Gathering:
        """What the solver is told of all this."""
        return Gathering(
            today=self.monday - timedelta(3),
            attendees=tuple(sorted(person.email for person in self.attendees)),
            offices=dict(sorted((person.email, city) for person, city in self.cities.items())),
            zones={city: zone for city, (zone, _, _) in CITIES.items()},
        )


def draw_cast(people: Sequence[Person], guests: int, summer_time: bool, stream: Stream) -> Cast:
    """With `summer_time`, the first guest's clocks and the user's drift apart in mid-period."""
    user, counterpart, *others = people
    monday = date(YEAR, 3, stream.choice((3, 24)) if summer_time else 10)
    abroad = [city for city in CITIES if city != HOME]
    later = monday + timedelta(7)
    drifting = [each for each in abroad if hours_ahead(each, monday) != hours_ahead(each, later)]
    first = stream.choice(drifting or abroad)
    far = [first, *stream.sample([city for city in abroad if city != first], guests - 1)]
    # These two change their clocks with the user's, so a daily habit there has one time here.
    near = [stream.choice(("Berlin", "Helsinki")) for _ in range(2)]
    cities = dict.fromkeys(people, HOME) | dict(zip(others, far + near, strict=False))
    return Cast(user, counterpart, others[:guests], others[guests:], cities, monday)
