"""Small mboxes, each modelled on a fault that users of other tools reported."""

import bz2
import gzip
import json
import lzma
import sys
from importlib import import_module
from pathlib import Path

import pytest

from degenbench import FormatError
from degenbench.formats import mail_attachments, mail_headers
from degenbench_kits.mail import check_maildir
from degenbench_reference.mail import dedup, migrate
from support.files import sha256
from support.mail import held, message, write_mbox

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

CASES = sorted(Path(__file__).with_name("cases").iterdir())
SAVED = {
    "as it is": ("\n", "utf-8"),
    "CRLF": ("\r\n", "utf-8"),
    "CRLF and BOM": ("\r\n", "utf-8-sig"),
    "UTF-16": ("\r\n", "utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(tmp_path, case, saved):
    expected = json.loads((case / "expected.json").read_bytes())
    (line_end, encoding), mbox = SAVED[saved], tmp_path / "box"
    mbox.write_text((case / "input.mbox").read_text("utf-8"), encoding, newline=line_end)
    # No file shows that it is mboxrd.
    dialect = "mboxrd" if expected["dialect"] == "mboxrd" else None
    migrate(mbox, tmp_path / "md", dialect=dialect)
    paths = sorted((tmp_path / "md/cur").iterdir(), key=lambda path: path.name.partition(".M")[2])
    for path, wanted in zip(paths, expected["messages"], strict=True):
        data = path.read_bytes().replace(line_end.encode(), b"\n")
        found = {
            "message_id": mail_headers(data).get("message-id"),
            "flags": path.name.partition(":2,")[2],
            "size": len(data),
            "sha256": sha256(data),
            "mtime": path.stat().st_mtime,
            "attachments": [
                {"filename": part.filename, "size": len(part.data), "sha256": sha256(part.data)}
                for part in mail_attachments(data)
            ],
        }
        assert {key: found[key] for key in wanted} == wanted
    assert migrate(mbox, tmp_path / "md", dialect=dialect).delivered == 0
    assert check_maildir(mbox, tmp_path / "md", dialect=dialect)


@pytest.mark.parametrize("name", ["gmail-labels", "prose-from-line", "same-or-missing-id"])
def test_the_dialect_is_detected(tmp_path, name):
    case = CASES[0].with_name(f"mail-{name}")
    expected = json.loads((case / "expected.json").read_bytes())["dialect"]
    assert list(migrate(case / "input.mbox", tmp_path).dialects.values()) == [expected]


@pytest.fixture
def migrated(tmp_path):
    """An mbox, and a Maildir that holds its mail but no list of what was migrated."""
    mbox = write_mbox(tmp_path / "box", message(1), message(2, body=b"level\r\n" * 400_000))
    migrate(mbox, tmp_path / "md")
    (tmp_path / "md/degenbench-migrated").unlink()
    return mbox, tmp_path / "md"


@pytest.mark.parametrize("packer", [gzip, bz2, lzma, zstd], ids=lambda module: module.__name__)
def test_a_maildir_that_dovecot_compressed_gets_nothing_twice(migrated, packer):
    mbox, maildir = migrated
    for path in maildir.glob("cur/*"):
        plain = path.read_bytes()
        path.write_bytes(packer.compress(plain))
    assert (migrate(mbox, maildir).already_there, len(held(maildir))) == (2, 2)
    assert check_maildir(mbox, maildir, ignore=["dates"])
    (maildir / "new/plain").write_bytes(plain)
    assert dedup(maildir).duplicates == 1


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (gzip.compress(message(1))[:-9], "damaged"),
        (zstd.compress(message(1))[:4] + b"\xff" * 20, "damaged"),
        (b"Dovecot-LZ4\r\x2a\x9b\xc5", "LZ4"),
        (b"CRYPTED\x03\x07\x02", "encrypted"),
    ],
    ids=["gzip", "zstd", "lz4", "mail-crypt"],
)
def test_a_message_that_cannot_be_unpacked_stops_the_run(migrated, stored, cause):
    mbox, maildir = migrated
    min(maildir.glob("cur/*")).write_bytes(stored)
    with pytest.raises(FormatError, match=cause):
        migrate(mbox, maildir)
    assert len(held(maildir)) == 2
