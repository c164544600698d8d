"""The answers to the worked questions, held against nginx, and read again from their listings."""

import re
import socket
import subprocess

from degenbench.kit import scratch_folder
from support.machine import require_program, wait_until
from support.worked import asked, last_line, number_after, numbers


def test_replaying_the_listing_gives_the_rows():
    for (block,), prompt, right in asked("service", "recovery", 30):
        target = re.search(r"(xid|lsn) = '?([\w/]+)", last_line(prompt))[2]
        committed, versions = set(), {}
        for xid, lsn, what in re.findall(r"tx: (\d+), lsn: (\S+), desc: (.*)", block):
            is_target = what.startswith("COMMIT") and target in (xid, lsn)
            if what.startswith("COMMIT") and not (is_target and "= off" in prompt):
                committed |= {int(xid), *numbers(what)}
            elif " off " in what:
                versions[numbers(what)[-1]] = [int(xid), None]
                versions[numbers(what)[0]][1] = int(xid) if "UPDATE" in what else None
            if is_target:
                break
        rows = [
            n
            for n, (xmin, xmax) in versions.items()
            if committed & {xmin, xmax} == {xmin} != {xmax}
        ]
        assert rows == numbers(right)


def position(lsn):
    return int(lsn.replace("/", ""), 16)


def test_the_newest_timeline_that_has_the_segment_is_read():
    """As `XLogFileReadAnyTLI` does."""
    for (block,), prompt, right in asked("service", "timelines", 30):
        target, size = number_after("timeline =", prompt), number_after("each of", prompt) << 20
        history = re.findall(
            r"(\d+)\t(\S+)", block.split(f"{target:08X}.history")[1].split("==>")[0]
        )
        begins = [0, *(position(lsn) // size for _, lsn in history)]
        timelines = [*(int(n) for n, _ in history), target]
        segment = position(re.search(r"at (\S+)\?", prompt)[1]) // size
        newest = max(n for n, begin in zip(timelines, begins, strict=True) if begin <= segment)
        assert right == "{:08X}{:08X}{:08X}".format(newest, *divmod(segment, 2**32 // size))


def test_nginx_agrees_on_the_upstreams():
    questions = asked("service", "locations", 40)
    with scratch_folder() as home:
        home.chmod(0o755)
        lines = [f"upstream up{letter} {{ server unix:{home}/echo; }}" for letter in "abcdefghijk"]
        lines += [f"server {{ listen unix:{home}/echo; return 200 $host$request_uri; }}"]
        lines += [
            f"server {{ listen unix:{home}/front; server_name q{n}; {block} }}"
            for n, ((block,), _, _) in enumerate(questions)
        ]
        lines += [
            f"{it}_temp_path t;" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        ]
        head = "daemon off; master_process off; pid pid; error_log log; events {}"
        (home / "conf").write_text("\n".join([head, "http { access_log off;", *lines, "}"]))
        command = [require_program("nginx", "nginx"), "-p", home, "-c", "conf", "-e", "log"]
        with subprocess.Popen(command) as server:
            try:
                wait_until(lambda: server.poll() or (home / "pid").exists())
                for n, (_, prompt, right) in enumerate(questions):
                    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as reply:
                        client.connect(f"{home}/front")
                        request = re.search("`(GET .*?)`", prompt)[1]
                        client.sendall(f"{request} HTTP/1.0\r\nHost: q{n}\r\n\r\n".encode())
                        assert reply.read().decode().rpartition("\n")[2] == right
            finally:
                server.terminate()
