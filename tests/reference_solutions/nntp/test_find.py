"""`nntp find`, on a scripted group with gaps and wrong clocks."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

import degenbench
from degenbench.kit import listen, serve_tcp, url_of
from degenbench_reference.nntp import fetch, find
from support.machine import cli
from support.usenet import news_server, yenc_post

START = datetime(2024, 3, 1, tzinfo=UTC)
LAST = 1_000_000
DATA = bytes(range(256)) * 20


def at(number):
    return START + timedelta(minutes=number)


def overview_line(number):
    """One article a minute. Every seventh has a wrong clock, and a long stretch has expired."""
    if 499_000 < number < 503_000:
        return ""
    date = format_datetime(at(number) - timedelta(days=900 * (number % 7 == 0)))
    if (part := number - 700_000) in (1, 2, 3):
        return f'{number}\t"data.bin" yEnc ({part}/3)\tOkta <o@x>\t{date}\t<p{part}@x>\t\t9\t1\r\n'
    date = "soon" if number % 11 == 0 else date
    return f'{number}\t"{number}.bin" yEnc (1/2)\tother <b@x>\t{date}\t<{number}@x>\t\t9\t1\r\n'


@contextmanager
def group_server(sent, refusal=None):
    def converse(connection):
        connection.sendall(b"200 ready\r\n")
        with connection.makefile("r") as incoming:
            for verb, *arguments in map(str.split, incoming):
                reply = "411 no such group\r\n" if verb == "GROUP" else "200 fine\r\n"
                if arguments == ["a.b"]:
                    reply = f"211 {LAST} 1 {LAST} a.b\r\n"
                elif verb == "XOVER":
                    low, high = map(int, arguments[0].split("-"))
                    sent.extend(
                        lines := list(filter(None, map(overview_line, range(low, high + 1))))
                    )
                    reply = refusal or (f"224\r\n{''.join(lines)}.\r\n" if lines else "423 no\r\n")
                connection.sendall(reply.encode())

    listener = listen("127.0.0.1")
    with serve_tcp(listener, converse):
        yield url_of("nntp", listener)


def test_a_span_is_found_by_reading_a_sliver_of_the_group():
    sent = []
    with group_server(sent) as url:
        files = find(url, "a.b", at(100), at(140))
    assert [file.first.number for file in files] == [n for n in range(100, 141) if n % 7 and n % 11]
    assert {file.missing for file in files} == {1}
    assert len(sent) < 4000


def test_the_nzb_can_be_fetched(tmp_path):
    span = ["--since", at(699_990).isoformat(), "--until", at(700_010).isoformat()]
    with group_server([]) as url:
        command = ["nntp", "find", "a.b", "--server", url, *span, "--out", tmp_path / "a.nzb"]
        assert "3/3" in cli(*command, "--poster", "okta", check=True).stdout
    with news_server(yenc_post(DATA, 3)) as url:
        assert fetch(tmp_path / "a.nzb", {"one": url}, tmp_path / "out").ok
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [DATA]


@pytest.mark.parametrize(
    ("group", "until", "refusal", "cause"),
    [
        ("c.d", 9, None, "does not carry c.d"),
        ("a.b c", 9, None, "not the name of a newsgroup"),
        ("a.b", 0, None, "ends before it begins"),
        ("a.b", 9, "502 your quota is spent\r\n", "answered XOVER with 502"),
    ],
)
def test_a_failure_names_its_cause(group, until, refusal, cause):
    with group_server([], refusal) as url, pytest.raises(degenbench.DegenbenchError, match=cause):
        find(url, group, at(1), at(until))
