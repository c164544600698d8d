"""Salvage of files that other programs wrote."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest

from degenbench import FormatError, UsageError
from degenbench_reference.archive import salvage
from degenbench_reference.archive.commands import extract

FILES = {f"docs/{number}.txt": f"line {number}\n".encode() * 200 for number in range(4)}


class Pipe(io.BytesIO):
    """Makes `zipfile` write data descriptors."""

    def seek(self, *_):
        raise OSError


def zipped(files=FILES, method=zipfile.ZIP_DEFLATED, sink=io.BytesIO):
    with zipfile.ZipFile(buffer := sink(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tree(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def salvaged(tmp_path, data):
    (tmp_path / "in").write_bytes(data)
    return salvage(tmp_path / "in", tmp_path / "out"), tree(tmp_path / "out")


@pytest.mark.parametrize("sink", [io.BytesIO, Pipe])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_behind_a_stub_is_read_without_its_directory(tmp_path, method, sink):
    data = zipped(method=method, sink=sink)
    contents, files = salvaged(tmp_path, b"MZ stub" + data[: data.index(b"PK\1\2")])
    assert (files, contents.left_out) == (FILES, ())
    assert "directory is damaged" in contents.notes[0]


def test_damaged_cut_and_escaping_members_are_reported(tmp_path):
    data = zipped({"../out.txt": b"x", **FILES}, zipfile.ZIP_STORED).replace(
        b"line 1", b"lime 1", 1
    )
    (tmp_path / "in").write_bytes(data[: data.index(b"line 3")])
    output = extract(tmp_path / "in", tmp_path / "out", salvage=True)
    assert output.exit_code == 1
    assert sorted(tree(tmp_path)) == ["in", "out/docs/0.txt", "out/docs/2.txt"]


def test_a_member_that_the_directory_passes_over_stays_out(tmp_path):
    data = zipped()
    start = data.index(b"PK\1\2")
    entries = [b"PK\1\2" + entry for entry in data[start:].split(b"PK\1\2")[1:]]
    contents, files = salvaged(tmp_path, b"stub" + data[:start] + entries[0] + entries[2])
    assert sorted(files) == ["docs/0.txt", "docs/2.txt", "docs/3.txt"]
    assert any("docs/1.txt" in note for note in contents.notes)


def test_what_is_no_zip_is_refused(tmp_path):
    with pytest.raises(FormatError, match="no member of a ZIP"):
        salvaged(tmp_path, b"text")


def split(tmp_path, encode):
    """Some volumes lie wholly within a file, and the last is short."""
    files = {name: encode(random.Random(name).randbytes(14_000)) for name in "ab"}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    (tmp_path / "in").mkdir()
    for number, start in enumerate(range(0, buffer.tell(), 4096)):
        (tmp_path / "in" / str(number * 7 % 11)).write_bytes(buffer.getvalue()[start:][:4096])
    return files


def test_volumes_are_ordered_by_the_checksums_within(tmp_path):
    files = split(tmp_path, gzip.compress)
    salvage(tmp_path / "in", tmp_path / "out")
    assert tree(tmp_path / "out") == files


def test_an_order_is_never_guessed(tmp_path):
    split(tmp_path, bytes)
    with pytest.raises(FormatError, match="several ways"):
        salvage(tmp_path / "in", tmp_path / "out")


def test_a_missing_volume_without_parity_is_refused(tmp_path):
    split(tmp_path, gzip.compress)
    (tmp_path / "in" / "7").unlink()
    with pytest.raises(FormatError, match="missing or damaged"):
        salvage(tmp_path / "in", tmp_path / "out")


def test_the_source_is_never_replaced(tmp_path):
    (tmp_path / "in").write_bytes(zipped())
    with pytest.raises(UsageError, match="would replace"):
        salvage(tmp_path / "in", tmp_path, force=True)
