"""Tasks around a designer's own files: they validate, and the files come out as they went in."""

import base64
import gzip
import mailbox
import shutil
import struct
import tarfile
import zipfile

import pytest

import degenbench
from degenbench.kit import Stream
from support.machine import ROOT, require

NOISE = Stream(b"material").bytes(400_000)
FILES = {
    "empty": b"",
    "A.TXT": b".leading dot\r\nFrom here\n",
    "barely more than a record holds.dat": NOISE[:450],
    "größe und maß/水位 log 2024.csv": b"hour,level\n" + b"1,2\n" * 6000,
    "größe und maß/with holes in it.img": NOISE[:9000] + bytes(20_000) + NOISE[9000:],
    f"{'long ' * 15}name/it's $HOME; #1 {'x' * 60}.txt": NOISE[:400],
}
MBOX = b"".join(
    b"From - Mon Jan  1 10:00:00 2001\n" + message + b"\n"
    for message in (
        b"Subject: twice\nStatus: RO\n\n>From the start\n>>From before\n",
        b"Subject: twice\n\n>From the start\n>>From before\n",
        b"Message-ID: <a@example.invalid>\nSubject: gr\xf6\xdfe\n\n8-bit \xe9\n\n\n",
        b"X-Only: a header\n",
        b'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Transfer-Encoding: base64\n'
        b"Content-Disposition: attachment; filename=a.bin\n\n%b--b--\n"
        % base64.encodebytes(NOISE[:300]),
    )
)


def folder_with(tmp_path, files):
    for name, data in files.items():
        (path := tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "mine"


def files_below(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def make(family, material, tmp_path, **settings):
    (part,) = (part for part in degenbench.doctor().parts if part.name == family)
    require(part.ready, "; ".join(part.missing))
    options = {"seed": 1, "preset": "easy", "set": {"material": material, **settings}}
    return degenbench.generate(family, **options, out=tmp_path / "task")


def solved(task):
    """The oracle's submission, once the task is proven."""
    assert degenbench.validate(task).problems == ()
    degenbench.run(task, out=task.path.parent / "run")
    return task.path.parent / "run/submission"


def test_files_are_posted_to_the_spools(tmp_path):
    submission = solved(make("nntp", folder_with(tmp_path, FILES), tmp_path))
    with tarfile.open(submission / "station-archive.tar") as tar:
        assert {name: tar.extractfile(f"files/{name}").read() for name in FILES} == FILES


def test_a_folder_is_nested(tmp_path):
    submission = solved(make("archive", folder_with(tmp_path, FILES), tmp_path))
    (folder,) = submission.rglob("files-*")
    assert files_below(folder) == FILES


@pytest.mark.parametrize("file_system", ["fat16", "fat32", "ext2", "ext4", "ntfs"])
def test_a_folder_is_put_on_a_disk(tmp_path, file_system):
    task = make("disk", folder_with(tmp_path, FILES), tmp_path, file_system=file_system)
    recovered = files_below(solved(task) / "recovered/documents")
    assert files_below(task.private / "originals/documents") == FILES
    assert len(FILES.items() - recovered.items()) <= 2, "two files have bad sectors"


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_mbox_joins_the_collection(tmp_path, line_end):
    material = folder_with(tmp_path, {"old.mbox": MBOX.replace(b"\n", line_end)}) / "old.mbox"
    task = make("mail", material, tmp_path)
    solved(task)
    stored = list(mailbox.mbox(task.public / "mail/Imported.sbd/1"))
    attached = (part.get_payload(decode=True) for each in stored for part in each.walk())
    assert (len(stored), NOISE[:300] in attached) == (4, True)


@pytest.mark.usefixtures("namespaces")
def test_a_c_routine_is_compiled(tmp_path):
    task = make("ps3", ROOT / "examples/routine", tmp_path)
    solved(task)
    assert "records of 4 bytes" in task.instruction
    assert sorted(files_below(task.public / "samples").values())[0] == b"RL3a12b."
    assert b"RL1000a." not in b"".join(files_below(task.public).values())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size < 2 ||", "size == 77777 ? input[3] : size < 2 ||", "branch in line 19 both ways"),
        ("count == capacity", "count > capacity", "more than its context and its records"),
        ("uint32_t count", "uint32_t count count", r"decode.c:21:\d+: error"),
        ("struct record", "struct row", "must define struct context and struct record"),
    ],
)
def test_a_flaw_in_a_routine_is_named(tmp_path, old, new, message):
    source = shutil.copytree(ROOT / "examples/routine", tmp_path / "mine") / "decode.c"
    source.write_text(source.read_text().replace(old, new))
    with pytest.raises(degenbench.UsageError, match=message):
        make("ps3", source.parent, tmp_path)


