import mailbox
import os
import subprocess
from contextlib import closing

import pytest

from degenbench import UsageError
from degenbench_kits.mail import check_maildir
from degenbench_kits.mail.tools import own_files
from support.kits import failures
from support.machine import cli, cli_json, require_program
from support.mail import ARRIVED, SEPARATOR, message, snapshot, write_maildir, write_mbox

READ = message("read", b"Status: RO\nDate: Mon, 1 Jan 2001 09:00:00 +0000\n")
BINARY = message("raw", b"Content-Type: a/b\nContent-Transfer-Encoding: binary\n", b"a\r\nb\n")
RIGHT = {"cur/1:2,S": READ, "new/2": BINARY}
PASTED = b"a\n\n" + SEPARATOR + b"Subject: pasted\n\nb\n"


def failed(verdict):
    assert verdict.outcome in ("passed", "failed")
    return set(failures(verdict))


@pytest.mark.parametrize(
    ("changes", "checks"),
    [
        ({}, set()),
        (
            {"cur/1:2,S": READ.replace(b"Status: RO\n", b"").replace(b"\n", b"\r\n") + b"\r\n"},
            set(),
        ),
        ({"cur/1:2,S": None, "cur/x,S=1:2,Sa": READ, ".Other/cur/3": message(3)}, set()),
        ({"new/2": None}, {"messages"}),
        ({"new/2": None, "tmp/2": BINARY}, {"messages"}),
        ({"new/3": BINARY}, {"messages"}),
        ({"new/3": message(3)}, {"extras"}),
        ({"new/2": b""}, {"messages", "extras"}),
        ({"cur/1:2,S": READ[:-5]}, {"content"}),
        ({"new/2": BINARY.replace(b"\r", b"")}, {"attachments"}),
        ({"new/2": None, ".Other/new/2": BINARY}, {"folders"}),
        ({"cur/1:2,S": None, "cur/1:2,": READ}, {"flags"}),
        ({"cur/1:2,S": None, "cur/1:2,FS": READ}, {"flags"}),
        ({"cur/1:2,S": None, "new/1:2,S": READ}, {"flags"}),
    ],
)
def test_each_difference_fails_its_own_check(tmp_path, changes, checks):
    files = {name: data for name, data in (RIGHT | changes).items() if data is not None}
    mbox, maildir = (
        write_mbox(tmp_path / "box", READ, BINARY),
        write_maildir(tmp_path / "md", files),
    )
    before = snapshot(tmp_path)
    assert failed(check_maildir(mbox, maildir)) == checks
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("shift", "checks"), [(-3600, set()), (60, {"dates"})])
def test_the_date_header_is_a_fair_date_too(tmp_path, shift, checks):
    maildir = write_maildir(tmp_path / "md", RIGHT)
    os.utime(maildir / "cur/1:2,S", (0, ARRIVED + shift))
    assert failed(check_maildir(write_mbox(tmp_path / "box", READ, BINARY), maildir)) == checks


@pytest.mark.parametrize(
    ("names", "checks"),
    [(["1:2,FS"], set()), (["1:2,S", "2:2,F"], set()), (["1:2,S"], {"flags"})],
)
def test_duplicates_in_the_source_may_be_kept_or_merged(tmp_path, names, checks):
    mbox = write_mbox(tmp_path / "box", READ, READ.replace(b"Status: RO", b"X-Status: F"))
    maildir = write_maildir(tmp_path / "md", {f"cur/{name}": READ for name in names})
    assert failed(check_maildir(mbox, maildir)) == checks


@pytest.mark.parametrize("names", ["12", "21"])
def test_file_names_do_not_sway_the_verdict(tmp_path, names):
    write_mbox(tmp_path / "mail/Inbox", READ)
    write_mbox(tmp_path / "mail/Sent", READ.replace(b"Status: RO", b"X-Status: F"))
    files = {f"cur/{name}:2,{flags}": READ for name, flags in zip(names, "SF", strict=True)}
    verdict = check_maildir(tmp_path / "mail", write_maildir(tmp_path / "md", files))
    assert failed(verdict) == {"messages", "flags"}


def test_a_folder_that_is_a_link_is_read_and_progress_reaches_the_end(tmp_path):
    write_mbox(tmp_path / "mail/Archive", READ, BINARY)
    maildir, shown = write_maildir(tmp_path / "md", {"tmp/1": b""}), []
    (maildir / ".Archive").symlink_to(write_maildir(tmp_path / "disk", RIGHT))
    verdict = check_maildir(tmp_path / "mail", maildir, progress=lambda *pair: shown.append(pair))
    assert (failed(verdict), shown[-1]) == (set(), (2, 2))


def test_identical_bytes_are_settled_by_the_native_hashes(tmp_path, monkeypatch):
    monkeypatch.setattr(own_files, "describe", lambda message: pytest.fail("a message was parsed"))
    maildir = write_maildir(tmp_path / "md", RIGHT | {".Other/cur/3": message(3)})
    assert failed(check_maildir(write_mbox(tmp_path / "box", READ, BINARY), maildir)) == set()


