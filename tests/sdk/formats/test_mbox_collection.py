import gzip
import os

import pytest

from degenbench import FormatError, UsageError
from degenbench.formats import MaildirFolder, MboxCollection, mail_key, maildir_folders
from support.files import sha256
from support.mail import ARRIVED, SEPARATOR, message, write_maildir, write_mbox

PSEUDO = message("DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", b"X-IMAP: 1 0000000002\n")


def read(path, dialect=None):
    distinct = MboxCollection(path, dialect=dialect).read("INBOX")
    return [(b"".join(mail.blocks()), mail) for copies in distinct for mail in copies]


def texts(path, dialect=None):
    return [text for text, _ in read(path, dialect)]


def counted(subject, body):
    return message(subject, b"Content-Length: %d\n" % len(body), body)


@pytest.mark.parametrize(
    ("stored", "asked", "dialect", "body"),
    [
        (b"\nFrom the weir at 10:30 on\n>From x\n", None, "unescaped", None),
        (b">From a\n>>From b\n>c\n", None, "mboxo", b"From a\n>>From b\n>c\n"),
        (b">From a\n>>From b\n>c\n", "mboxrd", "mboxrd", b"From a\n>From b\n>c\n"),
        (b">From a\nx >From b\n", None, "mboxo", b"From a\nx >From b\n"),
        (b">From a\n>>From b\n", "mboxo", "mboxo", b"From a\n>>From b\n"),
        (b">From a\n", "unescaped", "unescaped", None),
    ],
)
def test_from_lines(tmp_path, stored, asked, dialect, body):
    path = write_mbox(tmp_path / "box", message(1, body=stored), message(2))
    assert MboxCollection(path, dialect=asked).files[0].dialect == dialect
    assert texts(path, asked) == [message(1, body=body or stored), message(2)]


MAIL = message(2, b"Received: by gate\n\tfor ops\nFrom: ops@example.invalid\n")
PATCH = b"From %s Mon Sep 17 00:00:00 2001\n" % (b"3f" * 20)


@pytest.mark.parametrize(
    "line",
    [
        b"From ops@example.invalid",
        b"From MAILER-DAEMON",
        b"From ops@example.invalid 2025-03-04 10:00:00",
        b"From - Di Okt 17 09:01:02 2023",
        b"From - Mon Oct 16 2023 16:18:56 GMT-0700 (Pacific Daylight Time)",
        b"From root Mon, 1 Jan 2001 11:00:00 +0100",
        b"From ???@??? Mon Jan 01 10:00:00 2001",
        b"From ",
    ],
)
def test_a_separator_of_another_form_starts_a_message(tmp_path, line):
    (tmp_path / "box").write_bytes(SEPARATOR + message(1) + b"\n" + line + b"\n" + MAIL)
    assert texts(tmp_path / "box") == [message(1), MAIL]


@pytest.mark.parametrize("first", [SEPARATOR, b"From -\n", b"From ops\n"])
@pytest.mark.parametrize(
    "text",
    [
        SEPARATOR + b"is how a separator looks.\n",
        SEPARATOR,
        b"From Leeds Mon 10 Mar 2025 08:15\nPlatform: 4\n",
        b"From Russia with love\nYear: 1963\n",
        b"From ops@example.invalid at 9:30:\n" + MAIL,
        PATCH + MAIL,
        b"It began: " + SEPARATOR + MAIL,
        b"> >" + SEPARATOR + MAIL,
    ],
)
def test_what_only_resembles_a_separator_is_text(tmp_path, first, text):
    messages = [message(1, body=b"See:\n\n" + text), MAIL]
    assert texts(write_mbox(tmp_path / "box", *messages, separator=first)) == messages


def test_a_series_of_patches_is_split(tmp_path):
    messages = [message(1), MAIL]
    assert texts(write_mbox(tmp_path / "box", *messages, separator=PATCH)) == messages


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("separator", [SEPARATOR, b"From - \r\n"])
@pytest.mark.parametrize("end", [b"steady.", b"</html>", b"--part--", b"Note:4", b"steady.\n"])
def test_files_joined_with_cat(tmp_path, end, separator, bom):
    first = message(1, body=b"From here on\n>From there\n" + end)
    (tmp_path / "box").write_bytes(bom + SEPARATOR + first + bom + separator + MAIL)
    assert texts(tmp_path / "box") == [first, MAIL]


