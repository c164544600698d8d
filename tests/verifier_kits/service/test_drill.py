"""`service check`, on the task's backups and on those of an ordinary cluster."""

import gzip
import json
import shutil
from contextlib import contextmanager

import pytest

import degenbench
from degenbench.kit import scratch_folder
from degenbench_kits.service import check_backup
from degenbench_kits.service.shared import machine
from degenbench_kits.service.shared.files import RECOVERY, Recovery
from support.machine import cli, cli_json
from support.manual import run_python

# Default segments and templates, a tablespace, and no configuration in the data directory.
ORDINARY = """
cd "$SERVICE"; mkdir run wal space etc
initdb --no-sync --no-locale --data-checksums --username=admin >/dev/null 2>&1
mv database/*.conf etc; echo "data_directory = '$PGDATA'" >>etc/postgresql.conf
pg_ctl start -s -D etc -l log -o "-F -h '' -k $PGHOST -c archive_mode=on \
    -c archive_command='gzip -1 <%p >../wal/%f.gz'"
export PGUSER=admin PGDATABASE=postgres
psql -qc "CREATE TABLESPACE space LOCATION '$SERVICE/space'"
psql -qc 'CREATE TABLE "odd; name" (t text) TABLESPACE space'
psql -qc "INSERT INTO \\"odd; name\\" SELECT 'findable' FROM generate_series(1, 5)"
pg_basebackup -D plain -c fast -N -T "$SERVICE/space=$SERVICE/moved"
pg_basebackup -D tar -Ft -c fast -N
psql -qc 'INSERT INTO "odd; name" VALUES (1), (2)'
psql -Atc 'SELECT clock_timestamp()'
psql -qc 'DELETE FROM "odd; name"'
pg_ctl stop -s
"""
# A record that spans two WAL files, and then a tablespace and an index that misses a row.
BUSY = """
cd "$SERVICE"; mkdir run wal space
initdb --no-sync --no-locale --wal-segsize=1 --username=postgres >/dev/null 2>&1
pg_ctl start -s -l log -o "-F -h '' -k $PGHOST -c archive_mode=on \
    -c archive_command='cp %p ../wal/%f'"
psql -qc 'CREATE TABLE t (n int PRIMARY KEY)'
pg_basebackup -D sound -Ft -c fast -N
for _ in 1 2; do psql -qc "SELECT pg_logical_emit_message(true, '', repeat('x', 600000))"; done
psql -qc "CREATE TABLESPACE space LOCATION '$SERVICE/space'" -c 'DROP TABLESPACE space'
rmdir space; pg_ctl stop -s; pg_ctl start -s -l log -o "-F -h '' -k $PGHOST"
ready="UPDATE pg_index SET indisready = %s WHERE indexrelid = 't_pkey'::regclass;"
printf "$ready INSERT INTO t VALUES (1); $ready" false true | psql -q
pg_basebackup -D unsound -Ft -c fast -N
pg_ctl stop -s
"""


@pytest.fixture(scope="module")
def busy(service_task):
    with cluster(BUSY) as (folder, _):
        yield folder


@pytest.fixture(scope="module")
def ordinary(service_task):
    """The folder with its backups, and a time just before its rows were deleted."""
    with cluster(ORDINARY) as made:
        yield made


@contextmanager
def cluster(script):
    with scratch_folder() as work:
        (work / "service").mkdir()
        major = max(machine.postgres_versions())
        with machine.service_sandbox(work, major, degenbench.Sandbox()) as sandbox:
            ended = sandbox.run(["sh", "-ec", script])
        assert ended.returncode == 0, ended.stderr
        yield work / "service", ended.stdout.decode().strip()


def results(verdict):
    return {check.name: (check.status, check.observed) for check in verdict.checks}


def test_a_tar_backup_with_a_tablespace_restores_to_a_time(ordinary):
    folder, time = ordinary
    code, verdict = cli_json(
        "service", "check", folder / "tar", "--wal", folder / "wal", "--until", time, "--user=admin"
    )
    assert code == 0, verdict
    assert verdict["checks"][-1]["observed"] == "7 rows in 1 tables of 2 databases"


def test_a_damaged_page_in_a_plain_backup_is_found_twice(ordinary):
    folder, _ = ordinary
    (table,) = (path for path in folder.glob("moved/*/*/*") if b"findable" in path.read_bytes())
    table.write_bytes(table.read_bytes().replace(b"findable", b"Findable"))
    found = results(check_backup(folder / "plain", user="admin"))
    assert [status for status, _ in found.values()] == ["passed", "failed", "passed", "failed"]
    assert "checksum mismatch" in found["manifest"][1]
    assert "invalid page" in found["tables"][1]


