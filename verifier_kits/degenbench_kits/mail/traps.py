"""Which naive ways of migrating would go wrong on a collection, worked out from its messages."""

from collections.abc import Callable, Iterator, Sequence

from degenbench_kits.mail.compose import Composed
from degenbench_kits.mail.files import Rule
from degenbench_kits.mail.marks import GMAIL, Marks, flags_of
from degenbench_kits.mail.store import Store


def traps_in(
    stores: Sequence[Store], rules: Sequence[Rule], usual: Sequence[Rule]
) -> Iterator[str]:
    """The names of the faults in `solver.py` that these mailboxes bring out."""
    dialects = {store.mailbox.dialect for store in stores}
    groups = [(store, copies) for store in stores for copies in store.distinct()]
    messages = [copies[0].message for _, copies in groups]
    marks = [[copy.marks for copy in copies] for _, copies in groups]
    status_rules = [rule for rule in rules if rule.header in ("Status", "X-Status")]

    def misflags(naive: Callable[[list[Marks]], str]) -> bool:
        return any(naive(copies) != flags_of(copies, rules) for copies in marks)

    applies = {
        "split_at_every_from": bool(dialects & {"mboxcl2", "unescaped"}),
        "length_ignored": "mboxcl2" in dialects,
        "quotes_kept": bool(dialects & {"mboxo", "mboxrd"}),
        "one_dialect_assumed": dialects != {"mboxrd"},
        "same_id_dropped": (
            len({(store.mailbox, copies[0].message.message_id) for store, copies in groups})
            < len(groups)
        ),
        "same_body_dropped": len({message.body for message in messages}) < len(set(messages)),
        "duplicates_kept": any(len(copies) > 1 for copies in marks),
        "filed_once": len(set(messages)) < len(messages),
        "line_ends_converted": any(map(_has_line_ends_as_data, messages)),
        "zone_ignored": any(copies[0].zone for _, copies in groups),
        "status_only": misflags(lambda copies: flags_of(copies, status_rules)),
        "usual_mapping": misflags(lambda copies: flags_of(copies, usual)),
        "first_copy_flags": misflags(lambda copies: flags_of(copies[:1], rules)),
        "labels_by_substring": misflags(lambda copies: flags_of([*map(_words, copies)], rules)),
    }
    return (name for name, holds in applies.items() if holds)


def _has_line_ends_as_data(message: Composed) -> bool:
    return any(isinstance(piece, bytes) and b"\r\n" in piece for piece in message.body.pieces)


def _words(marks: Marks) -> Marks:
    return {GMAIL: " ".join(marks[GMAIL]).split()} if GMAIL in marks else marks
