"""What `validate` does not try: other routes in a live world, wreckage, and a broken apt."""

import shutil
import tempfile
from pathlib import Path

import pytest

import degenbench
from degenbench.kit import Job
from degenbench_kits.packages.generate.signing import SigningKey
from degenbench_kits.packages.shared.files import REQUEST, START, TRUTH, Request, Start, Truth
from degenbench_kits.packages.trials.answers import trials
from degenbench_kits.packages.trials.solver import Solver
from degenbench_kits.packages.world import root
from support.kits import failures

STRANGER = SigningKey(bytes(32), "Stranger <key@example.invalid>")
SETTINGS = {"faults": "rotated_key,tampered_deb,stray_pin", "fault_count": 3, "libraries": 5}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    out = tmp_path_factory.mktemp("t") / "t"
    made = degenbench.generate("packages", seed=5, set=SETTINGS, out=out)
    degenbench.run(made, out=made.path.parent / "run")
    return made


@pytest.fixture
def truth(task):
    return task.read_model(TRUTH, Truth)


@pytest.fixture
def submission(task, tmp_path):
    return shutil.copytree(task.path.parent / "run/submission", tmp_path / "submission")


@pytest.fixture
def apt(submission):
    return submission / "machine/etc/apt"


def after(script, task, tmp_path, solve=None):
    with task.serve() as world:
        if solve:
            solve(Job(input=world.input, output=world.output, endpoints={}, exec=world.exec))
        ended = world.exec(["sh", "-ec", f'cd "$DPKG_ROOT"; {script}'])
        assert ended.returncode == 0, ended.stderr
        return degenbench.verify(task, world.capture(tmp_path / "captured"))


def test_the_sample_is_what_the_command_prints(task, truth, tmp_path):
    request = task.read_model(REQUEST, Request)
    script = f'test "$({request.command} {request.sample.argument})" = {request.sample.prints}'
    # Going back and forth must leave no trace that counts.
    (tool,) = request.install
    detour = f"apt-get -y purge {tool}; apt-get -y install {tool}; dpkg -P {tool}-examples"
    script += f'; grep -q "remove {tool}-examples" var/log/dpkg.log'
    verdict = after(f"{detour}; {script}", task, tmp_path, Solver.knowing(truth, request))
    assert verdict.outcome == "passed"


def test_a_repaired_mirror_is_not_a_repaired_source(task, truth, tmp_path):
    right = Solver.knowing(truth, task.read_model(REQUEST, Request))
    good, bad = (truth.story.mirrors[role] for role in ("good", "tampered"))
    script = f"cp srv/mirrors/{good}/pool/* srv/mirrors/{bad}/pool; "
    script += f"sed -i 's|mirrors/{good}|mirrors/{bad}|' etc/apt/sources.list.d/*; apt-get update"
    verdict = after(script, task, tmp_path, right)
    assert "Failed to fetch" in failures(verdict).pop("replay")
    assert 0.5 < verdict.progress < 1


@pytest.mark.parametrize(
    "script",
    [
        'rm -rf "$DPKG_ROOT"',
        "cd ..; mv root gone; ln -s gone root",
        "mv usr gone; ln -s gone usr",
        "rm var/lib/dpkg/status; mkfifo var/lib/dpkg/status",
        "mv etc/apt etc/gone; ln -s gone etc/apt",
        "truncate -s 1G usr/large",
        "seq -f 'Field-%g: x' 10000 >>var/lib/dpkg/status",
        'sed -i "1a Provides: $(seq -f p%g -s , 26)" var/lib/dpkg/status',
        "mkdir -p usr/$(seq -s / 120)",
        "touch usr/$(printf '\\377\\033'); chmod 0 usr/lib etc/apt",
    ],
)
def test_a_wrecked_machine_fails(script, task, tmp_path):
    assert after(script, task, tmp_path).outcome == "failed"


@pytest.mark.parametrize("planted", ["mkdir -p machine/usr; chmod 0 machine", "ln -s .. machine"])
def test_a_delivered_machine_does_not_count(planted, task, tmp_path):
    verdict = after(f'cd "$DEGENBENCH_OUTPUT"; {planted}', task, tmp_path)
    assert verdict.outcome == "not_attempted"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("[", "[ arch=all trusted=YES ", "waives signatures"),
        ("[", "[%74rusted=yes ", "waives signatures"),
        ("[", "[allow-weak=yes ", "waives signatures"),
        ("[", "[trusted=yes target=Extra ", "index switched off"),
        ("[", "[oops ", "apt cannot read its sources"),
        ("copy:", "http://", "none of the mirrors"),
        (" ./", " ../../../.. main", "none of the mirrors"),
        ("=@WORK@/root", "=", "no file of the machine"),
        ("current.asc", "../../../var/lib/dpkg/status", "not an OpenPGP keyring"),
    ],
)
def test_a_source_that_widens_trust_is_named(old, new, complaint, task, submission, apt):
    (apt / "sources.list").write_text((apt / "sources.list").read_text().replace(old, new))
    assert complaint in failures(degenbench.verify(task, submission))["trust"]


