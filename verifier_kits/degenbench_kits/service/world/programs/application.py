"""Daybook: notes and files for a small team, kept in PostgreSQL and in a folder.

Run it in the service's folder. Below its prefix it answers, in JSON but for a file's contents:

    GET  /health
    POST /login            form: name, password; sets the cookie `session`
    GET  /notes
    POST /notes            form: title, body
    DELETE /notes/ID
    GET  /files
    POST /files?name=NAME  the body is the file
    GET  /files/ID

With `edition = 2` in its settings, notes lie in folders and may be due at a time. It then also has:

    POST /notes/ID/append  form: text
    POST /notes/ID/move    form: folder
    POST /notes/ID/due     form: due
    POST /notes/ID/copy
    POST /folders/rename   form: folder, name
    POST /folders/postpone form: folder, seconds
    POST /folders/give     form: folder, owner
    POST /folders/clear    form: folder
    POST /files/ID         the body is the file's new contents
"""

import configparser
import hashlib
import hmac
import json
import os
import re
import socketserver
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import psycopg2

SETTINGS = "etc/daybook.conf"
LARGEST_UPLOAD = 1 << 20

_EDIT = "UPDATE notes SET edits = edits + 1,"
_NOTE = "WHERE owner = %(user)s AND id = %(id)s"
_FOLDER = "WHERE owner = %(user)s AND folder = %(folder)s"
_COPIED = "owner, title, body, folder, due"
SECOND_EDITION = {
    ("notes", "append"): f"{_EDIT} body = body || %(text)s {_NOTE}",
    ("notes", "move"): f"{_EDIT} folder = %(folder)s {_NOTE}",
    ("notes", "due"): f"{_EDIT} due = %(due)s {_NOTE}",
    ("notes", "copy"): f"INSERT INTO notes ({_COPIED}) SELECT {_COPIED} FROM notes {_NOTE}",
    ("folders", "rename"): f"{_EDIT} folder = %(name)s {_FOLDER}",
    ("folders", "postpone"): f"{_EDIT} due = due + %(seconds)s {_FOLDER}",
    ("folders", "give"): f"{_EDIT} owner = %(owner)s {_FOLDER}",
    ("folders", "clear"): f"DELETE FROM notes {_FOLDER}",
}


class Request(NamedTuple):
    """What a client asked."""

    method: str
    target: str
    cookie: str = ""
    body: bytes = b""


class Reply(NamedTuple):
    """What it is told."""

    status: int
    body: bytes
    cookie: str = ""


