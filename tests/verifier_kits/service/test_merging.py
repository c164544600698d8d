"""Tasks whose writes must be merged: their progress, their routes, and the listing of timelines."""

import gzip
import re
import shutil
import subprocess
from typing import get_args

import pytest

import degenbench
from degenbench.kit import Job, Stream, Submission
from degenbench_kits.service import KIT
from degenbench_kits.service.check.comparing import Comparison
from degenbench_kits.service.generate.merging import draw_incident
from degenbench_kits.service.shared import machine, state
from degenbench_kits.service.shared.files import STATE, TRUTH, Complication, Setup, Truth
from degenbench_kits.service.trials.answers import second_solver
from degenbench_reference.service import read_timelines
from degenbench_reference.service.commands import timelines
from degenbench_reference.service.wal import lsn_of
from support.kits import failures, require_needs

_TRY_ROUTES = """
stack start >/dev/null; cd "$SERVICE"; prefix=$1
ask() { curl -fsS --unix-socket run/proxy.sock -b ~/jar -c ~/jar -d "$2" "http://x$prefix/$1"; }
number() { ask "$@" | tr -dc 0-9; }
ask login "name=tester&password=$2" >/dev/null
note=$(number notes 'title=T&body=a') file=$(number files old)
{ ask notes/$note/append text=b; ask notes/$note/due due=100; ask notes/$note/copy ''
  ask folders/rename 'folder=inbox&name=x'; ask folders/postpone 'folder=x&seconds=5'
  ask notes/$note/move folder=y; ask folders/clear folder=x; ask files/$file new; } >/dev/null
psql -XAtc "SELECT body, folder, due, edits FROM notes WHERE id >= $note"
curl -fsS --unix-socket run/proxy.sock -b ~/jar "http://x$prefix/files/$file"
"""


@pytest.fixture(scope="module")
def task(tmp_path_factory, namespaces):
    require_needs(KIT.needs)
    everything = {"complication_count": len(get_args(Complication))}
    out = tmp_path_factory.mktemp("merging") / "task"
    return degenbench.generate("service", seed=2, preset="expert", set=everything, out=out)


