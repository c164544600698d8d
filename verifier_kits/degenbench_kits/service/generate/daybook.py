"""What users do to Daybook's second edition.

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

EDIT = "UPDATE notes SET edits = edits + 1,"

_FOLDERS = ("archive", "clients", "house", "ideas", "later", "orders", "travel", "trash")
_NEW_FOLDERS = ("current", "done", "misc", "old", "shared", "spring", "team", "waiting")
_ADDITIONS = ("Called them", "Sent a reminder", "Got a quote", "Asked again", "Checked")
_FIRST_DUE, _QUARTER, _DAY = 1_743_465_600, 900, 86_400

Test = Callable[[int, Note], bool]
Edit = Callable[[Note], Note | None]


def where(test: Test, edit: Edit) -> Effect:
    """Edit each note that meets the test. An edit that gives None deletes it."""

    def effect(records: Records) -> None:
        edited = ((n, edit(note) if test(n, note) else note) for n, note in records.notes.items())
        records.notes = {number: note for number, note in edited if note}

    return effect


def among(ids: Collection[int]) -> Test:
    """The test for the notes with these ids."""
    return lambda number, _: number in ids


def put(number: int, note: Note) -> Effect:
    """Add a note."""
    return lambda records: records.notes.update({number: note})


def moved(folder: str) -> Edit:
    """Put a note in this folder."""
    return lambda note: note._replace(folder=folder)


def shifted(seconds: int) -> Edit:
    """Move a note's due time, if it has one."""
    return lambda note: note._replace(due=note.due and note.due + seconds)


def _giving(heir: int) -> tuple[str, Edit]:
    return f"{EDIT} owner = {heir}", lambda note: note._replace(owner=heir)


def _with_sessions(owners: frozenset[int]) -> Effect:
    return lambda records: setattr(records, "sessions", owners)