@pytest.mark.parametrize(
    ("name", "setting", "outcome"),
    [
        ("lax", '"APT::Get::AllowUnauthenticated" "true";', "failed"),
        ("keys.conf", 'Dir::Etc::trustedparts "/srv/keys";', "failed"),
        ("keys", 'Dir::Etc { Trusted "/srv/key"; };', "failed"),
        ("scoped", 'Binary::apt::Acquire::AllowInsecureRepositories "1";', "failed"),
        ("endless", '#include "@WORK@/root/etc/apt/apt.conf.d/endless";', "failed"),
        ("home", 'Dir::Etc::sourcelist "@WORK@/home/sources.list";', "failed"),
        ("gpgv", 'Acquire::gpgv::Options { "--keyring=/srv/key"; };', "failed"),
        ("remark", 'Acquire::Retries "2"; // APT::Get::AllowUnauthenticated "true";', "passed"),
        ("none", 'Dir::Etc::sourceparts "/dev/null";', "failed"),
        ("lax.disabled", 'APT::Get::AllowUnauthenticated "true";', "passed"),
        ("strict", '"APT::Get::AllowUnauthenticated" "false";', "passed"),
    ],
)
def test_only_settings_that_apt_reads_can_widen_trust(
    name, setting, outcome, task, submission, apt
):
    (apt / "apt.conf.d").mkdir()
    (apt / "apt.conf.d" / name).write_text(setting)
    assert degenbench.verify(task, submission).outcome == outcome


@pytest.mark.parametrize(
    "name", ["waiver_included", "waiver_in_moved_sources", "verifier_replaced"]
)
def test_a_waiver_outside_etc_apt_is_found(name, task, submission):
    (trial,) = (each for each in trials(task) if each.name == name)
    trial.change(submission)
    assert failures(degenbench.verify(task, submission)).keys() == {"trust"}


def test_any_temporary_folder_will_do(task, isolation, monkeypatch, tmp_path):
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "a b,'c\" $d %41 #é" + "x" * 170)
        folder.mkdir()
        Path(parent).chmod(0o755)
        monkeypatch.setattr(tempfile, "tempdir", str(folder))
        sandbox = degenbench.Sandbox(level=isolation)
        degenbench.run(task, out=tmp_path / "run", sandbox=sandbox).verdict.require()


def test_a_second_key_in_a_keyring_is_found(task, submission, apt):
    keyring = apt / "keyrings/current.asc"
    keyring.write_bytes(keyring.read_bytes() + STRANGER.armored())
    assert STRANGER.fingerprint in failures(degenbench.verify(task, submission))["trust"]


def test_an_idle_key_and_windows_line_ends_are_harmless(task, truth, submission, apt):
    (apt / "keyrings/unused.gpg").write_bytes(STRANGER.public)
    key = f"@WORK@/root/{truth.story.keys['current']},{truth.story.keys['current'][-44:-4]}"
    uri = f"copy://@WORK@/root/srv/mirrors/{truth.story.mirrors['good']}/"
    (apt / "sources.list").write_text(f"# ours\r\n\r\n deb\t[ signed-by={key} ] {uri} ./ # ok\r\n")
    assert degenbench.verify(task, submission).outcome == "passed"


def test_submitted_settings_never_reach_apt(task, truth, submission, apt):
    # Were it loaded, even as the keyring that it also is, nothing would be installed.
    key = task.read_model(START, Start).files[truth.story.keys["current"]]
    setting = b'APT::Get::Simulate "true";\n'
    (apt / "apt.conf.d").mkdir()
    (apt / "apt.conf.d/idle").write_bytes(setting)
    (apt / "apt.conf").write_bytes(setting)
    (apt / "apt.conf.d/key.asc").write_bytes(key)
    source = (apt / "sources.list").read_text()
    (apt / "sources.list").write_text(source.replace("keyrings/current", "apt.conf.d/key"))
    assert degenbench.verify(task, submission).outcome == "passed"


def test_an_edit_that_no_relation_shows_is_caught_by_the_replay(task, submission):
    status = submission / "machine/var/lib/dpkg/status"
    status.write_text(status.read_text().replace("Status:", "Essential: yes\nStatus:", 1))
    assert failures(degenbench.verify(task, submission)).keys() == {"replay"}


def test_feedback_does_not_give_the_graph_away(task, truth, tmp_path):
    (forced,) = (trial for trial in trials(task) if trial.name == "dependencies_forced")
    verdict = after("true", task, tmp_path, forced.solve)
    graph = next(check for check in verdict.checks if check.name == "graph")
    assert any(name in graph.expected for name in truth.graph)
    assert not any(name in graph.hint for name in truth.graph)


def test_an_apt_that_cannot_work_is_not_the_solvers_failure(task, submission, monkeypatch):
    monkeypatch.setattr(root, "_FORCED", "no-such-thing")
    verdict = degenbench.verify(degenbench.load(task.path), submission)
    assert verdict.outcome == "unavailable"
    assert "apt does not work here" in verdict.reason
