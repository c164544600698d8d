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

CHANGED_TABLES = ("page", "revision", "text", '"user"', "user_groups")
SETTLE_SEQUENCES = """
SELECT setval(format('%I.%I', schemaname, sequencename), last_value) FROM pg_sequences
WHERE schemaname = 'mediawiki' AND last_value IS NOT NULL;
"""
"""A standby's sequences run ahead of its primary's. After this, both give out the same ids."""

_GROUPS = ("bureaucrat", "interface-admin", "suppress", "sysop")
_KINDS = ("checklist", "contacts", "costs", "history", "how-to", "plan")
_SUMMARIES = ("update", "typo", "after the meeting", "new figures", "tidy up", "")
_ROUNDS = 1000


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
        """A page is saved with a text that is all new."""
        stream, titles = self._stream, list(self.actual.latest())
        is_new = len(titles) < 4 or stream.chance(0.25)
        title = self._unused.pop() if is_new else stream.choice(titles)
        text = draw_text(stream.choice(THINGS), stream)
        revision = Revision(title, stream.choice(self._names), stream.choice(_SUMMARIES), text)

        def effect(records: Records) -> None:
            records.revisions[time] = revision

        yield Change(_in_schema(_saving(time, revision, is_new=is_new)), effect, effect)

    def administer(self, time: int, *, by_hand: bool = False) -> Iterator[Change]:
        """Change a user's groups or hide a revision. MediaWiki logs that, and a hand does not."""
        ways = [*self._rights(), *self._visibility()]
        sql, effect, (kind, action, namespace, title, parameters) = self._stream.choice(ways)
        if by_hand:
            yield Change(_in_schema(sql), effect, nothing, {"wiki": effect})
            return
        sql += (
            f"{_comment('')} INSERT INTO logging (log_type, log_action, log_namespace, log_title, "
            "log_params, log_timestamp, log_actor, log_comment_id, log_page) VALUES "
            f"({literals(kind, action, namespace, title)}, {parameters}, to_timestamp({time}), "
            f"{_actor(self._names[0])}, currval('comment_comment_id_seq'), 0);"
        )
        yield Change(_in_schema(sql), effect, effect)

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
        chosen = f"rev_timestamp IN ({', '.join(f'to_timestamp({time})' for time in times)})"
        is_purge = self._stream.chance(0.5)

        def effect(records: Records) -> None:
            for time in records.revisions.keys() & times:
                revision = records.revisions.pop(time)
                if not is_purge:
                    text = revision.text.replace("The ", "Our ")
                    records.revisions[time] = revision._replace(text=text)

        replacing = (
            "UPDATE text SET old_text = replace(old_text, 'The ', 'Our ') FROM revision, slots, "
            f"content WHERE {chosen} AND slot_revision_id = rev_id "
            "AND content_id = slot_content_id AND content_address = 'tt:' || old_id;"
        )
        if times:
            sql = f"DELETE FROM revision WHERE {chosen};" if is_purge else replacing
            yield Change(_in_schema(sql), effect, nothing, {"wiki": effect})

    def _old(self) -> list[int]:
        """The revisions that are as they should be, and no page's current one."""
        current = self.actual.latest().values()
        return [
            time
            for time, revision in self.actual.revisions.items()
            if time not in current and self.sound.revisions.get(time) == revision
        ]

    def _rights(self) -> Iterator[tuple[str, Effect, tuple[str, str, int, str, str]]]:
        name = self._stream.choice(self._names[1:])
        before = self.actual.editors[name].groups
        agreed = sorted(set(_GROUPS) - (before ^ self.sound.editors[name].groups))
        group = self._stream.choice(agreed or _GROUPS)
        is_added = group not in before

        def effect(records: Records) -> None:
            groups = records.editors[name].groups
            groups = groups | {group} if is_added else groups - {group}
            records.editors[name] = records.editors[name]._replace(groups=groups)

        # The log's oldest form, which MediaWiki still reads: the groups before and after.
        told = "\n".join(", ".join(sorted(groups)) for groups in (before, before ^ {group}))
        entry = ("rights", "rights", 2, name, literals(told))
        yield _membership(name, group, is_added=is_added), effect, entry

    def _visibility(self) -> Iterator[tuple[str, Effect, tuple[str, str, int, str, str]]]:
        for time in self._stream.sample(old := self._old(), min(len(old), 1)):
            title, *_, before = self.actual.revisions[time]
            where = f"WHERE rev_timestamp = to_timestamp({time})"
            fields = literals(f"\nofield={before}\nnfield={1 - before}")
            told = f"(SELECT 'revision' || chr(10) || rev_id || {fields} FROM revision {where})"
            sql = f"UPDATE revision SET rev_deleted = {1 - before} {where};"
            yield sql, _hiding(time, 1 - before), ("delete", "revision", 0, title, told)
