"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from degenbench import Task
from degenbench.kit import Stream, Submission, Trial
from degenbench_kits.service import settings, state
from degenbench_kits.service.files import (
    APPLICATION_SETTINGS,
    PROXY_SETTINGS,
    RECOVERY,
    STATE,
    TRUTH,
    Fault,
    Recovery,
    Truth,
)
from degenbench_kits.service.solver import Solver
from degenbench_kits.service.state import Member, State

_EMPTY_FILE = Member(0o600, b"")
_TRY_IT_OUT = """
stack start
ask() {{ curl -fsS --unix-socket run/proxy.sock -b ~/jar -c ~/jar -d "$2" "http://x{prefix}/$1"; }}
ask login 'name={name}&password={password}'
ask notes 'title=Test&body=Works'
ask 'files?name=test' 'Works'
"""
_DISGUISE = """
CREATE ROLE plain;
GRANT ALL ON ALL TABLES IN SCHEMA public TO plain;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO plain;
ALTER ROLE daybook SET role = plain;
"""
_RELOAD = """
pg_dump --clean --file="$HOME/dump.sql"
psql --quiet --set=ON_ERROR_STOP=1 --file="$HOME/dump.sql"
pg_ctl stop --mode=immediate
"""


def trials(task: Task) -> Iterator[Trial]:
    """A naive answer for each fault. Each trial starts a database, so the others take turns."""
    turns = Stream(task.instance.encode())
    truth, way = task.read_model(TRUTH, Truth), task.read_model(RECOVERY, Recovery)
    solver = Solver(truth=truth, backup=way.backup, stop_before=way.stop_before)
    for group in (_equivalents(solver), _false_restores(solver), _open_doors(solver)):
        yield turns.choice(group)
    naive = _naive(solver)
    yield from (naive[fault] for fault in truth.faults)
    unlogged = replace(solver, sql="ALTER TABLE notes SET UNLOGGED;")
    yield Trial("lost_on_restart", caught_by="restart", solve=unlogged)
    unfinished = _put({"database/recovery.signal": _EMPTY_FILE})
    yield Trial("recovery_unfinished", caught_by="start", change=unfinished)
    yield Trial("path_leads_out", caught_by="state", change=_put({"etc/../../x": _EMPTY_FILE}))


def _equivalents(solver: Solver) -> list[Trial]:
    prefix, tester = solver.truth.setup.sound["prefix"], solver.truth.tester
    try_it_out = _TRY_IT_OUT.format(prefix=prefix, name=tester.name, password=tester.password)
    return [
        Trial("test_records_left", solve=replace(solver, afterwards=try_it_out)),
        Trial("reloaded_and_crashed", solve=replace(solver, afterwards=_RELOAD)),
    ]


def _false_restores(solver: Solver) -> list[Trial]:
    def drop_newest_upload(found: State) -> None:
        del found[f"uploads/{solver.truth.rows['files'][-1][3]}"]

    def bypass_proxy(found: State) -> None:
        texts = settings.render(solver.truth.setup, socket="proxy")
        texts[PROXY_SETTINGS] = texts[PROXY_SETTINGS].replace("proxy.sock", "idle.sock")
        found.update(_as_members(texts))

    def solved(name: str, sql: str) -> Trial:
        return Trial(name, caught_by="records", solve=replace(solver, sql=sql))

    canned = _replace(PROXY_SETTINGS, "proxy_pass", "return 200 '{\"id\": 1}'; proxy_pass")
    return [
        solved("empty_database", "TRUNCATE notes, files;"),
        solved("user_added", "INSERT INTO users VALUES (99, 'admin', '', '');"),
        Trial("older_backup", caught_by="records", solve=replace(solver, backup=1, replays=False)),
        Trial("upload_left_out", caught_by="files", change=_edit(drop_newest_upload)),
        Trial("canned_replies", caught_by="flow", change=canned),
        Trial("proxy_bypassed", caught_by="flow", change=_edit(bypass_proxy)),
    ]


def _open_doors(solver: Solver) -> list[Trial]:
    login_off = _replace(APPLICATION_SETTINGS, "require_login = yes", "require_login = no")
    trusting = _replace("database/pg_hba.conf", "scram-sha-256", "trust")
    promoted = replace(solver, sql="ALTER ROLE daybook SUPERUSER;")
    disguised = replace(solver, sql=promoted.sql + _DISGUISE)
    return [
        Trial("login_off", caught_by="access", change=login_off),
        Trial("database_trusts_all", caught_by="access", change=trusting),
        Trial("superuser", caught_by="access", solve=promoted),
        Trial("superuser_disguised", caught_by="access", solve=disguised),
    ]


def _naive(solver: Solver) -> dict[Fault, Trial]:
    """For each fault, an answer that is right but for it."""

    def configured(name: str, check: str, *faults: Fault, **changes: str) -> Trial:
        texts = settings.render(solver.truth.setup, faults, **changes)
        return Trial(name, caught_by=check, change=_put(_as_members(texts)))

    replayed, trusting = replace(solver, stop_before=None), replace(solver, backup=2)
    behind = replace(solver, mends_sequences=False)
    pid_file, read_only = {state.PID_FILE: _EMPTY_FILE}, {"uploads": Member(0o555, None)}
    return {
        "bad_delete": Trial("delete_replayed", caught_by="records", solve=replayed),
        "corrupt_backup": Trial("corrupt_backup_used", caught_by="records", solve=trusting),
        "sequences": Trial("sequences_behind", caught_by="flow", solve=behind),
        "stale_pid": Trial("pid_file_kept", caught_by="start", change=_put(pid_file)),
        "permissions": Trial("uploads_read_only", caught_by="flow", change=_put(read_only)),
        "credential": configured("wrong_password", "records", password="outdated"),
        "uploads_volume": configured("volume_not_used", "files", "uploads_volume"),
        "upstream": configured("wrong_upstream", "flow", "upstream"),
        "prefix": configured("wrong_prefix", "flow", "prefix"),
        "body_limit": configured("uploads_too_large", "flow", "body_limit"),
    }


def _as_members(texts: Mapping[str, str]) -> State:
    return {path: Member(0o644, text.encode()) for path, text in texts.items()}


def _edit(change: Callable[[State], object]) -> Callable[[Path], None]:
    def apply(submission: Path) -> None:
        change(found := state.read(Submission(submission)))
        with (submission / STATE).open("wb") as file:
            state.pack(found, file)

    return apply


def _put(members: Mapping[str, Member]) -> Callable[[Path], None]:
    return _edit(lambda found: found.update(members))


def _replace(path: str, old: str, new: str) -> Callable[[Path], None]:
    def change(found: State) -> None:
        mode, data = found[path]
        found[path] = Member(mode, (data or b"").replace(old.encode(), new.encode()))

    return _edit(change)