@pytest.mark.parametrize(
    ("labels", "flags", "is_sure"),
    [
        (["Recibidos,No leídos,Destacados", "Papelera,Abierto", "Borradores"], "F ST DS", True),
        (["Posteingang,Markiert", "Papierkorb"], "FS ST", True),
        (["Inbox,Ongelezen", "Inbox,Met ster"], " FS", True),
        (["受信トレイ,未読", "ゴミ箱"], " ST", True),
        (["Inbox,Papierkorb", "Unread,Corbeille"], "S ", True),
        (["Inbox,Geopend", "Inbox,Nog te lezen"], "S ", False),
    ],
)
def test_gmail_labels_are_read_in_the_language_of_their_file(tmp_path, labels, flags, is_sure):
    labelled = (message(1, f"X-Gmail-Labels: {each}\n".encode(), each.encode()) for each in labels)
    source = MboxCollection(write_mbox(tmp_path / "box", message(0), *labelled))
    assert [mail.flags for (mail,) in source.read("INBOX")] == ["", *flags.split(" ")]
    assert ("in doubt" not in source.assumptions()[0]) == is_sure


def test_content_length_steps_over_a_whole_separator(tmp_path):
    messages = [counted(1, b"a\n\n" + SEPARATOR + b"To: b\n>From c\n"), counted(2, b"d\n")]
    path = write_mbox(tmp_path / "box", PSEUDO, *messages)
    assert MboxCollection(path).files[0].dialect == "mboxcl2"
    assert texts(path) == messages


def test_a_stale_content_length_is_an_error_only_if_the_dialect_was_named(tmp_path):
    messages = [message(n, b"Content-Length: 3\n") for n in range(2)]
    path = write_mbox(tmp_path / "box", *messages)
    assert texts(path) == messages
    with pytest.raises(FormatError, match="Content-Length"):
        texts(path, "mboxcl2")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\n"])
def test_the_separating_line_goes_and_the_first_message_stays(tmp_path, start, line_end):
    messages = [message(1, body=b"a\n\n"), message(2)]
    path = write_mbox(tmp_path / "box", *messages)
    path.write_bytes(start + path.read_bytes().replace(b"\n", line_end))
    assert texts(path) == [each.replace(b"\n", line_end) for each in messages]


def test_only_a_first_pseudo_message_is_hidden(tmp_path):
    assert texts(write_mbox(tmp_path / "box", PSEUDO, message(1), PSEUDO)) == [message(1), PSEUDO]


@pytest.mark.parametrize(
    ("headers", "flags"),
    [
        (b"Status: O\n", ""),
        (b"Status: R\nX-Status: T\n", "DS"),
        (b"status: RO\r\nX-Status: AFD\r\n", "FRST"),
        (b"Status: Resolved\n", ""),
        (b"X-Mozilla-Status: 1004\nX-Mozilla-Status2: 00000001\n", "FP"),
        (b"X-Mozilla-Status: 000b\n", "RST"),
        (b"X-Mozilla-Status: none\n", ""),
        (b"X-Gmail-Labels: Inbox,Unread,\n Starred\n", "F"),
        (b'X-Gmail-Labels: Inbox,Unread later,"a,Starred,b"\n', "S"),
        (b"X-Gmail-Labels: =?UTF-8?Q?Entw=C3=BCrfe,Unread,Trash?=\n", "T"),
        (b"\nStatus: RO\n", ""),
    ],
)
def test_flags(tmp_path, headers, flags):
    assert read(write_mbox(tmp_path / "box", message(1, headers)))[0][1].flags == flags


@pytest.mark.parametrize(
    ("separator", "date"),
    [
        ("From - Mon Jan 01 10:00:00 2001", ARRIVED),
        ("From 1@xxx Mon Jan 01 15:30:00 +0530 2001", ARRIVED),
        ("From a@b Mon Jan  1 05:00:00 2001 -0500", ARRIVED),
        ("From a@b Mon Jan  1 05:00:00 EST 2001", ARRIVED),
        ("From a@b Mon Jan  1 11:00:00 CET 2001", ARRIVED - 60),
        ("From a at b.org  Mon Jan  1 10:00 2001", ARRIVED),
        ("From a@b Mon, 1 Jan 2001 11:00:00 +0100", ARRIVED),
        ("From rené@b Mon Jan  1 10:00:00 2001", ARRIVED),
        ("From - a@b  Mon Jan 01 2001 03:00:00 GMT-0700", ARRIVED),
        ("From - Mon Jan 01 2001 15:30:00 GMT+0530 (India Standard Time)", ARRIVED),
        ("From a@b Mon Jan  1 11:00:00 UTC+0100 2001", ARRIVED),
        ("From a@b Mon Feb 31 10:00:00 2001", ARRIVED - 60),
        ("From -", ARRIVED - 60),
    ],
)
def test_dates(tmp_path, separator, date):
    dated = message(1, b"Date: Mon, 1 Jan 2001 09:59:00 +0000\n")
    path = write_mbox(tmp_path / "box", dated, separator=f"{separator}\n".encode())
    assert read(path)[0][1].date == date


