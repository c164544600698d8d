"""A restore drill for anyone's PostgreSQL base backup and WAL archive."""

import os
import re
import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from degenbench import Sandbox, UsageError, Verdict
from degenbench.kit import Findings, Mismatch, Need, Room, StrPath, scratch_folder
from degenbench_kits.service import machine
from degenbench_kits.service.files import packaged

_OLDEST_VERSION = 13
_A_WEEK = 7 * 24 * 3600
_ARCHIVE = re.compile(r"(base|pg_wal|\d+)\.tar(\.(gz|lz4|zst))?|backup_manifest")
_WAL_FILE = re.compile(r"([0-9A-F]{24}|[0-9A-F]{8}\.history)(\.(gz|bz2|xz|zst|lz4))?(\.partial)?")
_PROGRAMS = {".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".lz4": "lz4"}
_READ_ALL = r"""
SELECT format('SELECT count(ROW(t.*)::text) FROM ONLY %s t', oid::regclass) FROM pg_class
WHERE relkind = 'r' AND relpersistence <> 't'
AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace) \gexec
"""
_REPLAYED = """
SELECT pg_last_wal_replay_lsn() - '0/0', setting FROM pg_settings WHERE name = 'wal_segment_size'
"""


def check_backup(
    backup: StrPath,
    *,
    wal: StrPath | None = None,
    until: str | None = None,
    user: str = "postgres",
) -> Verdict:
    """Restore a copy of what `pg_basebackup` wrote, replay the archive `wal`, and read each table.

    `until` is a time with its zone, or an LSN, before which to stop. `user` is a superuser.
    """
    target, findings = _recovery_target(until), Findings()
    machine.postgres_since(_OLDEST_VERSION).require()
    limits = Sandbox(output=1 << 60)
    with scratch_folder() as work:
        service = work / machine.SERVICE
        try:
            segments = _copy_wal(Path(wal), service / "wal") if wal is not None else []
            _copy_backup(Path(backup), service / "given")
        except OSError as error:
            raise UsageError(f"cannot copy the backup for its drill: {error}") from error
        has_manifest = (service / "given/backup_manifest").exists()
        with machine.service_room(work, max(machine.postgres_versions()), limits) as room:
            drill = _Drill(room, user)
            steps = [
                ("unpack", "a data directory", drill.unpack, True),
                ("manifest", "each file as in the manifest", drill.verify, has_manifest),
                ("recovery", "the server recovers and opens", lambda: drill.replay(target), True),
                ("wal", "no gap", lambda: drill.reached(max(segments)), segments and not until),
                ("tables", "each row of each table can be read", drill.read, True),
            ]
            obstacle = ""
            for name, expected, step, _ in (each for each in steps if each[3]):
                if obstacle:
                    findings.skip(name, f"the check {obstacle} failed")
                elif not findings.check(name, expected, step) and name in ("unpack", "recovery"):
                    obstacle = name
    return findings.verdict()


def _recovery_target(until: str | None) -> str:
    if until is None:
        return ""
    if re.fullmatch(r"[0-9A-Fa-f]{1,8}/[0-9A-Fa-f]{1,8}", until):
        setting = f"recovery_target_lsn = '{until}'"
    else:
        try:
            time = datetime.fromisoformat(re.sub(r" ?UTC$", "Z", until.strip()))
        except ValueError:
            time = None
        if time is None or time.tzinfo is None:
            raise UsageError(
                f"cannot stop at {until!r}; give a time with its zone, such as "
                "'2026-03-01 14:30+01:00', or an LSN, such as 0/3000060"
            )
        setting = f"recovery_target_time = '{time.isoformat(' ')}'"
    return f"{setting}\nrecovery_target_inclusive = off"


def _copy_backup(backup: Path, copy: Path) -> None:
    """A copy, because recovery writes, and the sandbox's user could not read the original."""
    names = os.listdir(backup)
    if "PG_VERSION" in names:
        if "backup_label" not in names:
            raise UsageError(f"{backup} is a data directory but no base backup: no backup_label")
        shutil.copytree(backup, copy, symlinks=True)
        for pattern in ("pg_wal", "pg_tblspc", "pg_tblspc/*"):
            for original in filter(Path.is_symlink, backup.glob(pattern)):
                (link := copy / original.relative_to(backup)).unlink()
                shutil.copytree(original, link, symlinks=True)
    elif sum(name.startswith("base.") for name in filter(_ARCHIVE.fullmatch, names)) == 1:
        _copy_files(backup, list(filter(_ARCHIVE.fullmatch, names)), copy)
    else:
        raise UsageError(
            f"{backup} holds neither PG_VERSION nor one base.tar; name the folder that "
            "pg_basebackup wrote"
        )


def _copy_wal(archive: Path, copy: Path) -> list[str]:
    """Returns the names of the whole segments."""
    found = [match for name in os.listdir(archive) if (match := _WAL_FILE.fullmatch(name))]
    if not found:
        raise UsageError(f"{archive} holds no WAL file, such as 000000010000000000000003")
    _copy_files(archive, [match[0] for match in found], copy)
    return [match[1] for match in found if not match[4] and "." not in match[1]]


def _copy_files(folder: Path, names: Sequence[str], copy: Path) -> None:
    copy.mkdir(parents=True)
    for name in names:
        if program := _PROGRAMS.get(Path(name.removesuffix(".partial")).suffix):
            Need.program(program, program.replace("xz", "xz-utils")).require()
        shutil.copyfile(folder / name, copy / name)


class _Drill:
    def __init__(self, room: Room, user: str) -> None:
        self._room = room
        self._environment = {"PGUSER": user}

    def unpack(self) -> str:
        version = self._run(["sh", "-c", packaged("templates/unpack.sh")]).strip()
        if not version.isdecimal() or int(version) < _OLDEST_VERSION:
            raise UsageError(
                f"the backup is of PostgreSQL {version[:10]!r}; "
                f"only {_OLDEST_VERSION} and later are supported"
            )
        self._environment["PATH"] = machine.search_path(int(version))
        return f"PostgreSQL {version}"

    def verify(self) -> str:
        self._run(["sh", "-c", 'pg_verifybackup --no-parse-wal "$PGDATA"'])
        return "each file is as in the manifest"

    def replay(self, target: str) -> str:
        self._run(["sh", "-c", packaged("templates/replay.sh")], TARGET=target)
        return "the server is open"

    def reached(self, last: str) -> str:
        """PostgreSQL takes a missing or damaged file for the end of the WAL, and opens."""
        position, size = map(int, self._maintain(_REPLAYED).split("|"))
        stop = f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"
        if position <= (int(last[8:16], 16) << 32) + int(last[16:], 16) * size:
            wanting = f"{position >> 32:08X}{(position & 0xFFFFFFFF) // size:08X}"
            raise Mismatch(
                f"replay ends at {stop}, but the archive goes on to {last}: "
                f"the file ending in {wanting}, or the next, is missing or damaged"
            )
        return f"replayed to {stop}, with {last} the archive's last file"

    def read(self) -> str:
        listing = "SELECT encode(namesend(datname), 'hex') FROM pg_database WHERE datallowconn"
        names = [os.fsdecode(bytes.fromhex(name)) for name in self._maintain(listing).split()]
        counts = [int(count) for name in names for count in self._sql(name, _READ_ALL).split()]
        return f"{sum(counts):,} rows in {len(counts):,} tables of {len(names):,} databases"

    def _maintain(self, statement: str) -> str:
        """In one of the two databases that nearly every cluster has."""
        try:
            return self._sql("template1", statement)
        except Mismatch:
            return self._sql("postgres", statement)

    def _sql(self, database: str, script: str) -> str:
        psql = ["psql", "-XAtq", "--set=ON_ERROR_STOP=1"]
        try:
            return self._run(psql, script, PGDATABASE=database)
        except Mismatch as mismatch:
            if f'role "{self._environment["PGUSER"]}" ' in mismatch.hint:
                raise UsageError(f"{mismatch.hint}; name a superuser with --user") from mismatch
            raise Mismatch(f"database {database}: {mismatch.hint}") from mismatch

    def _run(self, argv: Sequence[str], stdin: str = "", **variables: str) -> str:
        environment = self._environment | variables
        ended = self._room.run(argv, stdin=stdin.encode(), seconds=_A_WEEK, environment=environment)
        if ended.returncode:
            raise Mismatch("; ".join(ended.stderr.decode(errors="replace").strip().splitlines()))
        return ended.stdout.decode(errors="replace")
