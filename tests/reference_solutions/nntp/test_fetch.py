import hashlib
import os
import random
import socket
import subprocess
import zlib
from contextlib import ExitStack

import pytest

from degenbench_reference.nntp import Server, fetch
from support.files import contents_of
from support.machine import cli, require_program
from support.usenet import (
    article,
    news_server,
    on_the_wire,
    spoilt,
    write_nzb,
    yenc_parts,
    yenc_post,
)

DATA = random.Random(1).randbytes(6000)
POST = yenc_post(DATA, 3)
SUBJECT = '"data.bin" yEnc (1/3)'
SECOND = on_the_wire("<p2@x>", POST["<p2@x>"])


@pytest.fixture
def get(tmp_path):
    """Fetches from servers with these articles, and returns the account and the folder's files."""

    def call(
        *spools, files=((SUBJECT, POST),), replies=None, heard=None, exchanges=None, **options
    ):
        nzb = write_nzb(tmp_path / "post.nzb", *files)
        with ExitStack() as stack:
            servers = {
                f"s{n}": Server(
                    stack.enter_context(news_server(held, replies if n == 1 else None, heard)),
                    **options,
                )
                for n, held in enumerate(spools, start=1)
            }
            note = [] if exchanges is None else exchanges
            delivery = fetch(nzb, servers, tmp_path / "out", force=True, on_exchange=note.append)
        return delivery, contents_of(tmp_path / "out")

    return call


