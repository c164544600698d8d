"""What users and administrators do to the wiki, as statements on the tables of MediaWiki 1.39."""

import base64
import hashlib
import zlib
from collections.abc import Iterator, Sequence

from degenbench.kit import Stream
from degenbench_kits.service.generate.history import THINGS, draw_text
from degenbench_kits.service.generate.records import (
    WIKI_TESTER,
    Change,
    Editor,
    Effect,
    Records,
    Revision,
    literals,
    nothing,
)
from degenbench_kits.service.shared.machine import MEDIAWIKI

CHANGED_TABLES = ("page", "revision", "content", "text", '"user"', "user_groups")
SETTLE_SEQUENCES = """
SELECT setval(format('%I.%I', schemaname, sequencename), last_value) FROM pg_sequences
WHERE schemaname = 'mediawiki' AND last_value IS NOT NULL;
"""
"""A standby's sequences run ahead of its primary's. After this, both give out the same ids."""

_GROUPS = ("bureaucrat", "interface-admin", "suppress", "sysop")
_KINDS = ("checklist", "contacts", "costs", "history", "how-to", "plan")
_SUMMARIES = ("update", "typo", "after the meeting", "new figures", "tidy up", "")
_ROUNDS = 1000
# By MediaWiki's defaults, only these groups have the rights `userrights` and `deleterevision`.
_POWERS = ("bureaucrat", "suppress")

_Way = tuple[str, Effect, tuple[str, str, int, str, str]]
"""A statement, its effect, and the type, action, namespace, title and parameters to be logged."""


def founding() -> str:
    """The statements that make the wiki's tables, for its role."""
    scripts = (MEDIAWIKI / f"maintenance/postgres/{n}.sql" for n in ("tables-generated", "tables"))
    return "\n".join(
        [
            "CREATE SCHEMA mediawiki AUTHORIZATION wiki;",
            "SET ROLE wiki; SET search_path = mediawiki;",
            *(path.read_text(encoding="utf-8") for path in scripts),
            "INSERT INTO slot_roles (role_name) VALUES ('main');",
            "INSERT INTO content_models (model_name) VALUES ('wikitext');",
            "INSERT INTO site_stats VALUES (1, 0, 0, 0, 0, 0, 0);",
            "COMMIT; RESET ROLE; RESET search_path;",
        ]
    )


def load(records: Records) -> str:
    """The statements that give the wiki's tables these pages and accounts."""
    statements = [
        "TRUNCATE page, revision, revision_comment_temp, slots, content, text, comment, actor, "
        '"user", user_groups RESTART IDENTITY;'
    ]
    for name, (password, groups) in records.editors.items():
        statements += [
            'INSERT INTO "user" (user_name, user_password, user_newpassword, user_email, '
            f"user_touched, user_token, user_editcount) VALUES ({literals(name, password, '', '')},"
            f" '2025-01-01Z', md5({literals(password)}), 0);",
            f"INSERT INTO actor (actor_user, actor_name) VALUES (lastval(), '{name}');",
            *(_membership(name, group, is_added=True) for group in sorted(groups)),
        ]
    titles = set()
    for time, revision in sorted(records.revisions.items()):
        statements.append(_saving(time, revision, is_new=revision.title not in titles))
        titles.add(revision.title)
    return _in_schema(" ".join(statements))


def hash_password(password: str, stream: Stream) -> str:
    """As MediaWiki stores it."""
    salt = stream.bytes(16)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    encoded = (base64.b64encode(each).decode() for each in (salt, digest))
    return ":pbkdf2:sha512:{}:64:{}:{}".format(_ROUNDS, *encoded)


def _in_schema(statements: str) -> str:
    return f"SET search_path = mediawiki; {statements} RESET search_path;"


