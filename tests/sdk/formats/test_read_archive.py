"""Formats, names and the tree. Each way in which libarchive alone goes wrong has a test."""

import gzip
import json
import locale
import os
import random
import struct
import subprocess
import tarfile
import tracemalloc
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from degenbench import FormatError, UsageError
from degenbench.formats import read_archive
from degenbench_kits.archive.generate.writers import Member, pack
from support.archives import (
    folder,
    hardlink,
    hashes,
    libarchive_is_there,  # noqa: F401
    listed,
    symlink,
    tar_of,
    zip_of,
)
from support.files import sha256
from support.machine import cli_json, corpus, require_program

NFC, NFD = "caf\u00e9.txt", "cafe\u0301.txt"
FILES = {NFC: b"composed", NFD: b"decomposed", "sub/表.txt": b"table" * 30_000, "._empty": b""}
PACKAGES = {"bsdtar": "libarchive-tools", "7z": "p7zip-full", "xz": "xz-utils"}


@pytest.fixture
def read(tmp_path):
    def read_bytes(data, name="archive.jpg", **options):
        (tmp_path / name).write_bytes(data)
        return read_archive(tmp_path / name, **options)

    return read_bytes


@pytest.fixture
def made_by(tmp_path):
    def make(command, files=FILES):
        for program in {"bsdtar", "7z", "zip", "cpio", "xz", "zstd", "bzip2"} & {*command.split()}:
            require_program(program, PACKAGES.get(program, program))
        for path, data in files.items():
            (tmp_path / "source" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "source" / path).write_bytes(data)
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "OUT": str(tmp_path / "made.bin")}
        options = {"cwd": tmp_path / "source", "env": environment, "stdout": subprocess.DEVNULL}
        subprocess.run(command, shell=True, check=True, **options)
        return tmp_path / "made.bin"

    return make


@pytest.mark.parametrize(
    "command",
    [
        "tar -c --format=v7 -f $OUT .",
        "tar -c --format=gnu -V label -f $OUT .",
        "tar -c -g ../snapshot -f $OUT .",
        "tar -cz --format=pax -f $OUT .",
        "tar -c . | bzip2 | xz | zstd | gzip > $OUT",
        "tar -c . > ../t; (head -c 5000 ../t | xz ; tail -c +5001 ../t | xz ) > $OUT",
        "tar -c . > ../t; (head -c 5000 ../t | bzip2 ; tail -c +5001 ../t | bzip2 ) > $OUT",
        "tar -c . > ../t; (head -c 5000 ../t | zstd ; tail -c +5001 ../t | zstd ) > $OUT",
        "bsdtar -c --format=gnutar --lz4 -f $OUT .",
        "bsdtar -cZ --format=gnutar -f $OUT .",
        "bsdtar -c --format=iso9660 -f $OUT .",
        "zip -r $OUT .",
        "zip -r -fz -Z bzip2 $OUT .",
        "zip -r - . | cat > $OUT",
        "zip -r ../z.zip . && (echo '#!/bin/sh'; cat ../z.zip) > $OUT",
        "7z a -tzip -mm=lzma $OUT .",
        "7z a -tzip -mm=deflate64 $OUT .",
        "7z a -tzip -mm=ppmd $OUT .",
        "7z a -t7z $OUT .",
        "7z a -t7z ../z.7z . && cat /bin/true ../z.7z > $OUT",
        "tar -c . | xz --format=lzma > $OUT",
        "bsdtar -c --format=gnutar --lzip -f $OUT .",
        "7z a -t7z -mhc=off -ms=off -mf=BCJ $OUT .",
        *(f"find . | cpio -o --quiet -H {kind} > $OUT" for kind in ("newc", "crc", "odc", "bin")),
    ],
)
def test_what_real_tools_write_is_read_with_its_names_as_stored(made_by, command, tmp_path):
    archive = made_by(command)
    assert listed(read_archive(archive)) == hashes(FILES)
    (tmp_path / "store").mkdir()
    kept = read_archive(archive, store=tmp_path / "store")
    assert {e.path: e.stored.read_bytes() for e in kept.entries if e.stored} == FILES
    assert kept.left_out == kept.notes == ()


def files_of(path, encoding):
    entries = read_archive(path, encoding=encoding).entries
    return [{"path": e.path, "size": e.size, "sha256": e.sha256} for e in entries if e.sha256]


