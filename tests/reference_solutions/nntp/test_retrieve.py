import hashlib
from contextlib import ExitStack

import pytest

from degenbench import UsageError
from degenbench.kit import listen, serve_tcp, url_of
from degenbench_reference.nntp import PartNotFound, Server, Wanted, retrieve

DATA = b".one\r\n.\r\n..two\r\n"
GOOD = b"220 0 <a@b>\r\nSubject: a\r\n\r\n..one\r\n..\r\n...two\r\n.\r\n"
WANTED = Wanted("<a@b>", hashlib.sha256(DATA).hexdigest().upper())


@pytest.fixture
def server():
    """Starts a server that gives one reply to every command, a byte at a time."""
    with ExitStack() as stack:

        def start(reply, hangs_up=False):
            def converse(connection):
                connection.sendall(b"200 ready\r\n")
                connection.recv(512)
                connection.sendall(b"200 in reader mode\r\n")
                while commands := connection.recv(512):
                    for byte in reply * commands.count(b"\n"):
                        connection.sendall(bytes([byte]))
                    if hangs_up:
                        return

            listener = listen("127.0.0.1")
            stack.enter_context(serve_tcp(listener, converse))
            return url_of("nntp", listener)

        yield start


def test_dot_leading_lines_come_through_once(server):
    assert [part.data for part in retrieve([WANTED] * 2, {"only": server(GOOD)})] == [DATA] * 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"430 gone\r\n", "430 gone"),
        (GOOD.replace(b"one", b"eno"), "another SHA-256"),
        (GOOD.replace(b"\r\n\r\n", b"\r\n"), "the empty line after the headers"),
        (GOOD[:30], "closed in mid-article"),
        (b"\r\n", "an empty status line"),
        (b"480 who is there\r\n", "wants a login"),
    ],
)
def test_a_bad_reply_is_named_and_the_next_server_asked(server, reply, cause):
    servers = {"first": server(reply, hangs_up=True)}
    with pytest.raises(PartNotFound, match=f"<a@b> .first: .*{cause}"):
        list(retrieve([WANTED], servers))
    (part,) = retrieve([WANTED], {**servers, "second": server(GOOD)})
    assert (part.server, part.data) == ("second", DATA)


def test_the_hash_outweighs_a_rewritten_message_id(server):
    only = Server(server(GOOD.replace(b"<a@b>", b"<renamed@b>")), connections=2)
    assert [part.data for part in retrieve([WANTED] * 20, {"only": only})] == [DATA] * 20


def test_a_message_id_cannot_smuggle_a_command(server):
    with pytest.raises(ValueError, match="not a Message-ID"):
        list(retrieve([Wanted("<a@b>\r\nPOST", "")], {"only": server(GOOD)}))


def test_a_url_of_another_kind_is_refused():
    with pytest.raises(UsageError, match="nntp://HOST"):
        list(retrieve([WANTED], {"only": "http://127.0.0.1"}))
