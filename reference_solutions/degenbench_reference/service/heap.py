"""The versions of rows that a server's tables still hold, and the transactions that they tell."""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from degenbench_reference.service.shell import Shell

Row = dict[str, Any]
Key = tuple[Any, ...]
Tables = dict[str, dict[Key, Row]]
"""By table and primary key."""

# A scan would prune the pages, so they are only read raw. The bit 128 marks a lock, not a deletion.
_VERSIONS = """
CREATE EXTENSION pageinspect;
SELECT json_build_object(
    'name', c.oid::regclass,
    'columns', (SELECT json_agg(json_build_array(attname, atttypid::regtype, attnum = ANY(indkey))
                ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
    'versions', (
        SELECT json_agg(json_build_array(t_xmin, CASE WHEN t_xmax <> 0 AND t_infomask & 128 = 0
            THEN CASE pg_xact_status(t_xmax::text::xid8) WHEN 'committed' THEN t_xmax END END,
            t_field3, t_attrs))
        FROM generate_series(0, pg_relation_size(c.oid)::int / 8192 - 1) page,
        heap_page_item_attrs(get_raw_page(c.oid::regclass::text, page), c.oid, true)
        WHERE lp_flags = 1 AND pg_xact_status(t_xmin::text::xid8) = 'committed'))
FROM pg_class c JOIN pg_index ON indrelid = c.oid AND indisprimary
WHERE (c.oid >= 16384 OR relname = 'pg_trigger') AND relkind = 'r' AND pg_relation_size(c.oid) > 0;
DROP EXTENSION pageinspect;
"""
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


# Columns of other types are left out. The wiki's search vectors come from its triggers.
_TYPES: dict[str, Callable[[bytes], object]] = {
    **dict.fromkeys(("smallint", "integer", "bigint", "oid"), _integer),
    "bytea": bytes,
    "text": bytes.decode,
    "double precision": lambda data: struct.unpack("<d", data)[0],
    "timestamp with time zone": lambda data: str(_EPOCH + timedelta(microseconds=_integer(data))),
}


class Version(NamedTuple):
    """A row as one committed transaction wrote it, and the one that ended it, if any."""

    table: str
    key: Key
    row: Row
    made: int
    ended: int | None
    command: int
    """Which statement of the last of the two wrote it, from 0. Replaying the WAL makes that 0."""


@dataclass
class Write:
    """What a transaction did to one row. An insert has no `old`, and a deletion no `new`."""

    table: str
    key: Key
    old: Row | None = None
    new: Row | None = None

    def changed(self) -> Row:
        """The new values of the columns that differ."""
        return {k: v for k, v in (self.new or {}).items() if not self.old or self.old[k] != v}


class Transaction(NamedTuple):
    """Its writes, and the rows that it found."""

    xid: int
    writes: list[Write]
    found: Tables
    is_compound: bool
    """Whether the rows that it ended show more than one statement."""


def read_versions(shell: Shell) -> list[Version]:
    """From the running server."""
    versions = []
    for table in map(json.loads, shell.sql(_VERSIONS).splitlines()):
        for made, ended, command, values in table["versions"] or ():
            row = {
                name: value and _TYPES[kind](bytes.fromhex(value[2:]))
                for (name, kind, _), value in zip(table["columns"], values, strict=True)
                if kind in _TYPES
            }
            key = tuple(row[name] for name, _, is_key in table["columns"] if is_key)
            xids = int(made), ended and int(ended)
            versions.append(Version(table["name"], key, row, *xids, command))
    return versions


def before(versions: list[Version], xid: int) -> Tables:
    """The rows that this transaction found, if each ran after the one with the id before."""
    tables: Tables = defaultdict(dict)
    for table, key, row, made, ended, _ in versions:
        if made < xid <= (ended or xid):
            tables[table][key] = dict(row)
    return tables


def last_xid(versions: list[Version]) -> int:
    """The last transaction that left a trace."""
    return max(version.ended or version.made for version in versions)


def transactions(versions: list[Version], after: int) -> Iterator[Transaction]:
    """Those with higher ids, in order."""
    writes: dict[int, dict[tuple[str, Key], Write]] = defaultdict(dict)
    for table, key, row, made, ended, _ in versions:
        if made != ended:
            writes[made].setdefault((table, key), Write(table, key)).new = row
            if ended:
                writes[ended].setdefault((table, key), Write(table, key)).old = row
    compound = {each.ended for each in versions if each.command or each.made == each.ended}
    for xid in sorted(writes):
        if xid > after:
            yield Transaction(
                xid, list(writes[xid].values()), before(versions, xid), xid in compound
            )