def test_the_command_names_the_message_and_what_was_ignored(tmp_path):
    mbox = write_mbox(tmp_path / "box", READ, message("lost \x1b[2J"))
    maildir = write_maildir(tmp_path / "md", {"cur/1:2,": READ})
    result = cli("mail", "check", mbox, maildir)
    assert result.returncode == 1
    assert "lost \\x1b[2J in INBOX (missing)" in result.stdout
    code, verdict = cli_json("mail", "check", write_mbox(mbox, READ), maildir, "--ignore", "flags")
    assert (code, verdict["waived"]) == (0, ["flags"])
    with pytest.raises(UsageError, match="checks to ignore"):
        check_maildir(mbox, maildir, ignore=["messages"])


@pytest.mark.parametrize("kind", ["missing", "empty", "file", "link", "dangling"])
@pytest.mark.parametrize("messages", [[READ], []])
def test_what_is_no_maildir_has_failed(tmp_path, kind, messages):
    mbox, answer = write_mbox(tmp_path / "mail/Inbox", *messages), tmp_path / kind
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(mbox.parent)
    (tmp_path / "dangling").symlink_to("nowhere")
    verdict = check_maildir(mbox.parent, answer)
    assert (bool(verdict), verdict.ok, failed(verdict)) == (False, False, {"readable"})
    with pytest.raises(AssertionError, match=str(answer)):
        verdict.require()


def test_a_link_to_a_real_maildir_passes_and_a_bad_source_raises(tmp_path):
    (tmp_path / "link").symlink_to(write_maildir(tmp_path / "md", RIGHT))
    assert check_maildir(write_mbox(tmp_path / "box", READ, BINARY), tmp_path / "link")
    with pytest.raises(UsageError, match="absent does not exist"):
        check_maildir(tmp_path / "absent", tmp_path / "missing")
    assert cli("mail", "check", tmp_path / "box", tmp_path / "missing").returncode == 2


def with_mailbox(mbox, maildir):
    with closing(mailbox.mbox(mbox, create=False)) as box:
        for each in box:
            mailbox.Maildir(maildir).add(mailbox.MaildirMessage(each))


def with_mb2md(mbox, maildir):
    command = [require_program("mb2md", "mb2md"), "-s", mbox, "-d", maildir]
    environment = {**os.environ, "HOME": str(mbox.parent)}
    subprocess.run(command, check=True, capture_output=True, env=environment)


# What each mbox holds, then the check that catches a `mailbox` script, and the one for mb2md.
LOSSES = {
    "nothing_hard": (SEPARATOR + READ, None, None),
    "prose": (SEPARATOR + message(1, body=b"a\n\nFrom the weir on\n"), "content", None),
    "prose_with_time": (
        SEPARATOR + message(1, body=b"a\n\nFrom about 10:30 on\nb\n"),
        "content",
        "content",
    ),
    "quoted_once": (SEPARATOR + message(1, body=b">From a\n"), "content", None),
    "quoted_twice": (SEPARATOR + message(1, body=b">>From a\n"), None, None),
    "mboxcl2": (
        SEPARATOR + message(1, b"Content-Length: %d\n" % len(PASTED), PASTED),
        "extras",
        "extras",
    ),
    "bom": (
        b"\xef\xbb\xbf" + SEPARATOR + READ + b"\n" + SEPARATOR + message(2),
        "messages",
        "messages",
    ),
    "pseudo": (
        SEPARATOR
        + message("DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", b"X-IMAP: 1 2\n")
        + b"\n"
        + SEPARATOR
        + READ,
        "extras",
        None,
    ),
    "draft": (SEPARATOR + message(1, b"X-Status: T\n"), "flags", "flags"),
    "mozilla_read": (SEPARATOR + message(1, b"X-Mozilla-Status: 0001\n"), "flags", None),
    "mozilla_flagged": (SEPARATOR + message(1, b"X-Mozilla-Status: 0004\n"), "flags", "flags"),
    "gmail": (SEPARATOR + message(1, b"X-Gmail-Labels: Starred\n"), "flags", "flags"),
    "read_but_not_old": (SEPARATOR + message(1, b"Status: R\n"), "flags", None),
    "zone": (SEPARATOR.replace(b" 2001", b" +0000 2001") + READ, "dates", None),
    "binary": (SEPARATOR + BINARY, "attachments", "attachments"),
}


@pytest.mark.parametrize("tool", [with_mailbox, with_mb2md])
@pytest.mark.parametrize("name", LOSSES)
def test_other_tools_are_caught_where_they_lose_data_and_only_there(tmp_path, name, tool):
    data, *checks = LOSSES[name]
    (tmp_path / "box").write_bytes(data + b"\n")
    tool(tmp_path / "box", tmp_path / "md")
    found, check = (
        failed(check_maildir(tmp_path / "box", tmp_path / "md")),
        checks[tool is with_mb2md],
    )
    assert check in found if check else not found
