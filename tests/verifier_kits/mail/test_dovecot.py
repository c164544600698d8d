import json
import socket
from collections import Counter

import pytest

import degenbench
from degenbench import UsageError
from degenbench.kit import serve_tcp
from degenbench_kits.mail import check_imap
from degenbench_reference.mail import migrate, program
from support.dovecot import PASSWORD, dovecot
from support.machine import cli, cli_json
from support.mail import message, write_mbox
from support.manual import run_python

FLAGS = {b"\\Seen": "S", b"\\Answered": "R", b"\\Flagged": "F", b"\\Draft": "D", b"\\Deleted": "T"}


def make_task(folder, seed, **changes):
    task = degenbench.generate("mail", seed=seed, preset="hard", set=changes, out=folder / "task")
    given = json.loads((task.path / "private/truth.json").read_bytes())["given"]
    # Dovecot does not show P.
    truth = Counter((m["folder"], m["flags"].replace("P", ""), m["date"]) for m in given)
    return task.public / "mail", truth


def served(server, names):
    """The folder, flags and date of each message, by a client that shares no code with ours."""
    found = Counter()
    with server.client() as client:
        for folder, name in names.items():
            client.select_folder(name, readonly=True)
            for fields in client.fetch(client.search(), ["FLAGS", "INTERNALDATE"]).values():
                flags = "".join(sorted(FLAGS.get(flag, "") for flag in fields[b"FLAGS"]))
                found[folder, flags, fields[b"INTERNALDATE"].timestamp()] += 1
    return found


@pytest.mark.parametrize("seed", range(2))
def test_dovecot_reads_the_oracles_maildir_as_the_truth(tmp_path, seed):
    source, truth = make_task(tmp_path, seed)
    program.main(source, tmp_path / "md")
    with dovecot(tmp_path / "md") as server:
        assert served(server, {name: name.replace("/", ".") for name, *_ in truth}) == truth


def test_dovecot_reads_generated_mboxes_as_the_truth(tmp_path):
    # Dovecot knows only the Status headers.
    changes = {"flag_headers": ["Status"], "house_rules": 0, "duplicates": 0, "crlf": 0}
    source, truth = make_task(tmp_path, 3, **changes)
    boxes = json.loads((source / "collection.json").read_bytes())["mailboxes"]
    (tmp_path / "boxes").mkdir()
    repeated = set()
    for number, box in enumerate(boxes):
        (tmp_path / f"boxes/box{number}").write_bytes(data := (source / box["file"]).read_bytes())
        messages = program.split(data, box["dialect"])
        keys = [(date, program.key_of(each)) for _, date, each in messages]
        counts = Counter(key for _, key in keys)
        repeated |= {(box["folder"], date) for date, key in keys if counts[key] > 1}
    with dovecot(tmp_path / "boxes", "mbox") as server:
        found = served(server, {box["folder"]: f"box{n}" for n, box in enumerate(boxes)})
    # It merges no duplicates, of which every task has a few.
    assert {(folder, date) for folder, _, date in (found - truth) + (truth - found)} <= repeated
    assert len(repeated) < truth.total() / 5


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imap")
    source, _ = make_task(folder, 4)
    write_mbox(source / "R&D.sbd/Büro", message(1), message(2, b"Status: RO\n"))
    write_mbox(source / "Inbox.sbd/2001", message(3))
    migrate(source, folder / "md")
    with dovecot(folder / "md") as server:
        yield source, server


def check(source, server, url=None, **options):
    options = {"password": PASSWORD, "ca_file": server.certificate} | options
    verdict = check_imap(source, url or server.url, **options)
    return {each.name for each in verdict.checks if each.status != "passed"}


def test_a_migration_passes_over_imap_and_no_flag_changes(account):
    source, server = account
    before = sorted(server.mail.rglob("cur/*"))
    assert check(source, server) == set()
    assert check(source, server, f"imap://reader@127.0.0.1:{server.plain_port}") == set()
    assert sorted(server.mail.rglob("cur/*")) == before


