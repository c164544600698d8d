import gzip
import hashlib
import io
import json
import mailbox
import os
import pickle
import random
import subprocess
import threading
from contextlib import suppress

import pytest

from degenbench import UsageError
from degenbench.formats import FormatError, hash_folder, hash_tar, scan_mbox, sha256_ranges
from support import samples
from support.machine import corpus, require_program

END = bytes(1024)
ONE_FILE = samples.tar_header("a", 3) + samples.padded(b"abc")
SEPARATOR = b"From ops@example.invalid Mon Jan  1 10:00:00 2001\n"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def files_of(members):
    return {m.path.removeprefix("./"): (m.size, m.sha256) for m in members if m.sha256}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    (folder / ("d" * 90) / ("e" * 90)).mkdir(parents=True)
    (folder / ("d" * 90) / ("e" * 90) / ("é" * 60)).write_bytes(b"far down")
    (folder / os.fsdecode(b"caf\xe9")).write_bytes(b"")
    (folder / "plain").write_bytes(random.Random(1).randbytes(100_000))
    (folder / "hard").hardlink_to(folder / "plain")
    (folder / "soft").symlink_to("t" * 200)
    with (folder / "holes").open("wb") as file:
        for island in range(1, 40):
            file.seek(island * 20_480)
            file.write(b"island")
        file.truncate(1 << 20)
    return folder