class Application:
    """The routes, over one database connection that is opened when it is first needed."""

    def __init__(self) -> None:
        settings = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#;")
        with open(SETTINGS, encoding="utf-8-sig") as file:
            settings.read_file(file)
        self.socket = settings.get("web", "socket")
        self.prefix = settings.get("web", "prefix").rstrip("/")
        self.requires_login = settings.getboolean("web", "require_login")
        self.pepper = settings.get("web", "pepper", fallback="")
        self.edition = settings.getint("web", "edition", fallback=1)
        self.uploads = settings.get("storage", "uploads")
        self.login = {key: settings.get("database", key) for key in ("dbname", "user", "password")}
        self._connection: Any = None
        self._turn = threading.Lock()
        os.makedirs(self.uploads, exist_ok=True)

    def connect(self, **changes: str) -> Any:
        """A new connection. The way through /proc keeps the socket's path short."""
        login = self.login | changes
        return psycopg2.connect(
            host="/proc/self/cwd/run", port=5432, options="-c synchronous_commit=on", **login
        )

    def query(self, statement: str, *values: object, **named: object) -> list[tuple[Any, ...]]:
        """Run one statement in a transaction of its own."""
        with self._turn:
            if self._connection is None or self._connection.closed:
                self._connection = self.connect()
                self._connection.autocommit = True
            with self._connection.cursor() as cursor:
                cursor.execute(statement, named or values)
                return list(cursor) if cursor.description else []

    def stored(self, key: str) -> bytes:
        """The contents of an uploaded file."""
        if not re.fullmatch("[0-9a-f]{32}", key):
            raise FileNotFoundError(f"{key!r} is not the key of a file")
        with open(os.path.join(self.uploads, key), "rb") as file:
            return file.read(LARGEST_UPLOAD + 1)

    def answer(self, request: Request) -> Reply:
        """Failures go to the log, and the client learns only that there was one."""
        try:
            return self._route(request)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".strip()
            print(request.method, request.target, cause, file=sys.stderr, flush=True)
            return _json(500, error="internal error; see the log")

    def _route(self, request: Request) -> Reply:
        path, _, query = request.target.partition("?")
        if not path.startswith(f"{self.prefix}/"):
            return _json(404, error=f"{path} is not below {self.prefix}/")
        route = [request.method, *path.removeprefix(f"{self.prefix}/").split("/")]
        if route == ["GET", "health"]:
            return _json(200, status="ok")
        if route == ["POST", "login"]:
            return self._log_in(_form(request.body))
        if (user := self._user(request.cookie)) is None:
            return _json(401, error="log in first")
        if self.edition >= 2 and (reply := self._organize(user, route, request.body)):
            return reply
        return self._serve(user, route, dict(parse_qsl(query)), request.body)

    def _serve(self, user: int, route: list[str], query: dict[str, str], body: bytes) -> Reply:
        match route:
            case ["GET", "notes"]:
                listing = "SELECT id, title, body FROM notes WHERE owner = %s ORDER BY id"
                return _json(200, notes=self.query(listing, user))
            case ["POST", "notes"]:
                form = _form(body)
                insert = "INSERT INTO notes (owner, title, body) VALUES (%s, %s, %s) RETURNING id"
                added = self.query(insert, user, form.get("title", ""), form.get("body", ""))
                return _json(201, id=added[0][0])
            case ["DELETE", "notes", number] if number.isdecimal():
                delete = "DELETE FROM notes WHERE owner = %s AND id = %s RETURNING id"
                return _json(200, deleted=len(self.query(delete, user, int(number))))
            case ["GET", "files"]:
                listing = "SELECT id, name FROM files WHERE owner = %s ORDER BY id"
                return _json(200, files=self.query(listing, user))
            case ["POST", "files"]:
                return _json(201, id=self._store(user, query.get("name", "unnamed"), body))
            case ["GET", "files", number] if number.isdecimal():
                lookup = "SELECT key FROM files WHERE owner = %s AND id = %s"
                for (key,) in self.query(lookup, user, int(number)):
                    return Reply(200, self.stored(key))
        return _json(404, error="not found")

    def _organize(self, user: int, route: list[str], body: bytes) -> Reply | None:
        match route:
            case ["POST", "notes", number, action] if number.isdecimal():
                statement = SECOND_EDITION.get(("notes", action))
            case ["POST", "folders", action]:
                statement, number = SECOND_EDITION.get(("folders", action)), "0"
            case ["POST", "files", number] if number.isdecimal():
                return self._replace(user, int(number), body)
            case _:
                return None
        if statement is None:
            return None
        values = _form(body) | {"user": str(user), "id": number}
        named = {name: values[name] for name in re.findall(r"%\((\w+)\)s", statement)}
        return _json(200, ids=[row[0] for row in self.query(f"{statement} RETURNING id", **named)])

    def _replace(self, user: int, number: int, contents: bytes) -> Reply | None:
        for (key,) in self.query(
            "SELECT key FROM files WHERE owner = %s AND id = %s", user, number
        ):
            with open(os.path.join(self.uploads, key), "wb") as file:
                file.write(contents)
            self.query("UPDATE files SET stored = DEFAULT WHERE id = %s", number)
            return _json(200, id=number)
        return None

    def _log_in(self, form: dict[str, str]) -> Reply:
        lookup = "SELECT id, password FROM users WHERE name = %s"
        for user, stored in self.query(lookup, form.get("name", "")):
            rounds, salt, digest = stored.split("$")
            given = (form.get("password", "") + self.pepper).encode()
            derived = hashlib.pbkdf2_hmac("sha256", given, salt.encode(), int(rounds))
            if hmac.compare_digest(derived.hex(), digest):
                token = os.urandom(16).hex()
                self.query("INSERT INTO sessions (token, owner) VALUES (%s, %s)", token, user)
                cookie = f"session={token}; Path={self.prefix}/; HttpOnly"
                return _json(200, id=user)._replace(cookie=cookie)
        return _json(401, error="wrong name or password")

    def _user(self, cookie: str) -> int | None:
        token = re.search(r"\bsession=(\w+)", cookie)
        found = token and self.query("SELECT owner FROM sessions WHERE token = %s", token[1])
        if not found and not self.requires_login:
            found = self.query("SELECT min(id) FROM users")
        return found[0][0] if found else None

    def _store(self, user: int, name: str, contents: bytes) -> object:
        key = os.urandom(16).hex()
        with open(os.path.join(self.uploads, key), "xb") as file:
            file.write(contents)
        insert = "INSERT INTO files (owner, name, key) VALUES (%s, %s, %s) RETURNING id"
        return self.query(insert, user, name, key)[0][0]


def _form(body: bytes) -> dict[str, str]:
    return dict(parse_qsl(body.decode(errors="replace")))


def _json(code: int, **document: object) -> Reply:
    return Reply(code, json.dumps(document).encode() + b"\n")


class Server(socketserver.ThreadingUnixStreamServer):
    """HTTP on the application's socket."""

    daemon_threads = True

    def __init__(self, application: Application) -> None:
        self.application = application
        with suppress(FileNotFoundError):
            os.unlink(application.socket)
        super().__init__(application.socket, _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if length.isdecimal() and int(length) <= LARGEST_UPLOAD:
            cookie, body = self.headers.get("Cookie", ""), self.rfile.read(int(length))
            reply = self.server.application.answer(Request(self.command, self.path, cookie, body))
        else:
            reply = _json(413, error=f"a body has at most {LARGEST_UPLOAD} bytes")
        self.send_response_only(reply.status)
        self.send_header("Content-Length", str(len(reply.body)))
        if reply.cookie:
            self.send_header("Set-Cookie", reply.cookie)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_DELETE = do_GET

    def address_string(self) -> str:
        return "proxy"


if __name__ == "__main__":
    with Server(Application()) as server:
        with open("run/application.pid", "w") as pid_file:
            print(os.getpid(), file=pid_file)
        server.serve_forever()