def test_public_files_give_their_expected_listings():
    archives = corpus("archives")
    answers = json.loads((archives / "expected.json").read_bytes())
    # bsdtar takes star's atime in this one for a sparse size. GNU tar, 7z and tarfile give this.
    true_file = {"size": 14, "sha256": sha256(b"44,44,POWERON\0")}
    answers["nil-uid.tar"]["files"][0] |= true_file
    for name, answer in answers.items():
        if "refusal_names" in answer:
            with pytest.raises(FormatError) as refusal:
                read_archive(archives / name)
            assert answer["refusal_names"] in refusal.value.cause, name
        else:
            assert files_of(archives / name, answer["name_encoding"]) == answer["files"], name


@pytest.mark.parametrize(
    "name",
    [
        "gzip-signature-trailer",
        *(f"tar-{case}" for case in ("concatenated", "short-end-marker", "sparse-trailing-hole")),
        *(f"zip-{case}" for case in ("cp932-5c-byte", "deflate64", "false-utf8-flag")),
        *(f"zip-{case}" for case in ("mixed-encodings", "unicode-path-field")),
    ],
)
def test_cases_from_bug_reports(name):
    case = corpus(f"../cases/{name}")
    answer = json.loads((case / "expected.json").read_bytes())
    assert files_of(case / answer["input"], answer["name_encoding"]) == answer["files"]


@pytest.mark.parametrize(
    "command", ["7z a -t7z $OUT .", "7z a -tzip $OUT .", "bsdtar -c --format=iso9660 -f $OUT ."]
)
def test_names_do_not_depend_on_the_locale(made_by, command):
    archive = made_by(command)
    code, listing = cli_json("archive", "list", archive, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert (code, {f["path"]: f["sha256"] for f in listing["files"]}) == (0, hashes(FILES))


def test_threads_read_at_once_and_leave_the_locale_alone(made_by):
    archive, before = made_by("7z a -t7z $OUT ."), locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, "C")
    try:
        codeset = locale.nl_langinfo(locale.CODESET)
        with ThreadPoolExecutor(4) as pool:
            results = [read_archive(archive), *pool.map(read_archive, [archive] * 8)]
        assert locale.nl_langinfo(locale.CODESET) == codeset
    finally:
        locale.setlocale(locale.LC_CTYPE, before)
    assert all(listed(result) == hashes(FILES) for result in results)


@pytest.mark.parametrize("form", ["tar", "zip", "cpio"])
@pytest.mark.parametrize(
    ("encoding", "name"), [("gbk", "目录"), ("euc-jp", "表"), ("cp932", "予定/表"), ("cp866", "я")]
)
def test_a_given_encoding_holds_even_for_bytes_that_look_like_something_else(
    read, form, encoding, name
):
    contents = read(pack(form, [Member(name, data=b"x")], encoding), encoding=encoding)
    assert listed(contents) == hashes({name: b"x"})


def test_a_given_encoding_leaves_unicode_names_alone(read):
    for form in ("pax", "zip", "7z"):
        data = pack(form, [Member("目录", data=b"x")])
        assert listed(read(data, encoding="cp437")).keys() == {"目录"}


def test_a_guess_at_the_encoding_is_told_with_the_alternatives(read):
    members = [Member("отчёт", data=b"x")]
    as_zip, as_tar = (read(pack(form, members, "cp866")) for form in ("zip", "tar"))
    assert listed(as_zip).keys() == {"отчёт".encode("cp866").decode("cp437")}
    assert listed(as_tar).keys() == {"отчёт".encode("cp866").decode(errors="surrogateescape")}
    assert all("cp866 gives отчёт" in contents.notes[0] for contents in (as_zip, as_tar))


def zip_with_raw_names(names, flags=0, host=0):
    stand_ins = [bytes([65 + n]) * len(name) for n, name in enumerate(names)]
    data = bytearray(zip_of(*((name.decode(), b"x") for name in stand_ins)))
    for stand_in, name in zip(stand_ins, names, strict=True):
        record = data.rindex(stand_in) - 46
        data[record + 5], data[record + 9] = host, flags >> 8
        data = data.replace(stand_in, name)
    return bytes(data)


