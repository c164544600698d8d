import json
import socket
from urllib.parse import urlsplit

import pytest

GROUP = "alt.binaries.station-data"
FIRST, LOST = "<margin.014.01@demo.invalid>", "<margin.014.07@demo.invalid>"


@pytest.fixture
def world(example_task):
    with example_task.serve() as world:
        yield world


def converse(world, spool, *commands):
    """All that the spool says to commands sent in one go, as lines."""
    address = urlsplit(world.endpoints[spool])
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall("".join(f"{each}\r\n" for each in (*commands, "QUIT")).encode("latin-1"))
        with connection.makefile("rb") as incoming:
            _, *lines, farewell, _ = incoming.read().decode().split("\r\n")
    assert farewell.startswith("205")
    return lines


def test_the_lost_part_and_its_log(world):
    assert converse(world, "primary", f"ARTICLE {LOST}") == ["430 no such article"]
    status, *article, terminator = converse(world, "mirror", f"article {LOST}")
    assert (status, terminator) == (f"220 0 {LOST} article follows", ".")
    assert f"Message-ID: {LOST}" in article
    log = map(json.loads, (world.observed / "requests.jsonl").read_text().splitlines())
    replies = [(line["spool"], line["reply"]) for line in log if line.get("message_id") == LOST]
    assert replies == [("primary", "430 no such article"), ("mirror", status)]


@pytest.mark.parametrize(
    ("commands", "code"),
    [
        (["ARTICLE 1"], "412"),
        (["GROUP other"], "411"),
        ([f"GROUP {GROUP}", "STAT 12"], "423"),
        ([f"GROUP {GROUP}", "LAST"], "422"),
        ([f"GROUP {GROUP}", "NEXT"], "223 2 "),
        ([f"GROUP {GROUP}", "STAT 11", "NEXT"], "421"),
        ([f"GROUP {GROUP}", "STAT 3", f"STAT {FIRST}", "STAT"], "223 3 "),
        ([f"GROUP {GROUP}", "OVER 50-"], "423"),
        (["ARTICLE margin"], "501"),
        (["ARTICLE a b"], "501"),
        (["ARTICLE " + "x" * 100_000], "501"),
        (["POST"], "440"),
        (["\xff\0"], "500"),
        ([""], "500"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_reply_codes_of_rfc_3977(world, commands, code):
    replies = converse(world, "primary", *commands)
    assert (len(replies), replies[-1][: len(code)]) == (len(commands), code)


def test_head_body_and_overview_agree_with_the_article(world):
    head, body, article, (overview,) = (
        converse(world, "primary", f"{verb} {FIRST}")[1:-1]
        for verb in ("HEAD", "BODY", "ARTICLE", "OVER")
    )
    assert [*head, "", *body] == article
    size = sum(len(line) + 2 for line in article)
    assert overview.split("\t")[4:] == [FIRST, "", str(size), str(len(body))]
