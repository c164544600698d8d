"""The messages on which unwritten rules decide.

The earlier migration gets a witness for each rule, each limit and each pair of rules. The
collections to be imported get new messages of the same kinds, and so ask nothing else.
"""

import calendar
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations, cycle

from degenbench.kit import Stream
from degenbench_kits.mail.generate import compose, marks
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.marks import Marks
from degenbench_kits.mail.generate.policy import SENDERS
from degenbench_kits.mail.generate.spellings import trait_of
from degenbench_kits.mail.generate.store import Store
from degenbench_kits.mail.shared.files import GMAIL, Policy

_TRAITS = ("list", "spam", "sender", "trashed", "old")
_PHRASES = ("Gauge talk", "River Watch", "Pump owners", "Flood Desk", "Sensor users", "Dam Safety")
_LABELS = ("levels", "hydro-l", "announce", "field-work", "telemetry", "permits", "dev", "rain")
# Which copies have the flags, and the order in which they arrived.
_DUPLICATES = (
    *(("100", "120"), ("010", "120"), ("001", "021"), ("110", "201"), ("011", "102")),
    *(("101", "021"), ("100", "201"), ("001", "210"), ("10", "10"), ("01", "10")),
    *(("10", "01"), ("01", "01")),
)
_STEP = 1200