@pytest.mark.parametrize(
    ("encoding", "legacy", "modern"),
    [
        # Some of the legacy names are valid UTF-8 as well.
        ("cp866", ["Список", "чай", "тип"], ["Отчёт", "標本"]),
        ("cp1251", ["Список"], ["Отчёт"]),
        ("cp437", ["größe"], ["façade"]),
        ("gbk", ["报告", "目录", "专业", "小"], ["测试", "说明书"]),
        ("cp932", ["予定"], ["観測", "データ"]),
    ],
)
def test_names_that_another_tool_added_in_utf8(read, encoding, legacy, modern):
    names = [f"{name}.txt".encode(encoding) for name in legacy]
    names += [f"{name}.txt".encode() for name in modern]
    contents = read(zip_with_raw_names(names), encoding=encoding)
    assert listed(contents).keys() == {f"{name}.txt" for name in legacy + modern}
    assert f"such as {modern[0]}.txt, are not {encoding}" in contents.notes[0]
    assert listed(read(zip_with_raw_names(names))).keys() > {f"{name}.txt" for name in modern}


def test_a_false_utf8_flag_gives_way_to_the_encoding(read):
    names = ["说明书.txt", "专业.txt"]
    data = zip_with_raw_names([name.encode("gbk") for name in names], flags=0x800)
    assert listed(read(data, encoding="gbk")).keys() == set(names)
    assert "gbk gives 说明书.txt" in read(data).notes[0]


def test_unmarked_names_from_windows_get_a_note_even_if_they_are_valid_utf8(read):
    names = ["专业.txt".encode("gbk")]
    assert "gbk gives 专业.txt" in read(zip_with_raw_names(names)).notes[0]
    assert read(zip_with_raw_names(names, host=3)).notes == ()


def test_large_members_in_deflate64(made_by):
    block = random.Random(0).randbytes(50_000)
    files = {"far": block * 30, "zeros": bytes(3 << 20), "noise": block}
    archive = made_by("7z a -tzip -mx1 -mm=deflate64 $OUT .", files)
    assert listed(read_archive(archive)) == hashes(files)


def test_deflate64_keeps_none_of_its_input_in_memory(made_by):
    archive = made_by(
        "7z a -tzip -mx1 -mm=deflate64 $OUT .", {"a": os.urandom(1 << 20).hex().encode()}
    )
    read_archive(archive)
    tracemalloc.start()
    try:
        read_archive(archive)
        assert tracemalloc.get_traced_memory()[0] < 200_000
    finally:
        tracemalloc.stop()


def test_a_zip_comment_may_look_like_the_end_of_a_zip(read):
    comment = b"PK\5\6" + b"x" * 30
    data = zip_of(("a", b"x"))[:-2] + struct.pack("<H", len(comment)) + comment
    assert listed(read(data)).keys() == {"a"}


def test_a_wrong_encoding_is_refused(read):
    data = pack("zip", [Member("größe é", data=b"x")], "cp437")
    with pytest.raises(UsageError, match=r"is not cp932.*cp437 gives größe é"):
        read(data, encoding="cp932")
    for name in ("klingon", "utf-16", "hex"):
        with pytest.raises(UsageError, match="is no encoding"):
            read(data, encoding=name)


def test_the_unicode_path_field_counts_only_if_its_crc_is_right(read):
    def with_field(name, crc_of):
        info, field = zipfile.ZipInfo(name), struct.pack("<BI", 1, zlib.crc32(crc_of))
        field += f"{name}-замер".encode()
        info.extra = struct.pack("<HH", 0x7075, len(field)) + field
        return info, b""

    contents = read(zip_of(with_field("fresh", b"fresh"), with_field("stale", b"older")))
    assert listed(contents).keys() == {"fresh-замер", "stale"}


def test_a_backslash_separates_only_in_a_zip_from_windows(read):
    names = ("dir\\a", "dir\\empty\\", "C:\\b", "..\\c", "unit\\x2d")
    infos = [zipfile.ZipInfo(name) for name in names]
    for info in infos[:-1]:
        info.create_system = 0
    contents = read(zip_of(*((info, b"") for info in infos)))
    assert listed(contents).keys() == {"dir/a", "b", "unit\\x2d"}
    assert [name for name, _ in contents.left_out] == ["../c"]