@pytest.mark.parametrize("seed", range(4))
def test_each_mechanism_costs_a_real_share_and_one_slip_a_small_one(seed):
    incident, right, naive = draw_incident(
        KIT.presets["expert"], get_args(Complication), "pepper", Stream(bytes([seed]))
    )
    truth = Truth(
        postgres=15,
        faults=(),
        setup=Setup(sound={}, mistakes={}),
        visitor=incident.visitor,
        tester=incident.tester,
        rows=right.rows,
        digests=right.digests,
        stakes={name: right.differences(answer) for name, answer in naive.items()},
    )
    assert Comparison(truth, right.rows, right.digests).merge_factor() == 1
    assert len(naive) == len(get_args(Complication)) + 2
    for answer in naive.values():
        assert Comparison(truth, answer.rows, answer.digests).merge_factor() <= 0.75
    notes = right.rows["notes"]
    slips = (
        Comparison(truth, right.rows | {"notes": notes[:n] + notes[n + 1 :]}, right.digests)
        for n in range(len(notes))
    )
    shares = sorted(each.merge_factor() * each.record_share() for each in slips)
    assert 0.5 < shares[0] <= shares[-1] < 1
    assert shares[len(shares) // 2] > 0.93


def test_without_a_wiki_its_complications_are_not_drawn():
    variant = KIT.presets["expert"].model_copy(update={"wiki": False})
    drawn = variant.possible_complications()
    assert set(get_args(Complication)) - set(drawn) == {"wiki_rights", "null_edits"}
    incident, _, naive = draw_incident(variant, drawn, "pepper", Stream(b"0"))
    assert set(naive) == {"late_writes", *drawn}
    updates = [each.sql for each in incident.changes if "UPDATE notes" in each.sql]
    assert all("edits = edits + 1" in sql or "migrations" in sql for sql in updates)


@pytest.fixture(scope="module")
def tried(task):
    """What a solver saw who tried every route, and its right answer."""
    truth = task.read_model(TRUTH, Truth)
    with task.serve() as world:
        job = Job(input=world.input, output=world.output, endpoints={}, exec=world.exec)
        second_solver(task)(job)
        seen = job.shell(_TRY_ROUTES, truth.setup.sound["prefix"], truth.tester.password)
        return seen, world.capture(task.path.parent / "submission")


def verdict_with(task, submission, folder, *edits):
    """Each edit names a file, a text in it, and what goes before that text."""
    found = state.read(Submission(submission))
    for path, before, text in edits:
        mode, data = found[path]
        assert before in data
        found[path] = state.Member(mode, data.replace(before, text + before, 1))
    with (folder / STATE).open("wb") as file:
        state.pack(found, file)
    return degenbench.verify(task, folder)


def test_a_solver_may_try_every_route_with_the_test_account(task, tried):
    seen, submission = tried
    assert seen == b"ab|y|105|5\nnew"
    assert failures(degenbench.verify(task, submission)) == {}


@pytest.mark.parametrize("route", [b"/copy$", b"/folders/give$"])
def test_each_route_of_the_second_edition_must_work(task, tried, tmp_path, route):
    shut = "etc/nginx.conf", b"location ", b"location ~ %s { return 404; }\n" % route
    assert failures(verdict_with(task, tried[1], tmp_path, shut)).keys() == {"flow"}


def test_a_trusted_role_fails_and_a_lost_wiki_costs_more_on_top(task, tried, tmp_path):
    trusting = "database/pg_hba.conf", b"local all ", b"local all wiki trust\n"
    no_wiki = "etc/nginx.conf", b"fastcgi_pass", b"return 404; "
    one = verdict_with(task, tried[1], tmp_path, trusting)
    both = verdict_with(task, tried[1], tmp_path, trusting, no_wiki)
    assert (failures(one).keys(), one.progress) == ({"kept"}, 0.8)
    assert (failures(both).keys(), both.progress) == ({"kept", "wiki"}, 0.75)


def test_without_mediawiki_only_tasks_with_a_wiki_are_unavailable(
    task, service_task, service_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(machine, "MEDIAWIKI", tmp_path)
    verdict = degenbench.run(task, out=tmp_path / "run").verdict
    assert (verdict.outcome, "install mediawiki" in verdict.reason) == ("unavailable", True)
    assert degenbench.verify(service_task, service_run).ok


def test_commits_are_those_that_pg_waldump_finds(service_task, tmp_path):
    archive = service_task.public / "backups/wal"
    for path in archive.glob("?" * 24 + ".gz"):
        (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    first, *_, last = sorted(tmp_path.iterdir())
    program = machine.postgres_programs(int(service_task.tools["postgresql"])) / "pg_waldump"
    dumped = subprocess.run(
        [program, "--rmgr=Transaction", first, last], capture_output=True, env={"TZ": "UTC"}
    ).stdout.decode()
    expected = re.findall(r"tx: +(\d+), lsn: (\w+)/0*(\w+),.* COMMIT (\S+ \S+)", dumped)
    found = [
        (str(xid), *lsn_of(position).split("/"), f"{time:%F %T.%f}")
        for position, xid, time in read_timelines(archive)[1].commits
    ]
    assert len(found) > 50
    assert found == expected
    assert timelines(archive).exit_code == 0


def test_forks_and_the_gap_are_listed(task):
    output = timelines(task.public / "backups/wal")
    rows = output.document["timelines"]
    assert (output.exit_code, len(output.document["gaps"]), len(rows)) == (1, 1, 3)
    assert rows[0]["left_behind"] > 0 == rows[-1]["left_behind"]


@pytest.mark.parametrize(
    ("suffix", "spoil", "complaint"),
    [
        (".gz", lambda data: data[:100], "cannot read"),
        ("", lambda data: gzip.decompress(data)[:20_000], "cut off"),
        ("", lambda data: b"", "does not begin"),
        (".zst", lambda data: data, "only gz"),
    ],
)
def test_a_broken_wal_file_is_named(task, tmp_path, suffix, spoil, complaint):
    archive = shutil.copytree(task.public / "backups/wal", tmp_path / "wal")
    first = min(archive.glob("?" * 24 + ".gz"))
    data = spoil(first.read_bytes())
    first.unlink()
    first.with_suffix(suffix).write_bytes(data)
    with pytest.raises(degenbench.UsageError, match=complaint):
        read_timelines(archive)
