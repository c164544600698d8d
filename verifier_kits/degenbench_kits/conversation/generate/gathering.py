"""A meeting with guests: its calendars, what each colleague tells if asked, and the history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.calendars import Week
from degenbench_kits.conversation.generate.cast import Cast, draw_cast
from degenbench_kits.conversation.generate.commitments import tell_commitment
from degenbench_kits.conversation.generate.diaries import Diaries, draw_diaries
from degenbench_kits.conversation.generate.history import Thread, chatter, scheduling_with
from degenbench_kits.conversation.generate.ledger import Ledger
from degenbench_kits.conversation.generate.links import FactTeller, idle_knock_ons
from degenbench_kits.conversation.generate.timetable import CLOSES, DAY, DAYS, OPENS, Busy, clock
from degenbench_kits.conversation.shared.files import ROUTINE, Calendar, Event, Fact, Person
from degenbench_kits.conversation.shared.phrases import day_in_words, phrases, sentence
from degenbench_kits.conversation.variant import ConversationVariant

_OFFERS = 6
_VACATED = 0.15
"""The chance that it takes part in the draw. If it mattered often, the old time would be a hint."""


@dataclass(frozen=True)
class Setting:
    """What a task with guests has in place of one week and a plain history."""

    cast: Cast
    week: Week
    """Its `common` starts are all those that suit everybody."""
    offers: list[datetime]
    misled: dict[str, datetime]
    replies: dict[str, dict[str, str]]
    asks: int
    """The most that it takes to be sure, for somebody who asks only what is still open."""
    facts: dict[str, Fact]
    threads: list[Thread]


def draw_setting(
    variant: ConversationVariant,
    people: Sequence[Person],
    facts: Mapping[str, Fact],
    asked: list[str],
    stream: Stream,
) -> Setting:
    """Draw the mechanisms, two weeks in which each matters, and the threads that tell them."""
    choices = sorted(set(variant.commitment_kinds))
    kinds: list[str] = [*stream.sample(choices, stream.between(*variant.commitments))]
    kinds += ["summer_time"] * stream.chance(variant.summer_time)
    kinds += ["withdrawn"] * stream.chance(variant.withdrawals)
    knock_ons = stream.shuffled(sorted(set(variant.knock_on_kinds) - idle_knock_ons(facts)))
    if not stream.chance(_VACATED):
        knock_ons.sort(key=lambda kind: kind == "vacated")
    kinds += knock_ons[: stream.between(*variant.knock_ons)]
    if "shutdown" in kinds and "leave" in kinds:
        # It brings a leave of its own, and two would leave too few days.
        kinds.remove("leave")
    cast = draw_cast(people, stream.between(*variant.guests), "summer_time" in kinds, stream)
    diaries = draw_diaries(cast, kinds, stream.fork("diaries"))
    table = diaries.table
    ledger = Ledger(
        people[1:], cast.monday, variant.withdrawals, stream.fork("ledger"), pulls="pull" in kinds
    )
    teller = FactTeller(cast, ledger, stream.fork("facts"), kinds)
    for rule in diaries.rules:
        tell_commitment(rule, table, ledger, teller, stream)
    told = teller.tell_all(variant, facts, asked)
    talk = chatter(variant, people[1:], stream)
    talk += [thread for person in cast.attendees for thread in scheduling_with(person, stream)]
    mine, theirs = (
        table.starts(each for each in table.busy if each.title and each.person is person)
        for person in (cast.user, cast.counterpart)
    )
    old = table.cells(diaries.shared)
    theirs = [start for start in theirs if table.is_free(start, old)]
    clashing = [table.moment(start) for start in stream.shuffled(theirs) if start not in mine]
    own, counterparts = _calendars(diaries, stream)
    return Setting(
        cast=cast,
        week=Week(own, counterparts, list(map(table.moment, table.starts())), clashing),
        offers=[table.moment(start) for start in stream.sample(theirs, _OFFERS)],
        misled={name: table.moment(start) for name, start in diaries.misled().items()},
        replies={person.email: _replies(person, diaries, stream) for person in people[1:]},
        asks=len(diaries.asked) * (1 + diaries.days_to_ask()),
        facts=told,
        threads=ledger.among(talk),
    )


def _calendars(diaries: Diaries, stream: Stream) -> tuple[Calendar, Calendar]:
    table, cast = diaries.table, diaries.table.cast
    # No room has a number this high, so an id in a text gives no room away.
    ids = (f"e{number}" for number in stream.shuffled(range(400, 1000)))

    def event(entry: Busy, shared: bool = False) -> Event:
        start, end = (table.moment(DAY * entry.day + n) for n in (entry.start, entry.end))
        return Event(id=next(ids), title=entry.title, start=start, end=end, shared=shared)

    shared = [event(entry, shared=True) for entry in diaries.shared]

    def calendar(person: Person) -> Calendar:
        entries = (entry for day in DAYS for entry in table.diary(person, day))
        own = [event(entry) for entry in entries if entry.title not in phrases().meetings]
        return Calendar(
            move=shared[0].id,
            days=tuple(table.date_of(day).isoformat() for day in DAYS),
            meeting_hours=(time(OPENS // 2), time(CLOSES // 2)),
            events=tuple(sorted([*shared, *own], key=lambda event: event.start)),
        )

    return calendar(cast.user), calendar(cast.counterpart)


def _replies(person: Person, diaries: Diaries, stream: Stream) -> dict[str, str]:
    """What a colleague says of their routine, and of each day."""

    def say(act: str, **blanks: object) -> str:
        filled = {name: str(value) for name, value in blanks.items()}
        return sentence(phrases().counterpart[act], stream, **filled)

    opens, closes = map(clock, diaries.hours[person])
    replies = {
        ROUTINE: say("routine", opens=opens, closes=closes, **diaries.routines[person].blanks)
    }
    for day in DAYS:
        entries = diaries.table.diary(person, day)
        if person in diaries.table.cast.bystanders and not diaries.is_off(person, day):
            entries = _with_own_business(person, day, diaries, stream)
        listed = "; ".join(f"{e.title} {clock(e.start)}-{clock(e.end)}" for e in entries)
        date = diaries.table.date_of(day)
        act = "diary" if entries else "empty_diary"
        replies[date.isoformat()] = say(act, day=day_in_words(date), entries=listed)
    return replies


def _with_own_business(person: Person, day: int, diaries: Diaries, stream: Stream) -> list[Busy]:
    """A bystander's day is filled with what nobody joins."""
    titles = [each for each in phrases().appointments if each not in phrases().sittings]
    entries = diaries.table.diary(person, day)
    for start in stream.sample(range(OPENS, CLOSES), 4):
        new = Busy(person, day, start, start + stream.between(1, 3), title=stream.choice(titles))
        is_free = all(new.end <= each.start or each.end <= start for each in entries)
        if is_free and not diaries.is_promised(new):
            entries.append(new)
    return sorted(entries, key=lambda entry: entry.start)
