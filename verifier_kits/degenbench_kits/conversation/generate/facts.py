"""Drawing people, and what is true of the user."""

from collections.abc import Sequence

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import Fact, Kind, Person, Source
from degenbench_kits.conversation.shared.phrases import (
    WEEKDAYS,
    YEAR,
    fold,
    phrases,
)
from degenbench_kits.conversation.variant import ConversationVariant

_PEOPLE = 10
_WITH_GUESTS = 12
"""Besides five who attend, seven bystanders have a part each."""


def draw_people(variant: ConversationVariant, stream: Stream) -> list[Person]:
    """Colleagues, no two of whom share a first name or a surname."""
    domain = f"{stream.choice(phrases().companies).lower()}.invalid"
    count = _WITH_GUESTS if variant.guests[1] else _PEOPLE
    firsts = stream.sample(phrases().first_names, count)
    lasts = stream.sample(phrases().surnames, count)
    return [
        Person(name=f"{first} {last}", email=fold(f"{first}.{last}@{domain}"))
        for first, last in zip(firsts, lasts, strict=True)
    ]


def draw_facts(
    variant: ConversationVariant, colleagues: Sequence[Person], stream: Stream
) -> tuple[dict[str, Fact], list[str]]:
    """The fact table, and the topics that the counterpart asks about."""
    spans: dict[Source, tuple[int, int]] = {
        "profile": variant.profile_questions,
        "history": variant.history_questions,
        "superseded": variant.superseded_questions,
        # Left out if empty, since even an empty span takes a draw.
        **({"linked": variant.linked_questions} if variant.linked_questions[1] else {}),
        "nowhere": (1, 1),
    }
    sources = [source for source, span in spans.items() for _ in range(stream.between(*span))]
    topics = stream.shuffled(phrases().topics)
    asked = stream.shuffled(topics[: len(sources)])
    unasked: tuple[Source, ...] = ("profile", "profile", "history")
    sources += [stream.choice(unasked) for _ in topics[len(sources) :]]
    facts = {}
    for topic, source in sorted(zip(topics, sources, strict=True)):
        kind = phrases().topics[topic].kind
        value, former, hearsay = stream.sample(_values(kind, colleagues, stream), 3)
        facts[topic] = Fact(
            kind=kind,
            source=source,
            value=None if source == "nowhere" else value,
            former=former if source in ("superseded", "linked") else None,
            hearsay=hearsay,
            withdrawn=value if source == "nowhere" and variant.withdrawals else None,
        )
    return facts, asked


def _values(kind: Kind, colleagues: Sequence[Person], stream: Stream) -> Sequence[str]:
    choices: dict[Kind, Sequence[str]] = {
        "weekday": WEEKDAYS[:5],
        "time": [f"{hour}:{minute:02}" for hour in (16, 17, 18) for minute in (0, 15, 30, 45)][1:],
        # A day above 12 cannot be taken for a month, and May is also a verb.
        "date": [f"{YEAR}-{month:02}-{day}" for month in (4, 6, 7, 8, 9) for day in range(13, 31)],
        "count": [str(count) for count in range(4, 25)],
        "extension": [str(number) for number in range(stream.between(3000, 3099), 9000, 101)],
        "room": [f"{wing}{stream.between(101, 399)}" for wing in "BCDEFG"],
        "person": [person.name for person in colleagues],
        "town": phrases().towns,
    }
    return choices[kind]
