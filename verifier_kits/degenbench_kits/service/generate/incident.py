"""Troubled days: mistakes, users who work on, and servers that come and go.

The days pass in spells of work. Each begins with a vacuum, and keeps all versions of rows until it
ends. So the backups hold every transaction, but no single recovery shows them all.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from degenbench.kit import Stream
from degenbench_kits.service.generate import daybook, mistakes, wiki
from degenbench_kits.service.generate.backups import Archive
from degenbench_kits.service.generate.history import NAMES, draw_login
from degenbench_kits.service.generate.records import Change, File, Records, literals, nothing
from degenbench_kits.service.shared.files import Account, Complication, Mechanism, Row
from degenbench_kits.service.variant import ServiceVariant

_SPELLS, _DAYS_BEFORE = 3, 4
_FIRST_TIME = 1_740_819_600
_OFFSETS = (-18_000, -10_800, 3600, 7200, 19_800, 32_400)
# PostgreSQL logs a sequence this far ahead, so a standby that takes over skips as many ids.
_LOGGED_AHEAD = 32
_MARK = "SELECT 'gap', pg_walfile_name(pg_current_wal_insert_lsn());"

_Action = Callable[[], Iterable[Change]]


@dataclass
class Script:
    """Calls of the functions in `servers.sh`, and the batches of statements that they run."""

    steps: list[str] = field(default_factory=list)
    batches: list[list[str]] = field(default_factory=list)

    def run(self, server: int, *statements: str) -> None:
        """Add statements, to the last batch if that is for the same server."""
        if not self.steps[-1].startswith(f"run {server} "):
            self.steps.append(f"run {server} {len(self.batches)}")
            self.batches.append([])
        self.batches[-1] += statements


@dataclass
class _Agendas:
    """What is to happen in each spell."""

    spells: list[list[_Action]]
    stream: Stream

    def add(self, spell: int | None, *actions: _Action) -> None:
        """Strew these over a spell, in their order. By default, one early enough to be built on."""
        agenda = self.spells[self.stream.between(0, _SPELLS - 2) if spell is None else spell]
        places = sorted(self.stream.between(0, len(agenda)) for _ in actions)
        for before, (place, action) in enumerate(zip(places, actions, strict=True)):
            agenda.insert(place + before, action)

    def add_anywhere(self, *actions: _Action) -> None:
        """The same, for any spell."""
        self.add(self.stream.between(0, _SPELLS - 1), *actions)


class Incident:
    """One course of events. The records are kept here as it is drawn, and never read back."""

    def __init__(
        self,
        variant: ServiceVariant,
        complications: Collection[Complication],
        pepper: str,
        stream: Stream,
    ) -> None:
        self.script = Script(["start 0"])
        self.changes: list[Change] = []
        self.archives: list[Archive] = []
        self.offset = stream.choice(_OFFSETS)
        """Of the office's time from UTC."""
        self.users: list[Row] = []
        self.server = 0
        """The one that serves users."""
        self._variant, self._has, self._stream = variant, complications, stream
        self._time, self._servers, self._backups = _FIRST_TIME, 1, 0
        self._actual, self._sound = Records(), Records()
        self._volume: dict[str, tuple[int, bytes]] = {}
        self._resumed: list[Change] = []
        self._has_erred = False
        names = [*stream.sample(NAMES, stream.between(4, 5)), "tester"]
        *members, self.tester = (self._enrol(name, pepper) for name in names)
        self.visitor = members[-1]
        owners = [member.id for member in members]
        self._daybook = daybook.Daybook(self._actual, self._sound, owners, stream)
        self._hands = mistakes.Hands(self._daybook, stream)
        editors = [member.name.capitalize() for member in members]
        self._wiki = wiki.Editing(self._actual, self._sound, editors, stream)
        self._prehistory([*members, self.tester])
        self.start = self._sound.copy()
        """The records in the oldest backup."""
        self._troubles()
        self.changes += self._resumed
        self.last_ids = self._daybook.last_ids

    def outcome(self, overlooked: Mechanism | None = None) -> Records:
        """The records as they should be, or as a solver has them that overlooks one mechanism."""
        records = self.start.copy()
        for change in self.changes:
            (change.misread.get(overlooked, change.sound) if overlooked else change.sound)(records)
        return records

    def load(self, records: Records) -> str:
        """The statements that give a server these records."""
        return daybook.load(records) + (wiki.load(records) if self._variant.wiki else "")

    def _enrol(self, name: str, pepper: str) -> Account:
        password, email, hashed = draw_login(name, pepper, self._stream)
        self.users.append((len(self.users) + 1, name, email, hashed))
        return Account(id=len(self.users), name=name, password=password)

    def _now(self) -> int:
        self._time += self._stream.between(200, 4000)
        return self._time

    def _prehistory(self, accounts: Collection[Account]) -> None:
        stream, variant = self._stream, self._variant
        self._daybook.fill(_DAYS_BEFORE * stream.between(*variant.notes))
        owners = iter(self._daybook.owners)
        for _ in range(_DAYS_BEFORE * stream.between(*variant.files)):
            owner = next(owners, None)
            self._apply(self._store(*self._daybook.upload(self._now(), owner)))
        if variant.wiki:
            for account in accounts:
                self._wiki.enrol(account.name.capitalize(), account.password)
            for _ in range(stream.between(9, 12)):
                self._apply(*self._wiki.edit(self._now()))
        users = ", ".join(f"({literals(*row[1:])})" for row in self.users)
        self.script.run(
            0,
            f"INSERT INTO users (name, email, password) VALUES {users};",
            f"BEGIN; {self.load(self._sound)} COMMIT;",
            *(f"SELECT setval('{t}_id_seq', {n});" for t, n in self._daybook.last_ids.items()),
        )
        self._back_up()
        self._archive({})

    def _troubles(self) -> None:
        stream, has = self._stream, self._has
        gap = stream.between(0, _SPELLS - 2) if "wal_gap" in has else None
        failover = stream.between(1, _SPELLS - 1) if "failover" in has else None
        whole = [spell for spell in range(_SPELLS) if spell != gap]
        rehearsal = stream.choice(whole) if "rehearsal" in has else None
        backup = stream.choice(whole)
        agendas = _Agendas([self._routine() for _ in range(_SPELLS)], stream)
        self._plan_bulk_mistakes(agendas, gap)
        self._plan_small_mistakes(agendas, gap)
        if self._variant.wiki:
            self._plan_wiki_mistakes(agendas)
        for spell, agenda in enumerate(agendas.spells):
            if spell == failover:
                self._fail_over()
            saved = {} if spell == failover else dict(self._volume)
            self._begin_spell()
            if spell == gap:
                self._lose_wal(agenda)
            elif spell == rehearsal:
                self._rehearse(agenda)
            else:
                self._work(agenda)
            if spell in (gap, backup):
                self._back_up()
            self.script.steps.append("release")
            if spell == _SPELLS - 1 and "upload_skew" in has:
                self._outlive_wal()
            self._archive(saved)

    def _plan_bulk_mistakes(self, agendas: _Agendas, gap: int | None) -> None:
        stream, book = self._stream, self._daybook
        first, *others = mistakes.BULK
        agendas.add(gap, partial(self._mistake, first))
        count = stream.between(*self._variant.mistakes) - 1
        if "wrong_owner" in self._has:
            others.remove("refile")
            count -= 1
            refile = partial(self._mistake, "refile")
            agendas.add(None, refile, book.wrong_gift, *[book.foreign_request] * 3)
        for kind in stream.sample(others, count):
            agendas.add(None, partial(self._mistake, kind))
        if "migration" in self._has:
            agendas.add(None, self._migrate)
        if "trigger" in self._has:
            agendas.add(gap, self._hands.trigger)

    def _plan_small_mistakes(self, agendas: _Agendas, gap: int | None) -> None:
        stream, hands, has = self._stream, self._hands, self._has
        if "piecemeal" in has:
            agendas.add(gap, partial(hands.piecemeal, is_in_heap=gap is not None))
        strays = stream.between(0, _SPELLS - 1) if "stray_edits" in has else None
        for spell in range(_SPELLS):
            # Whoever was away in the morning may log in later, and work like the others.
            late = [self._daybook.log_in] * stream.chance(0.7)
            agendas.add(spell, *[hands.stray_edit] * 3 * (spell == strays), *late)
        for _ in range(2 * ("lookalikes" in has)):
            agendas.add_anywhere(hands.lookalike)
        for _ in range(2 * ("unissued_ids" in has)):
            agendas.add_anywhere(hands.unissued_id)

    def _plan_wiki_mistakes(self, agendas: _Agendas) -> None:
        editing = self._wiki
        agendas.add(None, editing.mistake)
        agendas.add_anywhere(editing.administer_by_hand)
        if "wiki_rights" in self._has:
            agendas.add_anywhere(editing.promotion, *[partial(self._timed, editing.usurp)] * 3)
        if "null_edits" in self._has:
            agendas.add_anywhere(editing.overwrite, *[partial(self._timed, editing.retype)] * 2)

    def _routine(self, *, replaces: bool = True, passwords: bool = True) -> list[_Action]:
        """What users do in one spell."""
        stream, book, has = self._stream, self._daybook, self._has
        actions: list[_Action] = [book.plain_request] * stream.between(*self._variant.requests)
        actions += [book.rolled_back] * stream.between(0, 1)
        actions += [book.folder_request] * stream.between(1, 2) * ("folder_requests" in has)
        actions += [book.derived_write] * stream.between(2, 3) * ("derived_writes" in has)
        actions.append(lambda: [self._store(*book.upload(self._now()))])
        if replaces and "upload_skew" in has:
            replacing: list[_Action] = [lambda: [self._store(*book.replacement(self._now()))]]
            actions += replacing * stream.choice((0, 1, 2, 2))
        if self._variant.wiki:
            editing = self._wiki
            ways = [editing.edit, editing.edit, editing.administer]
            ways += [editing.new_password] * stream.between(0, 1) * passwords
            actions += [partial(self._timed, way) for way in ways]
        return stream.shuffled(actions)

    def _timed(self, action: Callable[[int], Iterable[Change]]) -> Iterable[Change]:
        return action(self._now())

    def _mistake(self, kind: str) -> Iterator[Change]:
        yield from self._hands.bulk(kind)
        self._has_erred = True

    def _migrate(self) -> list[Change]:
        changes, again = self._hands.migration(self.offset)
        self._resumed.append(Change("", nothing, nothing, {"migration": again}))
        return changes

    def _store(self, file: File, change: Change) -> Change:
        self._write(file.key, file.stored)
        return change

    def _write(self, key: str, time: int) -> None:
        self._volume[key] = (time, self._stream.bytes(self._stream.between(200, 4000)))

    def _apply(self, change: Change) -> None:
        change.actual(self._actual)
        change.sound(self._sound)

    def _work(self, agenda: Iterable[_Action], server: int | None = None) -> list[Change]:
        first = len(self.changes)
        for action in agenda:
            for change in action():
                self._apply(change)
                if self._has_erred:
                    change.misread["late_writes"] = nothing
                self.changes.append(change)
                self.script.run(server or self.server, f"BEGIN; {change.sql} COMMIT;")
        return self.changes[first:]

    def _begin_spell(self) -> None:
        tables = ["notes", "files", "sessions", "migrations"]
        tables += [f"mediawiki.{name}" for name in wiki.CHANGED_TABLES] * self._variant.wiki
        self.script.run(self.server, f"VACUUM {', '.join(tables)};")
        self.script.steps.append(f"hold {self.server}")
        self._work([self._daybook.morning])

    def _back_up(self) -> None:
        self.script.steps.append(f"back_up {self.server} {self._backups}")
        self._backups += 1

    def _archive(self, saved: dict[str, tuple[int, bytes]]) -> None:
        """What the volume has beyond that which was saved before."""
        new = {key: each for key, each in self._volume.items() if saved.get(key) != each}
        contents = {key: data for key, (_, data) in new.items()}
        self.archives.append(Archive(not saved, contents, {k: t for k, (t, _) in new.items()}))

    def _copy_server(self) -> int:
        if self._variant.wiki:
            self.script.run(self.server, wiki.SETTLE_SEQUENCES)
        self.script.steps.append(f"copy {self.server} {self._servers}")
        self._servers += 1
        return self._servers - 1

    def _lose_wal(self, agenda: list[_Action]) -> None:
        """The spell's WAL never reaches the archive. Its rows survive in the next base backup."""
        self.script.run(self.server, "SELECT pg_switch_wal();", _MARK)
        before = self._sound.copy()
        changes = self._work(agenda)
        self.script.run(self.server, _MARK)
        # Who looks only at live rows takes the deleted ones from before the gap.
        unseen = self._sound.notes.keys() - self._actual.notes.keys()
        is_migrating = any("migrations VALUES" in change.sql for change in changes)
        shift = self.offset * is_migrating

        def overlook(records: Records) -> None:
            for number in unseen:
                del records.notes[number]
                if note := before.notes.get(number):
                    records.notes[number] = note._replace(due=note.due and note.due - shift)

        self.changes.append(Change("", nothing, nothing, {"wal_gap": overlook}))

    def _fail_over(self) -> None:
        """A standby falls behind, and takes over without the last writes and uploads."""
        standby, actual, volume = self._copy_server(), self._actual.copy(), dict(self._volume)
        ids = dict(self._daybook.last_ids)
        self._begin_spell()
        # With a password that was lost, later logins would have failed on a sound server.
        for change in self._work(self._routine(passwords=False)):
            change.misread["failover"] = nothing
        self._archive(volume)
        self.script.steps += ["release", f"stop {self.server}", f"start {standby}"]
        self.server, self._volume = standby, volume
        self._actual.reset(actual)
        for table, last in self._daybook.last_ids.items():
            self._daybook.last_ids[table] = max(last, ids[table] + _LOGGED_AHEAD)

    def _rehearse(self, agenda: list[_Action]) -> None:
        """In the middle of the spell, people try out a copy that was made at its start."""
        copy, copied = self._copy_server(), (self._actual.copy(), self._sound.copy())
        copied_ids, middle = dict(self._daybook.last_ids), len(agenda) // 2
        self._work(agenda[:middle])
        kept, kept_ids = (self._actual.copy(), self._sound.copy()), dict(self._daybook.last_ids)
        self._switch_to(*copied, copied_ids)
        self.script.steps.append(f"start {copy}")
        # It shares the volume, where a replaced file would be lost for good.
        for change in self._work(self._routine(replaces=False), copy):
            change.sound, change.misread = nothing, {"rehearsal": change.sound}
        self.script.steps.append(f"stop {copy}")
        self._switch_to(*kept, kept_ids)
        self._work(agenda[middle:])

    def _switch_to(self, actual: Records, sound: Records, last_ids: dict[str, int]) -> None:
        self._actual.reset(actual)
        self._sound.reset(sound)
        self._daybook.last_ids = last_ids

    def _outlive_wal(self) -> None:
        """The last archive has uploads whose transactions were lost with the server."""
        archived = {(key, time) for each in self.archives for key, time in each.times.items()}
        files = self._sound.files.values()
        safe = [f.key for f in files if (f.key, f.stored) in archived and f.key in self._volume]
        for key in (*self._stream.sample(safe, 2), self._stream.token(32)):
            self._write(key, self._now())
