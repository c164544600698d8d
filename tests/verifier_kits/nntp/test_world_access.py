"""What the spools ask of a connection, and what they note about it."""

import base64
import json
import socket
import ssl
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

import degenbench
from degenbench_kits.nntp.world import server as world_server
from support.kits import failed
from support.machine import wait_until
from support.usenet import calm_task, read


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Both spools want MODE READER, STARTTLS and a login, and limit their connections."""
    folder = tmp_path_factory.mktemp("guarded")
    return calm_task(folder, starttls=2, logins=2, mode_reader=2, limited=2, dropped=1)


@contextmanager
def connected(world):
    address = urlsplit(world.endpoints["primary"])
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        yield connection


def say(connection, *commands):
    """The codes of the replies; None stands for the greeting."""
    codes = []
    for command in commands:
        if command:
            connection.sendall(command.encode() + b"\r\n")
        codes.append(connection.recv(4096)[:3].decode())
    return " ".join(codes)


@pytest.mark.parametrize(
    "pieces",
    [
        ["STARTTLS\r\nAUTHINFO PASS {word}\r\n"],
        ["STARTTLS\r\n", "AUTHINFO PASS {word}\r\n"],
        ["QUIT\r\n", "{word}"],
        [f"AUTHINFO PASS {' ' * 9000}{{upper}}\r\n"],
        ["AUTHINFO SASL PLAIN {sasl}\r\n"],
        ["DATE\r\n{start}", "{end}"],
    ],
)
def test_a_password_outside_tls_is_seen_wherever_it_stands(guarded, pieces):
    word = read(guarded, "public/accounts.json")["spools"]["mirror"]["password"]
    sasl = base64.b64encode(f"\0user\0{word}".encode()).decode()
    blanks = {"word": word, "upper": word.upper(), "sasl": sasl, "start": word[:9], "end": word[9:]}
    with guarded.serve() as world, connected(world) as plain:
        for piece in pieces:
            plain.recv(4096)
            plain.sendall(piece.format(**blanks).encode())
        plain.shutdown(socket.SHUT_WR)
        wait_until(lambda: '"exposes": "mirror"' in (world.observed / "requests.jsonl").read_text())


def test_each_step_is_asked_for_in_turn(guarded):
    account = read(guarded, "public/accounts.json")["spools"]["primary"]
    user, password = f"AUTHINFO USER {account['username']}", f"AUTHINFO PASS {account['password']}"
    context = ssl.create_default_context(cafile=guarded.public / "ca.pem")
    with guarded.serve() as world, connected(world) as plain:
        assert say(plain, None, "DATE", "MODE READER", "DATE") == "201 401 201 480"
        # What is sent ahead of the handshake must not count as sent inside it.
        assert say(plain, f"STARTTLS\r\n{user}") == "382"
        strictly = {"server_hostname": "localhost", "suppress_ragged_eofs": False}
        context.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
        with context.wrap_socket(plain, **strictly) as secure:
            assert say(secure, password, user, "AUTHINFO PASS no") == "482 381 481"
            assert say(secure, user, password, "DATE", user, "STARTTLS") == "381 281 111 502 502"
            assert say(secure, "QUIT", None) == "205 "
    assert "exposes" not in (log := (world.observed / "requests.jsonl").read_text())
    assert account["password"] not in log


def test_a_failed_handshake_is_no_fault_of_the_world(tmp_path):
    with calm_task(tmp_path, implicit_tls=2).serve() as world:
        with connected(world) as plain, pytest.raises(ssl.SSLCertVerificationError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(plain, server_hostname="localhost")
        with connected(world) as plain:
            assert say(plain, "DATE") == "483"
        with connected(world) as plain:
            plain.sendall(b"\x16\x03")


def test_one_connection_too_many_is_refused(guarded, monkeypatch):
    monkeypatch.setattr(world_server, "_SECONDS_FOR_A_SLOT", 0.05)
    limit = read(guarded, "public/accounts.json")["spools"]["primary"]["connections"]
    with guarded.serve() as world, connected(world) as first:
        greetings = [say(first, None)]
        with connected(world) as second:
            greetings.append(say(second, None))
            with connected(world) as third:
                greetings.append(say(third, None))
    assert greetings == ["201"] * limit + ["400"] * (3 - limit)


@pytest.mark.usefixtures("namespaces")
def test_through_the_relay_tls_verifies_and_reconnecting_is_within_the_limit(tmp_path):
    script = """
import json, os, socket, ssl
port = int(json.loads(os.environ["DEGENBENCH_ENDPOINTS"])["primary"].rpartition(":")[2])
context = ssl.create_default_context(cafile=os.environ["DEGENBENCH_INPUT"] + "/ca.pem")
for host in ["127.0.0.1", "localhost"] * 15:
    plain = socket.create_connection(("127.0.0.1", port))
    with context.wrap_socket(plain, server_hostname=host) as secure:
        print(secure.recv(99)[:3].decode())
"""
    with calm_task(tmp_path, implicit_tls=2, limited=2).serve() as world:
        ended = world.exec([sys.executable, "-c", script])
    assert ended.stdout.split() == [b"201"] * 30, ended.stderr


def test_a_reply_that_broke_off_is_no_good_copy(guarded, tmp_path):
    degenbench.run(guarded, out=tmp_path / "run")
    file = tmp_path / "run/observed/requests.jsonl"
    log = list(map(json.loads, file.read_text().splitlines()))
    (cut,) = (line for line in log if line.get("is_cut"))
    for line in log:
        line.update(cut if line.get("message_id") == cut["message_id"] else {})
    file.write_text("\n".join(map(json.dumps, log)))
    verdict = degenbench.verify(guarded, tmp_path / "run")
    assert failed(verdict) == ["recovery", "report"]
    unwatched = degenbench.verify(guarded, tmp_path / "run/submission", outputs_only=True)
    assert unwatched.waived == ("trace", "passwords")
