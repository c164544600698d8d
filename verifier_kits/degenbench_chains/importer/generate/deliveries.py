"""What a run must deliver. It is worked out from the values, and never from the files."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Sequence

from degenbench_chains.importer.generate.mail import Mail, Mailbox
from degenbench_chains.importer.generate.rules import FLAGS, Rules
from degenbench_chains.importer.generate.stores import Found, found_in
from degenbench_chains.importer.shared import Delivered


def deliveries(boxes: Sequence[Mailbox], rules: Rules, ledger: set[Hashable]) -> list[Delivered]:
    """`ledger` has what earlier runs have delivered, and gains what this one does."""
    groups: dict[tuple[str, Hashable, int], list[Found]] = {}
    seen = Counter[tuple[str, Hashable]]()
    for box in boxes:
        for found in found_in(box, rules):
            seen[alike := (box.folder, _identity(found.mail, rules))] += 1
            groups.setdefault((*alike, 0 if "duplicates" in rules else seen[alike]), []).append(
                found
            )
    due = [_delivered(key[0], group, rules) for key, group in groups.items() if key not in ledger]
    ledger.update(groups)
    return due


def _identity(mail: Mail, rules: Rules) -> Hashable:
    by_id = "identity" in rules and mail.message_id
    return mail.message_id if by_id else mail.headers, mail.body


def _delivered(folder: str, group: Sequence[Found], rules: Rules) -> Delivered:
    kept = group[0 if rules.kept == "first" else -1]
    flags = [
        flag
        for flag in FLAGS
        if "flags" in rules and (all if flag == "T" else any)(flag in it.flags for it in group)
    ]
    stamp = kept.mail.stamps[rules.stamp == "Received"] if "dates" in rules else None
    return Delivered(
        folder=rules.trash if "trash" in rules and "T" in flags else folder,
        sha256=hashlib.sha256(kept.data).hexdigest(),
        flags="".join(flags),
        date=kept.date if stamp is None else stamp,
    )