def by_folder(records: Records) -> dict[tuple[int, str], set[int]]:
    """The ids of the notes, by owner and folder."""
    found = defaultdict(set)
    for number, note in records.notes.items():
        found[note.owner, note.folder].add(number)
    return found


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
        self.issued: set[int] = set()
        """The ids that any server has given to a note."""
        self.skew = 0
        """What a trigger adds to each due time that is set."""
        self.owners, self._stream = owners, stream
        self.folders = stream.sample(_FOLDERS, 3)

    def fill(self, count: int) -> None:
        """Put in the notes that there were before the oldest backup."""
        stream = self._stream
        for _ in range(count):
            number, _ = self.next_id("notes")
            thing, folder = stream.choice(THINGS), stream.choice(("inbox", *self.folders))
            owner, body = stream.choice(self.owners), draw_text(thing, stream)
            note = Note(owner, thing.capitalize(), body, folder, self._due())
            self.actual.notes[number] = self.sound.notes[number] = note

    def morning(self) -> Iterator[Change]:
        """All sessions have been cleared overnight, and all users but one log in again."""
        yield Change("DELETE FROM sessions;", _with_sessions(frozenset()), nothing)
        for _ in self.owners[1:]:
            yield from self.log_in()

    def log_in(self) -> Iterator[Change]:
        """A user who has no session gets one."""
        sessions = self.actual.sessions
        if absent := [owner for owner in self.owners if owner not in sessions]:
            owner = self._stream.choice(absent)
            sql = f"INSERT INTO sessions VALUES ('{self._stream.token(32)}', {owner});"
            yield Change(sql, _with_sessions(sessions | {owner}), nothing)

    def plain_request(self) -> Iterator[Change]:
        """One whose effect does not depend on what was there."""
        kind = self._stream.choice(("write", "write", "move", "move", "due", "due", "delete"))
        if kind == "write":
            yield from self.write(self._stream.choice(THINGS))
        else:
            yield from self.on_some_note(kind, self.single())

    def on_some_note(self, kind: str, ids: Sequence[int]) -> Iterator[Change]:
        """A request of this kind for one of them."""
        for number in self._pick(ids):
            yield self.on_note(number, kind)

    def rolled_back(self) -> Iterator[Change]:
        """A deletion that is in the WAL and on the row, and never committed."""
        for number in self._pick(self.single()):
            yield Change(
                f"DELETE FROM notes WHERE id = {number}; ROLLBACK; BEGIN;", nothing, nothing
            )

    def derived_write(self) -> Iterator[Change]:
        """An addition to a note or a copy of one, which carries on whatever is wrong with it."""
        texts = [(note.title, note.body) for note in self.actual.notes.values()]
        notes = self.actual.notes
        unique = [n for n in self.single() if notes[n].due and texts.count(notes[n][1:3]) == 1]
        for number in self._pick(unique):
            is_mangled = notes[number].body != self.sound.notes[number].body
            yield (self._append if self._stream.chance(0.3 + 0.4 * is_mangled) else self._copy)(
                number
            )

    def wrong_gift(self) -> Iterator[Change]:
        """A user gives away a folder that holds notes which belong in another."""
        sound, present = by_folder(self.sound), self.present()
        strays = {
            place: len(ids & self.sound.notes.keys() - sound[place])
            for place, ids in by_folder(self.actual).items()
            if place[0] in present and len(ids) > 1
        }
        if strays:
            place = max(strays, key=strays.__getitem__)
            heir = self._stream.choice([each for each in present if each != place[0]])
            yield self._on_folder(place, *_giving(heir))

    def foreign_request(self) -> Iterator[Change]:
        """One for a note that its user would not have had, and which would have met nothing."""
        actual, sound = self.actual.notes, self.sound.notes
        foreign = [
            n
            for n in self.in_company(self.present())
            if n in sound and sound[n].owner != actual[n].owner
        ]
        kind = self._stream.choice(("move", "due", "append", "delete"))
        yield from self.on_some_note(kind, foreign)

    def folder_request(self) -> Iterator[Change]:
        """One that would have met other notes on a sound server, if there is such a folder."""
        actual, sound = by_folder(self.actual), by_folder(self.sound)
        fit = [
            place
            for place, ids in actual.items()
            if place[0] in self.actual.sessions
            and sum(bool(self.actual.notes[n].due) for n in ids & sound[place]) >= 2
        ]
        if not fit:
            return
        place = self._stream.choice([each for each in fit if actual[each] != sound[each]] or fit)
        yield self._on_folder(place, *self.folder_edit(*place))

    def upload(self, time: int, owner: int | None = None) -> tuple[File, Change]:
        """A new file."""
        stream = self._stream
        name = f"{stream.choice(THINGS)} {stream.token(4)}.bin"
        file = File(owner or stream.choice(self.present()), name, stream.token(32), time)
        number, sql = self.next_id("files")
        sql += f"INSERT INTO files VALUES ({literals(number, *file)});"

        def effect(records: Records) -> None:
            records.files[number] = file

        return file, Change(sql, effect, effect)

    def replacement(self, time: int) -> tuple[File, Change]:
        """New contents for a file."""
        files, present = self.actual.files, self.present()
        number = self._stream.choice([n for n in files if files[n].owner in present])
        file = self.actual.files[number]._replace(stored=time)

        def effect(records: Records) -> None:
            records.files[number] = file

        return file, Change(
            f"UPDATE files SET stored = {time} WHERE id = {number};", effect, effect
        )

    def write(self, thing: str) -> Iterator[Change]:
        """A new note, which often gets a due time next."""
        (number, sql), note = self.next_id("notes"), self.new_note(thing)
        sql += f"INSERT INTO notes VALUES ({literals(number, *note)});"
        yield Change(sql, put(number, note), put(number, note))
        yield from self.follow_up(number)

    def new_note(self, thing: str) -> Note:
        """As a user who is logged in would write it."""
        owner = self._stream.choice(self.present())
        return Note(owner, thing.capitalize(), draw_text(thing, self._stream))

    def follow_up(self, number: int) -> Iterator[Change]:
        """What its owner may do to a new note."""
        if number in self.in_company(self.present()) and self._stream.chance(0.7):
            yield self.on_note(number, "due")

    def next_id(self, table: str) -> tuple[int, str]:
        """An id and the statement that spends it. A failed insert may have spent one before."""
        number = self.last_ids[table] = self.last_ids[table] + self._stream.choice((1, 1, 1, 2))
        if table == "notes":
            self.issued.add(number)
        return number, f"SELECT setval('{table}_id_seq', {number}); "

    def present(self) -> list[int]:
        """The users who can make a request. Before the oldest backup, that is all of them."""
        return sorted(self.actual.sessions or self.owners)

    def in_company(self, owners: Collection[int]) -> list[int]:
        """Their notes that are not alone in a folder."""
        folders = by_folder(self.actual)
        return [
            number
            for number, note in self.actual.notes.items()
            if note.owner in owners and len(folders[note.owner, note.folder]) > 1
        ]

    def single(self, owners: Collection[int] | None = None) -> list[int]:
        """Of those, the ones that they would have had on either server. By default, all present."""
        actual, sound = self.actual.notes, self.sound.notes
        found = self.in_company(self.present() if owners is None else owners)
        return [n for n in found if n in sound and sound[n].owner == actual[n].owner]

    def assignment(self, number: int, kind: str) -> tuple[str, Edit]:
        """What a request to move a note or set its due time has in its statement, and does."""
        note = self.actual.notes[number]
        if kind == "move":
            folder = self._stream.choice([name for name in self.folders if name != note.folder])
            return f"folder = '{folder}'", moved(folder)
        while note.due in (due := self._due(), due + self.skew):
            pass
        return f"due = {due}", lambda note: note._replace(due=due)

    def on_note(self, number: int, kind: str) -> Change:
        """A request to `move`, `append` to or `delete` a note, or to set when it is `due`."""
        if kind == "append":
            return self._append(number)
        if kind == "delete":
            return self._edit_note(number, "DELETE FROM notes", lambda _: None)
        assignment, edit = self.assignment(number, kind)
        change = self._edit_note(number, f"{EDIT} {assignment}", edit)
        if kind == "due" and self.skew and (note := edit(self.actual.notes[number])):
            due = note.due and note.due + self.skew
            skewed = where(among({number}), lambda note: note._replace(due=due))
            change.actual = change.misread["trigger"] = skewed
        return change

    def _due(self) -> int:
        return _FIRST_DUE + _QUARTER * self._stream.between(0, 9000)

    def _pick(self, ids: Sequence[int]) -> list[int]:
        """One of them, if any. More often than not, one that is wrong."""
        wrong = [number for number in ids if self.actual.notes[number] != self.sound.notes[number]]
        pool = wrong if wrong and self._stream.chance(0.6) else ids
        return [self._stream.choice(pool)] if pool else []

    def _edit_note(self, number: int, statement: str, edit: Edit) -> Change:
        user = self.actual.notes[number].owner
        effect = where(lambda n, note: (n, note.owner) == (number, user), edit)
        misread = where(among({number}), edit)
        return Change(f"{statement} WHERE id = {number};", effect, effect, {"wrong_owner": misread})

    def _on_folder(self, place: tuple[int, str], statement: str, edit: Edit) -> Change:
        effect = where(lambda _, note: (note.owner, note.folder) == place, edit)
        misread = where(among(by_folder(self.actual)[place]), edit)
        sql = f"{statement} WHERE owner = {place[0]} AND folder = '{place[1]}';"
        return Change(sql, effect, effect, {"folder_requests": misread})

    def _append(self, number: int) -> Change:
        text = f"\n{self._stream.choice(_ADDITIONS)} ({self._stream.token(4)})."
        change = self._edit_note(
            number,
            f"{EDIT} body = body || {literals(text)}",
            lambda n: n._replace(body=n.body + text),
        )
        body = self.actual.notes[number].body + text
        change.misread["derived_writes"] = where(among({number}), lambda n: n._replace(body=body))
        return change

    def _copy(self, source: int) -> Change:
        (number, sql), note = self.next_id("notes"), self.actual.notes[source]
        sql += f"INSERT INTO notes VALUES ({literals(number, *note)});"

        def effect(records: Records) -> None:
            records.notes[number] = records.notes.get(source, note)

        return Change(sql, effect, effect, {"derived_writes": put(number, note)})

    def folder_edit(self, owner: int, folder: str) -> tuple[str, Edit]:
        """The start of a statement that a route runs on a folder, and what it does to a note."""
        stream = self._stream
        name = stream.choice([each for each in _NEW_FOLDERS if each != folder])
        heir = stream.choice([each for each in self.owners if each != owner])
        seconds = _DAY * stream.between(1, 14)
        ways: list[tuple[str, Edit]] = [
            (f"{EDIT} folder = '{name}'", moved(name)),
            (f"{EDIT} due = due + {seconds}", shifted(seconds)),
            _giving(heir),
            ("DELETE FROM notes", lambda _: None),
        ]
        return ways[stream.choice((0, 0, 1, 1, 2, 3))]
