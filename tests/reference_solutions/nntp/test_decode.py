import base64
import binascii
import os
import random
import subprocess
import zlib

import pytest

from degenbench import UsageError
from degenbench_reference.nntp import decode
from support.files import contents_of
from support.machine import cli, cli_json, corpus, require_program
from support.usenet import article, calm_task, held_by, on_the_wire, read, spoilt, yenc_post

# The first bytes become dots at the starts of yEnc lines.
DATA = b"\x04" * 300 + random.Random(2).randbytes(5700)
POST = yenc_post(DATA, 3)
ONE, TWO, THREE = POST.values()
WIRES = [on_the_wire(*each) for each in POST.items()]
BASE64 = b"Content-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64 \r\n"
TEXT = article("<t@x>", b"Could someone repost part 2?\r\n", "Re: data.bin (0/3)")


@pytest.fixture
def run(tmp_path):
    """Decodes inputs with these contents, and returns the account and the folder's files."""

    def call(*contents):
        paths = [tmp_path / f"input-{n}" for n in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        delivery = decode(paths, tmp_path / "out", force=True)
        return delivery, contents_of(tmp_path / "out")

    return call


def split_uuencode():
    lines = [binascii.b2a_uu(DATA[at : at + 45]) for at in range(0, len(DATA), 45)]
    lines = [b"begin 644 data.bin\n", *lines, b" \nend\n"]
    bodies = (
        b"BEGIN -- cut here\n%sEND -- cut here\n" % b"".join(lines[n : n + 50])
        for n in (0, 50, 100)
    )
    return [article(f"<u{n}@x>", body, f"data.bin ({n}/3)") for n, body in enumerate(bodies, 1)]


def split_base64():
    bodies = (base64.encodebytes(DATA[at : at + 2000]) for at in (0, 2000, 4000))
    return [article(f"<b{n}@x>", b, f"data.bin ({n}/3)", BASE64) for n, b in enumerate(bodies, 1)]


@pytest.mark.parametrize(
    "inputs",
    [
        [THREE, TEXT, ONE, TWO, ONE],
        [b"\xef\xbb\xbf\n" + each.replace(b"\r\n", b"\n") for each in POST.values()],
        [b"Here it is.\r\n" + each.partition(b"\r\n\r\n")[2] for each in POST.values()],
        [TWO + ONE + THREE],
        [
            b"".join(
                b"From a Mon Jan  1 10:00:00 2001\n%s\n" % each for each in (TEXT, *POST.values())
            )
        ],
        [b"200 hello\r\n101 list\r\n220 x\r\n.\r\n430 no\r\n" + b"".join(WIRES) + b"205 bye\r\n"],
        [b"".join(b"ARTICLE <a@b>\r\n" + wire for wire in WIRES)],
        [wire.partition(b"\r\n")[2] for wire in WIRES],
        [ONE, spoilt(TWO), THREE, TWO],
        split_uuencode()[::-1],
        split_base64()[::-1],
    ],
    ids=[
        "any order",
        "through an editor",
        "bodies",
        "concatenated",
        "mbox",
        "capture",
        "both directions",
        "no status lines",
        "a bad copy and a good one",
        "uuencode",
        "base64",
    ],
)
def test_the_ways_in_which_articles_are_saved(run, inputs):
    delivery, files = run(*inputs)
    assert (delivery.ok, files) == (True, {"data.bin": DATA})


@pytest.mark.parametrize(
    ("inputs", "causes"),
    [
        ([ONE, THREE], ["missing bytes 2,000 to 3,999"]),
        ([ONE, TWO], ["missing bytes 4,000 to 5,999"]),
        ([ONE, spoilt(TWO), THREE], ["input-1: the yEnc data has the CRC", "missing bytes 2,000"]),
        ([b"".join(WIRES)[:-99]], ["the capture ends in mid-article", "missing bytes 4,000"]),
        ([ONE, TWO, THREE, yenc_post(DATA[::-1], 3)["<p2@x>"]], ["differ on the bytes from 2,000"]),
        (split_uuencode()[::2], ["missing parts: 2"]),
        (split_uuencode()[1:], ["missing parts: 1", "no begin line"]),
        (split_base64()[:2], ["missing parts: 3"]),
        ([split_uuencode()[0].replace(b"(1/3)", b"")], ["no end line"]),
    ],
    ids=lambda value: value[0][-24:] if isinstance(value[0], str) else "",
)
def test_damage_is_named_and_never_passed_off_as_whole(run, inputs, causes):
    delivery, files = run(*inputs)
    assert (delivery.ok, list(files)) == (False, ["data.bin.damaged"])
    told = "\n".join([*delivery.faults, *delivery.files[0].faults])
    assert [cause for cause in causes if cause not in told] == []


def test_data_after_base64_padding_is_not_cut_off_silently(run):
    delivery, files = run(ONE, TWO, THREE, article("<a@x>", b"YQ==\r\nYg==\r\n", "b.bin", BASE64))
    assert (delivery.ok, list(files)) == (False, ["data.bin"])
    assert "data after the base64 padding" in delivery.faults[0]


def test_from_lines_in_an_mbox_neither_split_an_article_nor_stay_quoted(run):
    data = bytes((letter - 42) % 256 for letter in b"From here" + b"From there")
    body = b"=ybegin line=9 size=19 name=a.bin\nFrom here\n>From there\n=yend size=19 crc32=%08x\n"
    saved = article("<a@x>", body % zlib.crc32(data))
    assert run(b"From a Mon Jan  1 10:00:00 2001\n" + saved)[1] == {"a.bin": data}


def test_the_parts_of_a_task_in_every_encoding(run, tmp_path):
    task = calm_task(tmp_path, encodings="uuencode,multipart")
    delivery, files = run(
        *(on_the_wire(n, w.replace(b"\n.", b"\n")) for n, w in held_by(task, "mirror").items())
    )
    sizes = [part["size"] for part in read(task, "public/manifest.json")["parts"]]
    assert (delivery.ok, [len(files[name]) for name in sorted(files)]) == (True, sizes)


def test_the_command(tmp_path):
    (tmp_path / "saved").mkdir()
    for name, saved in (("1", ONE), ("3", THREE), ("empty", b"")):
        (tmp_path / "saved" / name).write_bytes(saved)
    ended = cli("nntp", "decode", "saved", "--out", "out", cwd=tmp_path)
    assert ended.returncode == 1
    assert "data.bin.damaged: missing bytes 2,000 to 3,999" in ended.stdout
    (tmp_path / "saved/2").write_bytes(TWO)
    code, result = cli_json("nntp", "decode", "saved", "--out", "out", "--force", cwd=tmp_path)
    assert (code, result["files"][0]["status"]) == (0, "whole")
    assert os.listdir(tmp_path / "out") == ["data.bin"]


def test_nothing_of_the_users_is_lost(tmp_path):
    (tmp_path / "text").write_bytes(TEXT)
    with pytest.raises(UsageError, match="holds no yEnc"):
        decode(tmp_path / "text", tmp_path / "out")
    with pytest.raises(UsageError, match="--force"):
        decode(tmp_path / "text", tmp_path)
    with pytest.raises(UsageError, match="would delete"):
        decode(tmp_path / "text", tmp_path, force=True)
    assert os.listdir(tmp_path) == ["text"]


def test_public_yenc_posts(tmp_path):
    folder = corpus("yenc")
    delivery = decode([*folder.glob("*.ntx"), folder / "simple.msg"], tmp_path)
    assert (delivery.ok, [file.checked_by for file in delivery.files]) == (True, ["crc32"] * 2)
    assert (tmp_path / "joystick.jpg").read_bytes() == (folder / "joystick.jpg").read_bytes()
    assert zlib.crc32((tmp_path / "testfile.txt").read_bytes()) == 0xDED29F4F


def test_a_total_in_the_article_outweighs_a_count_in_the_subject(run):
    alone = ONE.replace(b"(1/3)", b"[1/1]").replace(b"part=1 ", b"part=1 total=3 ")
    (file,) = run(alone)[0].files
    assert list(file.faults) == ["missing bytes 2,000 to 5,999"]


def test_a_part_of_another_upload_is_found_out_by_par2_and_repaired(run, tmp_path):
    (tmp_path / "data.bin").write_bytes(DATA)
    par2 = [require_program("par2", "par2"), "create", "-q", "-s1000", "-c3", "-n1", "data.bin"]
    subprocess.run(par2, cwd=tmp_path, check=True)
    (volume,) = tmp_path.glob("*.vol*.par2")
    recovery = yenc_post(volume.read_bytes(), 1, volume.name, "r").values()
    _, other, _ = yenc_post(DATA[::-1], 3).values()
    assert run(ONE, other, THREE, *recovery)[1]["data.bin"] == DATA


def posted(files):
    return [saved for n, d in files.items() for saved in yenc_post(d, 1, n, n).values()]


def recovery_set(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    par2 = [require_program("par2", "par2"), "create", "-q", "-s1000", "-c14", "-n1", "s.par2"]
    subprocess.run([*par2, *files], cwd=folder, check=True)
    return posted({path.name: path.read_bytes() for path in folder.glob("*.par2")})


def data_files(files):
    return {name: data for name, data in files.items() if not name.endswith(".par2")}


def test_par2_names_intact_files_even_if_they_start_alike(run, tmp_path, monkeypatch):
    files = {f"true-{n}.rar": bytes(20_000) + bytes([n]) for n in range(3)}
    recovery = recovery_set(tmp_path, files)
    monkeypatch.setenv("PATH", "")
    made_up = dict(zip(("x.03", "x.02", "x.01"), list(files.values())[::-1], strict=True))
    delivery, found = run(*posted(made_up), *recovery)
    assert (delivery.ok, data_files(found)) == (True, files)
    assert {file.status for file in delivery.files} == {"whole"}


FILM = random.Random(3).randbytes(36_000)
PIECES = {f"film.bin.00{n + 1}": FILM[n * 12_000 :][:12_000] for n in range(3)}


@pytest.mark.parametrize("stem", ["film.bin", "made-up"])
def test_intact_pieces_are_joined_without_the_par2_program(run, tmp_path, monkeypatch, stem):
    recovery = recovery_set(tmp_path, {"film.bin": FILM})
    monkeypatch.setenv("PATH", "")
    pieces = {name.replace("film.bin", stem): data for name, data in PIECES.items()}
    delivery, found = run(*posted(pieces)[::-1], *recovery)
    assert (delivery.ok, data_files(found)) == (True, {"film.bin": FILM})
    assert delivery.files[0].status == "whole"


def test_pieces_are_repaired_or_else_kept(run, tmp_path):
    recovery = recovery_set(tmp_path, {"film.bin": FILM})
    one, two, three = posted(PIECES)
    delivery, found = run(one, spoilt(two), three, *recovery)
    assert (delivery.ok, data_files(found)) == (True, {"film.bin": FILM})
    delivery, found = run(one, *recovery)
    assert (delivery.ok, data_files(found)) == (False, {"film.bin.001": FILM[:12_000]})


def test_a_set_with_folders_repairs(run, tmp_path):
    recovery = recovery_set(tmp_path, {"one/a.bin": DATA, "two/b.bin": FILM})
    delivery, found = run(*posted({"b.bin": FILM}), *recovery)
    assert (delivery.ok, data_files(found)) == (True, {"a.bin": DATA, "b.bin": FILM})


def test_pieces_that_the_set_itself_describes_stay_apart(run, tmp_path):
    assert data_files(run(*posted(PIECES), *recovery_set(tmp_path, PIECES))[1]) == PIECES


def test_a_name_that_is_not_utf8_is_windows_1252(run):
    (saved,) = yenc_post(DATA, 1, "NAME").values()
    assert list(run(saved.replace(b"NAME", b"\x805 \x96 \xe9\x81.txt"))[1]) == ["€5 \u2013 é_.txt"]