@pytest.mark.parametrize("kind", ["gnu", "pax"])
def test_a_last_hole_is_kept(made_by, kind, tmp_path):
    archive = made_by(f"truncate -s 3000000 a && tar -cS --format={kind} -f $OUT a", {"a": b"x"})
    assert archive.stat().st_size < 100_000
    (tmp_path / "store").mkdir()
    (entry,) = read_archive(archive, store=tmp_path / "store").entries
    assert entry.stored.read_bytes() == b"x".ljust(3_000_000, b"\0")


@pytest.mark.parametrize(
    "command",
    [
        "tar -cf $OUT a b c",
        "bsdtar -c --format=iso9660 -f $OUT a b c",
        *(f"ls | cpio -o --quiet -H {kind} > $OUT" for kind in ("newc", "crc", "odc")),
    ],
)
def test_every_name_of_a_hard_link_has_the_data(made_by, command):
    contents = read_archive(made_by(f"ln a b && ln a c && {command}", {"a": b"shared"}))
    assert listed(contents) == hashes(dict.fromkeys("abc", b"shared"))
    assert [entry.same_as for entry in contents.entries] == [None, "a", "a"]


def test_the_last_member_of_a_name_wins_and_a_hard_link_keeps_the_older(read):
    members = ("a", b"old"), hardlink("b", "./a"), ("./a", b"new")
    assert listed(read(tar_of(*members))) == hashes({"a": b"new", "b": b"old"})
    assert listed(read(zip_of(("a", b"old"), ("a", b"new")))) == hashes({"a": b"new"})


@pytest.mark.parametrize("form", ["tar", "cpio"])
def test_joined_archives_are_read_to_the_end(read, form):
    data = b"".join(pack(form, [Member(name, data=b"x")]) for name in "abc")
    assert listed(read(data, nested=True)).keys() == {"a", "b", "c"}


def test_joined_zips_are_refused_since_only_the_last_would_be_read(read):
    with pytest.raises(FormatError, match="two ZIPs joined"):
        read(zip_of(("a", b"1")) + zip_of(("b", b"2")))


def test_members_that_cannot_be_placed_are_told_of(read):
    members = {
        "it is a device": ("null", tarfile.CHRTYPE, ""),
        "has a ..": ("dir/../../up", b""),
        "leads outside": symlink("door", "dir/../.."),
        "outside, by": ("door/through", b""),
        "by a link": symlink("root", "/etc"),
        "too many links": symlink("loop", "loop"),
        "below a file": ("dir/file/below", b""),
        "folder with contents": ("dir", b""),
        "no file can": (".", b"x"),
    }
    contents = read(tar_of(("/dir/file", b"kept"), *members.values()))
    assert [entry.path for entry in contents.entries] == ["dir", "dir/file"]
    reasons = dict(contents.left_out)
    assert len(reasons) == len(members)
    assert all(reason in reasons[name] for reason, (name, *_) in members.items())


def test_links_are_judged_by_where_they_really_lead(read):
    data = tar_of(
        folder("usr/lib"),
        symlink("lib", "usr/lib"),
        ("lib/a", b"x"),
        symlink("here", "."),
        symlink("up", "here/.."),
        symlink("back", "lib/../.."),
        ("inner", tar_of(symlink("self", "."))),
        symlink("through", "inner/self/../.."),
    )
    contents = read(data, nested=True)
    assert listed(contents).keys() == {"usr/lib/a"}
    assert {name for name, _ in contents.left_out} == {"up", "through"}
    assert read(data, nested=True, outside_links=True).left_out == ()


def test_only_real_archives_are_opened_within_an_archive(read):
    plain = {
        "empty.tar": b"",
        "zeros.tar": bytes(10_240),
        "mtree.txt": b"alpha size=1\n",
        "log.gz": gzip.compress(b"text"),
        "notes": b"BZh9 and 070701 and PK",
        "report.docx": zip_of(("[Content_Types].xml", b"<Types/>")),
    }
    inner = gzip.compress(zip_of(("a", b"x")))
    contents = read(tar_of(*plain.items(), ("inner.txt", inner), ("none", zip_of())), nested=True)
    assert listed(contents) == hashes({**plain, "inner.txt/a": b"x"})
    assert all(entry.stored is None for entry in contents.entries)


def test_a_compressed_file_alone_is_one_file(read):
    assert listed(read(gzip.compress(b"text"), "log.txt.gz")) == hashes({"log.txt": b"text"})
