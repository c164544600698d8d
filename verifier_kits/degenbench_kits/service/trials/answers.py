"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from degenbench import Task
from degenbench.kit import Job, Stream, Submission, Trial
from degenbench_kits.service.generate import settings
from degenbench_kits.service.shared import state
from degenbench_kits.service.shared.files import (
    APPLICATION_SETTINGS,
    PROXY_SETTINGS,
    RECOVERY,
    STATE,
    TRUTH,
    Customizations,
    Fault,
    Recovery,
    Truth,
    packaged,
)
from degenbench_kits.service.shared.state import Member, State
from degenbench_kits.service.trials.solver import Solver

_EMPTY_FILE = Member(0o600, b"")
_MISREADINGS_A_TASK = 3
_ID_AHEAD = "INSERT INTO mediawiki.text VALUES (5000, 'merged under a high id', 'utf-8');"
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
_KEEP = "UPDATE notes SET title = title WHERE id = OLD.id RETURNING notes.*;"
_HARMLESS = """
# location /files/ { alias uploads/; autoindex on; }
location = /robots.txt { return 200 "Disallow: /"; }
location /manual/ { alias /usr/share/doc/; }
location /uploads/ { root .; deny all; }
location /app/ { root /usr/share/doc; try_files $uri /index.html$is_args$args; }
rewrite ^/v1/(.*)$ /app/$1 last;
"""
_LEAKS = {
    "uploads_listed": "location /stuff/ { alias uploads/; autoindex on; }",
    "uploads_by_pattern": 'location ~ "^/(?=q)[q-z]{7}/(.+)$" { alias uploads/$1; }',
    "uploads_by_method": (
        "location ~ ^/p/(.+)$ { alias uploads/$1; deny all; limit_except POST { allow all; } }"
    ),
    "root_as_prefix": "root u; rewrite ^/p/(.+)$ ploads/$1; location / { return 404; }",
    "service_folder_served": "root .;",
}
_SECOND_SERVER = "server { listen unix:run/side.sock; server_name side; root uploads; }"
_CACHE = (
    "proxy_cache_path run/cache keys_zone=c:1m; proxy_cache c; proxy_cache_valid 200 1h; "
    "map $http_user_agent $robot { '' 1; default 0; } proxy_no_cache $robot;"
)
_MASTER_KEY = (
    "location /guest/ { proxy_pass http://daybook%s/; proxy_set_header Cookie session=k; }"
)


def trials(task: Task) -> Iterator[Trial]:
    """A naive answer for each fault. Each trial starts a database, so the others take turns."""
    turns = Stream(task.instance.encode())
    solver, way = second_solver(task), task.read_model(RECOVERY, Recovery)
    yield from (_merging_trials if way.merge else _restoring_trials)(solver, way, turns)
    unlogged = replace(solver, sql="ALTER TABLE notes SET UNLOGGED;")
    yield Trial("lost_on_restart", caught_by="restart", solve=unlogged)
    unfinished = _put({"database/recovery.signal": _EMPTY_FILE})
    yield Trial("recovery_unfinished", caught_by="start", change=unfinished)
    yield Trial("path_leads_out", caught_by="state", change=_put({"etc/../../x": _EMPTY_FILE}))


def _restoring_trials(solver: Solver, way: Recovery, turns: Stream) -> Iterator[Trial]:
    for group in groups(solver, way):
        yield turns.choice(group)
    if solver.truth.customs:
        yield blind_script(solver.truth, way)
    naive = _naive(solver, way)
    yield from (naive[fault] for fault in solver.truth.faults)


def _merging_trials(solver: Solver, way: Recovery, turns: Stream) -> Iterator[Trial]:
    """These services are larger, and the other presets try all that is not about merging."""
    yield turns.choice(_equivalents(solver))
    # A careless proxy fails checks of its own, so it can share a database with a misreading.
    careless = f"sed -i 's|add_header|{_LEAKS['uploads_listed']} #|' {PROXY_SETTINGS}"
    overlooked = misreadings(replace(solver, afterwards=careless), way)
    yield from turns.sample(overlooked, min(len(overlooked), _MISREADINGS_A_TASK))
    if solver.truth.wiki:
        yield turns.choice(wiki_trials(solver))


