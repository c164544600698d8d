"""The oracle against real INN, which is loaded with a task's articles."""

import json
from contextlib import ExitStack

import pytest

import degenbench
from degenbench.kit import Job
from degenbench_reference.nntp import ORACLE
from support.files import sha256
from support.inn import inn
from support.machine import cli_json, require_program
from support.usenet import calm_task, held_by, read

FAULTS = {"primary_lacks": 1, "primary_corrupts": 1, "truncated": 1, "dotted": 2, "lost": 1}


def serve(stack, task):
    accounts = read(task, "public/accounts.json")["spools"]
    return {
        name: stack.enter_context(
            inn(held_by(task, name).values(), account, task.private / "spools.pem")
        )
        for name, account in accounts.items()
    }


@pytest.mark.parametrize(
    "access",
    [{}, {"logins": 2}, {"logins": 2, "implicit_tls": 1, "starttls": 1}],
    ids=["plain", "login", "tls"],
)
def test_the_oracle_recovers_a_task(tmp_path, access):
    require_program("par2", "par2")
    task, output = calm_task(tmp_path, **FAULTS, **access), tmp_path / "output"
    output.mkdir()
    with ExitStack() as stack:
        ORACLE.solve(Job(input=task.public, output=output, endpoints=serve(stack, task), exec=None))
    assert degenbench.verify(task, output, outputs_only=True).outcome == "passed"
    replies = {
        r["reply"] for r in json.loads((output / "request-trace.json").read_text())["requests"]
    }
    assert "430 No such article" in replies


def test_fetch_logs_in_over_tls_and_repairs(tmp_path):
    require_program("par2", "par2")
    access = {"logins": 2, "implicit_tls": 1, "starttls": 1}
    task = calm_task(tmp_path, **FAULTS | access | {"dotted": 0}, encodings="yenc", catalogs="nzb")
    accounts = read(task, "public/accounts.json")["spools"].values()
    passwords = {f"DEGENBENCH_PASSWORD_{n}": a["password"] for n, a in enumerate(accounts, start=1)}
    with ExitStack() as stack:
        urls = zip(serve(stack, task).values(), accounts, strict=True)
        servers = [f"--server={url.replace('//', '//' + a['username'] + '@')}" for url, a in urls]
        options = ("--ca", task.public / "ca.pem", "--out", tmp_path / "out")
        code, result = cli_json(
            "nntp", "fetch", task.public / "catalog.nzb", *servers, *options, env=passwords
        )
    assert (code, result["files"][0]["status"], result["faults"]) == (0, "repaired", [])
    fetched = sha256((tmp_path / "out/station-archive.tar").read_bytes())
    assert fetched == read(task, "public/manifest.json")["archive"]["sha256"]
