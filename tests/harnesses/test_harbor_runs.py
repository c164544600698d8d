"""Exported tasks through Harbor itself, on podman.

One family runs by default, and everything with DEGENBENCH_HARNESSES=all.
"""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

import degenbench
from harnesses.harbor.installing import install_shed
from support.adapters import CHAINS, FAMILIES
from support.machine import ROOT, cli_json
from support.podman import HOME, in_the_full_run, turn_on_podman

# Harbor closes the network with an image from a registry, which these tests cannot reach.
FOR_PODMAN = ("--base-image", "localhost/bookworm", "--network", "--unkeyed")
RIGHT = {"oracle": ({"reward": 1}, "passed"), "nop": ({"reward": 0}, "not_attempted")}
# Harbor gives a new container five seconds to answer, which a crowd of them can miss.
ON_PODMAN = ("-e", "podman", "--n-concurrent", 1)


@pytest.fixture(autouse=True)
def _harbor():
    with turn_on_podman():
        yield


def activated(*command, check=True):
    script = 'source "$0" && exec "$@"'
    result = subprocess.run(
        ["bash", "-c", script, HOME / "activate", *map(str, command)],
        capture_output=True,
        text=True,
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result.stdout


def harbor(*arguments, check=True):
    """Without a network, which also shows that no container installs anything as it runs."""
    return activated("unshare", "--net", "harbor", *arguments, check=check)


def export(family, out, *options, **process):
    arguments = ["--seeds", 7, *FOR_PODMAN, "--out", out, *options]
    code, document = cli_json("export", "harbor", family, *arguments, **process)
    assert code == 0, document
    return out / document["tasks"][0]["name"]


@contextmanager
def built(task):
    """Build the images while apt can reach its mirror. Harbor then finds every layer cached."""
    tags = {
        f"localhost/{path.replace('/', '-')}": task / path
        for path in ("environment", "environment/world", "tests")
    }
    try:
        for tag, context in tags.items():
            activated("podman", "build", "--quiet", "--network", "host", "--tag", tag, context)
        yield
    finally:
        activated("podman", "rmi", *tags, check=False)


def run(task, agents):
    """Return the job's folder."""
    jobs, configuration = task.parent.parent / "jobs", task.parent.parent / "job.json"
    configuration.write_text(json.dumps({"agents": [{"name": name} for name in agents]}))
    options = [*ON_PODMAN, "-o", jobs, "--job-name", "run"]
    harbor("run", "-c", configuration, "-p", task.parent, *options)
    return jobs / "run"


def results(job):
    """The rewards and the outcome of each agent."""
    found = {}
    for path in job.glob("*/result.json"):
        result = json.loads(path.read_bytes())
        said = [file.read_text() for file in path.parent.rglob("*.txt")]
        assert result["exception_info"] is None, (result["exception_info"], said)
        assert not list(path.parent.rglob("exit-code.txt")), said
        (verdict,) = (json.loads(it.read_bytes()) for it in path.parent.rglob("verdict.json"))
        found[result["agent_info"]["name"]] = (
            result["verifier_result"]["rewards"],
            verdict["outcome"],
        )
    return found


def lint_findings(task):
    if not (HOME / "docker").exists():
        pytest.skip("passed but for `harbor lint`, which needs Compose from micromamba or conda")
    return {finding["rule"] for finding in json.loads(harbor("lint", task, "--json", check=False))}


def prove(task):
    with built(task):
        job = run(task, RIGHT)
        assert results(job) == RIGHT
        options = [*ON_PODMAN, "-o", job.parent, "--job-name", "again"]
        harbor("job", "regrade", job, "-p", task.parent, *options)
        assert results(job.parent / "again") == RIGHT
    report = degenbench.report(job.parent)
    assert (report.duplicates, {run.outcome for run in report.runs}) == (
        2,
        {"passed", "not_attempted"},
    )
    assert all(cell.could_rebuild for cell in report.cells)
    passed, idle = (
        next(it.name for it in report.runs if it.outcome == o) for o in ("passed", "not_attempted")
    )
    found = degenbench.diff_runs(passed, idle)
    assert (bool(found.first.files), bool(found.checks)) == (True, True)
    assert all(
        task.name.startswith(cell.family) and cell.preset != "unknown" for cell in report.cells
    )
    (digest,) = {
        json.loads(path.read_bytes())["task"]["digest"] for path in job.glob("*/lock.json")
    }
    assert digest in (task.parent / "dataset.toml").read_text()
    privileged = "\nprivileged = true" in (task / "task.toml").read_text()
    assert lint_findings(task) == ({"compose-privileged"} if privileged else set())


def run_script(task, script):
    """The result of an agent that runs `script` and must not fail in it."""
    (task / "solution/solve.sh").write_text(f"#!/bin/bash\nset -eux\n{script}")
    with built(task):
        return results(run(task, ["oracle"]))["oracle"]


@pytest.mark.parametrize("family", FAMILIES)
def test_oracle_earns_one_and_nop_zero(family, tmp_path):
    prove(export(family, tmp_path / "set"))


@in_the_full_run
@pytest.mark.parametrize("family", FAMILIES)
def test_the_oracle_earns_one_at_expert(family, tmp_path):
    with built(task := export(family, tmp_path / "set", "--preset", "expert")):
        assert results(run(task, ["oracle"])) == {"oracle": RIGHT["oracle"]}


@in_the_full_run
def test_knowledge(tmp_path):
    prove(export("nntp", tmp_path / "set", "--condition", "knowledge"))


@in_the_full_run
def test_world_to_work_inside(tmp_path):
    prove(export("shed", tmp_path / "set", env=install_shed(tmp_path / "site")))


@in_the_full_run
def test_agent_enters_the_world_from_its_shell(tmp_path):
    task = export("shed", tmp_path / "set", env=install_shed(tmp_path / "site"))
    script = r"""
        test -z "${PASSWORD-}"
        port=$(grep -oP ':\K\d+' <<<"$DEGENBENCH_ENDPOINTS")
        echo ding >"/dev/tcp/127.0.0.1/$port"
        test "$(in-world sh -c 'exit 9' || echo $?)" = 9
        password=$(in-world printenv PASSWORD)
        printf %s "$password" | in-world -i tee latch
    """
    assert run_script(task, script) == RIGHT["oracle"]


@in_the_full_run
def test_agent_finds_nothing_private_and_cannot_spoil_its_verdict(tmp_path):
    script = """
        test -f "$DEGENBENCH_INPUT/manifest.json"
        names=(-name 'degenbench_*' -o -name task.json -o -name seed.json -o -name "task.tar*")
        test -z "$(find / -path /proc -prune -o '(' "${names[@]}" ')' -print 2>/dev/null)"
        echo '{"reward": 1}' >/logs/verifier/reward.json
        rmdir "$DEGENBENCH_OUTPUT" && ln -s /task/private "$DEGENBENCH_OUTPUT"
        rm /usr/bin/tar /usr/bin/python3*
    """
    assert run_script(export("nntp", tmp_path / "set"), script) == RIGHT["nop"]


@in_the_full_run
def test_export_from_an_installed_wheel(tmp_path):
    programs, out = tmp_path / "venv/bin", tmp_path / "set"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", ROOT], check=True)
    options = ["--seeds", "7", *FOR_PODMAN, "--out", out]
    subprocess.run([programs / "degenbench", "export", "harbor", "nntp", *options], check=True)
    (task,) = out.glob("nntp-*")
    with built(task):
        assert results(run(task, ["oracle"])) == {"oracle": RIGHT["oracle"]}


# Run by the agent at each step, before the oracle.
LOOK_AHEAD = """
places="/workspace /public /channel /logs /tmp /run /solution /task /tests /evidence"
grep -rahos 'This is step [0-9]*' $places --exclude-dir=agent | sort -u > /logs/agent/seen
"""


@pytest.mark.parametrize(
    ("chain", "options"),
    [
        pytest.param("importer", ("--max-step", 2), id="short"),
        *(pytest.param(chain, (), marks=in_the_full_run, id=chain) for chain in CHAINS),
    ],
)
def test_the_oracle_passes_each_step_of_a_chain_and_sees_no_later_one(chain, options, tmp_path):
    task = export(chain, tmp_path / "set", *options)
    script = (task / "solution/solve.sh").read_text()
    (task / "solution/solve.sh").write_text(script.replace("set -eu", f"{LOOK_AHEAD}set -eu"))
    with built(task):
        job = run(task, ["oracle"])
    assert results(job) == {"oracle": RIGHT["oracle"]}
    steps = sorted(job.glob("*/steps/*"), key=lambda it: int(it.name.partition("-")[0]))
    for number, step in enumerate(steps, start=1):
        assert json.loads((step / "verifier/reward.json").read_bytes()) == {"reward": 1}
        assert max(map(int, re.findall(r"\d+", (step / "agent/seen").read_text()))) == number
    (cell,) = degenbench.report(job).cells
    assert [it.solved.count for it in cell.chain_steps] == [1] * len(steps)
    assert (cell.mode.split()[0], len(steps) >= 2) == ("sequential", True)
    privileged = "\nprivileged = true" in (task / "task.toml").read_text()
    assert lint_findings(task) == ({"compose-privileged"} if privileged else set())


@in_the_full_run
@pytest.mark.parametrize("chain", CHAINS)
def test_the_last_flat_step_of_a_chain(chain, tmp_path):
    *_, last = degenbench.generate_set(chain, seeds=[7], mode="flat", out=tmp_path / "tasks")
    options = {"base_image": "localhost/bookworm", "network": True, "unkeyed": True}
    (name,) = degenbench.export_harbor(last, out=tmp_path / "set", **options)
    with built(task := tmp_path / "set" / name):
        assert results(run(task, RIGHT)) == RIGHT
