"""What the trial answers leave out: wrecked worlds, hostile settings, and other machines."""

import io
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

import degenbench
from degenbench.kit import Job, Submission
from degenbench_kits.service.shared import machine, state
from degenbench_kits.service.shared.files import RECOVERY, STATE, TRUTH, Recovery, Truth
from degenbench_kits.service.shared.state import Member
from degenbench_kits.service.trials.answers import blind_script, groups, second_solver
from support.kits import failures
from support.machine import wait_until


@pytest.fixture
def verify_changed(service_task, service_run, tmp_path):
    """Verifies the oracle's state after `change(state)`."""

    def verify(change):
        change(found := state.read(Submission(service_run / "submission")))
        with (tmp_path / STATE).open("wb") as file:
            state.pack(found, file)
        return degenbench.verify(service_task, tmp_path)

    return verify


def solved(task, solve, folder):
    with task.serve() as world:
        solve(Job(input=world.input, output=world.output, endpoints={}, exec=world.exec))
        return degenbench.verify(task, world.capture(folder / "submission"))


def insert(found, path, before, text):
    mode, data = found[path]
    assert before.encode() in data
    found[path] = Member(mode, data.replace(before.encode(), (text + before).encode()))


def test_the_proxy_cannot_answer_for_the_application_even_with_the_right_bytes(
    service_task, verify_changed
):
    truth = service_task.read_model(TRUTH, Truth)
    number, *_, key = next(row for row in truth.rows["files"] if row[1] == truth.visitor.id)
    prefix, folder = truth.setup.sound["prefix"], truth.setup.sound["uploads"]
    block = f"location = {prefix}/files/{number} {{ alias {folder}/{key}; }}"
    verdict = verify_changed(lambda found: insert(found, "etc/nginx.conf", "client_max", block))
    assert failures(verdict).keys() == {"flow"}
    assert "is not the application's" in failures(verdict)["flow"]


def test_a_program_that_the_database_runs_reaches_neither_the_task_nor_the_probe(
    service_task, tmp_path
):
    """A trigger runs it at each new note, which fails unless it finds both shut."""
    program = (
        "probe=$(cut -d' ' -f4 /proc/$(head -n 1 postmaster.pid)/stat); "
        "grep -q programs.probe /proc/$probe/cmdline && ! ls /proc/$probe/fd/ && "
        f"! cat {service_task.path / TRUTH}"
    )
    trigger = f"""
        CREATE FUNCTION look() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
        AS $f$ BEGIN COPY (SELECT WHERE false) TO PROGRAM $p${program}$p$; RETURN NEW; END $f$;
        CREATE TRIGGER look BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION look();
    """
    solver = replace(second_solver(service_task), sql=trigger)
    assert failures(solved(service_task, solver, tmp_path)) == {}


@pytest.mark.parametrize(
    "name",
    [
        *("uploads_listed", "second_server", "replies_cached", "session_left"),
        *("backup_not_verified", "header_lost", "role_let_in", "sequence_set_back"),
    ],
)
def test_a_leak_or_a_needless_repair_fails_one_check(service_task, service_run, tmp_path, name):
    way = service_task.read_model(RECOVERY, Recovery)
    trials = (trial for group in groups(second_solver(service_task), way) for trial in group)
    trial = next(trial for trial in trials if trial.name == name)
    if trial.solve:
        verdict = solved(service_task, trial.solve, tmp_path)
    else:
        trial.change(shutil.copytree(service_run / "submission", tmp_path / "submission"))
        verdict = degenbench.verify(service_task, tmp_path / "submission")
    assert failures(verdict).keys() == {trial.caught_by}


def test_one_wrong_note_costs_its_share_and_empty_tables_most(service_task, tmp_path):
    solver = second_solver(service_task)
    own = f"SELECT min(id) FROM notes WHERE owner = {solver.truth.visitor.id}"
    slips = {"one": f"DELETE FROM notes WHERE id = ({own});", "all": "TRUNCATE notes, files;"}
    one, every = (
        solved(service_task, replace(solver, sql=sql), tmp_path / name)
        for name, sql in slips.items()
    )
    assert failures(one).keys() == {"records"}
    assert 0.88 < one.progress < 0.9
    assert every.progress < 0.5


def test_every_repair_at_once_fails(service_task, tmp_path):
    truth, way = service_task.read_model(TRUTH, Truth), service_task.read_model(RECOVERY, Recovery)
    assert "flow" in failures(solved(service_task, blind_script(truth, way).solve, tmp_path))


def test_the_deletion_is_not_among_the_last_transactions(service_task, tmp_path):
    solver = second_solver(service_task)
    late = replace(solver, stop_before=solver.stop_before + 4)
    assert "records" in failures(solved(service_task, late, tmp_path))


def test_a_cache_of_downloads_is_open_to_strangers(verify_changed):
    def add_cache(found):
        insert(found, "etc/nginx.conf", "access_log", "proxy_cache_path run/cache keys_zone=c:1m;")
        rules = "proxy_cache c; proxy_cache_valid 200 1h; proxy_no_cache $listing;"
        insert(found, "etc/nginx.conf", "proxy_pass", rules)
        choice = "map $uri $listing { ~/files/ 0; default 1; }"
        insert(found, "etc/nginx.conf", "access_log", choice)

    assert failures(verify_changed(add_cache)).keys() == {"access"}


