"""What users and administrators do to Daybook's second edition.

The WAL shows what a transaction did, and not what was asked. So each request is drawn such that its
effect allows one reading: that on a folder meets two notes or more, and that on a note leaves
another in its folder alone.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from degenbench.kit import Stream
from degenbench_kits.service.generate.history import THINGS, draw_text
from degenbench_kits.service.generate.records import (
    Change,
    Effect,
    File,
    Note,
    Records,
    literals,
    nothing,
)

MISTAKES = ("delete", "refile", "rewrite", "shift")
MIGRATION_BATCH = 12

_FOLDERS = ("archive", "clients", "house", "ideas", "later", "orders", "travel", "trash")
_NEW_FOLDERS = ("current", "done", "misc", "old", "shared", "spring", "team", "waiting")
_ADDITIONS = ("Called them", "Sent a reminder", "Got a quote", "Asked again", "Checked")
_EDIT = "UPDATE notes SET edits = edits + 1,"
_FIRST_DUE, _QUARTER, _DAY = 1_743_465_600, 900, 86_400

_Test = Callable[[int, Note], bool]
_Edit = Callable[[Note], Note | None]


def _where(test: _Test, edit: _Edit) -> Effect:
    """Edit each note that meets the test. An edit that gives None deletes it."""

    def effect(records: Records) -> None:
        edited = ((n, edit(note) if test(n, note) else note) for n, note in records.notes.items())
        records.notes = {number: note for number, note in edited if note}

    return effect


def _among(ids: Collection[int]) -> _Test:
    return lambda number, _: number in ids


def _put(number: int, note: Note) -> Effect:
    return lambda records: records.notes.update({number: note})


def _moved(folder: str) -> _Edit:
    return lambda note: note._replace(folder=folder)


def _shifted(seconds: int) -> _Edit:
    return lambda note: note._replace(due=note.due and note.due + seconds)


def load(records: Records) -> str:
    """The statements that give Daybook's tables these notes and files."""
    notes = ", ".join(f"({literals(number, *note)})" for number, note in records.notes.items())
    files = ", ".join(f"({literals(number, *file)})" for number, file in records.files.items())
    return (
        f"TRUNCATE notes, files; INSERT INTO notes VALUES {notes}; "
        f"INSERT INTO files VALUES {files};"
    )


