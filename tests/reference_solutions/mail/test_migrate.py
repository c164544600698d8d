import errno
import json
import os
import signal
import tracemalloc
from itertools import count

import pytest

import degenbench
from degenbench import FormatError, UsageError
from degenbench.formats import MaildirFile, mail_attachments
from degenbench_kits.mail import check_maildir
from degenbench_reference.mail import delivery, migrate
from support.files import sha256
from support.machine import cli, cli_json
from support.mail import ARRIVED, held, message, snapshot, write_maildir, write_mbox


@pytest.mark.parametrize(
    ("dialect", "stored", "body"),
    [
        ("mboxo", b">From a\n", b"From a\n"),
        ("mboxo", b">From a\n>>From b\n>c\n", b"From a\n>>From b\n>c\n"),
        ("unescaped", b"a\n\nFrom the weir on\n", b"a\n\nFrom the weir on\n"),
    ],
)
@pytest.mark.parametrize("is_told", [False, True])
def test_each_dialect_is_undone_and_arrives_once(tmp_path, dialect, stored, body, is_told):
    labelled = message(2, b"X-Gmail-Labels: Unread later,\n Starred\n")
    mbox, maildir = write_mbox(tmp_path / "box", message(1, body=stored), labelled), tmp_path / "md"
    done = migrate(mbox, maildir, dialect=dialect if is_told else None)
    assert list(done.dialects.values()) == [dialect]
    assert held(maildir) == [(message(1, body=body), ""), (labelled, "FS")]
    assert migrate(mbox, maildir).delivered == 0
    assert check_maildir(mbox, maildir).outcome == "passed"


def test_a_quote_in_doubt_is_kept_until_the_dialect_is_named(tmp_path):
    mbox = write_mbox(tmp_path / "box", message(1, body=b">>From b\n"))
    kept, told = tmp_path / "kept", tmp_path / "told"
    assert "in doubt" in migrate(mbox, kept).assumptions[0]
    assert "in doubt" not in migrate(mbox, told, dialect="mboxrd").assumptions[0]
    assert held(kept) == [(message(1, body=b">>From b\n"), "")]
    assert held(told) == [(message(1, body=b">From b\n"), "")]
    assert check_maildir(mbox, kept)
    assert check_maildir(mbox, told, dialect="mboxrd")
    with pytest.raises(AssertionError, match=r"(?s)in doubt.*--dialect mboxrd.*content"):
        check_maildir(mbox, told).require()


@pytest.mark.parametrize(
    ("read", "unread", "flags"),
    [("Work", "Unread", "S"), ("Geöffnet", "Ungelesen", "S"), ("Avattu", "Lukematon", "")],
)
def test_unread_gmail_never_arrives_as_read_for_its_language(tmp_path, read, unread, flags):
    labels = (f"X-Gmail-Labels: {label}\n".encode() for label in (read, unread))
    mbox = write_mbox(tmp_path / "box", *(message(*pair) for pair in enumerate(labels)))
    done = migrate(mbox, tmp_path / "md")
    assert [found for _, found in held(tmp_path / "md")] == [flags, ""]
    assert ("in doubt" in done.assumptions[0]) == (not flags)


def test_a_shared_or_missing_message_id_makes_no_duplicate(tmp_path):
    messages = [
        message(1, identifier, body)
        for identifier in (b"Message-ID: <same@example.invalid>\n", b"")
        for body in (b"high\n", b"low\n")
    ]
    mbox, maildir = write_mbox(tmp_path / "box", *messages), tmp_path / "md"
    assert [migrate(mbox, maildir).delivered for _ in range(2)] == [4, 0]
    assert [data for data, _ in held(maildir)] == sorted(messages)


def test_bytes_flags_and_dates_arrive_and_the_source_stays(tmp_path):
    odd = (
        b"Subject:x  \r\nStatus: RO\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n\r\0\xff\n"
    )
    source = write_mbox(tmp_path / "mail/Inbox", odd).parent
    write_mbox(source / "Work.sbd/Büro", odd)
    before, maildir = snapshot(source), tmp_path / "deep/Maildir"
    assert migrate(source, maildir).delivered == 2
    assert held(maildir) == held(maildir / ".Work.B&APw-ro") == [(odd, "S")]
    (file,) = maildir.glob("cur/*")
    assert (file.stat().st_mtime, file.stat().st_mode & 0o777) == (ARRIVED, 0o600)
    assert snapshot(source) == before


