"""Worked questions on who may read and change what in PostgreSQL."""

from collections.abc import Callable
from dataclasses import dataclass

from degenbench.kit import Puzzle, Stream, fenced

_ROLES = ("a", "b", "c", "d", "e")


@dataclass
class _Table:
    owner: str
    grants: dict[tuple[str, str], bool]
    """Whether SELECT came with the grant option, by grantor and grantee."""

    def holders(self) -> set[str]:
        """Those who may grant."""
        return {self.owner, *(to for (_, to), has_option in self.grants.items() if has_option)}

    def grant(self, by: str, to: str, has_option: bool) -> None:
        if by in self.holders():
            self.grants[by, to] = has_option or self.grants.get((by, to), False)

    def revoke(self, by: str, to: str, is_only_option: bool, is_cascading: bool) -> None:
        before = dict(self.grants)
        if self.grants.pop((by, to), None) is not None and is_only_option:
            self.grants[by, to] = False
        while orphans := [pair for pair in self.grants if pair[0] not in self.holders()]:
            if not is_cascading:
                self.grants = before
                return
            del self.grants[orphans[0]]


def _default_privileges(stream: Stream, lines: list[str]) -> dict[str, _Table]:
    """Those of a schema add to the global ones, and cannot take any of them away."""
    defaults: dict[tuple[str, str], bool] = {}
    for _ in range(7):
        scope, to = stream.choice(("", "s", "s")), stream.choice(_ROLES[1:])
        head = f"a: ALTER DEFAULT PRIVILEGES{' IN SCHEMA s' * bool(scope)}"
        if defaults and stream.chance(0.45):
            to = stream.choice([role for _, role in defaults])
            lines.append(f"{head} REVOKE SELECT ON TABLES FROM {to}")
            defaults.pop((scope, to), None)
        else:
            has_option = stream.chance(0.5)
            lines.append(
                f"{head} GRANT SELECT ON TABLES TO {to}{' WITH GRANT OPTION' * has_option}"
            )
            defaults[scope, to] = has_option or defaults.get((scope, to), False)
    tables = {"s.t": _Table("a", {}), "public.u": _Table("a", {})}
    for name, table in tables.items():
        lines.append(f"a: CREATE TABLE {name} ()")
        for (scope, to), has_option in defaults.items():
            if name.startswith(scope):
                table.grant("a", to, has_option)
    return tables


def grants(stream: Stream) -> Puzzle:
    """Grants go only to later roles, so they form no circle."""
    lines, answers = list[str](), {}
    tables = _default_privileges(stream, lines)
    for step in range(22):
        table = tables[name := stream.choice(list(tables))]
        by = stream.choice(sorted({*table.holders(), "b"} - {"e"}))
        to = stream.choice(_ROLES[_ROLES.index(by) + 1 :])
        # A superuser acts as the owner.
        actor = "admin" if by == table.owner and stream.chance(0.5) else by
        if stream.chance(0.7 if step < 10 else 0.25):
            has_option = stream.chance(0.7)
            lines.append(
                f"{actor}: GRANT SELECT ON {name} TO {to}{' WITH GRANT OPTION' * has_option}"
            )
            table.grant(by, to, has_option)
        else:
            is_only_option, is_cascading = stream.chance(0.3), stream.chance(0.6)
            lines.append(
                f"{actor}: REVOKE {'GRANT OPTION FOR ' * is_only_option}SELECT ON {name} FROM {to}"
                + " CASCADE" * is_cascading
            )
            table.revoke(by, to, is_only_option, is_cascading)
        if step > 14:
            question = (
                f"After line {len(lines)}, what may b, c, d and e do with s.t, and then with "
                "public.u? Give eight letters as one word: G for SELECT with the grant option, S "
                "for SELECT alone, N for neither."
            )
            answers[question] = "".join(
                "G" if role in it.holders() else "NS"[any(role == to for _, to in it.grants)]
                for it in tables.values()
                for role in _ROLES[1:]
            )
    text = (
        "In PostgreSQL 15 to 17, admin is a superuser. The ordinary roles a to e are members of no "
        "role, and may use and create in the schemas s and public. Each line is a transaction of "
        f"the role named, and may fail:{fenced(f'{n} {it}' for n, it in enumerate(lines, start=1))}"
    )
    return text, answers


