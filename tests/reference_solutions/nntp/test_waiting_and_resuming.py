"""`fetch` with servers that say "later", and after it was stopped."""

import base64
import os
import random
import subprocess
import time

import pytest

from degenbench_reference.nntp import Server, download, fetch
from support.files import contents_of
from support.machine import cli, command_line
from support.usenet import article, news_server, write_nzb, yenc_post

DATA = random.Random(1).randbytes(6000)
POST = yenc_post(DATA, 6)
LOGIN = {"username": "me", "password": "secret", "allow_clear_password": True}


class Stop(Exception):
    pass


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(download, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(download, "_LONGEST_DELAY", 0.01)


@pytest.fixture
def nzb(tmp_path):
    return write_nzb(tmp_path / "a.nzb", ("data.bin (1/6)", POST))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def asked_for(heard):
    return sorted(words[1] for words in heard if words[0] == "ARTICLE")


def stop_after(parts):
    def progress(done, total):
        if done == parts:
            raise Stop

    return progress


@pytest.mark.parametrize(
    ("key", "reply"),
    [
        ("<p2@x>", b"503 overloaded\r\n"),
        ("<p2@x>", b"403 internal fault\r\n"),
        ("<p2@x>", b"503 time out\r\nbye"),
        ("<p2@x>", b"400 shutting down\r\n"),
        ("<p2@x>", b"502 Too many connections\r\n"),
        ("greeting", b"502 Connection limit reached\r\n"),
        ("greeting", b"503 no\r\n"),
        ("greeting", b"400 too many connections\r\n"),
        ("USER", b"482 Too many connections for your user\r\n"),
        ("USER", b"481 exceeded maximum number of connections per user\r\n"),
        ("USER", b"503 no\r\n"),
    ],
)
def test_a_busy_server_is_asked_again_beyond_the_retries(nzb, out, key, reply):
    replies, notices = {"USER": b"281 in\r\n"}, []
    replies[key] = [reply] * 6 + [replies.get(key)] * (key == "USER") * 2
    with news_server(POST, replies) as url:
        servers = {"only": Server(url, retries=1, connections=2, **LOGIN)}
        delivery = fetch(nzb, servers, out, on_notice=notices.append)
    assert (delivery.ok, delivery.faults, contents_of(out)) == (True, (), {"data.bin": DATA})
    assert [notice.startswith("only is busy") for notice in notices] == [True]


@pytest.mark.parametrize(
    "reply", [b"481 wrong password, try again later\r\n", b"502 download limit exceeded\r\n"]
)
def test_waiting_cannot_help_a_wrong_password_or_a_spent_quota(nzb, out, reply):
    heard = []
    with news_server(POST, {"USER": reply}, heard) as url:
        assert not fetch(nzb, {"only": Server(url, **LOGIN)}, out).ok
    assert heard.count(["AUTHINFO", "USER", "me"]) == 1


@pytest.mark.parametrize("key", ["<p2@x>", "greeting"])
def test_patience_ends_and_another_server_need_not_wait_for_that(nzb, out, key):
    with news_server(POST, {key: [b"403 later\r\n"] * 100_000}) as busy, news_server(POST) as idle:
        delivery = fetch(nzb, {"busy": Server(busy, patience=0.05)}, out)
        assert "busy: 403 later" in delivery.files[0].faults[0]
        servers = {"busy": Server(busy, patience=86_400), "idle": idle}
        assert fetch(nzb, servers, out, force=True).ok


def test_a_busy_server_is_waited_for_if_the_other_lacks_the_part(nzb, out):
    with news_server(POST, {"<p2@x>": [b"503 no\r\n"] * 9}) as busy, news_server({}) as empty:
        assert fetch(nzb, {"busy": busy, "empty": empty}, out).ok


@pytest.mark.parametrize("encoding", ["yenc", "base64"])
def test_a_stopped_download_resumes_and_trusts_only_intact_parts(nzb, out, tmp_path, encoding):
    post, heard, notices = dict(POST), [], []
    if encoding == "base64":
        for n, name in enumerate(POST):
            body = base64.encodebytes(DATA[n * 1000 :][:1000]).replace(b"\n", b"\r\n")
            post[name] = article(name, body, fields=b"Content-Transfer-Encoding: base64\r\n")
    with news_server(post) as url, pytest.raises(Stop):
        fetch(nzb, {"s": url}, out, progress=stop_after(4), on_notice=notices.append)
    assert (out.exists(), "run it again to resume" in notices[0]) == (False, True)
    for path in tmp_path.glob(".*/parts/*"):
        spoilt = path.read_bytes().replace(DATA[1500:1510], bytes(10))
        path.write_bytes(spoilt + b"\n[5, 40" * (path.suffix == ".journal"))
    with news_server(post, heard=heard) as url:
        assert fetch(nzb, {"s": url}, out).ok
    assert asked_for(heard) == ["<p2@x>", "<p5@x>", "<p6@x>"]
    assert contents_of(out) == {"data.bin": DATA}
    assert sorted(os.listdir(tmp_path)) == ["a.nzb", "out"]


def test_a_killed_command_resumes(nzb, out, tmp_path):
    options, heard = ("nntp", "fetch", nzb, "--out", out, "--connections", 1, "--server"), []
    with news_server(POST, dict.fromkeys(list(POST)[3:], b"")) as url:
        process = subprocess.Popen(command_line(*options, url))
        while process.poll() is None and not any(
            path.read_text().count("\n") == 3 for path in tmp_path.glob(".*/parts/*.journal")
        ):
            time.sleep(0.01)
        process.kill()
        process.wait()
    with news_server(POST, heard=heard) as url:
        assert cli(*options, url).returncode == 0
    assert (asked_for(heard), contents_of(out)) == (list(POST)[3:], {"data.bin": DATA})
    assert sorted(os.listdir(tmp_path)) == ["a.nzb", "out"]


def test_an_outage_keeps_the_parts_and_a_missing_article_does_not(nzb, out, tmp_path):
    heard = []
    with news_server(POST, {"<p6@x>": b"220 0 <p6@x>\r\ncut"}) as url:
        assert not fetch(nzb, {"s": url}, out).ok
    mine = (out / "data.bin.damaged").rename(tmp_path / "mine")
    with news_server(POST, heard=heard) as url:
        assert fetch(nzb, {"s": url}, out).ok
    assert (asked_for(heard), mine.read_bytes()) == (["<p6@x>"], DATA[:5000])
    with news_server(POST, {"<p6@x>": b"430 no\r\n"}) as url:
        assert not fetch(nzb, {"s": url}, out, force=True).ok
    assert sorted(os.listdir(tmp_path)) == ["a.nzb", "mine", "out"]