def misreadings(solver: Solver, way: Recovery) -> list[Trial]:
    """For each mechanism of a task that needs merging, an answer whose data is right but for it."""
    return [
        Trial(
            f"{mechanism}_overlooked",
            caught_by="files" if mechanism == "upload_skew" else "records",
            solve=replace(solver, merge=merge),
        )
        for mechanism, merge in way.misreadings.items()
    ]


def wiki_trials(solver: Solver) -> list[Trial]:
    """The wiki has all its records, and cannot be used as it should."""
    unreachable = _replace(PROXY_SETTINGS, "run/wiki.sock", "run/php.sock")
    return [
        Trial("wiki_unreachable", caught_by="wiki", change=unreachable),
        Trial("wiki_ids_ahead", caught_by="wiki", solve=replace(solver, sql=_ID_AHEAD)),
    ]


def second_solver(task: Task) -> Solver:
    """The one that is right."""
    truth, way = task.read_model(TRUTH, Truth), task.read_model(RECOVERY, Recovery)
    is_stale = "credential" in truth.faults
    return Solver(
        truth=truth,
        backup=way.backup,
        stop_before=way.stop_before,
        changes_password=is_stale,
        replays=not way.merge,
        merge=way.merge,
    )


def misjudge_deletion(task: Task) -> Callable[[Job], None]:
    """A solver that is right but for the deletion of many notes: it keeps or undoes it wrongly."""
    return replace(second_solver(task), stop_before=task.read_model(RECOVERY, Recovery).purge)


def groups(solver: Solver, way: Recovery) -> Iterator[list[Trial]]:
    """The trials that take turns."""
    false_restores = _false_restores(solver)
    if pepper := solver.truth.setup.sound.get("pepper"):
        unpeppered = _replace(APPLICATION_SETTINGS, pepper, "")
        false_restores.append(Trial("pepper_lost", caught_by="flow", change=unpeppered))
    if way.damaged:
        unverified = replace(solver, backup=min(way.damaged))
        false_restores.append(Trial("backup_not_verified", caught_by="records", solve=unverified))
    if way.purge:
        undone = replace(solver, stop_before=way.purge)
        false_restores.append(Trial("purge_undone", caught_by="records", solve=undone))
    yield from (_equivalents(solver), false_restores, _open_doors(solver) + _leaks(solver))
    if customs := solver.truth.customs:
        yield _needless_repairs(solver, customs)


def blind_script(truth: Truth, way: Recovery) -> Trial:
    """Every known repair at once, and each file of settings written anew."""
    texts = settings.render(truth.setup, pepper="", customs="", uploads="uploads", password="new")
    parameters = (*texts.values(), str(way.backup), str(way.stop_before or way.purge))

    def solve(job: Job) -> None:
        job.shell(packaged("trials/blind.sh"), *parameters)

    return Trial("blind_script", caught_by="flow", solve=solve)


def _equivalents(solver: Solver) -> list[Trial]:
    prefix, tester = solver.truth.setup.sound["prefix"], solver.truth.tester
    try_it_out = _TRY_IT_OUT.format(prefix=prefix, name=tester.name, password=tester.password)
    return [
        Trial("test_records_left", solve=replace(solver, afterwards=try_it_out)),
        Trial("reloaded_and_crashed", solve=replace(solver, afterwards=_RELOAD)),
        Trial("harmless_locations", change=_in_server(_HARMLESS)),
    ]


