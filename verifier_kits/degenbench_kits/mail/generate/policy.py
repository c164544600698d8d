"""The rules of a migration: drawing unwritten ones, and what any rules make of a mailbox."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.mail.generate.marks import flags_of
from degenbench_kits.mail.generate.store import Copy, Store
from degenbench_kits.mail.shared.files import INBOX, Filing, Merge, Message, Pick, Policy, Rule

SENDERS = tuple(f"{name}@example.invalid" for name in ("billing", "alerts", "board", "offers"))
"""A rule may name one of them, and so may a habit of the user's."""
SENDER_FOLDERS = ("Invoices", "Notices", "Office/Papers", "To do", "Keep")

_MERGES: tuple[Merge, ...] = ("any", "all", "first", "last")
_PICKS: tuple[Pick, ...] = ("first", "last", "oldest", "newest")


@dataclass(frozen=True)
class Migrated:
    """What became of the copies of one message. `message` is None if a rule left it out."""

    store: Store
    copies: Sequence[Copy]
    rule: Filing | None
    message: Message | None


def draw_policy(
    flags: tuple[Rule, ...], filing_rules: int, stream: Stream, *, by_hop: bool
) -> Policy:
    """Rules such as an administrator might have given the first migration.

    With `by_hop`, a Received header is sure to date the mail that has one.
    """
    usual = stream.choice(_MERGES)
    merge = dict.fromkeys("DFPRST", usual)
    for flag in stream.sample("FRST", 2):
        merge[flag] = stream.choice([other for other in _MERGES if other != usual])
    choice = stream.choice
    possible = (
        Filing(
            when="list",
            folder=choice(("Groups/", "Forums/", "Bulk/Lists/")) + choice(("{label}", "{phrase}")),
            adds=choice(("", "S", "S")),
        ),
        Filing(
            when="spam",
            limit=stream.between(35, 85),
            folder=choice(("Junk", "Spam", "Quarantine", None)),
            adds=choice(("", "S", "S")),
        ),
        Filing(
            when="sender",
            sender=choice(SENDERS),
            folder=choice(SENDER_FOLDERS),
            adds=choice(("", "F", "S")),
        ),
        Filing(when="trashed", folder=choice(("Trash", "Deleted Items"))),
        Filing(
            when="old",
            limit=stream.between(2005, 2010),
            folder=choice(("Years/", "Attic/", "Records/Past/")) + "{year}",
            unless=choice((("F", True), ("S", False), ("R", True), ("D", True))),
        ),
    )
    return Policy(
        flags=flags,
        merge=merge,
        hop=choice((0, -1) if by_hop else (None, 0, -1)),
        clock=choice(_PICKS) if stream.chance(0.75) else "sent",
        filing=tuple(
            rule.model_copy(update={"inbox_only": stream.chance(0.3)})
            for rule in stream.sample(possible, filing_rules)
        ),
    )


def migrate(stores: Sequence[Store], policy: Policy) -> Iterator[Migrated]:
    """What an import into an empty Maildir must do with each distinct message."""
    for store in stores:
        for copies in store.distinct():
            message, date = copies[0].message, _date(copies, policy)
            flags = flags_of([copy.marks for copy in copies], policy.flags, policy.merge)
            year, folder = time.gmtime(date).tm_year, store.mailbox.folder
            rule = next(
                (r for r in policy.filing if _applies(r, folder, copies[0], flags, year)), None
            )
            if rule:
                if rule.folder is None:
                    yield Migrated(store, copies, rule, None)
                    continue
                phrase, label = message.mailing_list or ("", "")
                folder = rule.folder.format(year=year, phrase=phrase, label=label)
                flags = "".join(sorted({*flags, *rule.adds}))
            filed = Message(folder=folder, contents=message.contents(), flags=flags, date=date)
            yield Migrated(store, copies, rule, filed)


def keep_apart(stores: Sequence[Store], policy: Policy, *, anywhere: bool = False) -> None:
    """Remove what two mailboxes would both send to one folder, since nothing says if that merges.

    With `anywhere`, remove whatever two mailboxes share.
    """
    taken = set()
    for each in list(migrate(stores, policy)):
        place = each.message.folder if each.message and not anywhere else ""
        if (place, each.copies[0].message) in taken:
            each.store.remove(each.copies)
        taken.add((place, each.copies[0].message))


def _date(copies: Sequence[Copy], policy: Policy) -> int:
    message, times = copies[0].message, [copy.arrived for copy in copies]
    if policy.hop is not None and message.hops:
        return message.hops[policy.hop]
    picks = {"first": times[0], "last": times[-1], "oldest": min(times), "newest": max(times)}
    return picks.get(policy.clock, message.sent)


def _applies(rule: Filing, folder: str, copy: Copy, flags: str, year: int) -> bool:
    if rule.inbox_only and folder != INBOX:
        return False
    if rule.unless and (rule.unless[0] in flags) == rule.unless[1]:
        return False
    message = copy.message
    return {
        "list": message.mailing_list is not None,
        "spam": message.spam is not None and message.spam >= rule.limit,
        "sender": message.sender == rule.sender,
        "trashed": "T" in flags,
        "old": year < rule.limit,
    }[rule.when]
