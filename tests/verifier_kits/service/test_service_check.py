"""What the trial answers leave out: wrecked worlds, hostile settings, and other machines."""

import io
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import degenbench
from degenbench.kit import Job, Submission
from degenbench_kits.service import machine, state
from degenbench_kits.service.files import RECOVERY, STATE, TRUTH, Recovery, Truth
from degenbench_kits.service.solver import Solver
from degenbench_kits.service.state import Member
from support.kits import failures


@pytest.fixture
def verify_changed(service_task, service_run, tmp_path):
    """Verifies the oracle's state after `change(state)`."""

    def verify(change):
        change(found := state.read(Submission(service_run / "submission")))
        with (tmp_path / STATE).open("wb") as file:
            state.pack(found, file)
        return degenbench.verify(service_task, tmp_path)

    return verify


def insert(found, path, before, text):
    mode, data = found[path]
    assert before.encode() in data
    found[path] = Member(mode, data.replace(before.encode(), (text + before).encode()))


def test_the_proxy_cannot_answer_for_the_application_even_with_the_right_bytes(
    service_task, verify_changed
):
    truth = service_task.read_model(TRUTH, Truth)
    number, *_, key = next(row for row in truth.rows["files"] if row[1] == truth.visitor.id)
    block = f"location = {truth.setup.sound['prefix']}/files/{number} {{ alias uploads/{key}; }}"
    verdict = verify_changed(lambda found: insert(found, "etc/nginx.conf", "location ", block))
    assert failures(verdict).keys() == {"flow"}
    assert "is not the application's" in failures(verdict)["flow"]


def test_a_program_that_the_database_runs_reaches_neither_the_task_nor_the_probe(
    service_task, tmp_path
):
    """A trigger runs it at each new note, which fails unless it finds both shut."""
    truth, way = service_task.read_model(TRUTH, Truth), service_task.read_model(RECOVERY, Recovery)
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
    solver = Solver(truth=truth, backup=way.backup, stop_before=way.stop_before, sql=trigger)
    with service_task.serve() as world:
        solver(Job(input=world.input, output=world.output, endpoints={}, exec=world.exec))
        world.capture(tmp_path / "submission")
    assert failures(degenbench.verify(service_task, tmp_path / "submission")) == {}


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
