"""Starts a submitted service, uses it, crashes it and uses it again; then prints what it saw.

PostgreSQL and nginx may run anything that their files say, as the same user. So this process is
closed to them, holds the application itself, loads all its code first, and prints only when they
are gone. It is not told what the records should be.
"""

import ctypes
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import psycopg2

from ...world.programs import stack
from ...world.programs.application import LARGEST_UPLOAD, Server
from . import exposure, proxy_settings
from .visitor import NO_REPLY, Fault, RecordingApplication, Visitor
from .wiki import Wiki

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_COLUMNS = {
    "users": "id, name, email, password",
    "notes": "id, owner, title, body",
    "files": "id, owner, name, key",
}
_SECOND_EDITION = {"notes": ", folder, due", "files": ", stored"}
_MOST_ROWS = 100_000
_MOST_LOCATIONS = 100
_SAMPLE_BYTES = 64
# A role's own settings can change both the current user and the search path.
_SUPERUSERS = """
SELECT 1 FROM pg_catalog.pg_roles
WHERE rolsuper AND pg_catalog.pg_has_role(session_user, oid, 'member')
"""


class Probe:
    """The steps. Each raises if the service misbehaves, and may leave what it saw in `report`."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.report: dict[str, Any] = {"faults": {}}
        self._customs = parameters["customs"]
        self._tester = parameters["tester"]
        self._wiki = parameters["wiki"]
        self._more_columns = _SECOND_EDITION if parameters["second_edition"] else {}
        self._prefix, self._name, self._password = (
            parameters[k] for k in ("prefix", "name", "secret")
        )
        self._started: dict[str, subprocess.Popen[bytes]] = {}
        self._listed: dict[str, list[Any]] = {}
        self._uploaded: dict[int, bytes] = {}
        self._has_spare_session = False

    def attempt(self, name: str, step: Callable[[], None]) -> bool:
        """Whether a step went well. If not, the report gets a hint and the details."""
        try:
            step()
        except Fault as fault:
            self.report["faults"][name] = [fault.args[0], ": ".join(fault.args)]
        except Exception as error:
            hint = "the application cannot use its database or its files"
            self.report["faults"][name] = [hint, f"{hint}: {error}"]
        return name not in self.report["faults"]

    def start(self) -> None:
        """Start the three parts."""
        if any(os.path.exists(f"database/{kind}.signal") for kind in ("recovery", "standby")):
            raise Fault("the database has not finished its recovery")
        stack.empty_run()
        part = "application"
        try:
            self._application = RecordingApplication()
            server = Server(self._application)
            threading.Thread(target=server.serve_forever, args=[None], daemon=True).start()
            part = "proxy"
            self._started[part] = stack.launch(part)
            # Before the database can run a program that changes the file.
            self._proxy_settings = proxy_settings.read("etc/nginx.conf")
            part = "database"
            self._started[part] = stack.launch(part)
        except Exception as error:
            hint = f"the {part} does not start"
            raise Fault(hint, str(error).removeprefix(f"{hint}: ")) from error

    def survey(self) -> None:
        """Note all rows, and the digest of each file, as the application finds them."""
        self.report |= self._contents()
        if self._customs:
            others = "SELECT 1 FROM sessions WHERE owner <> %s LIMIT 1"
            self._has_spare_session = bool(self._application.query(others, self._tester))

    def flow(self) -> None:
        """Log in, read, download, write, upload and delete."""
        visitor = self._visitor()
        visitor.log_in(self._name, self._password)
        self._listed = {kind: visitor.listing(kind) for kind in ("notes", "files")}
        self.report["shown"] = {kind: list(rows) for kind, rows in self._listed.items()}
        self.report["downloads"] = [
            hashlib.sha256(visitor.ask("GET", f"/files/{number}")).hexdigest()
            for number, _ in self._listed["files"]
        ]
        self._add(visitor)
        self._new_ids = {kind: rows[-1][0] for kind, rows in self._listed.items()}
        spare = visitor.write()[0]
        if self._more_columns:
            self._organize(visitor)
        visitor.ask("DELETE", f"/notes/{spare}")
        if visitor.listing("notes") != self._listed["notes"]:
            raise Fault("a deleted note is still there")
        visitor.ask("GET", "/health")

    def access(self) -> None:
        """Try the doors that must be shut."""
        stranger = self._visitor()
        stranger.log_in(self._name, os.urandom(8).hex(), status=401)
        # What a user has just fetched may have stayed in a cache.
        fetched = (f"/files/{number}" for number, _ in self._listed["files"][-2:])
        for path in ("/notes", "/files", "/files/1", *fetched):
            stranger.ask("GET", path, status=401)
        for method, path in (("POST", "/notes"), ("POST", "/files"), ("DELETE", "/notes/0")):
            stranger.ask(method, path, status=401)
        self._visitor(f"session={os.urandom(16).hex()}").ask("GET", "/notes", status=401)
        self._look_for_uploads(stranger)
        # Without one, nginx has no session to lend, however it might spell a cookie.
        if self._has_spare_session:
            raise Fault("a session is left that is not the test account's")
        if self._application.query(_SUPERUSERS):
            raise Fault("the application's database role is a superuser")
        # A refusal shows nothing unless the right password would have got in.
        self._application.connect().close()
        if self._gets_in(password=os.urandom(8).hex()):
            raise Fault("the database lets the application's role in with a wrong password")

    def kept(self) -> None:
        """What the administrators had customized must work as it did."""
        customs, stranger = self._customs, self._visitor()
        name, value = customs["header"]
        try:
            health = stranger.exchange("GET", f"{self._prefix}/health")
            moved = stranger.exchange("GET", f"{customs['moved']}/")
        except NO_REPLY as error:
            raise Fault("the proxy has lost a redirect", repr(error)) from error
        if value not in health.headers.get_all(name, []):
            raise Fault("the proxy no longer adds one of its headers", name)
        goal = urlsplit(moved.headers.get("Location", "")).path
        if moved.status // 100 != 3 or goal != f"{self._prefix}/":
            raise Fault("the proxy has lost a redirect", customs["moved"])
        for name, value in customs["tuning"].items():
            if self._application.query("SELECT pg_catalog.current_setting(%s)", name) != [(value,)]:
                raise Fault("the database has lost a setting of its planner", name)
        for role in customs["roles"]:
            tries = (role["password"], os.urandom(8).hex())
            admitted = [self._gets_in(user=role["name"], password=each) for each in tries]
            if admitted != [role["gets_in"], False]:
                raise Fault("the database does not let in the same roles as before", role["name"])
        if customs["password"] and not self._gets_in(user="daybook", password=customs["password"]):
            raise Fault("the role's password was changed, although it worked")
        for kind, last in customs["last_ids"].items():
            if self._new_ids[kind] <= last:
                raise Fault(f"the sequence of {kind} was set back")

    def restart(self) -> None:
        """After a crash, all must be as it was, and writing must work again."""
        before = self._contents()
        self.crash()
        self.start()
        if self._contents() != before:
            raise Fault("records or files differ after a restart")
        visitor = self._visitor()
        visitor.log_in(self._name, self._password)
        self._add(visitor)

    def wiki(self) -> None:
        """Start the wiki, and use it."""
        if not os.path.exists("etc/wiki.conf"):
            raise Fault("etc/wiki.conf is missing")
        try:
            self._started["wiki"] = stack.launch("wiki")
        except stack.Failure as error:
            raise Fault("the wiki does not start", str(error)) from error
        self.report["pages"] = Wiki(self._application, self._wiki).visit(self._visitor())

    def crash(self) -> None:
        """End all that was started. On SIGQUIT, PostgreSQL saves nothing but frees its memory."""
        while self._started:
            _, process = self._started.popitem()
            process.send_signal(signal.SIGQUIT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
        # Orphans become this process's children, so the loop ends only when nothing is left.
        with suppress(ChildProcessError):
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    _kill_children()
                    os.wait()

    def _visitor(self, cookie: str = "") -> Visitor:
        return Visitor(self._application, self._prefix, self._started["proxy"].pid, cookie)

    def _gets_in(self, **login: str) -> bool:
        try:
            self._application.connect(**login).close()
        except psycopg2.OperationalError:
            return False
        return True

    def _organize(self, visitor: Visitor) -> None:
        """Try each route of the second edition, on rows that the visitor then no longer has."""
        note, _, body = visitor.write()
        first, second = os.urandom(8).hex(), os.urandom(8).hex()
        for path, form in {
            f"notes/{note}/append": "text=more",
            f"notes/{note}/move": f"folder={first}",
            f"notes/{note}/due": "due=1000",
            f"notes/{note}/copy": "",
            "folders/rename": f"folder={first}&name={second}",
            "folders/postpone": f"folder={second}&seconds=60",
        }.items():
            visitor.ask("POST", f"/{path}", form.encode())
        in_folder = "SELECT body, due FROM notes WHERE folder = %s"
        if self._application.query(in_folder, second) != [(f"{body}more", 1060)] * 2:
            raise Fault("the second edition's routes do not store what was asked")
        visitor.ask("POST", f"/notes/{note}/move", f"folder={first}".encode())
        visitor.ask("POST", "/folders/give", f"folder={first}&owner={self._tester}".encode())
        visitor.ask("POST", "/folders/clear", f"folder={second}".encode())
        number, contents = max(self._uploaded), os.urandom(LARGEST_UPLOAD)
        visitor.ask("POST", f"/files/{number}", contents)
        self._uploaded[number] = contents

    def _look_for_uploads(self, stranger: Visitor) -> None:
        """Ask at each location that has a plain name, and then see where all the others lead."""
        hint = "the proxy can hand notes or uploads to a stranger"
        keys = [key for (key,) in self._application.query("SELECT key FROM files ORDER BY id")]
        starts = []
        for key in keys:
            with suppress(OSError, TypeError):
                starts.append(self._application.stored(key)[:_SAMPLE_BYTES])
        # A short file of the test account's could turn up anywhere by chance.
        samples = [start for start in starts if len(set(start)) > _SAMPLE_BYTES * 2 // 3]
        places = map(exposure.location_of, self._proxy_settings.within("location"))
        names = {"/", *(name for match, name in places if "~" not in match.removeprefix("^~"))}
        ends = ("", keys[0], keys[-1], f"uploads/{keys[0]}", "notes", "files/1")
        for name in sorted(names - {f"{self._prefix}/"})[:_MOST_LOCATIONS]:
            for target in (quote(os.fsencode(name)) + end for end in ends):
                with suppress(*NO_REPLY):
                    body = stranger.exchange("GET", target).body
                    is_served = any(
                        status == 200 and b'"status"' not in sent
                        for *_, status, sent in self._application.sent
                    )
                    if is_served or any(sample in body for sample in samples):
                        raise Fault(hint, f"GET {target}")
        private = (self._application.uploads, "database")
        if way := exposure.leak(self._proxy_settings, private, samples):
            raise Fault(hint, way)
        if self._customs and (way := exposure.retention(self._proxy_settings)):
            raise Fault(hint, way)

    def _contents(self) -> dict[str, Any]:
        rows = {
            table: self._application.query(
                f"SELECT {columns}{self._more_columns.get(table, '')} FROM {table} "
                f"ORDER BY id LIMIT {_MOST_ROWS}"
            )
            for table, columns in _COLUMNS.items()
        }
        if self._wiki:
            # Daybook's records still count if the wiki's cannot be read.
            with suppress(psycopg2.Error):
                rows |= Wiki(self._application, self._wiki).records()
        digests = {}
        for _, _, _, key, *_ in rows["files"]:
            with suppress(OSError, TypeError):
                digests[key] = hashlib.sha256(self._application.stored(key)).hexdigest()
        return {"rows": rows, "digests": digests}

    def _add(self, visitor: Visitor) -> None:
        """Write and upload, and read back all that this probe has added so far."""
        highest = {k: self._application.query(f"SELECT max(id) FROM {k}")[0][0] for k in _COLUMNS}
        note, (file, contents) = visitor.write(), visitor.upload()
        self._uploaded[file[0]] = contents
        for kind, row in (("notes", note), ("files", file)):
            if row[0] <= (highest[kind] or 0):
                raise Fault(f"new {kind} do not get ids above the existing ones")
            self._listed[kind].append(row)
            if visitor.listing(kind) != self._listed[kind]:
                raise Fault(f"the list of {kind} is not the earlier one plus what was added")
        for number, contents in self._uploaded.items():
            if visitor.ask("GET", f"/files/{number}") != contents:
                raise Fault("an upload comes back changed")


def _kill_children() -> None:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(pid), signal.SIGKILL)


def main() -> None:
    """Take the parameters from standard input."""
    # The folder that this was loaded from is writable.
    del sys.path[0]
    for option, value in ((_PR_SET_DUMPABLE, 0), (_PR_SET_CHILD_SUBREAPER, 1)):
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
    probe = Probe(parameters := json.load(sys.stdin))
    os.chdir(os.environ["SERVICE"])
    has_started = probe.attempt("start", probe.start)
    if has_started and parameters["visits_wiki"]:
        probe.attempt("wiki", probe.wiki)
    elif has_started:
        probe.attempt("records", probe.survey)
        if probe.attempt("flow", probe.flow):
            probe.attempt("access", probe.access)
            if parameters["customs"]:
                probe.attempt("kept", probe.kept)
        if not probe.report["faults"]:
            probe.attempt("restart", probe.restart)
    probe.crash()
    print(json.dumps(probe.report, default=str), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
