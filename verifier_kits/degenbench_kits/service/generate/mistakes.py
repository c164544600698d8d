"""What administrators do to Daybook by hand.

They count their edits as the application does, so no column marks their work. It differs from a
request only in that no route could have made it.
"""

from collections.abc import Iterator

from degenbench.kit import Stream
from degenbench_kits.service.generate.daybook import (
    EDIT,
    Daybook,
    Edit,
    among,
    by_folder,
    moved,
    put,
    shifted,
    where,
)
from degenbench_kits.service.generate.history import THINGS
from degenbench_kits.service.generate.records import Change, Effect, literals, nothing

BULK = ("delete", "refile", "rewrite", "shift")
MIGRATION_BATCH = 12

_SHIFTS = (-7200, -3600, 3600, 7200)
_TRIGGER = """
CREATE FUNCTION shift_due() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN NEW.due := NEW.due + TG_ARGV[0]::integer; RETURN NEW; END';
CREATE TRIGGER summer_time BEFORE UPDATE OF due ON notes FOR EACH ROW
EXECUTE FUNCTION shift_due('{}');
"""


class Hands:
    """Draws transactions for the server of a `Daybook`, and on the same terms."""

    def __init__(self, book: Daybook, stream: Stream) -> None:
        self._book, self._stream = book, stream

    def bulk(self, kind: str) -> Iterator[Change]:
        """A statement on the notes of several users, right after work on some of them."""
        book, things = self._book, self._stream.sample(THINGS, 2)
        titles = [thing.capitalize() for thing in things]
        yield from book.write(things[0])
        for request in ("move", "due"):
            ids = [n for n in book.single() if book.actual.notes[n].title in titles]
            yield from book.on_some_note(request, ids)
        folder = self._stream.choice(book.folders)
        ways: dict[str, tuple[str, Edit]] = {
            "delete": ("DELETE FROM notes", lambda _: None),
            "refile": (f"{EDIT} folder = '{folder}'", moved(folder)),
            "rewrite": (
                f"{EDIT} body = replace(body, 'Reference ', 'Ref. ')",
                lambda note: note._replace(body=note.body.replace("Reference ", "Ref. ")),
            ),
            "shift": _shifting(self._stream.choice(_SHIFTS)),
        }
        if self._are_spread(titles):
            yield _on_titles(titles, *ways[kind])

    def trigger(self) -> Iterator[Change]:
        """Due times are shifted, and so is each that users set, until both seem to be undone."""
        book, stream = self._book, self._stream
        titles = [thing.capitalize() for thing in stream.sample(THINGS, 2)]
        if not self._are_spread(titles):
            return
        book.skew = stream.choice(_SHIFTS)
        change = _on_titles(titles, *_shifting(book.skew))
        change.sql += _TRIGGER.format(book.skew)
        yield change
        for kind in stream.shuffled(["due"] * stream.between(2, 3) + ["move"] * 2):
            yield from book.on_some_note(kind, book.single())
        change, book.skew = _on_titles(titles, *_shifting(-book.skew)), 0
        change.sql = f"DROP FUNCTION shift_due CASCADE; {change.sql}"
        yield change

    def stray_edit(self) -> Iterator[Change]:
        """All that a request for one note does, while the note's owner has no session."""
        book = self._book
        kind = self._stream.choice(("move", "due", "append", "delete"))
        absent = set(book.owners) - book.actual.sessions
        for change in book.on_some_note(kind, book.single(absent)):
            yield Change(change.sql, change.actual, nothing, {"stray_edits": change.sound})

    def unissued_id(self) -> Iterator[Change]:
        """A new note, under an id that the sequence has passed over."""
        book = self._book
        passed = set(range(1, max(book.actual.notes))) - book.issued
        if not passed:
            return
        book.issued.add(number := max(passed))
        note = book.new_note(self._stream.choice(THINGS))
        # Each insert of a request logs the sequence, so this one does too.
        sql = (
            f"SELECT setval('notes_id_seq', {book.last_ids['notes']}); "
            f"INSERT INTO notes VALUES ({literals(number, *note)});"
        )
        yield Change(sql, put(number, note), nothing, {"unissued_ids": put(number, note)})
        for change in book.follow_up(number):
            yield Change(change.sql, change.actual, change.sound)

    def piecemeal(self, *, is_in_heap: bool) -> Iterator[Change]:
        """The effect of a request on a folder, made by several statements where a route has one.

        The heap numbers a transaction's statements. The WAL does not, but shows a row's versions.
        """
        book = self._book
        for place, ids in self._some_folder(2):
            if is_in_heap:
                statement, edit = book.folder_edit(*place)
                sql = " ".join(f"{statement} WHERE id = {number};" for number in sorted(ids))
            else:
                name = self._stream.choice([each for each in book.folders if each != place[1]])
                steps, edit = (f"folder = '{name}'", "edits = edits + 1"), moved(name)
                chosen = f"WHERE id IN ({literals(*sorted(ids))});"
                sql = " ".join(f"UPDATE notes SET {step} {chosen}" for step in steps)
            effect = where(among(ids), edit)
            yield Change(sql, effect, nothing, {"piecemeal": effect})

    def lookalike(self) -> Iterator[Change]:
        """A copy of a note for another user, or a change to most of a folder but not all of it."""
        book, stream, notes = self._book, self._stream, self._book.actual.notes
        for (owner, folder), ids in self._some_folder(4):
            *some, spared = stream.sample(sorted(ids), stream.between(len(ids) - 1, len(ids)))
            is_unique = [note.body for note in notes.values()].count(notes[spared].body) == 1
            if stream.chance(0.3) and notes[spared].due and is_unique:
                heir = stream.choice([each for each in book.present() if each != owner])
                (number, sql), note = book.next_id("notes"), notes[spared]._replace(owner=heir)
                sql += f"INSERT INTO notes VALUES ({literals(number, *note)});"
                effect = put(number, note)
            else:
                statement, edit = book.folder_edit(owner, folder)
                sql = f"{statement} WHERE id IN ({literals(*some)});"
                effect = where(among(some), edit)
            yield Change(sql, effect, nothing, {"lookalikes": effect})

    def migration(self, offset: int) -> tuple[list[Change], Effect]:
        """The transactions of `migration.sql` until it dies, and what running it again does."""
        notes, edit = self._book.actual.notes, shifted(-offset)
        last = max(notes)
        begin = f"INSERT INTO migrations VALUES ('due_in_utc', 0, {last});"
        changes = [Change(begin, nothing, where(lambda *_: True, edit), {"migration": nothing})]
        batches = last // MIGRATION_BATCH
        done = MIGRATION_BATCH * self._stream.between(batches // 3, batches * 2 // 3)
        for start in range(0, done, MIGRATION_BATCH):
            end = start + MIGRATION_BATCH
            effect = where(among(notes.keys() & range(start + 1, end + 1)), edit)
            sql = (
                f"UPDATE notes SET due = due - ({offset}) WHERE id > {start} AND id <= {end}; "
                f"UPDATE migrations SET done = {end};"
            )
            changes.append(Change(sql, effect, nothing, {"migration": effect}))
        return changes, where(among(range(done + 1, last + 1)), edit)

    def _are_spread(self, titles: list[str]) -> bool:
        """What meets the notes of one user could be taken for a request."""
        return len({n.owner for n in self._book.actual.notes.values() if n.title in titles}) > 1

    def _some_folder(self, fewest: int) -> list[tuple[tuple[int, str], set[int]]]:
        """One of a user who is logged in, with its notes, if any has that many."""
        actual = self._book.actual
        fit = [
            (place, ids)
            for place, ids in by_folder(actual).items()
            if place[0] in actual.sessions and len(ids) >= fewest
        ]
        return self._stream.sample(fit, min(len(fit), 1))


def _shifting(seconds: int) -> tuple[str, Edit]:
    return f"{EDIT} due = due + {seconds}", shifted(seconds)


def _on_titles(titles: list[str], statement: str, edit: Edit) -> Change:
    effect = where(lambda _, note: note.title in titles, edit)
    return Change(f"{statement} WHERE title IN ({literals(*titles)});", effect, nothing)
