"""The interrupted upgrade, held against what apt, dpkg and the services' programs really do."""

import re
import shutil
import subprocess
from typing import get_args

import pytest

import degenbench
from degenbench.kit import Job
from degenbench_kits.packages.shared.upgrade import (
    UPGRADE,
    UpgradeFault,
    UpgradeTruth,
    settings_in_effect,
)
from degenbench_kits.packages.trials.answers import trials
from degenbench_kits.packages.trials.upgrade import as_advised
from degenbench_kits.packages.world.root import architecture
from support.kits import failures

FAULTS = get_args(UpgradeFault)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    if architecture() != b"amd64":
        pytest.skip("the packages are for amd64")
    settings = {"services": 13, "interfaces": 7, "upgrade_faults": len(FAULTS)}
    out = tmp_path_factory.mktemp("t") / "t"
    made = degenbench.generate("packages", preset="expert", seed=3, set=settings, out=out)
    degenbench.run(made, out=out.parent / "run").verdict.require()
    return made


@pytest.fixture(scope="module")
def truth(task):
    return task.read_model(UPGRADE, UpgradeTruth)


@pytest.fixture
def submission(task, tmp_path):
    return shutil.copytree(task.path.parent / "run/submission", tmp_path / "submission")


def after(solve, task, tmp_path):
    with task.serve() as world:
        solve(Job(input=world.input, output=world.output, endpoints={}, exec=world.exec))
        return degenbench.verify(task, world.capture(tmp_path / "captured"))


def test_looking_is_no_attempt_and_finishing_the_old_run_earns_nothing(task, tmp_path):
    looked = after(lambda job: job.shell("dpkg -l; apt-cache policy"), task, tmp_path / "a")
    assert looked.outcome == "not_attempted"
    script = "dpkg --force-confold --configure -a || true"
    finished = after(lambda job: job.shell(script), task, tmp_path / "b")
    assert (finished.outcome, finished.progress) == ("failed", 0)


def test_the_advised_course_satisfies_dpkg_and_loses_what_is_ours(task, truth, tmp_path):
    def solve(job):
        as_advised(truth.smallest, job)
        assert not job.shell("apt-get check >/dev/null; dpkg --audit; dpkg --verify | sed /etc/d")

    verdict = after(solve, task, tmp_path)
    assert failures(verdict).keys() >= {"files", "diversions", "settings", "tables", "triggers"}
    assert failures(verdict).keys().isdisjoint({"transaction", "records", "request", "smallest"})
    assert 0 < verdict.progress < 0.1
    machine = tmp_path / "captured/machine"
    lost = {
        name
        for name, service in truth.services.items()
        for path, text in service.tables.items()
        if sorted((machine / path).read_text().splitlines()) != sorted(text.splitlines())
    }
    # These two mislead only a solver who converts the tables by hand.
    sound = ("early_conversion", "unpack_order")
    traps = (trap for fault, trap in truth.traps.items() if fault not in sound)
    assert lost == {trap.package for trap in traps if trap.check == "tables"}


def test_dpkg_leaves_an_obsolete_conffile_only_if_it_was_there(task, truth):
    """All that shows a `revived_fragment` is that the earlier one is gone, with its record."""
    name = truth.traps["revived_fragment"].package
    script = """
    cd "$DPKG_ROOT"
    old=$(sed -n "s/^Unpacking $1 .* over (\\(.*\\)).*/\\1/p" var/log/apt/term.log | tail -1)
    root=$(mktemp -d) pool=$(echo srv/mirrors/*/pool)
    put() { dpkg --root="$root" --force-depends -i "$pool/$1_${2#*:}_amd64.deb" >/dev/null; }
    mkdir -p "$root/var/lib/dpkg"
    put "$1" "$old"
    $3 "$root/etc/$1/conf.d/20-extras.conf"
    put "$1" "$2"
    for each in "$root" .; do
      dpkg-query --admindir="$each/var/lib/dpkg" -Wf '${Conffiles}\\n' "$1" | sort | xargs
    done
    """
    with task.serve() as world:
        job = Job(input=world.input, output=world.output, endpoints={}, exec=world.exec)
        (deleted, generated), (kept, _) = (
            job.shell(script, name, truth.before[f"{name}:amd64"], action).splitlines()
            for action in ("rm", "true")
        )
    assert deleted == generated
    assert b"obsolete" in kept
    assert b"obsolete" not in deleted


def test_versions_that_were_never_built_earn_nothing(task, submission):
    status = submission / "machine/var/lib/dpkg/status"
    status.write_text(re.sub(r"(?m)^Version: .*", "Version: 99:1", status.read_text()))
    verdict = degenbench.verify(task, submission)
    assert ("request" in failures(verdict), verdict.progress) == (True, 0)


def test_a_fault_is_not_escaped_by_another_version_of_its_service(task, truth, submission):
    name = truth.traps["missed_guard"].package
    status = submission / "machine/var/lib/dpkg/status"
    version = rf"(?m)(^Package: {name}\n(?:.+\n)*?Version: ).*"
    status.write_text(re.sub(version, r"\g<1>99:1", status.read_text()))
    # A fifth each for `records`, `smallest` and the fault.
    assert 0 < degenbench.verify(task, submission).progress < 0.8**3


def test_each_fault_alone_costs_a_fifth_and_a_slip_less(task, truth, submission, tmp_path):
    assert truth.traps.keys() == {*FAULTS}
    progress = {}
    for trial in trials(task):
        if trial.name in ("missed_guard", "reused_name", "stale_diversion", "script_disarmed"):
            trial.change(copy := shutil.copytree(submission, tmp_path / trial.name))
            progress[trial.name] = degenbench.verify(task, copy).progress
    assert progress.pop("script_disarmed") == 0.95
    assert [*progress.values()] == [0.8] * 3


@pytest.mark.parametrize(
    "text",
    ["{0}=1", " {0}  =  1 # x\n", "{0} 1\n", "#{0}=1\n", "{0} = 1\r\n", "\t{0}=1\n", "{0}==1\n"],
)
def test_the_checker_reads_settings_as_the_program_does(text, truth, submission):
    name, service = next(iter(truth.services.items()))
    root = submission / "machine"
    (root / f"etc/{name}/conf.d/zzz.conf").write_text(text.format(min(service.settings)))
    files = {str(p.relative_to(root)): p.read_bytes() for p in root.glob(f"etc/{name}/**/*.conf")}
    printed = subprocess.check_output([root / "usr/bin" / name]).decode().split("\n")[:-1]
    assert dict(line.split("=") for line in printed) == settings_in_effect(name, service, files)


def test_junk_in_dpkgs_side_files_only_fails(task, submission):
    for path in ("dpkg/diversions", "apt/extended_states"):
        (submission / "machine/var/lib" / path).write_bytes(b"\xff\n\0\n")
    assert failures(degenbench.verify(task, submission)).keys() == {"marks", "files", "diversions"}
