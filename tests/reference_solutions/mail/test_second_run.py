"""What a later `migrate` makes of a Maildir that has been in use."""

import os
import shutil
import tarfile
from itertools import permutations
from pathlib import Path

import pytest

from degenbench_kits.mail import check_maildir
from degenbench_reference.mail import migrate
from degenbench_reference.mail.ledger import LEDGER
from support.machine import cli, cli_json
from support.mail import held, message, snapshot, write_maildir, write_mbox

QUOTED = [message("quoted", body=b">" * depth + b"From a\n") for depth in (1, 2, 3)]


def file_of(folder, subject):
    (path,) = (p for p in folder.glob("cur/*") if p.read_bytes() == message(subject))
    return path


@pytest.fixture
def source(tmp_path):
    write_mbox(tmp_path / "mail/Inbox", message(1), message(2), message(3))
    return write_mbox(tmp_path / "mail/Work", message(3), message(4)).parent


def test_deleted_and_moved_mail_stays_away_and_new_mail_arrives(tmp_path, source):
    migrate(source, maildir := tmp_path / "md")
    file_of(maildir, 1).unlink()
    file_of(maildir, 2).rename(write_maildir(maildir, {".Old/cur/9": message(9)}) / ".Old/cur/2")
    shutil.rmtree(maildir / ".Work")
    write_mbox(source / "Inbox", message(5), message(1, b"Status: RO\n"), message(2), message(3))
    done = migrate(source, maildir := maildir.rename(tmp_path / "elsewhere"))
    assert (done.delivered, done.already_there, done.removed, done.duplicates) == (1, 1, 4, 0)
    assert held(maildir) == [(message(3), ""), (message(5), "")]
    assert not (maildir / ".Work").exists()
    before = snapshot(maildir)
    assert "4 deleted or moved since" in cli("mail", "migrate", source, maildir).stdout
    assert snapshot(maildir) == before
    assert cli_json("mail", "migrate", source, maildir, "--restore")[1]["delivered"] == 4
    assert check_maildir(source, maildir, ignore=["flags"])


def test_mail_that_another_tool_delivered_is_remembered_too(tmp_path, source):
    maildir = write_maildir(tmp_path / "md", {"cur/1": message(1), ".Old/cur/2": message(2)})
    assert migrate(source, maildir).delivered == 3
    (maildir / "cur/1").unlink()
    (maildir / ".Old/cur/2").unlink()
    assert migrate(source, maildir).delivered == 0


def test_a_copy_from_another_source_is_no_moved_message(tmp_path):
    migrate(write_mbox(tmp_path / "a/Work", message(1)).parent, maildir := tmp_path / "md")
    assert migrate(write_mbox(tmp_path / "box", message(1)), maildir).delivered == 1


def test_one_moved_copy_stands_for_one_message(tmp_path, source):
    done = migrate(source, write_maildir(tmp_path / "md", {".Old/cur/3": message(3)}))
    assert (done.delivered, done.removed) == (4, 1)


def test_what_arrived_before_ctrl_c_is_remembered(tmp_path, source, monkeypatch):
    def rename(old, new):
        if held(tmp_path / "md"):
            raise KeyboardInterrupt
        os.replace(old, new)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", rename)
        with pytest.raises(KeyboardInterrupt):
            migrate(source, tmp_path / "md")
    file_of(tmp_path / "md", 1).unlink()
    assert migrate(source, tmp_path / "md").delivered == 4


def test_a_line_that_a_crash_cut_short_spoils_no_other(tmp_path, source):
    migrate(source, maildir := tmp_path / "md")
    os.truncate(maildir / LEDGER, (maildir / LEDGER).stat().st_size - 9)
    assert migrate(source, maildir).already_there == 5
    shutil.rmtree(maildir / ".Work")
    assert migrate(source, maildir).removed == 2


@pytest.mark.parametrize("dialects", [*permutations(["mboxo", "mboxrd", "unescaped"], 2)], ids=str)
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_change_of_dialect_repeats_nothing_and_loses_nothing(tmp_path, dialects, is_deleted):
    mbox, maildir = write_mbox(tmp_path / "box", *QUOTED), tmp_path / "md"
    assert migrate(mbox, maildir, dialect=dialects[0]).delivered == 3
    for path in maildir.glob("cur/*") if is_deleted else ():
        path.unlink()
    assert migrate(mbox, maildir, dialect=dialects[1]).delivered == 0
    write_mbox(mbox, *QUOTED, message("quoted", body=b">>>>>>From a\n"))
    assert migrate(mbox, maildir, dialect=dialects[1]).delivered == 1


@pytest.mark.filterwarnings("ignore:.*filter:DeprecationWarning")
def test_a_maildir_that_the_first_release_filled_gets_no_duplicates(tmp_path):
    """That release kept no ledger, and read a file with >>From lines as mboxrd."""
    with tarfile.open(Path(__file__).with_name("first-release.tar.xz")) as stored:
        stored.extractall(tmp_path)
    source, maildir = tmp_path / "mail", tmp_path / "Maildir"
    assert (message("quoted", body=b">From a\n"), "") in held(maildir)
    assert check_maildir(source, maildir, dialect="mboxrd")
    file_of(maildir, 1).rename(maildir / ".Work/cur/moved:2,S")
    before = snapshot(maildir)
    done = migrate(source, maildir)
    assert (done.delivered, done.already_there, done.removed) == (0, 6, 1)
    assert snapshot(maildir).keys() - before.keys() == {LEDGER}
    for path in maildir.glob("cur/*"):
        path.unlink()
    assert migrate(source, maildir).delivered == 0