def test_duplicates_merge_their_flags_but_one_trashed_copy_trashes_nothing(tmp_path):
    first, gone = message(1, b"X-Status: DF\n"), message(2, b"X-Status: D\n")
    mbox = write_mbox(tmp_path / "box", first, gone, message(1, b"Status: R\n"), gone)
    done = migrate(mbox, tmp_path / "md")
    assert (done.messages, done.delivered, done.duplicates) == (4, 2, 2)
    assert held(tmp_path / "md") == [(first, "FS"), (gone, "T")]


def test_what_another_tool_delivered_is_recognised_and_left_alone(tmp_path):
    theirs = {"new/1": message(1).replace(b"\n", b"\r\n"), "tmp/arriving": b"Sub"}
    before = snapshot(maildir := write_maildir(tmp_path / "md", theirs))
    done = migrate(write_mbox(tmp_path / "box", message(1, b"Status: RO\n"), message(2)), maildir)
    assert (done.delivered, done.already_there) == (1, 1)
    assert before.items() < snapshot(maildir).items()


def test_folders_that_another_tool_laid_out_are_used(tmp_path):
    write_mbox(tmp_path / "mail/Inbox", message(1))
    write_mbox(tmp_path / "mail/A.sbd/B", message(2), message(3))
    maildir = write_maildir(
        tmp_path / "md", {".Inbox/cur/1:2,": message(1), "A/B/new/2": message(2)}
    )
    assert migrate(tmp_path / "mail", maildir).delivered == 1
    assert len(held(maildir / "A/B")) == 2


