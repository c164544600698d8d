"""The answers to the worked questions, held against INN and par2."""

import os
import re
import socket
import struct
import subprocess
import time
from email.utils import formatdate

import pytest

from support.inn import installed
from support.machine import require_program
from support.worked import asked, last_line, number_after, numbers

DAY = 86400


@pytest.fixture
def news():
    with installed({"tls": "none", "username": ""}, None) as server:
        yield server


def replies(news, address, *commands):
    """What nnrpd, started as by inetd, says to a client at a loopback address."""
    home, _, options = news
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname(), 60, (address, 0)) as client,
    ):
        client.sendall("".join(f"{each}\r\n" for each in (*commands, "QUIT")).encode())
        with listener.accept()[0] as accepted:
            command = [home / "inn/bin/nnrpd", "-n"]
            subprocess.run(command, stdin=accepted, stdout=accepted, check=True, **options)
        return client.makefile("rb").read().decode()


def test_inn_agrees_on_the_access_groups(news):
    home, run, _ = news
    (home / "db/active").write_text(
        "".join(f"local.g{n} 0000000000 0000000001 y\n" for n in range(1, 11))
    )
    run("makehistory", "-O", "-s", "1000")
    hashed = subprocess.check_output(["openssl", "passwd", "-1", "word"], text=True)
    for (block,), prompt, right in asked("nntp", "access", 8):
        for name, users in re.findall(r"`(\w+)` has (.*?)\.", prompt):
            (home / name).write_text("".join(f"{user}:{hashed}" for user in users.split(", ")))
        settings = block.replace("/etc/news", str(home)).replace("10.", "127.")
        (home / "etc/readers.conf").write_text(settings + "\n")
        found = []
        for user, address in re.findall(r"(\S+) from 10(\.[\d.]+)", last_line(prompt)):
            login = [f"AUTHINFO USER {user}", "AUTHINFO PASS word"] * (user != "nameless")
            said = replies(news, f"127{address}", *login, "LIST ACTIVE")
            found += re.findall(r"local\.g(\d+)", said)
        assert ", ".join(found) == right, prompt


def test_inn_agrees_on_what_expires(news):
    home, run, _ = news
    cases, active, now = asked("nntp", "expiry", 16), {}, time.time()
    for case, ((_, articles), prompt, _) in enumerate(cases):
        moderated = re.search("Only (.*) are", prompt)[1].split()
        for line in articles.splitlines():
            number, posted, arrived, *expires = numbers(line)
            groups = {f"c{case}.{it}": "ym"[it in moderated] for it in line.split()[-1].split(",")}
            active |= groups
            headers = [
                f"Xref: inn.demo.invalid {' '.join(f'{group}:{number}' for group in groups)}",
                f"Message-ID: <{case}.{number}@station.invalid>",
                f"Date: {formatdate(now + DAY * posted)}",
                *(f"Expires: {formatdate(now + DAY * days)}" for days in expires),
            ]
            paths = [home / "spool/articles" / it.replace(".", "/") / str(number) for it in groups]
            for path in paths:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("\n".join([*headers, "", "x", ""]))
                os.utime(path, (now, now + DAY * arrived))
    (home / "db/active").write_text("".join(f"{g} 99 1 {flag}\n" for g, flag in active.items()))
    subprocess.run(["chown", "-R", f"--reference={home}", home / "spool"], check=True)
    run("makehistory", "-O", "-s", "1000")
    run("makedbz", "-i", "-o", "-s", "1000")
    for case, ((rules, _), prompt, right) in enumerate(cases):
        (home / "etc/expire.ctl").write_text(rules.replace("\n", f"\nc{case}.") + "\n")
        groups = "".join(f"{group}\n" for group in active if group.startswith(f"c{case}."))
        run(*re.search("`(expireover.*)`", prompt)[1].split(), "-f", "-", input=groups.encode())
        group = re.search(r"read in (\S+)\?", prompt)[1]
        said = replies(news, "127.0.0.1", f"LISTGROUP c{case}.{group}")
        assert ", ".join(re.findall(r"(?m)^(\d+)\r", said)) == right, prompt


def test_par2_agrees_on_the_recovery_slices(tmp_path):
    par2 = require_program("par2", "par2")
    for case, ((block,), prompt, right) in enumerate(asked("nntp", "recovery", 12)):
        (folder := tmp_path / str(case)).mkdir()
        files = re.findall(r"(\S+)  ID (\w+)  data (.*)", block)
        for name, _, data in files:
            (folder / name).write_bytes(bytes.fromhex(data))
        options = ["-s4", "-c3", "-n1", "-t1", "-q", "set", *(name for name, _, _ in files)]
        subprocess.run([par2, "create", *options], cwd=folder, check=True)
        volume = next(folder.glob("set.vol*")).read_bytes()
        assert all(bytes.fromhex(file_id) in volume for _, file_id, _ in files)
        head = b"RecvSlic" + struct.pack("<I", number_after("exponent", prompt))
        at = volume.index(head) + len(head) + number_after("are bytes", prompt)
        assert volume[at : at + 2].hex(" ") == right