@pytest.mark.parametrize(
    ("messages", "checks"),
    [
        ([message(1), message(2, b"Status: RO\n")], set()),
        ([message(1), message(2)], {"flags"}),
        ([message(1)], {"extras"}),
        (
            [message(1, body=b"More.\n"), message(2, b"Status: R\n"), message(4)],
            {"content", "messages"},
        ),
    ],
)
def test_differences_show_over_imap(account, tmp_path, messages, checks):
    _, server = account
    mbox = write_mbox(tmp_path / "box", *messages)
    assert check(mbox, server, f"{server.url}/R&D/B%C3%BCro") == checks


def test_no_reply_grows_with_the_folder(tmp_path, monkeypatch):
    mbox = write_mbox(tmp_path / "box", *map(message, range(450)))
    migrate(mbox, tmp_path / "md")
    # Scaled down from a megabyte, which the UIDs of 160,000 messages fill.
    monkeypatch.setattr("imaplib._MAXLINE", 1000)
    monkeypatch.setattr("degenbench_kits.mail.tools.imap._SEARCHED_AT_ONCE", 200)
    with dovecot(tmp_path / "md") as server:
        assert check(mbox, server) == set()


def test_a_missing_folder_fails_and_is_named(account):
    source, server = account
    url = f"{server.url}/Archiv"
    with pytest.raises(AssertionError, match="no folder Archiv, only"):
        check_imap(source, url, password=PASSWORD, ca_file=server.certificate).require()


def test_an_untrusted_certificate_and_a_wrong_password_are_named(account):
    source, server = account
    for url in (server.url, f"imap://reader@127.0.0.1:{server.plain_port}"):
        with pytest.raises(UsageError, match="not trusted"):
            check(source, server, url, ca_file=None)
    with pytest.raises(UsageError, match=r"not trusted \(Hostname mismatch"):
        check(source, server, server.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(UsageError, match="refused the login"):
        check(source, server, password="wröng")


def test_no_password_goes_to_a_server_without_tls(tmp_path):
    heard = []

    def plain_server(connection):
        connection.sendall(b"* OK ready\r\n")
        for line in connection.makefile("rb"):
            heard.append(line)
            connection.sendall(b"* CAPABILITY IMAP4rev1\r\n%s OK done\r\n" % line.split()[0])

    listener = socket.create_server(("127.0.0.1", 0))
    url = f"imap://reader@127.0.0.1:{listener.getsockname()[1]}"
    with serve_tcp(listener, plain_server), pytest.raises(UsageError, match="STARTTLS"):
        check_imap(write_mbox(tmp_path / "box", message(1)), url, password="secret")
    assert {line.split()[1] for line in heard} == {b"CAPABILITY"}


def test_the_password_comes_from_a_file_or_the_environment_and_never_the_url(account, tmp_path):
    source, server = account
    command = ("mail", "check", source, server.url, "--ca-file", server.certificate)
    (tmp_path / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    assert cli_json(*command, "--password-file", tmp_path / "password")[0] == 0
    assert cli_json(*command, env={"DEGENBENCH_IMAP_PASSWORD": PASSWORD})[0] == 0
    assert "--password-file" in cli(*command, input="").stderr
    refused = cli("mail", "check", source, server.url.replace("@", ":hunter2@"))
    assert (refused.returncode, "hunter2" in refused.stderr + refused.stdout) == (2, False)


def test_the_password_may_come_through_a_pipe(account):
    source, server = account
    command = ("mail", "check", source, server.url, "--ca-file", server.certificate)
    assert cli(*command, "--password-file", "/dev/stdin", input=f"{PASSWORD}\n").returncode == 0


def test_an_empty_message_may_be_the_first_in_its_folder(tmp_path):
    write_mbox(tmp_path / "mail/Inbox", message(1))
    migrate(tmp_path / "mail", tmp_path / "md")
    (tmp_path / "md/cur/1.empty:2,").touch()
    with dovecot(tmp_path / "md") as server:
        assert check(tmp_path / "mail", server) == {"extras"}


def test_the_example_of_the_manual(account, tmp_path, monkeypatch):
    source, server = account
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    stand_ins = {"old-mail": str(source), "imaps://me@mail.example.org": server.url}
    names = run_python("families/mail.md", stand_ins, secret=PASSWORD)
    assert names["done"].delivered == len(list(tmp_path.glob("Maildir/**/cur/*"))) > 0
    assert {each.status for each in names["verdict"].checks} == {"passed"}