@dataclass(frozen=True)
class _Policy:
    command: str
    is_restrictive: bool
    using: list[int]
    check: list[int]

    def __str__(self) -> str:
        clauses = (
            f" {word} (n NOT IN ({', '.join(map(str, sorted(barred)))}))"
            for word, barred in (("USING", self.using), ("WITH CHECK", self.check))
            if barred
        )
        return f"{' AS RESTRICTIVE' * self.is_restrictive} FOR {self.command}{''.join(clauses)}"


def _statements(stream: Stream, allows: Callable[[str, int, bool], bool]) -> dict[str, int | str]:
    """Each with the rows that it counts. Reading a column brings in the policies for SELECT."""
    rows, (row, new, proposed) = range(1, 9), (stream.between(1, 8) for _ in range(3))
    seen, unlocked, removable = (
        {n for n in rows if allows(command, n, False)} for command in ("SELECT", "UPDATE", "DELETE")
    )
    is_writable, is_addable = allows("UPDATE", new, True), allows("INSERT", proposed, True)
    may_update = row in seen & unlocked and is_writable and new in seen
    may_propose = is_addable and proposed in seen
    insert = f"INSERT INTO t VALUES ({row}, {proposed}) ON CONFLICT"
    merge = f"MERGE INTO t USING (SELECT {row} k) s ON id = k WHEN MATCHED THEN"

    def count(changed: set[int], is_allowed: bool = True) -> int | str:
        return len(changed) if is_allowed or not changed else "error"

    return {
        f"UPDATE t SET n = {new} WHERE true RETURNING 1": count(unlocked, is_writable),
        f"UPDATE t SET n = {new} WHERE id > 0": count(seen & unlocked, is_writable and new in seen),
        "SELECT n FROM t FOR SHARE": count(seen & unlocked),
        "DELETE FROM t": count(removable),
        "DELETE FROM t RETURNING id": count(seen & removable),
        f"{insert} DO NOTHING": 0 if is_addable else "error",
        f"{insert} (id) DO NOTHING": 0 if may_propose else "error",
        f"{insert} (id) DO UPDATE SET n = {new}": count({row}, may_propose and may_update),
        f"{merge} UPDATE SET n = {new}": count(seen & {row}, may_update),
        f"{merge} DELETE": count(seen & {row}, row in removable),
    }


def policies(stream: Stream) -> Puzzle:
    """Each policy bars some values, which keeps the conditions easy and their combination hard."""
    drawn = []
    for command in ("ALL", "ALL", "SELECT", "UPDATE", "UPDATE", "INSERT", "DELETE"):
        is_restrictive = stream.chance(0.4)
        using, check = (stream.sample(range(1, 9), 1 if is_restrictive else 3) for _ in range(2))
        has_check = command == "INSERT" or (command in ("ALL", "UPDATE") and stream.chance(0.5))
        drawn.append(
            _Policy(command, is_restrictive, using * (command != "INSERT"), check * has_check)
        )

    def allows(command: str, n: int, is_new: bool) -> bool:
        verdicts = {
            (it.is_restrictive, n not in ((is_new and it.check) or it.using))
            for it in drawn
            if it.command in ("ALL", command)
        }
        return (False, True) in verdicts and (True, False) not in verdicts

    lines = [
        "CREATE TABLE t (id int PRIMARY KEY, n int);",
        "INSERT INTO t SELECT i, i FROM generate_series(1, 8) i;",
        "GRANT ALL ON t TO b;",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY;",
        *(f"CREATE POLICY p{n} ON t{it};" for n, it in enumerate(stream.shuffled(drawn))),
    ]
    answers = {}
    for _ in range(5):
        asked = dict(stream.sample(_statements(stream, allows).items(), 8))
        question = (
            f"The ordinary role b tries each of these, and rolls it back:{fenced(asked)}How many "
            "rows does each one's command tag count? Give `error` if it fails, with commas between."
        )
        answers[question] = ", ".join(map(str, asked.values()))
    return f"In PostgreSQL 15 to 17, a superuser has run:{fenced(lines)}", answers
