"""Damage and excess are refused, and never give other data."""

import gzip
import lzma
import random
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest

from degenbench import FormatError, UsageError
from degenbench.formats import ArchiveLimits, read_archive
from degenbench_kits.archive.generate.writers import Member, compress, pack
from support.archives import libarchive_is_there, listed, tar_of, zip_of  # noqa: F401
from support.machine import cli, corpus, require_program


def rar_of(members, main_flags=0, file_flags=0):
    """Version 4, stored, from Unix."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    blocks = b"Rar!\x1a\x07\0" + block(0x73, main_flags, bytes(6))
    for member in members:
        name, data = member.name.encode(), member.data or member.link.encode()
        mode = 0o120777 if member.link else 0o100644
        fields = len(data), len(data), 3, zlib.crc32(data), 0x21 << 16, 20, 0x30, len(name), mode
        blocks += block(0x74, 0x8000 | file_flags, struct.pack("<IIBIIBBHI", *fields) + name) + data
    return blocks + block(0x7B, 0x4000, b"")


def rar5_of(*headers):
    framed = (bytes([len(header)]) + header for header in headers)
    return b"Rar!\x1a\x07\x01\0" + b"".join(struct.pack("<I", zlib.crc32(f)) + f for f in framed)


def lzip_of(data):
    filters = [{"id": lzma.FILTER_LZMA1, "dict_size": 1 << 16}]
    member = b"LZIP\x01\x10" + lzma.compress(data, lzma.FORMAT_RAW, filters=filters)
    return member + struct.pack("<IQQ", zlib.crc32(data), len(data), len(member) + 20)


DATA = random.Random(1).randbytes(600)
MEMBERS = [Member("a", data=DATA), Member("é", data=b"second" * 50)]
TAR = pack("tar", MEMBERS)
SOUND = {
    "rar": rar_of(MEMBERS),
    **{form: pack(form, MEMBERS) for form in ("tar", "zip", "7z")},
    "cpio": pack("cpio", MEMBERS).rstrip(b"\0"),
    **{name: compress(name, TAR) for name in ("gzip", "bzip2", "xz", "zstd")},
    "lzip": lzip_of(TAR),
}
SOUND["cpio"] += bytes(4 - len(SOUND["cpio"]) % 4)


@pytest.fixture
def read(tmp_path):
    def read_bytes(data, **options):
        (tmp_path / "archive").write_bytes(data)
        return read_archive(tmp_path / "archive", **options)

    return read_bytes


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1 :]


@pytest.mark.parametrize("name", SOUND)
def test_a_cut_anywhere_is_an_error_or_between_members_a_note(read, name):
    data, whole = SOUND[name], listed(read(SOUND[name]))
    assert whole.keys() == {"a", "é"}
    between_members = range(0, len(data), 512)
    for size in {*range(0, len(data), 53), *between_members, *range(len(data) - 9, len(data))}:
        try:
            contents = read(data[:size])
        except FormatError:
            continue
        assert name in ("tar", "rar")
        assert listed(contents).items() <= whole.items()
        assert "more may have been cut off" in contents.notes[0]


@pytest.mark.parametrize("marker", [b"", bytes(100), bytes(512), bytes(1000)], ids=len)
def test_a_tar_with_a_short_end_marker_is_read(read, tmp_path, marker):
    (tmp_path / "store").mkdir()
    contents = read(gzip.compress(TAR[:-1024] + marker), store=tmp_path / "store")
    assert listed(contents) == listed(read(TAR))
    assert "end marker is short or absent" in contents.notes[0]


def test_a_rar_without_an_end_marker_is_read(read):
    assert listed(read(SOUND["rar"][:-7])) == listed(read(TAR))


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "lzip", "tar"])
def test_a_signature_after_the_end_is_noted(read, name):
    contents = read(SOUND[name] + DATA[:256])
    assert listed(contents) == listed(read(TAR))
    assert contents.notes[0].startswith("256 bytes after the end")


@pytest.mark.parametrize(
    "data",
    [
        SOUND["gzip"] + SOUND["gzip"][:2],
        SOUND["gzip"] + SOUND["gzip"][20:] + SOUND["gzip"],
        SOUND["gzip"] + SOUND["xz"],
        SOUND["gzip"] + DATA * 2000,
        TAR[:1536] + bytes(512) + TAR[2048:],
    ],
    ids=["cut", "in the middle", "another kind", "long", "a wiped header"],
)
def test_what_may_hold_files_is_not_taken_for_a_signature(read, data):
    with pytest.raises(FormatError, match="may be a damaged or joined archive"):
        read(data)


@pytest.mark.parametrize("name", ["zip", "7z", "rar", "gzip", "bzip2", "xz", "lzip"])
def test_a_changed_byte_never_gives_other_data(read, name):
    right, refused = sorted(listed(read(SOUND[name])).values()), 0
    for offset in range(0, len(SOUND[name]), 13):
        try:
            assert sorted(listed(read(flipped(SOUND[name], offset))).values()) == right
        except FormatError:
            refused += 1
    assert refused > 40


@pytest.mark.parametrize(
    "data", [zip_of(("a", DATA)), SOUND["7z"], gzip.compress(TAR, compresslevel=0)], ids=len
)
def test_a_bad_crc_is_an_error_also_within_another_archive(read, data):
    damaged = flipped(data, data.index(DATA[100:120]) if DATA[100:120] in data else 100)
    with pytest.raises(FormatError, match=r"CRC|Decompression failed"):
        read(damaged)
    with pytest.raises(FormatError, match="archive: dir/inner: "):
        read(tar_of(("dir/inner", damaged)), nested=True)


@pytest.mark.parametrize(
    ("program", "command"), [("cpio", "echo a | cpio -o --quiet -H crc"), ("zstd", "zstd -c a")]
)
def test_the_checksums_of_cpio_and_zstd_are_verified(read, tmp_path, program, command):
    require_program(program, program)
    (tmp_path / "a").write_bytes(DATA)
    data = subprocess.check_output(command, shell=True, cwd=tmp_path)
    with pytest.raises(FormatError, match=r"CRC|checksum"):
        read(flipped(data, data.index(DATA) + 5))


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zstd", "lzip", "cpio", "tar"])
def test_a_further_stream_with_a_damaged_start_is_not_taken_for_junk(read, name):
    with pytest.raises(FormatError):
        read(SOUND[name] + flipped(SOUND[name], 0))


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "cpio", "tar", "zip", "7z"])
def test_padding_with_zeros_is_harmless(read, name):
    assert listed(read(SOUND[name] + bytes(2048))) == listed(read(TAR))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (bytes(10_240), "only zeros"), (b"alpha size=1\n", "is no TAR")],
    ids=["empty", "zeros", "text"],
)
def test_what_is_no_archive_is_refused(read, data, cause):
    with pytest.raises(FormatError, match=cause):
        read(data)


def test_the_crc_of_a_link_is_verified(read, tmp_path):
    link = Member("link", "symlink", link="its-target")
    (tmp_path / link.name).symlink_to(link.link)
    command = [require_program("7z", "p7zip-full"), "a", "-snl", "-mx0", "l.7z", link.name]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for data in (rar_of([link]), pack("zip", [link]), (tmp_path / "l.7z").read_bytes()):
        assert [entry.target for entry in read(data).entries] == [link.link]
        with pytest.raises(FormatError, match="CRC"):
            read(data.replace(b"its-target", b"its-tarzan"))


def test_a_cut_rar_of_version_5_is_an_error(read):
    data = (corpus("archives") / "test_read_format_rar5_multiple_files.rar").read_bytes()
    for size in range(0, len(data) - 1, 11):
        with pytest.raises(FormatError):
            read(data[:size])


def test_what_is_called_a_tar_must_be_one(tmp_path):
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(TAR[:200]))
    with pytest.raises(FormatError, match="is no TAR"):
        read_archive(tmp_path / "a.tar.gz")


def test_a_split_zip_is_named_as_such(tmp_path):
    (tmp_path / "a").write_bytes(DATA * 200)
    subprocess.run([require_program("zip", "zip"), "-q0s", "64k", "z.zip", "a"], cwd=tmp_path)
    with pytest.raises(FormatError, match="is split"):
        read_archive(tmp_path / "z.zip")


def test_an_encrypted_zip_is_named_as_such(tmp_path):
    (tmp_path / "a").write_bytes(DATA)
    subprocess.run([require_program("zip", "zip"), "-qP", "x", "z.zip", "a"], cwd=tmp_path)
    with pytest.raises(FormatError, match="a is encrypted"):
        read_archive(tmp_path / "z.zip")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (rar_of(MEMBERS, file_flags=0x4), "is encrypted"),
        (rar_of(MEMBERS, main_flags=0x80), "is encrypted"),
        (rar5_of(b"\4\0\0\0"), "is encrypted"),
        (rar5_of(b"\1\0\0", b"\2\1\3" + bytes(5) + b"\1a" + b"\2\1\0"), "is encrypted"),
        (rar_of(MEMBERS, main_flags=0x101, file_flags=0x2), "one volume of several"),
        (rar_of(MEMBERS, main_flags=0x1), "one volume of several"),
        (rar5_of(b"\1\0\1", b"\5\0\1"), "one volume of several"),
        (rar5_of(b"\1\0\3\1", b"\5\0\0"), "one volume of several"),
        (rar5_of(b"\1\0\0"), "truncated"),
        (zip_of(("a", DATA)).replace(b"\x14\0\0\0\0\0", b"\x14\0\0\0\6\0"), "with Implode"),
        (b"\x89LZO\0\r\n\x1a\n" + DATA, "with lzop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_we_cannot_read_is_named_and_not_called_damage(read, data, cause):
    with pytest.raises(FormatError, match=cause):
        read(data)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("-px", "is encrypted"), ("-px -mhe", "is encrypted"), ("-m0=Swap4 -m1=LZMA", "Swap4 filter")],
)
def test_what_we_cannot_read_in_a_7z_is_named(tmp_path, options, cause):
    (tmp_path / "a").write_bytes(DATA)
    command = [require_program("7z", "p7zip-full"), "a", *options.split(), "z.7z", "a"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with pytest.raises(FormatError, match=cause):
        read_archive(tmp_path / "z.7z")


@pytest.mark.parametrize(
    ("name", "limit"), [("d/" * 500 + "f", "500 levels"), ("n" * 4097, "4,096 characters")], ids=len
)
def test_a_limit_on_paths_refuses_and_leaves_nothing_out(read, name, limit):
    with pytest.raises(UsageError, match=limit):
        read(tar_of(("a", b"x"), (name, b"x")))


def test_a_zip_that_lies_about_a_size_is_stopped(read):
    data = zip_of(("a", bytes(1 << 20)), method=zipfile.ZIP_DEFLATED)
    with pytest.raises(FormatError, match="a: "):
        read(data.replace(struct.pack("<I", 1 << 20), struct.pack("<I", 10)))


def test_declared_sizes_are_refused_before_any_data_is_read(read):
    lying = zip_of(("a", DATA)).replace(struct.pack("<II", 600, 600), b"\x58\2\0\0\0\0\0\xf0")
    sparse = tarfile.TarInfo("a")
    sparse.pax_headers = {"GNU.sparse.map": f"{1 << 50},0", "GNU.sparse.size": str(1 << 50)}
    for data in (lying, sparse.tobuf() + bytes(1024)):
        with pytest.raises(UsageError, match=r"unpacks to more than 1,07.* --most-bytes"):
            read(data)


def test_limits_count_over_all_layers(read):
    inner = zip_of(*((str(number), bytes(1000)) for number in range(10)))
    data = gzip.compress(tar_of(("one", inner), ("two", inner)))
    enough = {"most_members": 22, "most_depth": 3, "most_bytes": 30_720 + 2 * len(inner) + 20_000}
    assert len(listed(read(data, nested=True, limits=ArchiveLimits(**enough)))) == 20
    for name, limit in enough.items():
        with pytest.raises(UsageError, match=name.replace("_", "-")):
            read(data, nested=True, limits=ArchiveLimits(**{name: limit - 1}))


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["gzip", "xz"], "more than 32 layers"), (["zstd", "zstd"], "too many filters")],
)
def test_endless_compression_is_refused(read, names, cause):
    data = TAR
    for name in names * 16:
        data = compress(name, data)
    with pytest.raises((UsageError, FormatError), match=cause):
        read(data)


def test_without_libarchive_the_cure_is_given(tmp_path):
    (tmp_path / "a.7z").write_bytes(SOUND["7z"])
    result = cli("archive", "list", tmp_path / "a.7z", env={"LIBARCHIVE": str(tmp_path / "no.so")})
    assert result.returncode == 3
    assert "apt-get install libarchive13" in result.stderr
