"""A restore drill for anyone's PostgreSQL base backup and WAL archive."""

import errno
import os
import re
import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from degenbench import Sandbox, Unavailable, UsageError, Verdict
from degenbench.kit import Findings, Mismatch, Need, Room, StrPath, scratch_folder
from degenbench_kits.service.shared import machine
from degenbench_kits.service.shared.files import packaged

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
_CHECK_INDEXES = r"""
SET default_transaction_read_only = off;
SET session_replication_role = replica;
CREATE EXTENSION IF NOT EXISTS amcheck;
SELECT format('SELECT FROM %s.bt_index_check(%s, true)', extnamespace::regnamespace, c.oid)
FROM pg_extension, pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
WHERE extname = 'amcheck' AND amname = 'btree' AND relkind = 'i' AND relpersistence = 'p'
AND indisvalid AND indisready
AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'pg_toast'::regnamespace) \gexec
"""
_REPLAYED = """
SELECT pg_last_wal_replay_lsn() - '0/0', setting, current_setting('wal_block_size')
FROM pg_settings WHERE name = 'wal_segment_size'
"""
_WORD_OF_WAL = 'cd "$PGDATA"; sh ../fetch "$1" ../last; od -An -tu4 -N4 -j"$2" ../last'
_PAGE_HEADER, _REST_OF_RECORD_AT = 24, 16
_NO_SPACE = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT)))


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
    target = _recovery_target(until)
    machine.postgres_since(_OLDEST_VERSION).require()
    limits = Sandbox(output=1 << 60)
    with scratch_folder() as work:
        service = work / machine.SERVICE
        try:
            segments = _copy(Path(backup), None if wal is None else Path(wal), service)
        except Mismatch as mismatch:
            findings = Findings(checks=("unpack", "recovery", "tables"))
            findings.fail("unpack", "a data directory", mismatch)
            return findings.skip_rest("the check unpack failed").verdict()
        has_manifest = (service / "given/backup_manifest").exists()
        with machine.service_sandbox(work, max(machine.postgres_versions()), limits) as sandbox:
            drill = _Drill(sandbox, user)
            steps = [
                ("unpack", "a data directory", drill.unpack, True),
                ("manifest", "each file as in the manifest", drill.verify, has_manifest),
                ("recovery", "the server recovers and opens", lambda: drill.replay(target), True),
                ("wal", "no gap", lambda: drill.reached(max(segments)), segments and not until),
                ("tables", "each row can be read, and is in its B-trees", drill.read, True),
            ]
            steps = [step for step in steps if step[3]]
            findings = Findings(checks=(name for name, *_ in steps))
            for name, expected, step, _ in steps:
                if not findings.check(name, expected, step) and name in ("unpack", "recovery"):
                    return findings.skip_rest(f"the check {name} failed").verdict()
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


def _copy(backup: Path, wal: Path | None, service: Path) -> list[str]:
    """Returns the names of the archive's whole segments."""
    try:
        _copy_backup(backup, service / "given")
        return _copy_wal(wal, service / "wal") if wal else []
    except OSError as error:
        # `copytree` keeps only the text of each error.
        if any(text in str(error) for text in _NO_SPACE):
            raise Unavailable("$TMPDIR has no space for a copy of the backup") from error
        raise Mismatch(f"cannot read the backup: {error}") from error


def _copy_backup(backup: Path, copy: Path) -> None:
    """A copy, because recovery writes, and the sandbox's user could not read the original."""
    names = os.listdir(backup)
    if "PG_VERSION" in names:
        if "backup_label" not in names:
            raise Mismatch(f"{backup} is a data directory but no base backup: no backup_label")
        shutil.copytree(backup, copy, symlinks=True)
        for pattern in ("pg_wal", "pg_tblspc", "pg_tblspc/*"):
            for original in filter(Path.is_symlink, backup.glob(pattern)):
                (link := copy / original.relative_to(backup)).unlink()
                shutil.copytree(original, link, symlinks=True)
    elif sum(name.startswith("base.") for name in filter(_ARCHIVE.fullmatch, names)) == 1:
        _copy_files(backup, list(filter(_ARCHIVE.fullmatch, names)), copy)
    else:
        raise Mismatch(
            f"{backup} holds neither PG_VERSION nor one base.tar; name the folder that "
            "pg_basebackup wrote"
        )


def _copy_wal(archive: Path, copy: Path) -> list[str]:
    found = [match for name in os.listdir(archive) if (match := _WAL_FILE.fullmatch(name))]
    if not found:
        raise Mismatch(f"{archive} holds no WAL file, such as 000000010000000000000003")
    _copy_files(archive, [match[0] for match in found], copy)
    return [match[1] for match in found if not match[4] and "." not in match[1]]


