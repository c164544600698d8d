import os

import pytest

from degenbench import UsageError
from degenbench_reference.mail import dedup
from support.machine import cli_json
from support.mail import held, message, snapshot, write_maildir

ONE = message(1, b"Message-ID: <a@b>\n")
NAMESAKE = message(1, b"Message-ID: <a@b>\n", b"Another body.\n")
WINDOWS = (b"Status: RO\n" + ONE).replace(b"\n", b"\r\n")


@pytest.fixture
def maildir(tmp_path):
    files = {
        "new/oldest": ONE,
        "cur/2:2,ST": WINDOWS,
        "cur/3:2,Fa": ONE,
        "cur/4:2,": NAMESAKE,
        ".Sent/cur/5:2,S": ONE,
    }
    root = write_maildir(tmp_path / "md", files)
    os.utime(root / "new/oldest", (1, 1))
    return root


def test_unasked_it_only_reports(maildir):
    before = snapshot(maildir)
    code, found = cli_json("mail", "dedup", maildir)
    assert (code, found["messages"], found["duplicates"], found["moved"]) == (0, 5, 2, 0)
    (group,) = found["groups"]
    assert (group["kept"], group["duplicates"]) == ("new/oldest", ["cur/2:2,ST", "cur/3:2,Fa"])
    assert snapshot(maildir) == before


def test_moving_merges_flags_and_overwrites_nothing(maildir, tmp_path):
    aside = write_maildir(tmp_path / "aside", {"cur/3:2,Fa": b"from an earlier run"})
    assert dedup(maildir, move_to=aside).moved == 2
    assert held(maildir) == sorted([(ONE, "FSa"), (NAMESAKE, "")])
    assert held(maildir / ".Sent") == [(ONE, "S")]
    assert held(aside) == sorted([(WINDOWS, "ST"), (ONE, "Fa"), (b"from an earlier run", "Fa")])
    assert dedup(maildir).duplicates == 0


def test_copies_under_one_unique_name_both_survive(tmp_path):
    maildir = write_maildir(tmp_path / "md", {"cur/1:2,": WINDOWS, "cur/1:2,S": ONE})
    (group,) = dedup(maildir, move_to=tmp_path / "aside").groups
    assert (held(maildir), held(tmp_path / "aside")) == ([(ONE, "S")], [(WINDOWS, "")])
    assert (group.kept, group.duplicates) == ("cur/1:2,S", ("cur/1:2,",))


def test_another_message_under_the_merged_name_is_not_replaced(tmp_path):
    files = {"cur/1:2,": ONE, "cur/1:2,S": NAMESAKE, "cur/2:2,S": ONE}
    before = snapshot(maildir := write_maildir(tmp_path / "md", files))
    with pytest.raises(UsageError, match="another message"):
        dedup(maildir, move_to=tmp_path / "aside")
    assert snapshot(maildir) == before


def test_links_are_no_duplicates(tmp_path):
    maildir = write_maildir(tmp_path, {".A/cur/2:2,": ONE})
    (maildir / ".A/cur/1:2,").symlink_to("2:2,")
    (maildir / ".B").symlink_to(".A")
    assert (dedup(maildir).messages, dedup(maildir).duplicates) == (1, 0)


def test_wrong_calls(maildir, tmp_path):
    with pytest.raises(UsageError, match="lies in the Maildir"):
        dedup(maildir, move_to=maildir / ".Copies")
    with pytest.raises(UsageError, match="not a Maildir"):
        dedup(maildir / "cur")
    with pytest.raises(UsageError, match="does not exist"):
        dedup(tmp_path / "missing")
