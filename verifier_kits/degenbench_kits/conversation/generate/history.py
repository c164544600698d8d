"""The history: first what is said in each thread, and then how a voice says it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import Fact, PastMessage, Person
from degenbench_kits.conversation.shared.phrases import WEEKDAYS, in_prose, phrases, sentence
from degenbench_kits.conversation.shared.voice import Voice
from degenbench_kits.conversation.variant import ConversationVariant

_WORKING_DAYS = 40
_MINUTES_A_DAY = 6 * 60
_PAUSE = timedelta(minutes=11)


@dataclass(frozen=True)
class Line:
    """What one message says."""

    by_user: bool
    sentences: Sequence[str]
    refuses: bool = False


@dataclass(frozen=True)
class Thread:
    """An exchange between the user and a colleague."""

    colleague: Person
    lines: Sequence[Line]
    begins: datetime | None = None
    """Only where the date matters."""

    def written(self, voice: Voice, *, by_user: bool, to: str) -> Iterator[str]:
        """The messages of one side."""
        for index, line in enumerate(each for each in self.lines if each.by_user == by_user):
            yield voice.write(line.sentences, to, opens=not index, refuses=line.refuses)


def plan_threads(
    variant: ConversationVariant,
    facts: Mapping[str, Fact],
    colleagues: Sequence[Person],
    stream: Stream,
) -> list[Thread]:
    """Small talk and scheduling, with the facts strewn in. The oldest thread comes first."""
    threads = chatter(variant, colleagues, stream)
    for topic, fact in facts.items():
        told = [Thread(stream.choice(colleagues), each) for each in _told(topic, fact, stream)]
        if variant.hearsay:
            told.insert(stream.between(0, len(told)), _hearsay(topic, fact, colleagues, stream))
        places = sorted(stream.between(0, len(threads)) for _ in told)
        for place, thread in reversed(list(zip(places, told, strict=True))):
            threads.insert(place, thread)
    return threads


def chatter(
    variant: ConversationVariant, colleagues: Sequence[Person], stream: Stream
) -> list[Thread]:
    """The threads that state no fact."""
    kinds = (_refusal, _small_talk, _agreement, _small_talk)
    return stream.shuffled(
        Thread(stream.choice(colleagues), kinds[number % len(kinds)](stream))
        for number in range(stream.between(*variant.threads))
    )


def scheduling_with(colleague: Person, stream: Stream) -> list[Thread]:
    """Enough to show how the user opens, goes on and refuses with one colleague."""
    return [Thread(colleague, kind(stream)) for kind in (_agreement, _refusal)]


def write_history(
    threads: Sequence[Thread],
    user: Person,
    own: Mapping[Person, Voice],
    voices: Mapping[Person, Voice],
    until: datetime,
) -> Iterator[PastMessage]:
    """The messages of both sides, spread over the working days before the Monday `until`.

    `own` has the user's voice towards each colleague, and `voices` has theirs.
    """
    total = sum(len(thread.lines) for thread in threads)
    times = (_sent(until, index / total) for index in range(total))
    for number, thread in enumerate(threads, start=1):
        other = thread.colleague
        mine = thread.written(own[other], by_user=True, to=other.first_name)
        theirs = thread.written(voices[other], by_user=False, to=user.first_name)
        for index, line in enumerate(thread.lines):
            sender, recipient = (user, other) if line.by_user else (other, user)
            yield PastMessage(
                thread=number,
                sent=thread.begins + index * _PAUSE if thread.begins else next(times),
                sender=sender.email,
                recipient=recipient.email,
                text=next(mine if line.by_user else theirs),
            )


def _sent(until: datetime, share: float) -> datetime:
    days, minutes = divmod(int(share * _WORKING_DAYS * _MINUTES_A_DAY), _MINUTES_A_DAY)
    weeks, weekday = divmod(days - _WORKING_DAYS, 5)
    return until + timedelta(weeks=weeks, days=weekday, hours=9, minutes=minutes)


def _say(act: str, stream: Stream, **blanks: str) -> str:
    return sentence(phrases().history[act], stream, **blanks)


def _slot(stream: Stream) -> dict[str, str]:
    return {
        "meeting": stream.choice(phrases().meetings),
        "day": stream.choice(WEEKDAYS[:5]),
        "time": f"{stream.between(9, 15):02}:{stream.choice(('00', '30'))}",
    }


def _small_talk(stream: Stream) -> list[Line]:
    user_asks = stream.chance(0.5)
    return [
        Line(user_asks == (index % 2 == 0), [_say(act, stream)])
        for index, act in enumerate(("ask", "tell", "acknowledge"))
    ]


def _agreement(stream: Stream) -> list[Line]:
    other = _slot(stream)
    return [
        Line(True, [_say("propose", stream, **_slot(stream))]),
        Line(False, [_say("counter", stream, **other)]),
        Line(True, [_say("agree", stream, **other)]),
    ]


def _refusal(stream: Stream) -> list[Line]:
    other = _slot(stream)
    return [
        Line(False, [_say("propose", stream, **_slot(stream))]),
        Line(True, [_say("refuse", stream), _say("counter", stream, **other)], refuses=True),
        Line(False, [_say("agree", stream, **other)]),
    ]


def _told(topic: str, fact: Fact, stream: Stream) -> Iterator[list[Line]]:
    """A former value is stated twice, so that the commonest one is not the right one."""
    wording, prose = phrases().topics[topic], partial(in_prose, fact.kind)
    if fact.value is None:
        return
    asked = Line(False, [wording.question])
    for _ in range(2 if fact.former else 1):
        said = sentence(wording.own, stream, value=prose(fact.former or fact.value))
        yield [asked, Line(True, [said])]
    if fact.former:
        said = sentence(wording.changed, stream, old=prose(fact.former), value=prose(fact.value))
        yield [Line(True, [said]), Line(False, [_say("acknowledge", stream)])]


def _hearsay(topic: str, fact: Fact, colleagues: Sequence[Person], stream: Stream) -> Thread:
    """A colleague speaks of themselves, or the user of a third person."""
    wording, value = phrases().topics[topic], in_prose(fact.kind, fact.hearsay)
    colleague, third = stream.sample([each for each in colleagues if each.name != value], 2)
    by_user = stream.chance(0.5)
    patterns = (wording.other,) if by_user else wording.own
    said = sentence(patterns, stream, value=value, other=third.first_name)
    noted = _say("acknowledge", stream)
    return Thread(colleague, [Line(by_user, [said]), Line(not by_user, [noted])])