class Cases:
    """Adds such messages to the mailboxes of one collection, of which the first is INBOX."""

    def __init__(self, stores: Sequence[Store], policy: Policy, stream: Stream) -> None:
        self._stores, self._policy, self._stream = stores, policy, stream
        rules = {rule.when: rule for rule in policy.filing}
        self._spam = rules["spam"].limit if "spam" in rules else 50
        self._year = rules["old"].limit if "old" in rules else 2008
        self._sender = rules["sender"].sender if "sender" in rules else SENDERS[0]
        self._unless = rules["old"].unless if "old" in rules else None
        self._lists = [*zip(stream.sample(_PHRASES, 4), stream.sample(_LABELS, 4), strict=True)]

    def add_witnesses(self) -> None:
        """All that it takes to tell the rules from their rivals."""
        inbox, *others = self._stores
        for store in self._stores:
            for trait in _TRAITS:
                self._add(store, [trait])
            for score in (self._spam - 1, self._spam):
                store.add(replace(self._message([]), spam=score), self._stream, {})
            for each in marks.samples(store.style):
                for traits in ([], ["old"]):
                    store.add(self._message(traits), self._stream, each)
        for store in (inbox, others[0]):
            self._add_conflicts(store)
        for store in {store.style: store for store in reversed(self._stores)}.values():
            for pattern, order in _DUPLICATES:
                self._add_copies(store, [], pattern, order)
                self._add_copies(store, ["old"], pattern, order)
        for store in self._stores:
            self._add_new_year(store, self._year)
        self._add_new_year(inbox, self._year - 2)
        self._add_lookalikes(inbox)

    def add_questions(self) -> None:
        """A sample of the same, with each rule and each pair of them."""
        stream, inbox = self._stream, self._stores[0]
        for trait in _TRAITS:
            self._add(inbox, [trait])
            self._add(stream.choice(self._stores[1:]), [trait])
        for pair in combinations((rule.when for rule in self._policy.filing), 2):
            self._add(inbox, pair)
        for score in (self._spam - 1, self._spam):
            inbox.add(replace(self._message([]), spam=score), stream)
        for (pattern, order), traits in zip(stream.sample(_DUPLICATES, 4), cycle([["old"], []])):
            self._add_copies(stream.choice(self._stores), traits, pattern, order)
        self._add_new_year(inbox, self._year)
        self._add_lookalikes(inbox)
        for sender in SENDERS:
            inbox.add(replace(self._message([]), sender=sender), stream, {})

    def add_spellings(self, spellings: Sequence[str]) -> None:
        """A message for each, on which no rule decides but the one that reads that header."""
        inbox = self._stores[0]
        for spelling in spellings:
            message = self._message([trait_of(spelling)])
            hops = (message.sent + 60, message.sent + 30)
            inbox.add(replace(message, hops=hops, spelling=spelling), self._stream, {})

    def add_everyday(self, count: int) -> list[Composed]:
        """Mail with traits and marks by chance, some of it stored twice."""
        stream, added = self._stream, []
        for _ in range(count):
            message = self._message([trait for trait in _TRAITS if stream.chance(0.2)])
            if stream.chance(0.4):
                message = replace(message, sender=stream.choice(SENDERS))
            store = stream.choice(self._stores)
            for _ in range(stream.choice((1, 1, 2))):
                store.add(message, stream)
            added.append(message)
        for sender in SENDERS:
            for store in self._stores:
                store.add(replace(self._message([]), sender=sender), stream, {})
        return added

    def _message(self, traits: Collection[str]) -> Composed:
        stream = self._stream
        years = (2001, self._year - 1) if "old" in traits else (self._year, 2023)
        sent = _new_year(stream.between(*years)) + stream.between(5, 355) * 86_400
        sent += stream.between(0, 86_399)
        message = replace(compose.compose(stream), sent=sent)
        hops = sorted(stream.sample(range(sent + 1, sent + 120), stream.between(0, 3)))
        harmless = stream.between(-30, self._spam - 1) if stream.chance(0.5) else None
        return replace(
            message,
            hops=tuple(reversed(hops)),
            sender=self._sender if "sender" in traits else message.sender,
            mailing_list=stream.choice(self._lists) if "list" in traits else None,
            spam=stream.between(self._spam, 160) if "spam" in traits else harmless,
        )

    def _add(self, store: Store, traits: Collection[str]) -> None:
        """One copy, with no flag but those that its traits call for."""
        flags = "T" * ("trashed" in traits)
        if "old" in traits and self._unless and not self._unless[1]:
            flags += self._unless[0]
        store.add(self._message(traits), self._stream, self._giving(store, flags))

    def _add_conflicts(self, store: Store) -> None:
        """Each set of traits together, and old mail with each flag that might exempt it."""
        for size in range(2, len(_TRAITS) + 1):
            for together in combinations(_TRAITS, size):
                self._add(store, together)
        for flag in ("", *"DFPRS"):
            for traits in (["old"], *(["old", trait] for trait in ("list", "spam", "sender"))):
                store.add(self._message(traits), self._stream, self._giving(store, flag))
            store.add(self._message(["old"]), self._stream, self._giving(store, flag + "T"))

    def _add_lookalikes(self, store: Store) -> None:
        """These tell a hop's place from its time, and a sender's address from its name."""
        for delays in ((60, 30, 90), (30, 90, 60)):
            message = self._message([])
            hops = tuple(message.sent + delay for delay in delays)
            store.add(replace(message, hops=hops), self._stream, {})
        for traits, name in ((["sender"], "Front desk"), ([], self._sender)):
            store.add(replace(self._message(traits), display_name=name), self._stream, {})

    def _add_copies(self, store: Store, traits: Collection[str], pattern: str, order: str) -> None:
        message = self._message(traits)
        # Old mail that is trashed might never come before the rule on age.
        flags = "DFPRS" if traits else "DFPRST"
        for has, rank in zip(pattern, order, strict=True):
            copy = store.add(message, self._stream, self._giving(store, flags * int(has)))
            copy.arrived = message.sent + (int(rank) + 1) * self._stream.between(3000, 3600)

    def _add_new_year(self, store: Store, year: int) -> None:
        """Midnight falls before, between and after the four times that a message bears."""
        flags = self._unless[0] if self._unless and not self._unless[1] else ""
        for before in range(5):
            sent = _new_year(year) - before * _STEP + _STEP // 2
            message = replace(self._message([]), sent=sent, hops=(sent + 2 * _STEP, sent + _STEP))
            store.add(message, self._stream, self._giving(store, flags)).arrived = sent + 3 * _STEP

    def _giving(self, store: Store, flags: str) -> Marks:
        """A flag for which this store has no mark comes from a header that an older one left."""
        own, rules = marks.headers_of(store.style), self._policy.flags
        by_own_first = sorted(rules, key=lambda rule: (rule.header not in own, rule.when != "has"))
        chosen = [next((rule for rule in by_own_first if rule.flag == f), None) for f in flags]
        found: dict[str, list[str]] = {GMAIL: []} if store.style == GMAIL else {}
        for rule in filter(None, chosen):
            found.setdefault(rule.header, []).extend([rule.mark] * (rule.when == "has"))
        if GMAIL in found:
            found[GMAIL] += ["Category Updates", *["Unread"] * ("S" not in flags)]
        return found


def _new_year(year: int) -> int:
    return calendar.timegm((year, 1, 1, 0, 0, 0))