def migrate_until_killed(mbox, maildir, calls):
    """In a child, which dies just before its n-th call that touches the disk."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        made = count(1)

        def mortal(function):
            def call(*arguments):
                if next(made) == calls:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments)

            return call

        for name in ("mkdir", "write", "utime", "fsync", "rename"):
            setattr(os, name, mortal(getattr(os, name)))
        migrate(mbox, maildir)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_killed_at_every_step_it_loses_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "_BATCH_FILES", 2)
    messages = [message(n) for n in range(3)]
    mbox = write_mbox(tmp_path / "box", *messages, message(0, b"Status: R\n"))
    partial_states = set()
    for calls in count(1):
        maildir = tmp_path / str(calls)
        code = migrate_until_killed(mbox, maildir, calls)
        wanted = dict(zip(messages, ["S", "", ""], strict=True))
        assert set(held(maildir)) <= wanted.items()
        partial_states.add(len(held(maildir)))
        for path in list(maildir.glob("cur/*")):
            wanted[path.read_bytes()] = "F"
            path.rename(MaildirFile(str(path)).with_flags("F"))
        migrate(mbox, maildir)
        assert (held(maildir), os.listdir(maildir / "tmp")) == (sorted(wanted.items()), [])
        if code != -signal.SIGKILL:
            break
    assert (code, partial_states) == (0, {0, 1, 2, 3})


@pytest.mark.parametrize("syncfs_result", [0, -1, None])
def test_no_message_shows_before_it_is_on_disk(tmp_path, monkeypatch, syncfs_result):
    maildir, on_disk, last = tmp_path / "md", set(), []

    def syncfs(descriptor):
        on_disk.update(map(str, maildir.glob("tmp/*")) if syncfs_result == 0 else ())
        return syncfs_result

    def rename(old, new):
        assert old in on_disk
        last[:] = [os.replace(old, new)]

    monkeypatch.setattr(delivery, "_syncfs", lambda: None if syncfs_result is None else syncfs)
    monkeypatch.setattr(delivery, "sync", lambda path: (on_disk.add(path), last.append(path)))
    monkeypatch.setattr(os, "rename", rename)
    migrate(write_mbox(tmp_path / "box", *map(message, range(40))), maildir)
    assert (len(held(maildir)), last[-1]) == (40, f"{maildir}/cur")


def test_a_message_that_was_cut_off_is_delivered_and_named(tmp_path):
    head, part = b'Content-Type: multipart/mixed;\n boundary="b 1"\n', b"--b 1\n\ntext\n"
    whole = message(1, head, part + b"--b 1--\n" + b"epilogue\n" * 200_000)
    forwarding = message(2, body=head)
    done = migrate(
        write_mbox(tmp_path / "box", message(3, head, part), whole, forwarding), tmp_path / "md"
    )
    assert done.delivered == 3
    assert done.assumptions[-1].startswith("1 messages lack their closing MIME boundary")
    assert done.assumptions[-1].endswith("box at byte 50")


def test_a_full_disk_is_named_and_leaves_no_half_message(tmp_path, monkeypatch):
    def write(descriptor, data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    mbox = write_mbox(tmp_path / "box", message(1))
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write)
        with pytest.raises(UsageError, match="No space left"):
            migrate(mbox, tmp_path / "md")
    assert snapshot(tmp_path / "md") == {}
    assert migrate(mbox, tmp_path / "md").delivered == 1


def test_a_client_that_renames_during_the_run_causes_no_repeat(tmp_path, monkeypatch):
    maildir, key = write_maildir(tmp_path / "md", {"new/1": message(1)}), MaildirFile.key

    def renamed_first(file):
        os.rename(file.path, file.with_flags("S"))
        return key(file)

    monkeypatch.setattr(MaildirFile, "key", renamed_first)
    migrate(write_mbox(tmp_path / "box", message(1)), maildir)
    assert held(maildir) == [(message(1), "S")]


def test_a_source_that_is_rewritten_meanwhile_delivers_nothing_wrong(tmp_path):
    mbox, calls = write_mbox(tmp_path / "box", message(1), message(2)), count(1)

    def compact(done, total):
        if next(calls) == 3:
            write_mbox(mbox, message("other", body=b"x" * 500))

    with pytest.raises(FormatError, match="changed while"):
        migrate(mbox, tmp_path / "md", progress=compact)
    assert snapshot(tmp_path / "md") == {}


def test_a_large_message_is_never_held_whole(tmp_path):
    mbox = write_mbox(tmp_path / "box", message(1, body=(b"x" * 99 + b"\n") * 300_000))
    tracemalloc.start()
    try:
        counts = [migrate(mbox, tmp_path / "md").delivered for _ in range(2)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert counts == [1, 0]
    assert peak < 10 << 20


def test_unfit_targets_are_refused_before_anything_is_written(tmp_path):
    mbox = write_mbox(tmp_path / "mail/box", message(1))
    refusals = {
        "lies in the source": (mbox.parent, mbox.parent / "md"),
        "is not a folder": (tmp_path / "elsewhere", mbox),
        "neither a Maildir nor empty": (mbox, mbox.parent),
        "does not exist": (tmp_path / "missing", tmp_path / "md"),
    }
    for cause, arguments in refusals.items():
        with pytest.raises(UsageError, match=cause):
            migrate(*arguments)
    assert sorted(tmp_path.rglob("*")) == [mbox.parent, mbox]


def test_two_runs_cannot_share_a_maildir(tmp_path):
    mbox, maildir = write_mbox(tmp_path / "box", message(1)), tmp_path / "md"
    with pytest.raises(UsageError, match="another degenbench"):
        migrate(mbox, maildir, progress=lambda *_: migrate(mbox, maildir))


def test_the_command_says_what_it_assumed(tmp_path):
    write_mbox(tmp_path / "mail/a\x1b[2J", message(1, b"Status: RO\n", b">>From x\n"))
    (tmp_path / "mail/notes.txt").write_text("no mail")
    said = cli("mail", "migrate", tmp_path / "mail", tmp_path / "md").stdout
    assert all(text in said for text in ("in doubt", "flags from Status", "notes.txt: skipped"))
    assert "\x1b" not in said
    code, document = cli_json("mail", "migrate", tmp_path / "mail", tmp_path / "md")
    assert (code, document["delivered"], document["already_there"]) == (0, 0, 1)


@pytest.mark.parametrize("seed", range(6))
def test_the_general_tool_arrives_at_the_truth_of_a_task(tmp_path, seed):
    told = "mboxrd" if seed % 3 == 0 else None
    changes = {"house_rules": 0, "dialects": [told] if told else ["mboxo", "mboxcl2", "unescaped"]}
    task = degenbench.generate("mail", seed=seed, preset="hard", set=changes, out=tmp_path / "task")
    migrate(task.public / "mail", tmp_path / "md", dialect=told)
    found = [
        (
            file.parent.parent.name.removeprefix("md")[1:].replace(".", "/") or "INBOX",
            MaildirFile(str(file)).flags,
            file.stat().st_mtime,
            [[a.filename, sha256(a.data)] for a in mail_attachments(file.read_bytes())],
        )
        for file in (tmp_path / "md").rglob("cur/*")
    ]
    truth = [
        (m["folder"], m["flags"], m["date"], [[*a.values()] for a in m["contents"]["attachments"]])
        for m in json.loads((task.path / "private/truth.json").read_bytes())["given"]
    ]
    assert sorted(found) == sorted(truth)