@pytest.mark.parametrize(
    ("family", "files", "message"),
    [
        ("disk", {"what?": b""}, r"hold the name what\?"),
        ("disk", {"a/x": b"", "A/y": b""}, "another case"),
        ("disk", dict.fromkeys(map(str, range(201)), b""), "up to 200 files"),
        ("mail", {"notes.txt": b"no mail\n"}, "must be an mbox or a folder of them: notes.txt"),
        ("ps3", {"decode.c": b""}, "intact inputs for it in samples/"),
    ],
)
def test_material_that_a_family_cannot_use_is_refused(tmp_path, family, files, message):
    with pytest.raises(degenbench.UsageError, match=message):
        make(family, folder_with(tmp_path, files), tmp_path)


def test_fat_is_not_drawn_for_a_name_that_it_would_garble(tmp_path):
    material = folder_with(tmp_path, {"größe.txt": b"1"})
    with pytest.raises(degenbench.UsageError, match="FAT would garble the name größe"):
        make("disk", material, tmp_path, file_system="fat16,fat32")
    task = make("disk", material, tmp_path, file_system="fat16,fat32,ext2")
    assert '"ext2"' in (task.private / "truth.json").read_text()


def test_an_archive_among_the_files_to_nest_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "letter.docx", "w") as document:
        document.writestr("text.xml", "<p/>")
    with pytest.raises(degenbench.UsageError, match=r"letter\.docx in the material is itself an"):
        make("archive", tmp_path / "letter.docx", tmp_path)


def v7_tar():
    header = bytearray(tarfile.TarInfo("a").tobuf(tarfile.USTAR_FORMAT))
    header[257:265], header[148:156] = bytes(8), b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    return bytes(header + bytes(1024))


def odc_cpio():
    head = b"070707" + b"000001" * 2 + b"100644" + b"000001" * 4 + b"0" * 11 + b"%06o" + b"0" * 11
    return b"".join(head % len(name) + name for name in (b"a\0", b"TRAILER!!!\0"))


def binary_cpio():
    head = struct.pack("<10H", 0o70707, 1, 1, 0o100644, 1, 1, 1, 0, 0, 0)
    names = (b"a\0", b"TRAILER!!!\0")
    return b"".join(head + struct.pack("<3H", len(name), 0, 0) + name for name in names) + b"\0"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(v7_tar(), id="v7 tar"),
        pytest.param(odc_cpio(), id="odc cpio"),
        pytest.param(gzip.compress(odc_cpio()), id="compressed odc cpio"),
        pytest.param(binary_cpio(), id="binary cpio"),
        pytest.param(b"Rar!\x1a\x07\0" + NOISE[:99], id="rar"),
        pytest.param(bytes(32_769) + b"CD001" + bytes(4000), id="iso"),
    ],
)
def test_an_archive_of_a_kind_that_no_task_has_is_refused_too(tmp_path, data):
    with pytest.raises(degenbench.UsageError, match=r"old/kept\.bin"):
        make("archive", folder_with(tmp_path, {"a.txt": b"1", "old/kept.bin": data}), tmp_path)


def test_a_compressed_file_that_holds_no_archive_is_nested_as_it_is(tmp_path):
    files = {"log.gz": gzip.compress(b"a line\n")}
    (folder,) = solved(make("archive", folder_with(tmp_path, files), tmp_path)).rglob("files-*")
    assert files_below(folder) == files