@pytest.mark.parametrize(
    "options",
    [
        "--format=gnu",
        "--format=gnu --sparse --label=volume",
        "--format=oldgnu --sparse",
        "--format=pax --sparse --sparse-version=0.0",
        "--format=pax --sparse --sparse-version=0.1",
        "--format=pax --sparse --sparse-version=1.0 --pax-option=comment=global",
    ],
)
def test_what_gnu_tar_packs_hashes_like_the_folder(tree, options):
    command = [require_program("tar", "tar"), "-c", *options.split(), "-C", tree, "."]
    members = hash_tar(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    on_disk = {
        str(path.relative_to(tree)): (path.stat().st_size, sha256(path.read_bytes()))
        for path in tree.rglob("*")
        if not path.is_symlink() and path.is_file()
    }
    assert files_of(members) == on_disk == files_of(hash_folder(tree))
    assert [member.link for member in members if member.kind == "symlink"] == ["t" * 200]


def test_base_256_numbers():
    header = samples.tar_header("a", at_124=b"\x80" + (3).to_bytes(11), at_136=b"\xff" * 12)
    (member,) = hash_tar(header + samples.padded(b"abc") + END)
    assert (member.size, member.mtime, member.sha256) == (3, -1, sha256(b"abc"))


@pytest.mark.parametrize(
    ("archive", "cause", "offset"),
    [
        (b"", "the end marker is missing", 0),
        (ONE_FILE, "the end marker is missing", 1024),
        (ONE_FILE[:700], "truncated inside a member", 700),
        (ONE_FILE + END[:600], "truncated inside the end marker", 1624),
        (ONE_FILE + END + b"\0x", "data after the end marker", 2049),
        (ONE_FILE + b"b" + ONE_FILE[1:] + END, "bad header checksum", 1024),
        (samples.tar_header("a", 0, b"1", at_157=b"b") + END, "hard link to a member", 0),
        (samples.tar_header("a", 0, b"S", at_483=b"7" * 12) + ONE_FILE, "holes than the limit", 0),
        (gzip.compress(ONE_FILE + END), "this is gzip data", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_tar_is_an_error_with_its_name_and_offset(tmp_path, archive, cause, offset):
    (tmp_path / "bad.tar").write_bytes(archive)
    with pytest.raises(FormatError, match=f"bad.tar: .*{cause}") as raised:
        hash_tar(tmp_path / "bad.tar", most_hole_bytes=1 << 30)
    assert raised.value.offset == offset


def test_a_known_end_needs_no_marker_but_whole_members():
    assert [member.offset for member in hash_tar(ONE_FILE + b"junk", end=1024)] == [0]
    with pytest.raises(FormatError, match="truncated inside a member"):
        hash_tar(ONE_FILE + END, end=512)


def test_a_folder_that_only_its_slash_tells_has_no_data():
    folder = samples.tar_header("d/", 1, b"\0")
    assert [member.kind for member in hash_tar(folder + ONE_FILE + END)] == ["folder", "file"]


def test_any_kind_of_source_gives_a_list_like_result(tmp_path):
    archive = ONE_FILE + END + ONE_FILE + END
    (path := tmp_path / "a.tar").write_bytes(archive)
    (tmp_path / "a.tgz").write_bytes(gzip.compress(archive))
    with path.open("rb") as file, gzip.open(tmp_path / "a.tgz") as unpacked:
        sources = (
            archive,
            bytearray(archive),
            path,
            str(path),
            file,
            io.BytesIO(archive),
            unpacked,
        )
        first, *others = (hash_tar(source, concatenated=True) for source in sources)
    assert [member.offset for member in first] == [0, 2048]
    assert others == [[first[0], first[-1]]] * 6
    assert pickle.loads(pickle.dumps(first)) == first[:]
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="not a regular file"):
        hash_tar(tmp_path / "pipe")


def test_public_tars():
    folder = corpus("archives")
    expected = json.loads((folder / "expected.json").read_text())
    # The answer for nil-uid.tar is a misreading of bsdtar's.
    for name in (n for n in expected if n.endswith(".tar") and n != "nil-uid.tar"):
        listed = {file["path"]: (file["size"], file["sha256"]) for file in expected[name]["files"]}
        members = hash_tar(folder / name, concatenated=True, end=(folder / name).stat().st_size)
        assert files_of(members) == listed, name


def test_a_file_that_shrinks_meanwhile_is_an_error(tmp_path):
    path, size, done = tmp_path / "large", 1 << 36, threading.Event()
    with path.open("wb") as file:
        file.truncate(size)

    def shrink_when_opened():
        while not done.wait(0.01):
            for descriptor in os.listdir("/proc/self/fd"):
                with suppress(OSError):
                    if os.readlink(f"/proc/self/fd/{descriptor}") == str(path):
                        done.wait(0.1)
                        os.truncate(path, 10)

    thread = threading.Thread(target=shrink_when_opened)
    thread.start()
    try:
        with pytest.raises(FormatError, match="shrank while it was read"):
            sha256_ranges(path, [(0, size)])
    finally:
        done.set()
        thread.join()


def test_what_mailbox_writes_splits_the_same(tmp_path):
    draw, box = random.Random(1), mailbox.mbox(tmp_path / "box")
    for index in range(300):
        box.add(b"Subject: %d\n\nFrom me\n%s\n" % (index, draw.randbytes(index * 9).hex().encode()))
    box.flush()
    expected = [sha256(box.get_bytes(key)) for key in box.iterkeys()]
    box.close()
    assert [message.sha256 for message in scan_mbox(tmp_path / "box")] == expected


@pytest.mark.parametrize(
    ("dialect", "body"),
    [
        (None, b"From here on\n>From a\n>>From b\n"),
        ("mboxo", b"From here on\nFrom a\n>>From b\n"),
        ("mboxrd", b"From here on\nFrom a\n>From b\n"),
    ],
)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_prose_does_not_split_and_quotes_follow_the_dialect(dialect, body, ending):
    stored = SEPARATOR + b"Subject: a\n\nFrom here on\n>From a\n>>From b\n\n"
    messages = scan_mbox(stored.replace(b"\n", ending) * 2, dialect=dialect)
    expected = sha256((b"Subject: a\n\n" + body).replace(b"\n", ending))
    assert [message.sha256 for message in messages] == [expected] * 2


def test_content_length_carries_over_a_quoted_separator():
    message = b"Content-Length: %d\n\n" % len(SEPARATOR) + SEPARATOR
    stored = (SEPARATOR + message + b"\n") * 2
    assert [each.sha256 for each in scan_mbox(stored, dialect="mboxcl2")] == [sha256(message)] * 2
    with pytest.raises(FormatError, match="Content-Length leads to no separator") as raised:
        scan_mbox(stored.replace(b"Length: 5", b"Length: 4"), dialect="mboxcl2")
    assert raised.value.offset == len(SEPARATOR)


def test_a_lone_message_is_no_mbox():
    assert scan_mbox(b"") == []
    with pytest.raises(FormatError, match="not an mbox"):
        scan_mbox(b"Subject: a\n\nFrom me\n")
