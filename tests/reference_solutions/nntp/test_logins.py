"""Passwords, certificates and limits, as `fetch` meets them."""

import json
import os

import pytest

from degenbench import UsageError
from degenbench_kits.nntp.world import server as world_server
from degenbench_reference.nntp import Server, fetch
from support.machine import cli
from support.usenet import calm_task, news_server, read, write_nzb, yenc_post

POST = yenc_post(b"some data", 1)
LOGIN = {"USER": b"381 more\r\n", "PASS": b"281 welcome\r\n"}


@pytest.fixture
def nzb(tmp_path):
    return write_nzb(tmp_path / "a.nzb", ("a", POST))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    access = {"starttls": 2, "logins": 2, "limited": 2, "mode_reader": 2, "dropped": 1}
    return calm_task(tmp_path_factory.mktemp("task"), catalogs="nzb", encodings="yenc", **access)


def test_a_password_from_netrc_shows_nowhere(task, tmp_path):
    account = read(task, "public/accounts.json")["spools"]["primary"]
    netrc = "default login x password y\nmachine LocalHost login {username} password {password}\n"
    (tmp_path / "netrc").write_text(netrc.format(**account))
    options = ("--netrc", "netrc", "--ca", task.public / "ca.pem", "--trace", "t.json", "--debug")
    with task.serve() as world:
        url = world.endpoints["primary"].replace("127.0.0.1", "localhost")
        nzb = task.public / "catalog.nzb"
        options += ("--server", url, "--out", "o", "--connections", 1)
        ended = cli("nntp", "fetch", nzb, *options, cwd=tmp_path)
    trace = (tmp_path / "t.json").read_text()
    assert (ended.returncode, os.listdir(tmp_path / "o")) == (0, ["station-archive.tar"])
    assert account["password"] not in ended.stdout + ended.stderr + trace
    assert "exposes" not in (world.observed / "requests.jsonl").read_text()
    faults = [each["fault"] for each in json.loads(trace)["requests"] if each["fault"]]
    assert faults == ["the connection closed in mid-article"]


def test_more_connections_than_a_server_allows(task, tmp_path, monkeypatch):
    monkeypatch.setattr(world_server, "_SECONDS_FOR_A_SLOT", 0)
    account = read(task, "public/accounts.json")["spools"]["primary"]
    login = {"username": account["username"], "password": account["password"]}
    with task.serve() as world:
        server = Server(
            world.endpoints["primary"], ca=task.public / "ca.pem", connections=8, **login
        )
        delivery = fetch(task.public / "catalog.nzb", {"only": server}, tmp_path)
    assert (delivery.ok, delivery.faults) == (True, ())


def test_an_unknown_certificate_gets_no_password(task, tmp_path, monkeypatch):
    monkeypatch.setenv("PYNNTP_TLS_INSECURE", "1")
    with task.serve() as world:
        server = Server(world.endpoints["primary"], username="me", password="secret")
        delivery = fetch(task.public / "catalog.nzb", {"only": server}, tmp_path)
    assert "certificate is not to be trusted" in delivery.faults[0]
    assert "AUTHINFO" not in (world.observed / "requests.jsonl").read_text()


def test_a_certificate_for_another_address_is_refused(task, tmp_path):
    with task.serve(host="127.0.0.2") as world:
        url = world.endpoints["primary"].replace("nntp", "nntp+starttls")
        server = Server(url, ca=task.public / "ca.pem")
        delivery = fetch(task.public / "catalog.nzb", {"only": server}, tmp_path)
    assert "mismatch" in delivery.faults[0]


@pytest.mark.parametrize("allowed", [False, True])
def test_a_password_goes_in_clear_only_on_request(nzb, tmp_path, allowed):
    heard = []
    with news_server(POST, LOGIN, heard) as url:
        server = Server(url, username="me", password="a b", allow_clear_password=allowed)
        delivery = fetch(nzb, {"only": server}, tmp_path / "out")
    assert delivery.ok == (["AUTHINFO", "PASS", "a", "b"] in heard) == allowed
    assert allowed or "offers no STARTTLS" in delivery.faults[0]
    assert "a b" not in repr(server)


def test_a_wrong_password_is_tried_once_and_not_repeated_back(nzb, tmp_path):
    heard = []
    with news_server(POST, LOGIN | {"PASS": b"481 not secret\r\n"}, heard) as url:
        login = {"username": "me", "password": "secret", "allow_clear_password": True}
        delivery = fetch(nzb, {"only": Server(url, connections=8, **login)}, tmp_path / "out")
    assert delivery.faults == ("only: the login failed: 481 not ***",)
    assert heard.count(["AUTHINFO", "PASS", "secret"]) == 1


@pytest.mark.parametrize(
    ("url", "options", "cause"),
    [
        ("nntps://me:secret@127.0.0.1", {}, "keep the password out of the URL"),
        ("nntps://me:secret/@127.0.0.1", {}, "must be given as"),
        ("127.0.0.1:119", {}, "must be given as"),
        ("nntp://127.0.0.1:99999", {}, "must be given as"),
        ("nntp://me@127.0.0.1", {"password": "secret\r\nPOST"}, "line break"),
        ("nntp://127.0.0.1", {"password": "secret"}, "needs a user name"),
        ("nntps://127.0.0.1", {"ca": __file__}, "holds no certificate"),
        ("nntp://127.0.0.1", {"timeout": float("nan")}, "timeout must be"),
    ],
)
def test_a_wrong_server_is_refused_without_quoting_a_password(url, options, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        Server(url, **options)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("user", "options", "cause"),
    [
        ("me@", [], "set DEGENBENCH_PASSWORD_1"),
        ("", ["--netrc", "mine"], "is not a netrc file"),
        ("", ["--trace", "mine"], "pass --force"),
        ("", ["--trace", "a.nzb", "--force"], "is an input"),
    ],
)
def test_a_wrong_call_asks_nothing_and_changes_nothing(nzb, tmp_path, user, options, cause):
    (tmp_path / "mine").write_text("machine x password top secret")
    heard = []
    with news_server(POST, heard=heard) as url:
        options = [*options, "--server", url.replace("//", f"//{user}"), "--out", "out"]
        ended = cli("nntp", "fetch", nzb, *options, cwd=tmp_path, input="")
    assert (ended.returncode, cause in ended.stderr, "secret" in ended.stderr) == (2, True, False)
    assert (heard, sorted(os.listdir(tmp_path))) == ([], ["a.nzb", "mine"])