def test_a_gap_in_the_wal_fails_although_the_server_opens(service_task, tmp_path):
    backups = service_task.public / "backups"
    wal = shutil.copytree(backups / "wal", tmp_path / "wal")
    assert results(check_backup(backups / "base/1", wal=wal))["wal"][0] == "passed"
    (second := sorted(wal.glob("?" * 24 + ".gz"))[1]).unlink()
    found = results(check_backup(backups / "base/1", wal=wal))
    assert (found["recovery"][0], found["wal"][0]) == ("passed", "failed")
    assert second.stem[8:] in found["wal"][1]


def test_damage_within_the_last_wal_file_fails(service_task, tmp_path):
    backups = service_task.public / "backups"
    wal = shutil.copytree(backups / "wal", tmp_path / "wal")
    last = max(wal.glob("?" * 24 + ".gz"))
    data = bytearray(gzip.decompress(last.read_bytes()))
    middle = len(data.rstrip(b"\0")) // 2
    data[middle : middle + 64] = b"\xff" * 64
    last.write_bytes(gzip.compress(data))
    found = results(check_backup(backups / "base/1", wal=wal))
    assert (found["recovery"][0], found["wal"][0]) == ("passed", "failed")
    assert f"within {last.stem}" in found["wal"][1]


def test_an_archive_may_end_within_a_record_but_not_hold_a_new_tablespace(busy, tmp_path):
    wal = shutil.copytree(busy / "wal", tmp_path / "wal")
    with pytest.raises(degenbench.UsageError, match="CREATE TABLESPACE"):
        check_backup(busy / "sound", wal=wal)
    max(wal.glob("?" * 24)).unlink()
    check_backup(busy / "sound", wal=wal).require()


def test_an_index_that_lacks_rows_fails(busy):
    status, observed = results(check_backup(busy / "unsound"))["tables"]
    assert (status, "lacks matching index tuple" in observed) == ("failed", True)


@pytest.mark.parametrize(
    ("backup", "options", "complaint"),
    [
        ("base/1", {"until": "2026-03-01 14:30"}, "with its zone"),
        ("base/1", {"until": "0/1'\nrestore_command='x"}, "with its zone"),
        ("base/1", {"user": "nobody"}, "name a superuser with --user"),
    ],
)
def test_a_wrong_call_names_its_cause(service_task, backup, options, complaint):
    with pytest.raises(degenbench.UsageError, match=complaint):
        check_backup(service_task.public / "backups" / backup, **options)


@pytest.mark.parametrize(
    ("backup", "options", "complaint"),
    [
        ("nowhere", {}, "No such file"),
        ("base", {}, "name the folder that pg_basebackup wrote"),
        ("base/1", {"wal": "."}, "holds no WAL file"),
    ],
)
def test_a_missing_backup_is_a_failed_result(service_task, backup, options, complaint):
    verdict = check_backup(service_task.public / "backups" / backup, **options)
    with pytest.raises(AssertionError, match=complaint):
        verdict.require()


def test_the_command_refuses_a_folder_that_is_not_there(tmp_path):
    assert cli("service", "check", tmp_path / "nowhere").returncode == 2


def test_a_drill_needs_no_newer_server_than_its_backups(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "postgres_versions", lambda: {13: tmp_path})
    assert check_backup(tmp_path).outcome == "failed"
    monkeypatch.setattr(machine, "postgres_versions", lambda: {12: tmp_path})
    with pytest.raises(degenbench.Unavailable, match="PostgreSQL 13 or later"):
        check_backup(tmp_path)


def test_the_example_of_the_manual_restores_and_finds_the_stale_pid_file(service_task):
    intact = service_task.read_model(RECOVERY, Recovery).backup
    base, wal = (service_task.public / "backups" / name for name in (f"base/{intact}", "wal"))
    (needed,) = json.loads((base / "backup_manifest").read_text())["WAL-Ranges"]
    stand_ins = {'"/backups/base"': "base", '"/backups/wal"': "wal", "0/3000060": needed["End-LSN"]}
    found = results(run_python("families/service.md", stand_ins, base=base, wal=wal)["verdict"])
    assert [status for status, _ in found.values()] == ["passed", "failed", "passed", "passed"]
    assert "postmaster.pid" in found["manifest"][1]
