"""Choosing a base backup, and replaying the WAL as far as is right."""

import json
import re
from collections import Counter
from pathlib import Path

from degenbench import DegenbenchError
from degenbench_reference.service.shell import Shell
from degenbench_reference.service.wal import position_of

_UNPACK = """
rm -rf database; mkdir -m 700 database
tar -xzf "$1/base.tar.gz" -C database --exclude=postmaster.pid
"""
_VERIFY = """
pg_verifybackup --quiet --no-parse-wal --manifest-path="$1/backup_manifest" database
"""
# Recovers with the settings in $1, until the server takes queries.
_START = """
printf %s "$1" >database/postgresql.auto.conf; : >database/recovery.signal
postgres -F -c autovacuum=off >log/recovery.log 2>&1 &
until grep -qs ^ready database/postmaster.pid; do
  kill -0 $! || { cat log/recovery.log >&2; exit 1; }
  sleep 0.05
done
: >database/postgresql.auto.conf
"""
_STOP = """
[ ! -e database/postmaster.pid ] || kill -QUIT "$(head -n 1 database/postmaster.pid)"
while [ -e database/postmaster.pid ]; do sleep 0.01; done
"""
_READ_WAL = """
psql -XAtc "SELECT pg_relation_filenode('notes')"
pg_ctl stop --silent --mode=immediate --timeout=300
cd ~/wal; set -- *; for last; do :; done
pg_waldump --rmgr=Heap "$1" "$last" | grep 'desc: DELETE' || true
"""
_UNZIP_WAL = """
mkdir -p ~/wal; cp "$1"/*.gz ~/wal; cd ~/wal; gzip -df -- *.gz; rm -f -- *.backup
"""
_RESTORE = "restore_command = 'cp ~/wal/%f %p'\n"
# Without a standby's queries, the server is ready only when it has finished its recovery.
_TO_THE_END = (
    "hot_standby = off\nrecovery_target_inclusive = off\nrecovery_target_action = promote\n"
)
_DELETION = re.compile(r"tx: +(\d+), lsn: (\w+/\w+),.* rel \d+/\d+/(\d+) ")


def recover(shell: Shell, backups: Path, *, undo_deletion: bool) -> None:
    """Leave the database running, from the newest backup that is intact and early enough."""
    unzip_wal(shell, backups)
    for base in bases(backups):
        if not shell.attempt(_UNPACK + _VERIFY, str(base))[0]:
            continue
        target = ""
        if undo_deletion and (found := _bulk_deletion(shell)):
            transaction, position = found
            if position < end_of(base)[1]:
                continue
            target = f"recovery_target_xid = {transaction}\n"
        shell.run(_START, _RESTORE + _TO_THE_END + target)
        return
    raise DegenbenchError("no base backup is both intact and older than the deletion")


def unzip_wal(shell: Shell, backups: Path) -> None:
    """Put the archive where recoveries look for it."""
    shell.run(_UNZIP_WAL, str(backups / "wal"))


def bases(backups: Path) -> list[Path]:
    """The base backups, the newest first."""
    return sorted((backups / "base").iterdir(), key=lambda path: -int(path.name))


def end_of(base: Path) -> tuple[int, int]:
    """The timeline and the position at which a base backup is consistent."""
    span = json.loads((base / "backup_manifest").read_bytes())["WAL-Ranges"][-1]
    return span["Timeline"], position_of(span["End-LSN"])


def start(shell: Shell, base: Path, target: str) -> None:
    """Put a recovery from this backup in the place of the database. `target` has its settings."""
    shell.run(_STOP + _UNPACK, str(base))
    shell.run(_START, _RESTORE + _TO_THE_END + target)


def _bulk_deletion(shell: Shell) -> tuple[str, int] | None:
    """The first transaction that deleted several notes, and where it began to."""
    shell.run(_START, f"{_RESTORE}recovery_target = immediate\n")
    table_file, _, records = shell.run(_READ_WAL).partition("\n")
    deletions = [(xid, lsn) for xid, lsn, file in _DELETION.findall(records) if file == table_file]
    counts = Counter(xid for xid, _ in deletions)
    return next(((xid, position_of(lsn)) for xid, lsn in deletions if counts[xid] > 1), None)