@pytest.mark.parametrize(
    "line", [b">>From a\r\n", b"x" * (2**20 - 1) + b"\r\n", b"x" * 2**20], ids=len
)
def test_a_large_message_comes_in_blocks(tmp_path, line):
    stored = message(1, body=line * (3 * 2**20 // len(line)) + b">From z\n>From y\n")
    ((mail,),) = MboxCollection(write_mbox(tmp_path / "box", stored), dialect="mboxrd").read(
        "INBOX"
    )
    blocks = list(mail.blocks())
    assert max(map(len, blocks)) <= 2**20
    assert sha256(b"".join(blocks)) == mail.stored.sha256
    assert mail.key == mail_key(b"".join(blocks))


def test_files_become_folders(tmp_path):
    names = {
        "Inbox": "INBOX",
        "Inbox.sbd/2001": "INBOX/2001",
        "Sent.mbox/mbox": "Sent",
        "Work.sbd/v1.2.MBOX": "Work/v1_2",
        "Entwu\u0308rfe": "Entwürfe",
    }
    for name in names:
        write_mbox(tmp_path / name, message(1))
    (tmp_path / "Trash").touch()
    (tmp_path / "Inbox.msf").write_text("// <!-- <mdb:mork")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    collection = MboxCollection(tmp_path)
    found = {str(file.path.relative_to(tmp_path)): file.folder for file in collection.files}
    assert found == {**names, "Trash": "Trash"}
    assert collection.skipped == ["Inbox.msf", "pipe"]


@pytest.mark.parametrize("name", ["old.mbox.gz", "old.gz", "old"])
def test_a_packed_mbox_in_a_folder_is_not_passed_over(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(write_mbox(tmp_path / "a", PSEUDO).read_bytes()))
    with pytest.raises(FormatError, match=f"{name}: this is gzip"):
        MboxCollection(tmp_path)


def test_a_damaged_thunderbird_folder_is_not_passed_over(tmp_path):
    (tmp_path / "Sent").write_bytes(bytes(9) + SEPARATOR + message(1))
    (tmp_path / "Sent.msf").touch()
    with pytest.raises(FormatError, match="Sent: not an mbox"):
        MboxCollection(tmp_path)


def test_lines_that_end_in_cr_are_not_taken_for_one_separator(tmp_path):
    (tmp_path / "box").write_bytes((SEPARATOR + message(1)).replace(b"\n", b"\r"))
    with pytest.raises(FormatError, match="CR alone"):
        MboxCollection(tmp_path / "box")


def test_wrong_calls_are_named_and_create_nothing(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        MboxCollection(tmp_path / "missing")
    with pytest.raises(UsageError, match="holds no mbox"):
        MboxCollection(tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(UsageError, match="is a Maildir"):
        MboxCollection(write_maildir(tmp_path / "md", {"cur/1": SEPARATOR + message(1)}))
    with pytest.raises(UsageError, match="unknown dialect 'rd'"):
        MboxCollection(write_mbox(tmp_path / "box"), dialect="rd")


def test_a_file_that_changes_after_the_scan_is_not_read(tmp_path):
    collection = MboxCollection(write_mbox(tmp_path / "box", message(1)))
    write_mbox(tmp_path / "box", message(0), message(1))
    with pytest.raises(FormatError, match="changed while"):
        collection.read("INBOX")
    write_mbox(tmp_path / "new", message(1)).rename(tmp_path / "box")
    with pytest.raises(FormatError, match="replaced while"):
        collection.read("INBOX")


def test_maildir_layouts_and_names(tmp_path):
    spelt = MaildirFolder.named(tmp_path, "R&D/Entwürfe").path.name
    assert spelt == ".R&-D.Entw&APw-rfe"
    files = ("cur/1:2,SFa", "cur/.hidden", "new/2", "tmp/3", f"{spelt}/cur/4;2,S", "A/B/new/5")
    write_maildir(tmp_path, dict.fromkeys(files, b""))
    (tmp_path / ".Alias").symlink_to(spelt)
    found = {f.name: [file.flags for file in f.files()] for f in maildir_folders(tmp_path)}
    assert found == {"INBOX": ["", "FSa"], "R&D/Entwürfe": ["S"], "A/B": [""]}