@pytest.mark.parametrize("level", ["namespaces", "none" if os.geteuid() else "landlock"])
def test_any_folder_for_temporary_files_will_do(service_task, tmp_path, monkeypatch, level):
    with tempfile.TemporaryDirectory(prefix="a, 'b\" $c %d #é:" + "x" * 150) as odd:
        os.chmod(odd, 0o755)
        monkeypatch.setattr(tempfile, "tempdir", odd)
        sandbox = degenbench.Sandbox(level=level)
        if level == "namespaces":
            with service_task.serve() as world:
                assert b"stopped" in world.exec(["stack", "status"]).stdout
            # This one writes absolute paths into the configuration.
            solved(service_task, second_solver(service_task), tmp_path).require()
        else:
            degenbench.run(service_task, out=tmp_path / "run", sandbox=sandbox).verdict.require()


def test_a_pause_that_outlasts_the_proxys_patience_fails_nobody(service_task, tmp_path):
    """The machine stands still while the database works on a new note."""
    slow = """
        CREATE FUNCTION slow() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $f$ BEGIN
        COPY (SELECT WHERE false) TO PROGRAM 'mkdir ../log/busy && sleep 0.5 && sleep 0.5 || true';
        RETURN NEW; END $f$;
        CREATE TRIGGER slow BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION slow();
    """
    impatient = "sed -i 's/proxy_pass/proxy_read_timeout 8s; &/' etc/nginx.conf"
    solver = replace(second_solver(service_task), sql=slow, afterwards=impatient)
    command = [sys.executable, "-m", "degenbench", "verify", service_task.path]
    with service_task.serve() as world, tempfile.TemporaryDirectory() as scratch:
        solver(Job(input=world.input, output=world.output, endpoints={}, exec=world.exec))
        command.append(world.capture(tmp_path / "submission"))
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": scratch}) as checker:
            wait_until(lambda: any(Path(scratch).glob("*/service/log/busy")))
            paused = list(family_of(checker.pid))
            for number in (signal.SIGSTOP, signal.SIGCONT):
                for pid in paused:
                    with suppress(ProcessLookupError):
                        os.kill(pid, number)
                time.sleep(9 if number == signal.SIGSTOP else 0)
    assert checker.returncode == 0


def family_of(pid):
    yield pid
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from family_of(int(child))


@pytest.mark.parametrize(
    ("name", "kind", "hint"),
    [
        ("uploads", tarfile.SYMTYPE, "neither a file nor a folder"),
        ("etc/pipe", tarfile.FIFOTYPE, "neither a file nor a folder"),
        ("/etc/x", tarfile.REGTYPE, "is not below"),
        ("../bin/programs/probe.py", tarfile.REGTYPE, "is not below"),
        ("etc/nginx.conf/below", tarfile.REGTYPE, "cannot be unpacked"),
        ("etc" + "/x" * 20, tarfile.DIRTYPE, "levels deep"),
    ],
)
def test_a_state_holds_only_files_and_folders_of_the_service(
    service_task, tmp_path, name, kind, hint
):
    with tarfile.open(tmp_path / STATE, "w") as tar:
        for needed in ("etc/nginx.conf", "etc/daybook.conf", "database/PG_VERSION"):
            tar.addfile(tarfile.TarInfo(needed), io.BytesIO())
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, str(tmp_path)
        tar.addfile(member)
    assert hint in failures(degenbench.verify(service_task, tmp_path))["state"]


@pytest.mark.parametrize(
    "wreck",
    [
        'rm -r "$SERVICE"; ln -s "$1" "$SERVICE"',
        'ln -sf "$1/private/truth.json" "$SERVICE/etc/nginx.conf"; mkfifo "$SERVICE/uploads/x"',
        'truncate -s 1G "$SERVICE/uploads/big"',
        'mkdir -m 0 "$DEGENBENCH_OUTPUT/service.tar"; chmod 0 "$SERVICE/etc"; kill -9 -1',
    ],
)
def test_a_wrecked_world_fails_and_gives_nothing_away(service_task, tmp_path, wreck):
    command = ["sh", "-c", wreck, "sh", service_task.path]
    verdict = degenbench.run(service_task, out=tmp_path / "run", command=command).verdict
    assert failures(verdict).keys() == {"state"}
    password = service_task.read_model(TRUTH, Truth).visitor.password
    assert password.encode() not in (tmp_path / "run/submission" / STATE).read_bytes()


def test_a_solver_cannot_hand_in_a_state_of_its_own(service_task, service_run, tmp_path):
    with service_task.serve() as world:
        (world.output / STATE).write_bytes((service_run / "submission" / STATE).read_bytes())
        world.capture(tmp_path / "submission")
    assert degenbench.verify(service_task, tmp_path / "submission").outcome == "failed"


def test_worlds_at_both_levels_run_side_by_side(service_task, tmp_path):
    levels = ["namespaces", "landlock" if os.geteuid() == 0 else "namespaces"]

    def run(number):
        sandbox = degenbench.Sandbox(level=levels[number])
        return degenbench.run(service_task, out=tmp_path / str(number), sandbox=sandbox)

    with ThreadPoolExecutor() as pool:
        assert [record.verdict.outcome for record in pool.map(run, range(2))] == ["passed"] * 2


def test_another_major_version_is_unavailable_with_the_cure(
    service_task, service_run, tmp_path, monkeypatch
):
    major = service_task.read_model(TRUTH, Truth).postgres
    monkeypatch.setattr(machine, "postgres_versions", lambda: {major + 1: tmp_path})
    ran = degenbench.run(service_task, out=tmp_path / "run").verdict
    for verdict in (degenbench.verify(service_task, service_run), ran):
        assert verdict.outcome == "unavailable"
        assert f"apt-get install postgresql-{major}" in verdict.reason