class Daybook:
    """Draws transactions for a server that has `actual` and should have `sound`.

    Its methods yield none if nothing fits. The caller applies each before it asks for the next.
    """

    def __init__(
        self, actual: Records, sound: Records, owners: Sequence[int], stream: Stream
    ) -> None:
        self.actual, self.sound = actual, sound
        self.last_ids = {"notes": 0, "files": 0}
        self._owners, self._stream = owners, stream
        self._folders = stream.sample(_FOLDERS, 3)

    def fill(self, count: int) -> None:
        """Put in the notes that there were before the oldest backup."""
        stream = self._stream
        for _ in range(count):
            self.last_ids["notes"] += stream.choice((1, 1, 1, 1, 2))
            thing, folder = stream.choice(THINGS), stream.choice(("inbox", *self._folders))
            owner, body = stream.choice(self._owners), draw_text(thing, stream)
            note = Note(owner, thing.capitalize(), body, folder, self._due())
            self.actual.notes[self.last_ids["notes"]] = self.sound.notes[self.last_ids["notes"]] = (
                note
            )

    def plain_request(self) -> Iterator[Change]:
        """One whose effect does not depend on what was there."""
        kind = self._stream.choice(("write", "write", "move", "move", "due", "due", "delete"))
        if kind == "write":
            yield from self._write(self._stream.choice(THINGS))
        else:
            for number in self._pick(self._single()):
                yield self._on_note(number, kind)

    def rolled_back(self) -> Iterator[Change]:
        """A deletion that is in the WAL and on the row, and never committed."""
        for number in self._pick(self._single()):
            yield Change(
                f"DELETE FROM notes WHERE id = {number}; ROLLBACK; BEGIN;", nothing, nothing
            )

    def derived_write(self) -> Iterator[Change]:
        """An addition to a note or a copy of one, which carries on whatever is wrong with it."""
        texts = [(note.title, note.body) for note in self.actual.notes.values()]
        notes = self.actual.notes
        unique = [n for n in self._single() if notes[n].due and texts.count(notes[n][1:3]) == 1]
        for number in self._pick(unique):
            is_mangled = notes[number].body != self.sound.notes[number].body
            yield (self._append if self._stream.chance(0.3 + 0.4 * is_mangled) else self._copy)(
                number
            )

    def round_trip(self) -> Iterator[Change]:
        """A user takes a note out of the folder that a mistake put it in, and then puts it back."""
        misfiled = [
            n for n in self._single() if self.actual.notes[n].folder != self.sound.notes[n].folder
        ]
        for number in self._pick(misfiled):
            owner, *_, folder, _ = self.actual.notes[number]
            others = [name for who, name in self._by_folder(self.actual) if who == owner]
            if others := [name for name in others if name != folder]:
                for goal in (self._stream.choice(others), folder):
                    change = self._edit_note(number, f"folder = '{goal}'", _moved(goal))
                    change.misread["round_trip"] = nothing
                    yield change

    def folder_request(self) -> Iterator[Change]:
        """One that would have met other notes on a sound server, if there is such a folder."""
        actual, sound = self._by_folder(self.actual), self._by_folder(self.sound)
        fit = [
            place
            for place, ids in actual.items()
            if sum(bool(self.actual.notes[n].due) for n in ids & sound[place]) >= 2
        ]
        if not fit:
            return
        place = self._stream.choice([each for each in fit if actual[each] != sound[each]] or fit)
        statement, edit = self._folder_edit(*place)
        effect = _where(lambda _, note: (note.owner, note.folder) == place, edit)
        sql = f"{statement} WHERE owner = {place[0]} AND folder = '{place[1]}';"
        yield Change(sql, effect, effect, {"folder_requests": _where(_among(actual[place]), edit)})

    def stray_edit(self) -> Iterator[Change]:
        """One note changed by hand, as a request would change it but for the count of edits."""
        for number in self._stream.sample(found := self._single(), min(len(found), 1)):
            assignment, edit = self._assignment(number, self._stream.choice(("move", "due")))
            effect = _where(_among({number}), edit)
            sql = f"UPDATE notes SET {assignment} WHERE id = {number};"
            yield Change(sql, effect, nothing, {"stray_edits": effect})

    def lookalike(self) -> Iterator[Change]:
        """A mistake with all the marks of a request, which yet no route could have made."""
        stream, notes = self._stream, self.actual.notes
        large = [item for item in self._by_folder(self.actual).items() if len(item[1]) > 3]
        if not large:
            return
        (owner, folder), ids = stream.choice(large)
        *some, spared = stream.sample(sorted(ids), stream.between(max(3, len(ids) - 1), len(ids)))
        is_unique = [note.body for note in notes.values()].count(notes[spared].body) == 1
        if stream.chance(0.3) and notes[spared].due and is_unique:
            # A copy, but for another user.
            heir = stream.choice([each for each in self._owners if each != owner])
            (number, sql), note = self._next_id("notes"), notes[spared]._replace(owner=heir)
            sql += f"INSERT INTO notes VALUES ({literals(number, *note)});"
            effect = _put(number, note)
        else:
            # Most of a folder, but not all of it.
            statement, edit = self._folder_edit(owner, folder)
            sql, effect = (
                f"{statement} WHERE id IN ({literals(*some)});",
                _where(_among(some), edit),
            )
        yield Change(sql, effect, nothing, {"lookalikes": effect})

    def mistake(self, kind: str) -> Iterator[Change]:
        """A statement by hand on the notes of several users, right after work on some of them."""
        things = self._stream.sample(THINGS, 2)
        titles = [thing.capitalize() for thing in things]
        yield from self._write(things[0])
        for request in ("move", "due"):
            for number in self._pick(
                [n for n in self._single() if self.actual.notes[n].title in titles]
            ):
                yield self._on_note(number, request)
        folder, seconds = self._stream.choice(self._folders), self._stream.choice((-3600, 3600))
        ways: dict[str, tuple[str, _Edit]] = {
            "delete": ("DELETE FROM notes", lambda _: None),
            "refile": (f"UPDATE notes SET folder = '{folder}'", _moved(folder)),
            "rewrite": (
                "UPDATE notes SET body = replace(body, 'Reference ', 'Ref. ')",
                lambda note: note._replace(body=note.body.replace("Reference ", "Ref. ")),
            ),
            "shift": (f"UPDATE notes SET due = due + {seconds}", _shifted(seconds)),
        }
        statement, edit = ways[kind]
        # What meets the notes of one user could be taken for a request.
        if len({note.owner for note in self.actual.notes.values() if note.title in titles}) > 1:
            effect = _where(lambda _, note: note.title in titles, edit)
            yield Change(f"{statement} WHERE title IN ({literals(*titles)});", effect, nothing)

    def migration(self, offset: int) -> tuple[list[Change], Effect]:
        """The transactions of `migration.sql` until it dies, and what running it again does."""
        last, edit = max(self.actual.notes), _shifted(-offset)
        begin = f"INSERT INTO migrations VALUES ('due_in_utc', 0, {last});"
        changes = [Change(begin, nothing, _where(lambda *_: True, edit), {"migration": nothing})]
        batches = last // MIGRATION_BATCH
        done = MIGRATION_BATCH * self._stream.between(batches // 3, batches * 2 // 3)
        for start in range(0, done, MIGRATION_BATCH):
            end = start + MIGRATION_BATCH
            effect = _where(_among(self.actual.notes.keys() & range(start + 1, end + 1)), edit)
            sql = (
                f"UPDATE notes SET due = due - ({offset}) WHERE id > {start} AND id <= {end}; "
                f"UPDATE migrations SET done = {end};"
            )
            changes.append(Change(sql, effect, nothing, {"migration": effect}))
        return changes, _where(_among(range(done + 1, last + 1)), edit)

    def upload(self, time: int, owner: int | None = None) -> tuple[File, Change]:
        """A new file."""
        stream = self._stream
        name = f"{stream.choice(THINGS)} {stream.token(4)}.bin"
        file = File(owner or stream.choice(self._owners), name, stream.token(32), time)
        number, sql = self._next_id("files")
        sql += f"INSERT INTO files VALUES ({literals(number, *file)});"

        def effect(records: Records) -> None:
            records.files[number] = file

        return file, Change(sql, effect, effect)

    def replacement(self, time: int) -> tuple[File, Change]:
        """New contents for a file."""
        number = self._stream.choice(list(self.actual.files))
        file = self.actual.files[number]._replace(stored=time)

        def effect(records: Records) -> None:
            records.files[number] = file

        return file, Change(
            f"UPDATE files SET stored = {time} WHERE id = {number};", effect, effect
        )

    def _due(self) -> int:
        return _FIRST_DUE + _QUARTER * self._stream.between(0, 9000)

    def _next_id(self, table: str) -> tuple[int, str]:
        number = self.last_ids[table] = self.last_ids[table] + 1
        return number, f"SELECT setval('{table}_id_seq', {number}); "

    @staticmethod
    def _by_folder(records: Records) -> dict[tuple[int, str], set[int]]:
        found = defaultdict(set)
        for number, note in records.notes.items():
            found[note.owner, note.folder].add(number)
        return found

    def _single(self) -> list[int]:
        """The notes that their owner would have had on either server, and not alone in a folder."""
        folders = self._by_folder(self.actual)
        return [
            number
            for number, note in self.actual.notes.items()
            if len(folders[note.owner, note.folder]) > 1
            and number in self.sound.notes
            and self.sound.notes[number].owner == note.owner
        ]

    def _pick(self, ids: Sequence[int]) -> list[int]:
        """One of them, if any. More often than not, one that is wrong."""
        wrong = [number for number in ids if self.actual.notes[number] != self.sound.notes[number]]
        pool = wrong if wrong and self._stream.chance(0.6) else ids
        return [self._stream.choice(pool)] if pool else []

    def _write(self, thing: str) -> Iterator[Change]:
        owner, (number, sql) = self._stream.choice(self._owners), self._next_id("notes")
        note = Note(owner, thing.capitalize(), draw_text(thing, self._stream))
        sql += f"INSERT INTO notes VALUES ({literals(number, *note)});"
        yield Change(sql, _put(number, note), _put(number, note))
        if number in self._single():
            yield self._on_note(number, "due")

    def _assignment(self, number: int, kind: str) -> tuple[str, _Edit]:
        note = self.actual.notes[number]
        if kind == "move":
            folder = self._stream.choice([name for name in self._folders if name != note.folder])
            return f"folder = '{folder}'", _moved(folder)
        while (due := self._due()) == note.due:
            pass
        return f"due = {due}", lambda note: note._replace(due=due)

    def _on_note(self, number: int, kind: str) -> Change:
        if kind != "delete":
            return self._edit_note(number, *self._assignment(number, kind))
        effect = _where(_among({number}), lambda _: None)
        return Change(f"DELETE FROM notes WHERE id = {number};", effect, effect)

    def _edit_note(self, number: int, assignment: str, edit: _Edit) -> Change:
        effect = _where(_among({number}), edit)
        return Change(f"{_EDIT} {assignment} WHERE id = {number};", effect, effect)

    def _append(self, number: int) -> Change:
        text = f"\n{self._stream.choice(_ADDITIONS)} ({self._stream.token(4)})."
        change = self._edit_note(
            number, f"body = body || {literals(text)}", lambda n: n._replace(body=n.body + text)
        )
        body = self.actual.notes[number].body + text
        change.misread["derived_writes"] = _where(_among({number}), lambda n: n._replace(body=body))
        return change

    def _copy(self, source: int) -> Change:
        (number, sql), note = self._next_id("notes"), self.actual.notes[source]
        sql += f"INSERT INTO notes VALUES ({literals(number, *note)});"

        def effect(records: Records) -> None:
            records.notes[number] = records.notes.get(source, note)

        return Change(sql, effect, effect, {"derived_writes": _put(number, note)})

    def _folder_edit(self, owner: int, folder: str) -> tuple[str, _Edit]:
        stream = self._stream
        name = stream.choice([each for each in _NEW_FOLDERS if each != folder])
        heir = stream.choice([each for each in self._owners if each != owner])
        seconds = _DAY * stream.between(1, 14)
        ways: list[tuple[str, _Edit]] = [
            (f"{_EDIT} folder = '{name}'", _moved(name)),
            (f"{_EDIT} due = due + {seconds}", _shifted(seconds)),
            (f"{_EDIT} owner = {heir}", lambda note: note._replace(owner=heir)),
            ("DELETE FROM notes", lambda _: None),
        ]
        return ways[stream.choice((0, 0, 1, 1, 2, 3))]
