"""The answers to the worked questions, held against our decoder, INN and par2."""

import random
import re
import socket
import subprocess

from degenbench.formats import decode_article
from support.inn import GROUP, inn
from support.machine import require_program
from support.worked import asked, dumped, last_line, number_after, numbers


def test_the_decoder_agrees_on_the_bytes():
    for (block,), prompt, right in asked("nntp", "yenc"):
        begin, end = number_after("begin=", prompt), number_after("end=", prompt)
        head = (
            f"\r\n=ybegin part=1 line=128 size={end} name=x\r\n=ypart begin={begin} end={end}\r\n"
        )
        body = dumped(block)
        tail = f"=yend size={end - begin + 1} part=1\r\n"
        data = decode_article(b"Subject: x\r\n" + head.encode() + body + tail.encode()).data
        assert data[number_after("offset", prompt) - begin + 1 :][:6].hex(" ") == right


def test_inn_agrees_on_a_session():
    def article(n):
        return (
            f"Path: x\r\nFrom: a@station.invalid\r\nNewsgroups: {GROUP}\r\nSubject: {n}\r\n"
            f"Date: Thu, 02 May 2024 09:30:00 +0000\r\nMessage-ID: <{n}@station.invalid>\r\n"
            "\r\nx\r\n"
        ).encode()

    for (block,), prompt, right in asked("nntp", "session", 2):
        present, named = numbers(re.search(r"articles (.*?)\.", prompt)[1]), {}
        articles = [article(n) if n in present else b"" for n in range(1, 31)]
        with (
            inn(articles, {"tls": "none", "username": ""}, None) as url,
            socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as connection,
            connection.makefile("rb") as replies,
        ):
            replies.readline()
            for number, command in (line.split(maxsplit=1) for line in block.splitlines()):
                connection.sendall(f"{command}\r\n".encode())
                code, first, *_ = replies.readline().split()
                named[int(number)] = int(first) if code in (b"221", b"222", b"223") else 0
                if code in (b"221", b"222", b"224") or command.startswith("LISTGROUP"):
                    list(iter(replies.readline, b".\r\n"))
        assert [named[n] for n in numbers(last_line(prompt))[:-1]] == numbers(right)


def test_par2_agrees_on_the_blocks_needed(tmp_path):
    par2 = require_program("par2", "par2")
    for case, ((block,), prompt, right) in enumerate(asked("nntp", "recovery", 3)):
        (folder := tmp_path / str(case)).mkdir()
        sizes, article = re.findall(r"(\S+) has (\d+)", block), number_after("articles of", prompt)
        for name, size in sizes:
            (folder / name).write_bytes(random.Random(name).randbytes(int(size)))
        options = [f"-s{number_after('blocks of', prompt)}", "-c1", "-t1", "-q", "set"]
        subprocess.run([par2, "create", *options, *dict(sizes)], cwd=folder, check=True)
        a, b = re.search(r"servers (.) and (.)", prompt).groups()
        for name, size in sizes:
            lists = re.findall(rf"server [{a}{b}] lacks of {name}:(.*)", block)
            data = bytearray((folder / name).read_bytes())
            for n in set(numbers(lists[0])) & set(numbers(lists[1])):
                data[(n - 1) * article : n * article] = bytes(article)
            (folder / name).write_bytes(data[: int(size)])
        said = subprocess.run([par2, "verify", "set"], cwd=folder, capture_output=True, text=True)
        have, total = re.search(r"have (\d+) out of (\d+) data", said.stdout).groups()
        assert int(total) - int(have) == int(right)