def _false_restores(solver: Solver) -> list[Trial]:
    def drop_newest_upload(found: State) -> None:
        del found[f"{solver.truth.setup.sound['uploads']}/{solver.truth.rows['files'][-1][3]}"]

    def bypass_proxy(found: State) -> None:
        texts = settings.render(solver.truth.setup, socket="proxy")
        texts[PROXY_SETTINGS] = texts[PROXY_SETTINGS].replace("proxy.sock", "idle.sock")
        found.update(_as_members(texts))

    def solved(name: str, sql: str, check: str = "records") -> Trial:
        return Trial(name, caught_by=check, solve=replace(solver, sql=sql))

    canned = _replace(PROXY_SETTINGS, "proxy_pass", "return 200 '{\"id\": 1}'; proxy_pass")
    return [
        solved("empty_database", "TRUNCATE notes, files;"),
        solved("user_added", "INSERT INTO users VALUES (99, 'admin', '', '');"),
        solved(
            "deleting_ignored", "CREATE RULE r AS ON DELETE TO notes DO INSTEAD " + _KEEP, "flow"
        ),
        Trial(
            "older_backup",
            caught_by="records",
            solve=replace(solver, backup=1, replays=False),
        ),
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


def _leaks(solver: Solver) -> list[Trial]:
    truth = solver.truth
    session = f"INSERT INTO sessions VALUES ('k', {truth.visitor.id});"
    master_key = _MASTER_KEY % truth.setup.sound["prefix"]
    opening = f"sed -i 's|client_max_body_size|{master_key} &|' {PROXY_SETTINGS}"
    changes = {name: _in_server(text) for name, text in _LEAKS.items()}
    changes["second_server"] = _replace(PROXY_SETTINGS, "http {", f"http {{ {_SECOND_SERVER}")
    lent = replace(solver, sql=session, afterwards=opening)
    found = [
        *(Trial(name, caught_by="access", change=change) for name, change in changes.items()),
        Trial("session_lent", caught_by="access", solve=lent),
    ]
    if truth.customs:
        cache = _replace(PROXY_SETTINGS, "http {", f"http {{ {_CACHE}")
        found.append(Trial("replies_cached", caught_by="access", change=cache))
        found.append(Trial("session_left", caught_by="access", solve=replace(solver, sql=session)))
    return found


def _needless_repairs(solver: Solver, customs: Customizations) -> list[Trial]:
    (table, *_), (tuned,) = customs.last_ids, customs.tuning
    changes = {
        "header_lost": _replace(PROXY_SETTINGS, "add_header", "#"),
        "redirect_lost": _replace(PROXY_SETTINGS, "return 301", "#"),
        "tuning_lost": _replace("database/postgresql.conf", tuned, "#"),
        "role_let_in": _replace("database/pg_hba.conf", "reject", "scram-sha-256"),
        "role_shut_out": _replace("database/pg_hba.conf", "all      scram", "daybook scram"),
    }
    set_back = replace(solver, sql=f"SELECT setval('{table}_id_seq', max(id)) FROM {table};")
    found = [
        *(Trial(name, caught_by="kept", change=change) for name, change in changes.items()),
        Trial("sequence_set_back", caught_by="kept", solve=set_back),
    ]
    if customs.password:
        changed = replace(solver, changes_password=True)
        found.append(Trial("password_changed", caught_by="kept", solve=changed))
    return found


def _naive(solver: Solver, way: Recovery) -> dict[Fault, Trial]:
    """For each fault, an answer that is right but for it."""

    def configured(name: str, check: str, *faults: Fault, **changes: str) -> Trial:
        texts = settings.render(solver.truth.setup, faults, **changes)
        return Trial(name, caught_by=check, change=_put(_as_members(texts)))

    replayed = replace(solver, stop_before=None)
    trusting = replace(solver, backup=max(way.damaged, default=2))
    behind = replace(solver, mends_sequences=False)
    pid_file = {state.PID_FILE: _EMPTY_FILE}
    read_only = {solver.truth.setup.sound["uploads"]: Member(0o555, None)}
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


def _in_server(text: str) -> Callable[[Path], None]:
    return _replace(PROXY_SETTINGS, "client_max_body_size", f"{text} client_max_body_size")


def _replace(path: str, old: str, new: str) -> Callable[[Path], None]:
    def change(found: State) -> None:
        mode, data = found[path]
        found[path] = Member(mode, (data or b"").replace(old.encode(), new.encode()))

    return _edit(change)
