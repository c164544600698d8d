"""Choosing a base backup, and replaying the WAL as far as is right."""

import json
import re
import time
from collections import Counter
from pathlib import Path

from degenbench import DegenbenchError
from degenbench_reference.service.shell import Shell

_UNPACK = """
rm -rf database; mkdir -m 700 database
tar -xzf "$1/base.tar.gz" -C database --exclude=postmaster.pid
pg_verifybackup --quiet --no-parse-wal --manifest-path="$1/backup_manifest" database
"""
_UNZIP_WAL = """
mkdir -p ~/wal; cp "$1"/*.gz ~/wal; cd ~/wal; gzip -df -- *.gz; rm -f -- *.backup
"""
_READ_WAL = """
cd ~/wal; set -- *; for last; do :; done
pg_waldump --rmgr=Heap "$1" "$last" | grep 'desc: DELETE' || true
"""
_RECOVERY = "restore_command = 'cp ~/wal/%f %p'\nrecovery_target_inclusive = off\n"
_DELETION = re.compile(r"tx: +(\d+), lsn: (\w+/\w+),.* rel \d+/\d+/(\d+) ")
_MOST_POLLS = 3000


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
            target = f"recovery_target_xid = {transaction}\nrecovery_target_action = promote\n"
        _start(shell, target)
        _await_promotion(shell)
        shell.write("database/postgresql.auto.conf", "")
        return
    raise DegenbenchError("no base backup is both intact and older than the deletion")


def _start(shell: Shell, target: str) -> None:
    shell.write("database/postgresql.auto.conf", _RECOVERY + target)
    shell.run("touch database/recovery.signal; pg_ctl start -t 300 -o -F -l log/recovery.log")


def _await_promotion(shell: Shell) -> None:
    for _ in range(_MOST_POLLS):
        if shell.sql("SELECT pg_is_in_recovery()") == "f":
            return
        time.sleep(0.1)
    raise DegenbenchError("the database does not finish its recovery")


def _bulk_deletion(shell: Shell) -> tuple[str, int] | None:
    """The first transaction that deleted several notes, and where it began to."""
    _start(shell, "recovery_target = immediate\n")
    table_file = shell.sql("SELECT pg_relation_filenode('notes')")
    shell.run("pg_ctl stop -t 300")
    records = shell.run(_READ_WAL)
    deletions = [(xid, lsn) for xid, lsn, file in _DELETION.findall(records) if file == table_file]
    counts = Counter(xid for xid, _ in deletions)
    return next(((xid, _position(lsn)) for xid, lsn in deletions if counts[xid] > 1), None)


def _position(lsn: str) -> int:
    high, low = lsn.split("/")
    return int(high, 16) << 32 | int(low, 16)
