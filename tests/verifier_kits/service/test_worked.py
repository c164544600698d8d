"""The answers to the worked questions, held against PostgreSQL and nginx."""

import re
import socket
import subprocess

import pytest

import degenbench
from degenbench.kit import scratch_folder
from degenbench_kits.service.shared import machine
from support.kits import require_needs
from support.machine import require_program, wait_until
from support.worked import asked, last_line, number_after

SESSION = """
cd "$SERVICE"; mkdir run
initdb --no-sync --no-locale --username=postgres >/dev/null 2>&1
pg_ctl start -s -l log -o "-F -h '' -k $PGHOST"
for name in grants policies; do psql -Atf $name >$name.said 2>/dev/null; done
pg_ctl stop -s -m immediate
"""
GRANTS, POLICIES = asked("service", "grants", 30), asked("service", "policies", 30)


def grants_script():
    yield "CREATE ROLE admin SUPERUSER; CREATE SCHEMA s;"
    yield from (f"CREATE ROLE {it}; GRANT ALL ON SCHEMA s, public TO {it};" for it in "abcde")
    for (block,), prompt, _ in GRANTS:
        for role, statement in re.findall(r"(\w+): (.*)", block)[
            : number_after("After line", prompt)
        ]:
            yield f"SET ROLE {role}; {statement}; RESET ROLE;"
        for table in ("s.t", "public.u"):
            for role in "bcde":
                has = f"has_table_privilege('{role}', '{table}', 'SELECT"
                yield f"SELECT CASE WHEN {has} WITH GRANT OPTION') THEN '=G'"
                yield f"WHEN {has}') THEN '=S' ELSE '=N' END;"
        yield "DROP OWNED BY a; GRANT ALL ON SCHEMA s, public TO a;"


def policies_script():
    for (setup, statements), _, _ in POLICIES:
        yield f"{setup} SET ROLE b;"
        for each in statements.splitlines():
            yield f"BEGIN; {each};\n\\echo = :ERROR :ROW_COUNT\nROLLBACK;"
        yield "RESET ROLE; DROP TABLE t;"


@pytest.fixture(scope="module")
def said(namespaces):
    """What psql printed for each script."""
    require_needs(machine.NEEDS)
    with scratch_folder() as work:
        (home := work / "service").mkdir()
        (home / "grants").write_text("\n".join(grants_script()))
        (home / "policies").write_text("\n".join(policies_script()))
        major = max(machine.postgres_versions())
        with machine.service_sandbox(work, major, degenbench.Sandbox()) as sandbox:
            ended = sandbox.run(["sh", "-ec", SESSION])
        assert ended.returncode == 0, ended.stderr
        return {each.stem: each.read_text() for each in home.glob("*.said")}


def test_postgresql_agrees_on_the_grants(said):
    letters = "".join(re.findall(r"=(.)", said["grants"]))
    assert re.findall(".{8}", letters) == [right for _, _, right in GRANTS]


def test_postgresql_agrees_on_the_policies(said):
    found = re.findall(r"= (\w+) (\d+)", said["policies"])
    counts = ["error" if has_failed == "true" else count for has_failed, count in found]
    assert counts == [each for _, _, right in POLICIES for each in right.split(", ")]


def reply_to(request, host, path):
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as file:
        client.connect(path)
        client.sendall(f"{request} HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
        reply = file.read().decode()
    return reply.rpartition("\n")[2] or reply.split()[1]


def test_nginx_agrees_on_the_redirects():
    questions = asked("service", "redirects", 40)
    with scratch_folder() as home:
        home.chmod(0o755)
        lines = [f"root {home}/t; upstream up {{ server unix:{home}/echo; }}"]
        lines += [
            f"server {{ listen unix:{home}/echo; return 200 '$request_method $request_uri'; }}"
        ]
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
                    requests = re.findall(r"`(POST \S*)`", last_line(prompt))
                    assert (
                        ", ".join(reply_to(it, f"q{n}", f"{home}/front") for it in requests)
                        == right
                    )
            finally:
                server.terminate()
