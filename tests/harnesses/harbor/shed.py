"""A tiny family whose solver works inside the world, in namespaces.

The password is known only inside, and the latch lies in the working directory there.
"""

import socket
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

from degenbench import Sandbox
from degenbench.kit import (
    Findings,
    Generated,
    Kit,
    Launch,
    LiveWorld,
    Mismatch,
    Oracle,
    Variant,
    listen,
    sandboxed,
    scratch_folder,
    serve_tcp,
    url_of,
)


def generate(draft):
    (draft.private / "password").write_text(draft.stream.token(16))
    (draft.public / "note.txt").write_text("Leave this note as it is.\n")
    return Generated()


@contextmanager
def world(site):
    password = (site.task.private / "password").read_text()
    homes = set()

    def ring(connection):
        with connection.makefile("rb") as incoming:
            heard = incoming.read()
        (site.observed / "bell").write_bytes(heard)
        connection.sendall(heard.upper())

    def execute(launch):
        homes.add(launch.work / "home")
        sandbox = replace(launch.sandbox, level="namespaces")
        environment = {**launch.environment, "PASSWORD": password}
        return sandboxed(replace(launch, sandbox=sandbox, environment=environment))

    def capture(folder):
        for latch in (home / "latch" for home in homes):
            if latch.is_file() and not latch.is_symlink():
                (folder / "latch").write_bytes(latch.read_bytes())

    listener = listen(site.host)
    with serve_tcp(listener, ring):
        yield LiveWorld(endpoints={"bell": url_of("tcp", listener)}, exec=execute, capture=capture)


def check(evidence):
    def latch_opens():
        with scratch_folder() as work:
            latch = evidence.submission.read_bytes("latch")
            replay = Launch(
                argv=["cat"], work=work, sandbox=Sandbox(level="namespaces"), stdin=latch
            )
            if sandboxed(replay).stdout != (evidence.task.private / "password").read_bytes():
                raise Mismatch("the password is wrong")
        return "open"

    def holds(condition, complaint):
        if not condition:
            raise Mismatch(complaint)
        return "it does"

    findings = Findings(attempted=not evidence.submission.is_empty())
    findings.check("latch", "the password", latch_opens)
    findings.check("bell", "a ring", holds, (evidence.observed / "bell").exists(), "nobody rang")
    findings.check("note", "no change", holds, not evidence.changed_inputs, "an input has changed")
    return findings


def solve(job):
    bell = urlsplit(job.endpoints["bell"])
    with socket.create_connection((bell.hostname, bell.port)) as connection:
        connection.sendall(b"ding")
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == b"DING"
    job.exec(["sh", "-c", 'printf %s "$PASSWORD" > latch'])


KIT = Kit(
    summary='Open the "shed".',
    package=__name__,
    presets={"only": Variant()},
    default_preset="only",
    generator_version=1,
    checker_version=1,
    generate=generate,
    check=check,
    outputs=("latch",),
    trials=lambda task: (),
    secrets=lambda task: {"password": (task.private / "password").read_bytes()},
    world=world,
    extras=("tools",),
    solver_inside=True,
    needs_namespaces=True,
)
ORACLE = Oracle(solve=solve, version=1)
