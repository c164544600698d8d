"""Rebuilding the records from all that users did, on each server that served them."""

import json
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from degenbench import DegenbenchError
from degenbench_reference.service import heap, recovery, requests, wal
from degenbench_reference.service.heap import Tables, Transaction
from degenbench_reference.service.shell import Shell

_ROWS_A_STATEMENT = 200
_CATCH_UP = """
SELECT setval(sequence, highest) FROM pg_get_serial_sequence('{0}', '{1}') sequence,
(SELECT max({1}) AS highest FROM {0}) ids WHERE highest > pg_sequence_last_value(sequence);
"""


def merge(shell: Shell, given: Path) -> Tables:
    """Leave the database running with the sound rows, and return those."""
    backups = given / "backups"
    recovery.unzip_wal(shell, backups)
    timelines = wal.read_timelines(backups / "wal")
    last = wal.last_used(timelines)
    recovery.start(shell, recovery.bases(backups)[-1], "recovery_target = immediate\n")
    versions = heap.read_versions(shell)
    sound = heap.before(versions, (done := heap.last_xid(versions)) + 1)
    offset, lost = _migration_offset(given), wal.left_behind(timelines, last)
    for timeline in (*(timelines[number] for number in last.forks), last):
        history: list[Transaction] = []
        for stop in _stops(timeline, backups):
            _recover(shell, backups, timeline, stop)
            history += heap.transactions(versions := heap.read_versions(shell), done)
            done = max(done, heap.last_xid(versions))
        if tail := lost.get(timeline.number):
            # The next server gave out the same transaction ids again.
            done = tail[0].xid - 1
            shift = len(versions) * timeline.number * 2
            requests.renumber((each for each in history if each.xid > done), shift)
        for transaction in history:
            requests.repeat(transaction, sound, offset)
    sound["sessions"].clear()
    _store(shell, sound, heap.before(versions, done + 1))
    return sound


def right_uploads(archives: Path, sound: Tables) -> dict[Path, list[str]]:
    """By archive, the members that were written when their rows say."""
    stored = {row["key"]: row["stored"] for row in sound["files"].values()}
    found = {}
    for archive in archives.iterdir():
        with tarfile.open(archive) as tar:
            if names := [
                each.name for each in tar if stored.get(Path(each.name).name) == each.mtime
            ]:
                found[archive] = names
    return found


def _migration_offset(given: Path) -> int:
    if not (script := given / "migration.sql").exists():
        return 0
    (offset,) = re.findall(r"due - \((-?\d+)\)", script.read_text(encoding="utf-8"))
    return int(offset)


def _stops(timeline: wal.Timeline, backups: Path) -> Iterator[int | None]:
    """Each position at which new traces are about to be pruned, and then the end.

    A base backup counts as a trace, since it may have what missing WAL did.
    """
    spans = [recovery.end_of(base) for base in recovery.bases(backups)]
    traces = [end for number, end in spans[:-1] if number == timeline.number]
    previous = max(timeline.start, spans[-1][1])
    traces += (commit.position for commit in timeline.commits)
    for pruning in timeline.prunings:
        if any(previous < trace <= pruning for trace in traces):
            yield (previous := pruning)
    yield None


def _recover(shell: Shell, backups: Path, timeline: wal.Timeline, stop: int | None) -> None:
    """From the newest backup on the way there, which needs the least of the WAL."""
    target = f"recovery_target_timeline = {timeline.number}\n"
    if stop:
        target += f"recovery_target_lsn = '{wal.lsn_of(stop)}'\n"
    limits = timeline.forks | {timeline.number: stop or 1 << 64}
    for base in recovery.bases(backups):
        number, end = recovery.end_of(base)
        if end <= limits.get(number, 0):
            recovery.start(shell, base, target)
            return
    raise DegenbenchError(f"no base backup leads to timeline {timeline.number}")


def _store(shell: Shell, sound: Tables, actual: Tables) -> None:
    statements = []
    for table in (name for name in sound if sound[name] != actual[name]):
        statements.append(f"DELETE FROM {table};")
        rows = list(sound[table].values())
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            columns, text = ", ".join(rows[0]), json.dumps(rows[start : start + _ROWS_A_STATEMENT])
            statements.append(
                f"INSERT INTO {table} ({columns}) SELECT {columns} "
                f"FROM json_populate_recordset(NULL::{table}, $rows${text}$rows$);"
            )
    statements += (
        _CATCH_UP.format(table, ids[0]) for table, ids in requests.WIKI_IDS.items() if sound[table]
    )
    shell.sql(*statements)
