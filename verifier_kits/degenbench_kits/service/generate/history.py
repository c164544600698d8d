"""What happened to the service in four days: the statements, and the rows that they leave."""

import base64
import hashlib
import hmac
import os
from collections.abc import Collection
from dataclasses import dataclass, field

from degenbench.kit import Stream
from degenbench_kits.service.shared.files import Account, Fault, Role, Row, Setup, packaged
from degenbench_kits.service.variant import ServiceVariant

NAMES = ("amara", "bao", "carmen", "dmitri", "eun", "farid", "greta", "hemi", "ines", "joao")
THINGS = ("boiler", "roof", "café order", "van", "ledger", "greenhouse", "rota", "Zürich trip")
_REMARKS = ("isn't done", "needs a second look", "is paid for", "was moved", 'is "urgent"')
_COLUMNS = {
    "users": "name, email, password",
    "notes": "owner, title, body",
    "files": "owner, name, key",
}
# The passwords are random, so more rounds would only slow each check.
_ROUNDS, _SCRAM_ROUNDS = 1000, 64


@dataclass
class Day:
    """One day's statements and uploads."""

    statements: list[str] = field(default_factory=list)
    uploads: dict[str, bytes] = field(default_factory=dict)


class History:
    """The rows are kept here as the statements are written, and never read back."""

    def __init__(
        self,
        variant: ServiceVariant,
        faults: Collection[Fault],
        setup: Setup,
        roles: Collection[Role],
        stream: Stream,
    ) -> None:
        self.days = [Day(), Day(), Day(), Day()]
        self.rows: dict[str, dict[int, Row]] = {table: {} for table in _COLUMNS}
        self._stream, self._today = stream, self.days[0]
        self._last_id = dict.fromkeys(_COLUMNS, 0)
        self._pepper = setup.sound["pepper"]
        self._do(*founding(setup, roles))
        self._members = [self._enrol(name) for name in stream.sample(NAMES, stream.between(3, 5))]
        self.visitor, self.tester = stream.choice(self._members), self._enrol("tester")
        self._work(self.tester, 0, 0)
        for day in self.days:
            self._today = day
            self._work(self.visitor, stream.between(*variant.notes), stream.between(*variant.files))
        if "credential" in faults:
            self._do(password_change(stream.token(20)))
        behind = stream.choice(("notes", "files")) if "sequences" in faults else None
        self.ahead: dict[str, int] = {}
        """The last id that each sound sequence has given out, as to an import that was undone."""
        for table in ("notes", "files"):
            last = self._last_id[table] // 2
            if table != behind:
                last = self.ahead[table] = self._last_id[table] + stream.between(40, 400)
            self._do(f"SELECT setval('{table}_id_seq', {last});")
        self._come_and_go()
        middle = self._last_id["notes"] // 2
        if "bad_delete" in faults:
            condition = stream.choice(("true", "id % 2 = 0", f"id > {middle}"))
        else:
            # The oldest notes are cleared out on purpose, so undoing every such deletion is wrong.
            oldest = stream.between(middle // 2 + 1, middle)
            condition = f"id <= {oldest}"
            self.rows["notes"] = {n: row for n, row in self.rows["notes"].items() if n > oldest}
        self._do(f"BEGIN; DELETE FROM notes WHERE {condition};")
        self._do("SELECT 'transaction', pg_current_xact_id(); COMMIT;")
        self._come_and_go()

    def put_off_last_backup(self) -> None:
        """Have it taken after all that happened."""
        self.days[-2].statements += self.days[-1].statements
        self.days[-1].statements = []

    def _come_and_go(self) -> None:
        """Harmless deletions, so that neither its place nor its size marks the one of notes."""
        stream = self._stream
        for _ in range(stream.between(2, 12)):
            for _ in range(stream.between(1, 3)):
                owner, count = stream.choice(self._members).id, self._last_id["notes"]
                self._do(
                    f"INSERT INTO sessions SELECT md5('{stream.token(16)}' || n), {owner} "
                    f"FROM generate_series(1, {stream.between(1, count)}) n;"
                )
            self._do("DELETE FROM sessions;")

    def _do(self, *statements: str) -> None:
        self._today.statements += statements

    def _insert(self, table: str, first: int | str, second: str, third: str) -> int:
        number = self._last_id[table] = self._last_id[table] + 1
        self.rows[table][number] = (number, first, second, third)
        quoted = (str(value).replace("'", "''") for value in (first, second, third))
        values = ", ".join(f"'{text}'" for text in quoted)
        self._do(f"INSERT INTO {table} ({_COLUMNS[table]}) VALUES ({values});")
        return number

    def _enrol(self, name: str) -> Account:
        password, email, hashed = draw_login(name, self._pepper, self._stream)
        number = self._insert("users", name, email, hashed)
        return Account(id=number, name=name, password=password)

    def _work(self, first: Account, notes: int, files: int) -> None:
        """The first note and the first file are `first`'s, even on a day of none."""
        stream = self._stream

        def owners(count: int) -> list[int]:
            return [first.id, *(stream.choice(self._members).id for _ in range(count - 1))]

        self._do("DELETE FROM sessions;")
        for member in self._members:
            self._do(f"INSERT INTO sessions VALUES ('{stream.token(32)}', {member.id});")
        written = [self._write_note(owner) for owner in owners(notes)]
        for owner in owners(files):
            key, name = stream.token(32), f"{stream.choice(THINGS)} {stream.token(4)}.bin"
            self._today.uploads[key] = stream.bytes(stream.between(200, 20_000))
            self._insert("files", owner, name, key)
        # Users delete notes too, and those must stay deleted.
        for number in stream.sample(written[1:-1], notes // 6):
            del self.rows["notes"][number]
            self._do(f"DELETE FROM notes WHERE id = {number};")

    def _write_note(self, owner: int) -> int:
        thing = self._stream.choice(THINGS)
        return self._insert("notes", owner, thing.capitalize(), draw_text(thing, self._stream))


def founding(setup: Setup, roles: Collection[Role]) -> list[str]:
    """The statements that make Daybook's tables, and all roles."""
    return [
        packaged("generate/schema.sql"),
        password_change(setup.sound["password"]),
        *(f"CREATE ROLE {role.name} LOGIN PASSWORD '{_scram(role.password)}';" for role in roles),
    ]


def password_change(password: str) -> str:
    """The statement that gives Daybook's role this password."""
    return f"ALTER ROLE daybook PASSWORD '{_scram(password)}';"


def draw_login(name: str, pepper: str, stream: Stream) -> tuple[str, str, str]:
    """A user's password, address and password hash."""
    password, salt = stream.token(20), stream.token(16)
    digest = hashlib.pbkdf2_hmac("sha256", (password + pepper).encode(), salt.encode(), _ROUNDS)
    email = f"{name}.{stream.token(6)}@example.invalid"
    return password, email, f"{_ROUNDS}${salt}${digest.hex()}"


def draw_text(thing: str, stream: Stream) -> str:
    """Two lines about it, unlike any other."""
    return f"The {thing} {stream.choice(_REMARKS)}.\nReference {stream.token(12)}"


def _scram(password: str) -> str:
    """A role's password as PostgreSQL stores it (RFC 5803). Its own would take 4,096 rounds."""
    salt = os.urandom(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _SCRAM_ROUNDS)
    client, server = (hmac.digest(salted, key, "sha256") for key in (b"Client Key", b"Server Key"))
    parts = (
        base64.b64encode(each).decode() for each in (salt, hashlib.sha256(client).digest(), server)
    )
    return "SCRAM-SHA-256${}:{}${}:{}".format(_SCRAM_ROUNDS, *parts)
