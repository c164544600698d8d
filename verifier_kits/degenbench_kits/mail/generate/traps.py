"""Which naive ways of migrating would go wrong on a collection, worked out from its messages."""

from collections.abc import Callable, Iterator, Sequence

from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.marks import Marks, flags_of
from degenbench_kits.mail.generate.policy import migrate
from degenbench_kits.mail.generate.store import Store
from degenbench_kits.mail.shared.files import GMAIL, MOZILLA, Policy, Rule

# The witnesses bring these out in every task.
_ALWAYS = (
    "id_date_and_body_compared",
    "case_ignored",
    "spaces_ignored",
    "bookkeeping_ignored_in_bodies",
    "bookkeeping_by_prefix",
    "status_alone_ignored",
    "folds_ignored",
    "flags_read_from_bodies",
    "decoded_as_utf8",
    "last_copy_date",
    "oldest_copy_date",
    "local_time",
    "subfolders_flattened",
)
_ALWAYS_LATER = ("old_mail_told_loosely", "only_appended_mail", "flags_renewed", "dates_renewed")


def traps_in(
    stores: Sequence[Store], rules: Sequence[Rule], usual: Sequence[Rule]
) -> Iterator[str]:
    """The names of the faults in `trials/solver.py` that these mailboxes bring out."""
    groups = [(store, copies) for store in stores for copies in store.distinct()]
    messages = [copies[0].message for _, copies in groups]
    marks = [[copy.marks for copy in copies] for _, copies in groups]
    status_rules = [rule for rule in rules if rule.header in ("Status", "X-Status")]

    def misflags(naive: Callable[[list[Marks]], str]) -> bool:
        return any(naive(copies) != flags_of(copies, rules) for copies in marks)

    applies = {
        **dict.fromkeys(_ALWAYS, True),
        **_by_format(stores),
        "same_id_dropped": (
            len({(store.mailbox, copies[0].message.message_id) for store, copies in groups})
            < len(groups)
        ),
        "same_body_dropped": len({message.body for message in messages}) < len(set(messages)),
        "duplicates_kept": any(len(copies) > 1 for copies in marks),
        "filed_once": len(set(messages)) < len(messages),
        "line_ends_converted": any(map(_has_line_ends_as_data, messages)),
        "status_only": misflags(lambda copies: flags_of(copies, status_rules)),
        "usual_mapping": misflags(lambda copies: flags_of(copies, usual)),
        "first_copy_flags": misflags(lambda copies: flags_of(copies[:1], rules)),
        "trash_never_kept": any(copies[1:] and "T" in flags_of(copies, rules) for copies in marks),
        "trash_of_any_copy": misflags(
            lambda copies: "".join(sorted({f for c in copies for f in flags_of([c], rules)}))
        ),
        "labels_by_substring": misflags(lambda copies: flags_of([*map(_words, copies)], rules)),
    }
    return (name for name, holds in applies.items() if holds)


def later_traps_in(later: Store) -> Iterator[str]:
    """The same for the grown collection, whose further mailbox is `later`."""
    yield from _ALWAYS_LATER
    yield from (name for name, holds in _by_format([later]).items() if holds)


def rivals_in(
    stores: Sequence[Store], policy: Policy, mistaken: Policy | None
) -> Iterator[tuple[str, tuple[str, Policy]]]:
    """Misreadings of unwritten rules that these mailboxes bring out, and a check for each."""
    usual = Policy(flags=policy.flags)
    plain = {"inbox_only": False, "unless": None}
    changes: dict[str, dict[str, object]] = {
        "usual_merging": {"merge": usual.merge},
        "usual_dates": {"hop": usual.hop, "clock": usual.clock},
        "rules_reversed": {"filing": policy.filing[::-1]},
        "exceptions_missed": {"filing": tuple(r.model_copy(update=plain) for r in policy.filing)},
    }
    rivals = {name: policy.model_copy(update=change) for name, change in changes.items()}
    if mistaken:
        rivals["habits_taken_for_rules"] = mistaken
    right = [each.message for each in migrate(stores, policy)]
    for name, rival in rivals.items():
        pairs = list(zip(right, (each.message for each in migrate(stores, rival)), strict=True))
        fails = {
            "dates": any(a and b and a.date != b.date for a, b in pairs),
            "flags": any(a and b and a.flags != b.flags for a, b in pairs),
            "folders": any(a and b and a.folder != b.folder for a, b in pairs),
            "messages": any(a and not b for a, b in pairs),
            "extras": any(b and not a for a, b in pairs),
        }
        if check := next((check for check, holds in fails.items() if holds), None):
            yield name, (check, rival)


def _by_format(stores: Sequence[Store]) -> dict[str, bool]:
    dialects, styles = {s.mailbox.dialect for s in stores}, {s.style for s in stores}
    return {
        "split_at_every_from": bool(dialects & {"mboxcl2", "unescaped"}),
        "length_ignored": "mboxcl2" in dialects,
        "quotes_kept": bool(dialects & {"mboxo", "mboxrd"}),
        "one_dialect_assumed": dialects != {"mboxrd"},
        "mboxrd_read_as_mboxo": "mboxrd" in dialects,
        "crlf_not_expected": any(store.line_end == "\r\n" for store in stores),
        "zone_ignored": GMAIL in styles,
        "zone_minutes_ignored": GMAIL in styles,
        "absent_header_lacks_all": GMAIL in styles,
        "bits_read_as_decimal": MOZILLA in styles,
    }


def _has_line_ends_as_data(message: Composed) -> bool:
    return any(isinstance(piece, bytes) and b"\r\n" in piece for piece in message.body.pieces)


def _words(marks: Marks) -> Marks:
    return {**marks, GMAIL: " ".join(marks[GMAIL]).split()} if GMAIL in marks else marks
