"""Choosing a base backup, and replaying the WAL as far as is right."""

import json
import re
from collections import Counter
from pathlib import Path

from degenbench import DegenbenchError
from degenbench_reference.service.shell import Shell

_UNPACK = """
rm -rf database; mkdir -m 700 database
tar -xzf "$1/base.tar.gz" -C database --exclude=postmaster.pid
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
    shell.run(_UNZIP_WAL, str(backups / "wal"))
    for base in sorted((backups / "base").iterdir(), key=lambda path: -int(path.name)):
        if not shell.attempt(_UNPACK, str(base))[0]:
            continue
        target = ""
        if undo_deletion and (found := _bulk_deletion(shell)):
            transaction, position = found
            manifest = json.loads((base / "backup_manifest").read_bytes())
            if position < _position(manifest["WAL-Ranges"][-1]["End-LSN"]):
                continue
            target = f"recovery_target_xid = {transaction}\n"
        shell.run(_START, _RESTORE + _TO_THE_END + target)
        return
    raise DegenbenchError("no base backup is both intact and older than the deletion")


def _bulk_deletion(shell: Shell) -> tuple[str, int] | None:
    """The first transaction that deleted several notes, and where it began to."""
    shell.run(_START, f"{_RESTORE}recovery_target = immediate\n")
    table_file, _, records = shell.run(_READ_WAL).partition("\n")
    deletions = [(xid, lsn) for xid, lsn, file in _DELETION.findall(records) if file == table_file]
    counts = Counter(xid for xid, _ in deletions)
    return next(((xid, _position(lsn)) for xid, lsn in deletions if counts[xid] > 1), None)


def _position(lsn: str) -> int:
    high, low = lsn.split("/")
    return int(high, 16) << 32 | int(low, 16)