def with_par2(folder, name="data.bin", blocks=5):
    """The articles of a recovery set for DATA, and its files for an NZB."""
    require_program("par2", "par2")
    (folder := folder / "set").mkdir()
    (folder / name).write_bytes(DATA)
    command = ["par2", "create", "-q", "-s1000", f"-c{blocks}", "-n1", "set.par2", name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    posts = {
        path.name: yenc_post(path.read_bytes(), 2, path.name, stem=path.name)
        for path in folder.glob("*.par2")
    }
    articles = {name: saved for post in posts.values() for name, saved in post.items()}
    return articles, [(f'"{name}" yEnc (1/2)', post) for name, post in posts.items()]


def without(articles, *names):
    return {name: saved for name, saved in articles.items() if name not in names}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"430 gone\r\n", "430 gone"),
        (on_the_wire("<p2@x>", spoilt(POST["<p2@x>"])), "has the CRC"),
        (on_the_wire("<p2@x>", POST["<p2@x>"].partition(b"=yend")[0]), "truncated: no =yend"),
        (on_the_wire("<p1@x>", POST["<p1@x>"]), "another Message-ID, <p1@x>"),
        (on_the_wire("<p2@x>", POST["<p1@x>"]), "another Message-ID, <p1@x>"),
        (on_the_wire("<p2@x>", article("<p2@x>", b"Removed.\r\n")), "only text"),
        (b"220 0\r\nContent-Type: message/partial\r\n\r\nx\r\n.\r\n", "not supported"),
        (SECOND[:900], "closed in mid-article"),
        (b"\xff\xd8\x1b[2J\r\n", "not NNTP"),
        (b"221 0 <p2@x>\r\nSubject: x\r\n.\r\n", "answered with 221"),
        (
            SECOND.replace(
                b"begin=2001 end=4000", b"begin=%d end=%d" % (10**18 + 1, 10**18 + 2000)
            ),
            "beyond",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_copy_is_named_and_the_next_server_asked(get, reply, cause):
    delivery, files = get(POST, replies={"<p2@x>": reply}, retries=1)
    assert (delivery.ok, delivery.files[0].status) == (False, "damaged")
    assert files == {"data.bin.damaged": DATA[:2000] + bytes(2000) + DATA[4000:]}
    assert delivery.files[0].faults[0].startswith("part 2: no good copy of <p2@x> (s1: ")
    assert cause in delivery.files[0].faults[0]
    delivery, files = get(POST, POST, replies={"<p2@x>": reply}, retries=1)
    assert (delivery.ok, delivery.files[0].checked_by, files) == (True, "crc32", {"data.bin": DATA})


@pytest.mark.parametrize(
    "reply",
    [
        SECOND.replace(b"pcrc32=", b"pcrc32=ffffffff"),
        SECOND.replace(b"\r\n\r\n", b"\r\n", 1),
        b"222 0 <p2@x>\r\n" + SECOND.partition(b"\r\n\r\n")[2],
        SECOND.replace(b"<p2@x>", b"<0>", 1).replace(b"<p2@x>", b"<p2@X>"),
    ],
    ids=["crc of 16 digits", "no empty line", "222 for 220", "ids spelt otherwise"],
)
def test_an_odd_reply_with_good_data_is_used(get, reply):
    assert get(POST, replies={"<p2@x>": reply})[1] == {"data.bin": DATA}


def test_without_the_empty_line_only_a_crc_can_vouch(get):
    reply = SECOND.replace(b"\r\n\r\n", b"\r\n", 1).replace(b"pcrc32", b"other")
    assert "the empty line after" in get(POST, replies={"<p2@x>": reply})[0].files[0].faults[0]


def test_dot_leading_and_very_long_lines(get):
    dots = b"\x04" * 300_000
    body = b"=ybegin line=9 size=300000 name=a.bin\r\n.\r\n..\r\n%s\r\n=yend size=300000\r\n"
    post = {"<a@x>": article("<a@x>", body % (b"." * 299_997))}
    delivery, files = get(post, files=[("a", post)])
    assert (files, delivery.files[0].checked_by) == ({"a.bin": dots}, None)


def test_files_of_one_name_are_both_kept(get):
    other = yenc_post(DATA[::-1], 3, stem="q")
    _, files = get(POST | other, files=[(SUBJECT, POST), (SUBJECT, other), (SUBJECT, POST)])
    assert files == {"data.bin": DATA, "data (2).bin": DATA[::-1]}


def test_a_repeated_number_is_one_part_with_a_fallback(get):
    again, heard = yenc_post(DATA, 3, stem="q"), []
    segments = [(3, "<p3@x>"), (3, "<q3@x>"), (2, "<p2@x>"), (1, "<p1@x>"), (2, "<q2@x>")]
    held = without(POST | again, "<p2@x>")
    assert get(held, files=[(SUBJECT, segments)], heard=heard)[1] == {"data.bin": DATA}
    assert ["ARTICLE", "<q3@x>"] not in heard


def test_made_up_names_sizes_and_totals_are_ignored(get):
    post = {
        f"<p{n}@x>": article(f"<p{n}@x>", yenc_parts(DATA, 3, f"x{n}q", n * 7777)[n - 1])
        for n in (1, 2, 3)
    }
    post = {name: saved.replace(b" line=", b" total=99 line=") for name, saved in post.items()}
    delivery, files = get(post)
    assert (delivery.ok, files) == (True, {"data.bin": DATA})
    assert not get(without(post, "<p3@x>"))[0].ok
    assert not get(post, files=[(SUBJECT, list(post)[:2])])[0].ok


@pytest.mark.parametrize(
    ("listed", "fault"), [((1, 2), "bytes 4,000 to 5,999"), ((2, 3), "bytes 0 to 1,999")]
)
@pytest.mark.parametrize("subject", [SUBJECT, "no counter", "a wrong counter (1/2)"])
def test_an_nzb_that_leaves_a_part_out(get, listed, fault, subject):
    delivery, files = get(POST, files=[(subject, [f"<p{n}@x>" for n in listed])])
    assert (delivery.files[0].faults, list(files)) == ((f"missing {fault}",), ["data.bin.damaged"])


@pytest.mark.parametrize(("error", "status"), [(0, "whole"), (1, "damaged")])
def test_the_crc_of_the_whole_file(get, error, status):
    post = yenc_post(DATA, 3, more=b" crc32=%08x" % (zlib.crc32(DATA) ^ error))
    assert get(post)[0].files[0].status == status


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("../../up.bin", "up.bin"),
        ("/tmp/root.bin", "root.bin"),
        ("C:\\a\\..\\b.bin", "b.bin"),
        ("..", "unnamed"),
        (".profile", "profile"),
        ("-rf\x1b[2J.bin", "_rf_[2J.bin"),
        ("é" * 300 + ".bin", "é" * 80 + ".bin"),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_names_stay_inside_the_folder(get, tmp_path, name, plain):
    assert get(yenc_post(DATA, 3, name))[1] == {plain: DATA}
    assert sorted(os.listdir(tmp_path)) == ["out", "post.nzb"]


def test_requests_are_pipelined(get):
    """The server says nothing until it has the third request."""
    everything = b"".join(on_the_wire(*each) for each in POST.items())
    replies = {"<p1@x>": b"", "<p2@x>": b"", "<p3@x>": everything}
    assert get({}, replies=replies, retries=0)[1] == {"data.bin": DATA}


@pytest.mark.parametrize(("drops", "ok"), [(2, True), (3, False)])
def test_retries_are_bounded_and_traced(get, drops, ok):
    exchanges = []
    delivery, _ = get(
        POST, replies={"<p2@x>": [SECOND[:900]] * drops}, exchanges=exchanges, retries=2
    )
    assert delivery.ok == ok
    assert [each.message_id[2] for each in exchanges] == list("12223")
    assert sum(bool(each.fault) for each in exchanges) == drops


def test_a_silent_server_is_given_up(get):
    post, heard = yenc_post(DATA, 30), []
    silence = dict.fromkeys(post, b"")
    options = {"files": [("a", post)], "replies": silence, "timeout": 0.05, "retries": 0}
    delivery, files = get(post, heard=heard, **options)
    assert (delivery.faults, files) == (("s1: the server did not answer in time",), {})
    assert sum(words[0] == "MODE" for words in heard) <= 4


def test_a_server_that_is_down_is_passed_over(tmp_path):
    nzb = write_nzb(tmp_path / "a.nzb", (SUBJECT, POST))
    with socket.socket() as closed, news_server(POST) as url:
        closed.bind(("127.0.0.1", 0))
        down = Server(f"nntp://127.0.0.1:{closed.getsockname()[1]}", retries=1, connections=3)
        delivery = fetch(nzb, {"down": down, "up": url}, tmp_path / "out")
    assert (delivery.ok, delivery.faults) == (True, ("down: Connection refused",))


def test_recovery_volumes_are_fetched_only_for_a_repair(get, tmp_path):
    (articles, listed), heard = with_par2(tmp_path), []
    files = [(SUBJECT, POST), *listed]
    assert get(POST | articles, files=files, heard=heard)[0].ok
    assert not any(".vol" in words[-1] for words in heard)
    delivery, found = get(without(POST | articles, "<p1@x>", "<set.par21@x>"), files=files)
    assert (delivery.ok, delivery.files[0].status, found["data.bin"]) == (True, "repaired", DATA)
    delivery, found = get(articles, files=files)
    assert "par2 needs 1 more recovery blocks" in delivery.files[0].faults
    assert (delivery.ok, "data.bin" in found) == (False, False)


@pytest.mark.parametrize("listed", [[], [("obscure", ["<p1@x>", "<p2@x>"])]])
def test_par2_rebuilds_a_file_that_is_unlisted_or_renamed(get, tmp_path, listed):
    articles, files = with_par2(tmp_path, "true name.bin", blocks=6)
    delivery, found = get(POST | articles, files=listed + files)
    assert (delivery.ok, found["true name.bin"]) == (True, DATA)
    assert [name for name in found if not name.endswith(".par2")] == ["true name.bin"]


def test_an_empty_segment_is_a_missing_part(get, tmp_path):
    articles, listed = with_par2(tmp_path)
    files = [(SUBJECT, ["<p1@x>", "<>", "<p3@x>"])]
    assert get(POST, files=files)[0].files[0].faults[0] == (
        "part 2: the NZB gives no Message-ID for it"
    )
    assert get(POST | articles, files=files + listed)[1]["data.bin"] == DATA


def test_a_volume_names_the_files_if_the_index_is_not_listed(get, tmp_path):
    articles, listed = with_par2(tmp_path, "true name.bin")
    volumes = [file for file in listed if ".vol" in file[0]]
    assert get(POST | articles, files=[(SUBJECT, POST), *volumes])[1]["true name.bin"] == DATA


def test_par2_checks_a_post_that_has_no_crc(get, tmp_path):
    articles, listed = with_par2(tmp_path)
    post = {name: saved.replace(b"pcrc32", b"other") for name, saved in POST.items()}
    for copy, status in ((post["<p2@x>"], "whole"), (spoilt(post["<p2@x>"]), "repaired")):
        delivery, found = get(post | articles | {"<p2@x>": copy}, files=[(SUBJECT, POST), *listed])
        first = delivery.files[0]
        assert (first.status, first.checked_by, found["data.bin"]) == (status, "par2", DATA)


def test_a_par2_set_that_leads_out_is_not_used(get, tmp_path):
    with_par2(tmp_path, "xxxxxxup.bin", blocks=6)
    (volume,) = (tmp_path / "set").glob("*.vol*")
    packets = []
    for packet in volume.read_bytes().split(b"PAR2\0PKT")[1:]:
        rest = packet[24:].replace(b"xxxxxxup.bin", b"../../up.bin")
        packets.append(b"PAR2\0PKT" + packet[:8] + hashlib.md5(rest).digest() + rest)
    post = yenc_post(b"".join(packets), 1, "set.par2")
    delivery, found = get(post, files=[("set.par2", post)])
    assert "names a file outside its folder" in delivery.files[1].faults[-1]
    assert (list(found), list(tmp_path.rglob("up.bin"))) == (["set.par2"], [])


def test_without_par2_the_cure_is_given_and_the_parts_kept(tmp_path):
    articles, listed = with_par2(tmp_path)
    nzb = write_nzb(tmp_path / "a.nzb", (SUBJECT, POST), *listed)
    with news_server(without(POST | articles, "<p2@x>")) as url:
        ended = cli(
            "nntp", "fetch", nzb, "--server", url, "--out", tmp_path / "o", env={"PATH": ""}
        )
    assert (ended.returncode, "apt-get install par2" in ended.stdout) == (3, True)
    assert (tmp_path / "o/data.bin.damaged").exists()
