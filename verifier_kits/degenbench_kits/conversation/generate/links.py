"""The user's facts in a task with guests: tied to other people's, withdrawn, or confidential."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import partial

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.cast import Cast, hours_ahead
from degenbench_kits.conversation.generate.ledger import Ledger, working_days
from degenbench_kits.conversation.shared.files import Fact, Person
from degenbench_kits.conversation.shared.phrases import WEEKDAYS, in_prose, phrases, sentence
from degenbench_kits.conversation.variant import ConversationVariant

_SECRETS = {
    "town": "the town that I live in",
    "room": "my room number",
    "extension": "my phone extension",
}
"""Their values cannot be mistaken for a day or a time, so a text that has one gives it away."""
_KNOCK_ONS = {"room": "swap", "extension": "swap", "team_size": "swap", "leave_start": "pull"}
"""How a linked fact can change without a word from whoever it is linked to."""


def idle_knock_ons(facts: Mapping[str, Fact]) -> set[str]:
    """Those that would have no linked fact to change."""
    used = {name for topic, name in _KNOCK_ONS.items() if facts[topic].source == "linked"}
    return set(_KNOCK_ONS.values()) - used


class FactTeller:
    """Writes facts into a ledger. Nobody speaks of themselves on one topic in two stories."""

    def __init__(self, cast: Cast, ledger: Ledger, stream: Stream, kinds: Sequence[str]) -> None:
        self._knock_ons = {topic: name for topic, name in _KNOCK_ONS.items() if name in kinds}
        self._cast, self._ledger, self._stream = cast, ledger, stream
        self._spoken: set[tuple[str, Person]] = set()
        self._circles = iter(stream.shuffled(phrases().circles))

    def tell_all(
        self, variant: ConversationVariant, facts: Mapping[str, Fact], asked: list[str]
    ) -> dict[str, Fact]:
        """Returns the facts, with what the telling adds to them."""
        told, stream = {}, self._stream
        private = stream.shuffled(t for t in asked if t in _SECRETS and facts[t].value)
        private = private[: stream.between(*variant.confidences)]
        for topic, fact in facts.items():
            named = (fact.value, fact.former, fact.hearsay, fact.withdrawn)
            others = [each for each in self._cast.bystanders if each.name not in named]
            confidant = self._ledger.quietest(others)
            told[topic] = self._tell(variant, topic, fact, confidant, others)
            if variant.hearsay and (speaker := self._speaker(topic, others)):
                self._ledger.affirm(speaker, self._wording(topic)(None, fact.hearsay))
                if stream.chance(variant.withdrawals / 2):
                    self._mislink(topic, speaker, others)
            if topic in private:
                is_withheld = topic == private[0] or stream.chance(0.25)
                is_void = not is_withheld and stream.chance(variant.withdrawals / 2)
                tell = self._ledger.retract if is_void else self._ledger.affirm
                tell(confidant, self._confidence(topic, is_withheld or is_void), by_user=True)
                told[topic] = told[topic].model_copy(update={"withheld": is_withheld})
        return told

    def of_colleague(self, topic: str, person: Person, true: str, wrong: str) -> bool:
        """Have somebody tell a fact of their own that changed, as `Ledger.revise` does."""
        self._spoken.add((topic, person))
        return self._ledger.revise(person, self._wording(topic), true, wrong)

    def _speaker(self, topic: str, people: list[Person]) -> Person | None:
        free = [each for each in people if (topic, each) not in self._spoken]
        return self._ledger.quietest(free) if free else None

    def _wording(self, topic: str) -> Callable[[str | None, str], str]:
        words = phrases().topics[topic]
        prose = partial(in_prose, words.kind)

        def say(old: str | None, new: str) -> str:
            if old is None:
                return sentence(words.own, self._stream, value=prose(new))
            if words.kind == "count" and abs(gain := int(new) - int(old)) > 1:
                return self._ledger.say("team_grew" if gain > 0 else "team_shrank", by=abs(gain))
            return sentence(words.changed, self._stream, old=prose(old), value=prose(new))

        return say

    def _tell(
        self,
        variant: ConversationVariant,
        topic: str,
        fact: Fact,
        confidant: Person,
        others: list[Person],
    ) -> Fact:
        say, ledger = self._wording(topic), self._ledger
        if fact.value is None:
            if fact.withdrawn and self._stream.chance(variant.withdrawals):
                ledger.retract(confidant, say(None, fact.withdrawn), by_user=True)
                return fact
            return fact.model_copy(update={"withdrawn": None})
        if fact.former is None:
            ledger.affirm(confidant, say(None, fact.value), by_user=True)
            return fact
        if fact.source == "linked" and topic in self._knock_ons:
            said, former = self._link_indirectly(topic, fact.value, fact.former, others)
            ledger.affirm(confidant, said, by_user=True)
            return fact.model_copy(update={"former": former, "knock_on": self._knock_ons[topic]})
        if fact.source == "linked":
            said, is_confused = self._link(topic, fact.value, fact.former, others)
            ledger.affirm(confidant, said, by_user=True)
        else:
            is_confused = ledger.revise(confidant, say, fact.value, fact.former, by_user=True)
        return fact.model_copy(update={"withdrawn": fact.former if is_confused else None})

    def _can_link(self, topic: str, person: Person) -> bool:
        """A time comes from another zone; a desk or a house is shared only in the same city."""
        if topic in ("room", "extension", "town", "leaving_time"):
            return self._cast.is_abroad(person) == (topic == "leaving_time")
        return topic != "leave_start"

    def _mislink(self, topic: str, person: Person, others: list[Person]) -> None:
        """The user ties a fact to somebody's, and withdraws that."""
        if self._can_link(topic, person):
            by = self._stream.between(2, 6) * (15 if topic == "leaving_time" else 1)
            said = self._ledger.say(topic, other=person.first_name, by=by)
            self._ledger.retract(self._ledger.quietest(others), said, by_user=True)

    def _link(self, topic: str, true: str, wrong: str, others: list[Person]) -> tuple[str, bool]:
        """Tell what the user's value follows from. Returns the sentence that ties the two."""
        cast, stream, say = self._cast, self._stream, self._ledger.say
        if topic == "leave_start":
            start = date.fromisoformat(true)
            day = stream.choice(working_days(start - timedelta(12), 10))
            event = self._ledger.event(day)
            return say("leave_start", days=(start - day).days, event=event), False
        others = [each for each in others if self._can_link(topic, each)]
        person = self._ledger.quietest(p for p in others if (topic, p) not in self._spoken)
        values, act, by = [true, wrong], topic, 0
        if topic == "leaving_time":
            by = 15 * stream.between(2, 6)
            ahead = timedelta(hours=hours_ahead(cast.cities[person], cast.monday), minutes=-by)
            values = [f"{datetime.strptime(each, '%H:%M') + ahead:%H:%M}" for each in values]
        elif topic == "team_size":
            by = stream.between(2, 6)
            values = [str(int(each) + by) for each in values]
        elif topic == "home_day":
            days = [WEEKDAYS.index(each) for each in values]
            step = stream.choice([n for n in (-1, 1) if all(0 <= d + n < 5 for d in days)] or [0])
            act = {-1: "home_day_after", 0: "home_day", 1: "home_day_before"}[step]
            values = [WEEKDAYS[day + step] for day in days]
        return say(act, other=person.first_name, by=by), self.of_colleague(topic, person, *values)

    def _link_indirectly(
        self, topic: str, true: str, wrong: str, others: list[Person]
    ) -> tuple[str, str]:
        """As `_link`, but a third party tells the change. Also returns the value before it."""
        stream, ledger, own = self._stream, self._ledger, partial(self._wording(topic), None)
        if topic == "leave_start":
            start = date.fromisoformat(true)
            day, first = stream.sample(working_days(start - timedelta(14), 12), 2)
            event = ledger.pulled_event(day, first)
            return ledger.say(topic, days=(start - day).days, event=event), str(
                start + (first - day)
            )
        person, third = stream.sample([p for p in others if not self._cast.is_abroad(p)], 2)
        self._spoken |= {(topic, person), (topic, third)}
        by = stream.between(2, 6)
        if topic == "team_size":
            gain = stream.choice((-3, -2, 2, 3))
            wrong, act = str(int(true) - gain), "team_gave" if gain > 0 else "team_took"
            change = ledger.say(act, by=abs(gain), other=person.first_name)
            ledger.in_turn((person, own(str(int(wrong) + by))), (third, change))
        else:
            change = ledger.say(f"{topic}_swap", value=wrong)
            ledger.in_turn(
                *stream.shuffled([(person, own(wrong)), (third, own(true))]), (third, change)
            )
        return ledger.say(topic, other=person.first_name, by=by), wrong

    def _confidence(self, topic: str, is_withheld: bool) -> str:
        """A limit on who may hear a fact, in the same words whether or not it bites."""
        cast, ledger, secret = self._cast, self._ledger, _SECRETS[topic]
        if self._stream.chance(0.5):
            first = cast.monday - timedelta(0 if is_withheld else 11)
            event = ledger.event(self._stream.choice(working_days(first, 7)))
            said = ledger.say("embargo", secret=secret, event=event)
        else:
            circle = next(self._circles)

            def say(old: bool | None, new: bool) -> str:
                acts = ("outside", "inside") if old is None else ("left", "joined")
                return ledger.say(acts[new], other=cast.counterpart.first_name, circle=circle)

            ledger.revise(ledger.quietest(cast.bystanders), say, not is_withheld, is_withheld)
            said = ledger.say("circle", secret=secret, circle=circle)
        return said