def _copy_files(folder: Path, names: Sequence[str], copy: Path) -> None:
    copy.mkdir(parents=True)
    for name in names:
        if program := _PROGRAMS.get(Path(name.removesuffix(".partial")).suffix):
            Need.program(program, program.replace("xz", "xz-utils")).require()
        shutil.copyfile(folder / name, copy / name)


class _Drill:
    def __init__(self, sandbox: Room, user: str) -> None:
        self._sandbox = sandbox
        self._environment = {"PGUSER": user}

    def unpack(self) -> str:
        version = self._run(["sh", "-c", packaged("tools/unpack.sh")]).strip()
        if not re.fullmatch(r"[0-9]{1,3}(\.[0-9])?", version):
            raise Mismatch(f"PG_VERSION holds {version[:10]!r}, which is no version")
        if float(version) < _OLDEST_VERSION:
            raise UsageError(
                f"the backup is of PostgreSQL {version[:10]!r}; "
                f"only {_OLDEST_VERSION} and later are supported"
            )
        self._environment["PATH"] = machine.search_path(int(float(version)))
        return f"PostgreSQL {version}"

    def verify(self) -> str:
        self._run(["sh", "-c", 'pg_verifybackup --no-parse-wal "$PGDATA"'])
        return "each file is as in the manifest"

    def replay(self, target: str) -> str:
        try:
            self._run(["sh", "-c", packaged("tools/replay.sh")], TARGET=target)
        except Mismatch as mismatch:
            if "Tablespace/CREATE" in mismatch.hint:
                raise UsageError(
                    "the WAL holds a CREATE TABLESPACE, which a drill cannot replay; "
                    "use a later base backup, or stop before it with --until"
                ) from mismatch
            raise
        return "the server is open"

    def reached(self, last: str) -> str:
        """PostgreSQL takes a missing or damaged file for the end of the WAL, and opens."""
        position, size, page = map(int, self._maintain(_REPLAYED).split("|"))
        stop = f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"
        offset = position - (int(last[8:16], 16) << 32) - int(last[16:], 16) * size
        if offset <= 0:
            wanting = f"{position >> 32:08X}{(position & 0xFFFFFFFF) // size:08X}"
            raise Mismatch(
                f"replay ends at {stop}, but the archive goes on to {last}: "
                f"the file ending in {wanting}, or the next, is missing or damaged"
            )
        if offset < size and not self._runs_on(last, offset, size, page):
            raise Mismatch(f"replay ends at {stop}, within {last}: that file is damaged")
        return f"replayed to {stop}, with {last} the archive's last file"

    def _runs_on(self, file: str, offset: int, size: int, page: int) -> bool:
        """Whether the record at `offset` ends in the next file, which a whole file's last may."""

        def word(at: int) -> int:
            return int(self._run(["sh", "-ec", _WORD_OF_WAL, "sh", file, str(at)]))

        offset += _PAGE_HEADER * (offset % page == 0)
        on_this_page = page - offset % page
        rest, pages = word(offset) - on_this_page, (size - offset) // page
        if rest <= pages * (page - _PAGE_HEADER):
            return False
        # A page's header says how much is left of the record that reaches into it.
        return not pages or word(offset + on_this_page + _REST_OF_RECORD_AT) == rest

    def read(self) -> str:
        listing = "SELECT encode(namesend(datname), 'hex') FROM pg_database WHERE datallowconn"
        names = [os.fsdecode(bytes.fromhex(name)) for name in self._maintain(listing).split()]
        counts = [int(count) for name in names for count in self._sql(name, _READ_ALL).split()]
        if not self._maintain("SELECT 1 FROM pg_available_extensions WHERE name = 'amcheck'"):
            raise Unavailable(
                "checking indexes needs amcheck; install PostgreSQL's contrib package"
            )
        for name in names:
            self._sql(name, _CHECK_INDEXES)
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
        ended = self._sandbox.run(
            argv, stdin=stdin.encode(), seconds=_A_WEEK, environment=environment
        )
        if ended.returncode:
            complaint = "; ".join(ended.stderr.decode(errors="replace").strip().splitlines())
            if ended.exceeded or any(text in complaint for text in _NO_SPACE):
                raise Unavailable(f"the drill ran out of {ended.exceeded or 'space in $TMPDIR'}")
            raise Mismatch(complaint)
        return ended.stdout.decode(errors="replace")