def _base36_sha1(text: str) -> str:
    number = int.from_bytes(hashlib.sha1(text.encode()).digest(), "big")
    return "".join(
        "0123456789abcdefghijklmnopqrstuvwxyz"[number // 36**n % 36] for n in range(30, -1, -1)
    )


def _comment(text: str) -> str:
    check = (zlib.crc32(text.encode()) ^ 1 << 31) - (1 << 31)
    return f"INSERT INTO comment (comment_hash, comment_text) VALUES ({literals(check, text)});"


def _actor(name: str) -> str:
    return f"(SELECT actor_id FROM actor WHERE actor_name = '{name}')"


def _saving(time: int, revision: Revision, *, is_new: bool) -> str:
    title, author, summary, text, hidden = revision
    size, digest, when = len(text.encode()), _base36_sha1(text), f"to_timestamp({time})"
    number, page = "currval('revision_rev_id_seq')", f"page_title = {literals(title)}"
    creation = (
        "INSERT INTO page (page_namespace, page_title, page_random, page_touched, page_latest, "
        f"page_len, page_content_model) VALUES (0, {literals(title)}, random(), {when}, 0, 0, "
        "'wikitext');"
    )
    return (
        f"{creation * is_new} {_comment(summary)} "
        f"INSERT INTO text (old_text, old_flags) VALUES ({literals(text)}, 'utf-8'); "
        f"INSERT INTO content VALUES (DEFAULT, {size}, '{digest}', 1, "
        "'tt:' || currval('text_old_id_seq')); "
        f"INSERT INTO revision SELECT nextval('revision_rev_id_seq'), page_id, 0, "
        f"{_actor(author)}, {when}, 0, {hidden}, {size}, page_latest, '{digest}' "
        f"FROM page WHERE {page}; "
        f"INSERT INTO revision_comment_temp VALUES ({number}, currval('comment_comment_id_seq')); "
        f"INSERT INTO slots VALUES ({number}, 1, currval('content_content_id_seq'), {number}); "
        f"UPDATE page SET page_latest = {number}, page_len = {size}, page_touched = {when}, "
        f"page_is_new = {int(is_new)} WHERE {page};"
    )


def _membership(name: str, group: str, *, is_added: bool) -> str:
    user = f"(SELECT user_id FROM \"user\" WHERE user_name = '{name}')"
    if is_added:
        return f"INSERT INTO user_groups VALUES ({user}, '{group}');"
    return f"DELETE FROM user_groups WHERE ug_user = {user} AND ug_group = '{group}';"


def _hiding(time: int, hidden: int) -> Effect:
    def effect(records: Records) -> None:
        if time in records.revisions:
            records.revisions[time] = records.revisions[time]._replace(hidden=hidden)

    return effect


def _granting(name: str, group: str, *, is_added: bool) -> Effect:
    def effect(records: Records) -> None:
        groups = records.editors[name].groups
        groups = groups | {group} if is_added else groups - {group}
        records.editors[name] = records.editors[name]._replace(groups=groups)

    return effect


class Editing:
    """Draws transactions for a server that has `actual` and should have `sound`.

    The first of `names` is an administrator. The last never changes their password.
    """

    def __init__(
        self, actual: Records, sound: Records, names: Sequence[str], stream: Stream
    ) -> None:
        self.actual, self.sound = actual, sound
        self._names, self._stream = names, stream
        titles = [f"{thing.capitalize()} {kind}" for thing in THINGS for kind in _KINDS]
        self._unused = stream.shuffled(title.replace(" ", "_") for title in titles)

    def enrol(self, name: str, password: str) -> None:
        """Put in an account that there was before the oldest backup."""
        groups = (
            _GROUPS if name == self._names[0] else self._stream.sample(_GROUPS, name != WIKI_TESTER)
        )
        editor = Editor(hash_password(password, self._stream), frozenset(groups))
        self.actual.editors[name] = self.sound.editors[name] = editor

    def edit(self, time: int) -> Iterator[Change]:
        """A page is saved with a text that is all new, or is reverted to an earlier one."""
        stream, actual = self._stream, self.actual.texts()
        is_new = len(actual) < 4 or stream.chance(0.25)
        title = self._unused.pop() if is_new else stream.choice(list(actual))
        current = (actual.get(title), self.sound.texts().get(title))
        old = (self.actual.revisions[each] for each in self._old())
        earlier = [
            r.text for r in old if r.title == title and not r.hidden and r.text not in current
        ]
        is_revert = earlier and stream.chance(0.3)
        text = stream.choice(earlier) if is_revert else draw_text(stream.choice(THINGS), stream)
        yield self._save(time, title, text)

    def retype(self, time: int) -> Iterator[Change]:
        """A user gives a damaged page the text that it should have had all along."""
        actual, sound = self.actual.texts(), self.sound.texts()
        if damaged := [title for title in actual if actual[title] != sound[title]]:
            title = self._stream.choice(damaged)
            yield self._save(time, title, sound[title])

    def administer(self, time: int) -> Iterator[Change]:
        """A user who has the right on either server changes groups, or hides a revision."""
        power = self._stream.choice(_POWERS)
        entitled = [
            n for n in self._holders(self.actual, power) if n in self._holders(self.sound, power)
        ]
        yield from self._exercise(power, self._stream.choice(entitled), time)

    def administer_by_hand(self) -> Iterator[Change]:
        """The same by SQL, which leaves nothing in the log."""
        for sql, effect, _ in self._ways(self._stream.choice(_POWERS)):
            yield Change(_in_schema(sql), effect, nothing, {"wiki": effect})

    def promotion(self) -> Iterator[Change]:
        """A user is put in a powerful group by hand."""
        lacking = [
            (name, power)
            for name in self._names
            for power in _POWERS
            if name not in self._holders(self.actual, power) + self._holders(self.sound, power)
        ]
        for name, power in self._stream.sample(lacking, min(len(lacking), 1)):
            effect = _granting(name, power, is_added=True)
            sql = _in_schema(_membership(name, power, is_added=True))
            yield Change(sql, effect, nothing, {"wiki": effect})

    def usurp(self, time: int) -> Iterator[Change]:
        """A user makes use of a right that they would not have had."""
        usurped = [
            (power, name)
            for power in _POWERS
            for name in self._holders(self.actual, power)
            if name not in self._holders(self.sound, power)
        ]
        if usurped:
            yield from self._exercise(*self._stream.choice(usurped), time)

    def new_password(self, time: int) -> Iterator[Change]:
        """A user changes theirs."""
        name = self._stream.choice(self._names[:-1])
        hashed = hash_password(self._stream.token(20), self._stream)

        def effect(records: Records) -> None:
            records.editors[name] = records.editors[name]._replace(password=hashed)

        sql = (
            f"UPDATE \"user\" SET user_password = '{hashed}', user_token = md5('{hashed}'), "
            f"user_touched = to_timestamp({time}) WHERE user_name = '{name}';"
        )
        yield Change(_in_schema(sql), effect, effect)

    def mistake(self) -> Iterator[Change]:
        """Old revisions are deleted by hand, or a word is replaced in their texts."""
        old = self._old()
        times = self._stream.sample(old, min(len(old), self._stream.between(2, 4)))
        if self._stream.chance(0.5):
            yield from self._rewriting(times)
        elif times:

            def effect(records: Records) -> None:
                for time in times:
                    records.revisions.pop(time, None)

            chosen = ", ".join(f"to_timestamp({time})" for time in times)
            sql = _in_schema(f"DELETE FROM revision WHERE rev_timestamp IN ({chosen});")
            yield Change(sql, effect, nothing, {"wiki": effect})

    def overwrite(self) -> Iterator[Change]:
        """A word is replaced by hand in the current texts of some pages."""
        sound = self.sound.latest().values()
        current = [time for time in self.actual.latest().values() if time in sound]
        yield from self._rewriting(self._stream.sample(current, min(len(current), 3)))

    def _rewriting(self, times: Sequence[int]) -> Iterator[Change]:
        """The digests are set too, or MediaWiki would go on taking the texts for the old ones."""
        texts = {time: self.actual.revisions[time].text.replace("The ", "Our ") for time in times}

        def effect(records: Records) -> None:
            for time in records.revisions.keys() & texts:
                records.revisions[time] = records.revisions[time]._replace(text=texts[time])

        statements = []
        for time, text in texts.items():
            digest, chosen = _base36_sha1(text), f"rev_timestamp = to_timestamp({time})"
            slot = f"{chosen} AND slot_revision_id = rev_id AND content_id = slot_content_id"
            statements += [
                f"UPDATE text SET old_text = {literals(text)} FROM revision, slots, content "
                f"WHERE {slot} AND content_address = 'tt:' || old_id;",
                f"UPDATE content SET content_sha1 = '{digest}' FROM revision, slots WHERE {slot};",
                f"UPDATE revision SET rev_sha1 = '{digest}' WHERE {chosen};",
            ]
        if statements:
            yield Change(_in_schema(" ".join(statements)), effect, nothing, {"wiki": effect})

    def _save(self, time: int, title: str, text: str) -> Change:
        author, summary = self._stream.choice(self._names), self._stream.choice(_SUMMARIES)
        revision = Revision(title, author, summary, text)

        def add(records: Records) -> None:
            records.revisions[time] = revision

        def effect(records: Records) -> None:
            # Saving the text that a page has is a null edit, which makes no revision.
            if records.texts().get(title) != text:
                add(records)

        sql = _saving(time, revision, is_new=title not in self.actual.latest())
        return Change(_in_schema(sql), add, effect, {"null_edits": add})

    @staticmethod
    def _holders(records: Records, group: str) -> list[str]:
        return [name for name, editor in records.editors.items() if group in editor.groups]

    def _ways(self, power: str) -> Iterator[_Way]:
        return self._rights() if power == "bureaucrat" else self._visibility()

    def _exercise(self, power: str, name: str, time: int) -> Iterator[Change]:
        if not (way := next(self._ways(power), None)):
            return
        sql, granted, (kind, action, namespace, title, parameters) = way

        def effect(records: Records) -> None:
            if power in records.editors[name].groups:
                granted(records)

        sql += (
            f"{_comment('')} INSERT INTO logging (log_type, log_action, log_namespace, log_title, "
            "log_params, log_timestamp, log_actor, log_comment_id, log_page) VALUES "
            f"({literals(kind, action, namespace, title)}, {parameters}, to_timestamp({time}), "
            f"{_actor(name)}, currval('comment_comment_id_seq'), 0);"
        )
        yield Change(_in_schema(sql), granted, effect, {"wiki_rights": granted})

    def _old(self) -> list[int]:
        """The revisions that are as they should be, and on neither server a page's current one."""
        current = {*self.actual.latest().values(), *self.sound.latest().values()}
        return [
            time
            for time, revision in self.actual.revisions.items()
            if time not in current and self.sound.revisions.get(time) == revision
        ]

    def _rights(self) -> Iterator[_Way]:
        name = self._stream.choice(self._names[1:])
        before = self.actual.editors[name].groups
        agreed = sorted(set(_GROUPS) - (before ^ self.sound.editors[name].groups))
        group = self._stream.choice(agreed or _GROUPS)
        is_added = group not in before
        effect = _granting(name, group, is_added=is_added)
        # The log's oldest form, which MediaWiki still reads: the groups before and after.
        told = "\n".join(", ".join(sorted(groups)) for groups in (before, before ^ {group}))
        entry = ("rights", "rights", 2, name, literals(told))
        yield _membership(name, group, is_added=is_added), effect, entry

    def _visibility(self) -> Iterator[_Way]:
        for time in self._stream.sample(old := self._old(), min(len(old), 1)):
            title, *_, before = self.actual.revisions[time]
            where = f"WHERE rev_timestamp = to_timestamp({time})"
            fields = literals(f"\nofield={before}\nnfield={1 - before}")
            told = f"(SELECT 'revision' || chr(10) || rev_id || {fields} FROM revision {where})"
            sql = f"UPDATE revision SET rev_deleted = {1 - before} {where};"
            yield sql, _hiding(time, 1 - before), ("delete", "revision", 0, title, told)
