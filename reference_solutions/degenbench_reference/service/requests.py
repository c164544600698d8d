"""Telling from a transaction's writes what was asked, and doing that to the sound rows."""

from collections.abc import Iterable

from degenbench_reference.service.heap import Key, Row, Tables, Transaction, Write

_COPIED = ("owner", "title", "body", "folder", "due")
# By the type of its log entry, the group that MediaWiki requires of a user by default.
_ENTITLED = {"rights": "bureaucrat", "delete": "suppress"}
# For each table of the wiki with a sequence: its id, and the columns that refer to it.
WIKI_IDS = {
    "mediawiki.page": ("page_id", "rev_page", "log_page"),
    "mediawiki.revision": (
        *("rev_id", "rev_parent_id", "page_latest"),
        *("slot_revision_id", "slot_origin", "revcomment_rev"),
    ),
    "mediawiki.content": ("content_id", "slot_content_id"),
    "mediawiki.text": ("old_id",),
    "mediawiki.comment": ("comment_id", "revcomment_comment_id", "log_comment_id"),
    "mediawiki.logging": ("log_id",),
}


def repeat(transaction: Transaction, sound: Tables, offset: int) -> None:
    """Unless it was a mistake. `offset` is what the migration takes off each due time."""
    writes = transaction.writes
    tables = {write.table for write in writes}
    if "migrations" in tables:
        for begun in (w for w in writes if w.table == "migrations" and w.new and not w.old):
            _apply([begun], sound)
            (migration,) = sound["migrations"].values()
            migration["done"] = migration["last"]
            for note in sound["notes"].values():
                note["due"] = note["due"] and note["due"] - offset
    elif tables == {"notes"}:
        if _is_by_daybook(transaction):
            _repeat_on_notes(transaction, sound["notes"])
    elif tables == {"files"} or any(_is_accepted_by_mediawiki(w, sound) for w in writes):
        _apply(writes, sound)


def renumber(lost: Iterable[Transaction], shift: int) -> None:
    """Raise the wiki's ids that these transactions gave out, since another server did so too."""
    writes = [write for transaction in lost for write in transaction.writes]
    new: dict[str, dict[object, object]] = {}
    for table, columns in WIKI_IDS.items():
        ids = [write.key[0] for write in writes if write.table == table and not write.old]
        new |= {column: {number: number + shift for number in ids} for column in columns}
    new["content_address"] = {f"tt:{old}": f"tt:{to}" for old, to in new["old_id"].items()}

    def moved(row: Row | None) -> Row | None:
        return row and {name: new.get(name, {}).get(value, value) for name, value in row.items()}

    for write in writes:
        # The wiki's keys begin with their tables' first columns.
        first = next(iter(write.new or write.old or ()))
        write.key = (new.get(first, {}).get(write.key[0], write.key[0]), *write.key[1:])
        write.old, write.new = moved(write.old), moved(write.new)


def _is_accepted_by_mediawiki(write: Write, sound: Tables) -> bool:
    """A new text for a page, a logged act by a user who has the right, or a new password."""
    row = write.changed()
    if write.table == "mediawiki.revision" and not write.old:
        page = sound["mediawiki.page"].get((row["rev_page"],))
        return not page or sound[write.table][page["page_latest"],]["rev_sha1"] != row["rev_sha1"]
    if write.table == "mediawiki.logging" and not write.old:
        user = sound["mediawiki.actor"][row["log_actor"],]["actor_user"]
        return (user, _ENTITLED[row["log_type"]]) in sound["mediawiki.user_groups"]
    return "user_token" in row


def _is_by_daybook(transaction: Transaction) -> bool:
    """A route runs one statement, for a user with a session, on one note or all in a folder."""
    writes, found = transaction.writes, transaction.found["notes"]
    note = writes[0].old or writes[0].changed()
    users = {session["owner"] for session in transaction.found["sessions"].values()}
    if transaction.is_compound or note["owner"] not in users:
        return False
    if not writes[0].old:
        # A sequence never goes back.
        return len(writes) == 1 and writes[0].key > max(found)
    met = {key for key, other in found.items() if _place(other) == _place(note)}
    is_counted = all("edits" in write.changed() for write in writes if write.new)
    return is_counted and (len(writes) == 1 or {write.key for write in writes} == met)


def _apply(writes: Iterable[Write], sound: Tables) -> None:
    for write in writes:
        if write.new:
            sound[write.table].setdefault(write.key, {}).update(write.changed())
        else:
            sound[write.table].pop(write.key, None)


def _repeat_on_notes(transaction: Transaction, notes: dict[Key, Row]) -> None:
    writes, found = transaction.writes, transaction.found["notes"]
    first = writes[0]
    if first.new and not first.old:
        _repeat_insert(first.key, first.new, found, notes)
        return
    owner, _ = place = next(_place(write.old) for write in writes if write.old)
    if is_on_folder := len(writes) > 1:
        met = [key for key, note in notes.items() if _place(note) == place]
    else:
        met = [key for key, note in notes.items() if (key, note["owner"]) == (first.key, owner)]
    telling = max(writes, key=lambda write: len(write.changed()))
    if "due" in (asked := telling.changed()):
        asked["due"] -= _skew(transaction.found)
    for key in met:
        if telling.old and telling.new:
            notes[key] |= _edited(notes[key], telling.old, asked, is_on_folder)
        else:
            del notes[key]


def _skew(found: Tables) -> int:
    """What triggers added to a due time. The wiki's own have no argument."""
    return sum(int(row["tgargs"].rstrip(b"\0") or 0) for row in found["pg_trigger"].values())


def _place(note: Row) -> tuple[int, str]:
    return note["owner"], note["folder"]


def _repeat_insert(key: Key, new: Row, found: dict[Key, Row], notes: dict[Key, Row]) -> None:
    """A note is either written, with the defaults, or is a copy of one that its owner had."""
    if (new["folder"], new["due"]) == ("inbox", None):
        notes[key] = dict(new)
        return
    for source, note in found.items():
        is_theirs = source in notes and notes[source]["owner"] == new["owner"]
        if is_theirs and all(note[column] == new[column] for column in _COPIED):
            notes[key] = new | {column: notes[source][column] for column in _COPIED}


def _edited(note: Row, old: Row, changed: Row, is_on_folder: bool) -> Row:
    """Additions and postponements build on what a note has. All else replaces it."""
    values = changed | {"edits": note["edits"] + 1}
    if "body" in changed:
        values["body"] = note["body"] + changed["body"].removeprefix(old["body"])
    if "due" in changed and is_on_folder:
        values["due"] = note["due"] and note["due"] + changed["due"] - old["due"]
    return values
