import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from degenbench._running import http as _http
from degenbench.kit import HttpResponse, Served, Site, read_http_log, serve_http


def echo(request):
    text = f"{request.method} {request.target} {request.headers.get('x-name')} "
    return HttpResponse(404 if "gone" in request.target else 200, text.encode() + request.body)


def site_in(folder):
    return Site(task=None, host="127.0.0.1", observed=folder, work=None, sandbox=None)


@pytest.fixture
def client(tmp_path):
    with (
        serve_http(site_in(tmp_path), echo) as url,
        closing(HTTPConnection(urlsplit(url).netloc)) as connection,
    ):
        yield connection


def ask(client, *request, **options):
    client.request(*request, **options)
    response = client.getresponse()
    return response.status, response.read()


def exchange(client, data):
    with socket.create_connection((client.host, client.port)) as raw:
        raw.sendall(data)
        return b"".join(iter(lambda: raw.recv(1 << 16), b""))


def test_one_connection_carries_many_requests_and_each_is_logged(client, tmp_path):
    assert ask(client, "GET", "/a?b=%20", headers={"X-Name": "n"}) == (200, b"GET /a?b=%20 n ")
    first = client.sock
    assert ask(client, "HEAD", "/gone") == (404, b"")
    assert ask(client, "POST", "/", body=iter([b"in ", b"chunks"])) == (
        200,
        b"POST / None in chunks",
    )
    assert client.sock is first
    assert read_http_log(tmp_path) == [
        Served("GET", "/a?b=%20", 200),
        Served("HEAD", "/gone", 404),
        Served("POST", "/", 200),
    ]


def test_an_old_client_gets_its_answer_and_then_the_end(client):
    assert exchange(client, b"GET /old HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\nGET /old None ")


def test_a_client_that_waits_for_leave_to_send_its_body_gets_it(client):
    with socket.create_connection((client.host, client.port)) as raw:
        raw.sendall(b"PUT / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\n")
        raw.sendall(b"Content-Length: 1\r\n\r\n")
        assert raw.recv(100).startswith(b"HTTP/1.1 100 ")


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"hello\r\n\r\n", 400),
        (b"GET /%s HTTP/1.0\r\n\r\n" % (b"a" * _http.LONGEST_TARGET), 414),
        (b"GET / HTTP/1.0\r\nX: " + b"a" * 200_000, 431),
        (b"PUT / HTTP/1.0\r\nContent-Length: 3000000\r\n\r\n" + bytes(3_000_000), 413),
    ],
    ids=["malformed", "long target", "long head", "long body"],
)
def test_a_bad_request_is_refused_and_the_server_goes_on(client, tmp_path, data, status):
    assert exchange(client, data).startswith(b"HTTP/1.1 %d " % status)
    assert ask(client, "GET", "/")[0] == 200
    assert len(read_http_log(tmp_path)) == 1


def test_nothing_is_answered_once_the_log_is_full(client, tmp_path, monkeypatch):
    monkeypatch.setattr(_http, "MOST_LOG_BYTES", 100)
    assert [ask(client, "GET", "/")[0] for _ in range(4)] == [200, 200, 503, 503]
    assert len(read_http_log(tmp_path)) == 2


def test_a_fault_in_the_responder_is_raised_at_the_end(tmp_path):
    def serve_once():
        with serve_http(site_in(tmp_path), lambda request: 1 / 0) as url:
            assert exchange(HTTPConnection(urlsplit(url).netloc), b"GET / HTTP/1.0\r\n\r\n") == b""

    with pytest.raises(ZeroDivisionError):
        serve_once()


@pytest.mark.parametrize("text", [None, "", '{"format": 2}\n', '{"format": 1}\n{"method": "GE'])
def test_a_missing_or_damaged_log_is_not_an_empty_one(tmp_path, text):
    if text is not None:
        (tmp_path / "http.jsonl").write_text(text)
    assert read_http_log(tmp_path) is None
