"""What `export harbor` writes. No container is started here."""

import gzip
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib

import pytest

import degenbench
from degenbench._harnesses.harbor import export
from harnesses.harbor.installing import install_shed
from support.adapters import SEED, require_family
from support.files import contents_of
from support.machine import ROOT, cli, cli_json
from support.manual import run_python


def export_one(*targets, out, **options):
    (name,) = degenbench.export_harbor(*targets, out=out, **options)
    return out / name


def members(path):
    with tarfile.open(path) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}


def packages(runtime):
    return {name.split("/")[3] for name in members(runtime)}


def read_toml(path):
    return tomllib.loads(path.read_text())


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return degenbench.generate("nntp", seed=SEED, out=tmp_path_factory.mktemp("stored") / "task")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export_one("nntp", seeds=[SEED], out=tmp_path_factory.mktemp("exported") / "set")


def test_command_writes_each_task_and_lists_it(tmp_path):
    code, document = cli_json(
        "export", "harbor", "nntp", "nntp", "--seeds", "3:6", "--out", tmp_path
    )
    digests = {task["name"]: task["digest"] for task in document["tasks"]}
    assert (code, len(digests)) == (0, 3)
    assert set(os.listdir(tmp_path)) == {"dataset.toml", *digests}
    assert read_toml(tmp_path / "dataset.toml")["tasks"] == [
        {"name": f"degenbench/{name}", "digest": digests[name]} for name in sorted(digests)
    ]
    assert len({path.stat().st_ino for path in tmp_path.rglob("runtime.tar.gz")}) == 1


def test_the_example_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digests = run_python("harbor.md")["digests"]
    assert set(os.listdir("tasks")) == {"dataset.toml", *digests}


def test_stored_task_gives_the_same_bytes_as_its_seed(stored, exported, tmp_path):
    copy = shutil.copytree(stored.path, tmp_path / "copy")
    again = export_one(stored, copy, out=tmp_path / "set")
    assert subprocess.run(["diff", "-r", exported.parent, again.parent]).returncode == 0


def test_agent_gets_the_public_side_and_nothing_else(stored, exported):
    context = exported / "environment"
    assert (context / ".dockerignore").read_text() == "world\n"
    assert members(context / "public.tar.gz") == contents_of(stored.public)
    visible = [path.read_bytes() for path in context.iterdir() if path.is_file()]
    visible += [(exported / "instruction.md").read_bytes(), exported.name.encode()]
    for secret in (str(SEED), stored.instance, "degenbench_kits", "degenbench_reference"):
        assert not any(secret.encode() in text for text in visible)
    assert (exported / "instruction.md").read_text().startswith(stored.instruction)


def test_configuration_names_the_task_but_not_its_seed(stored, exported):
    configuration = read_toml(exported / "task.toml")
    assert configuration["verifier"]["environment_mode"] == "separate"
    assert configuration["metadata"]["task_digest"] == stored.digest
    assert configuration["metadata"]["privileged"] is False
    for path in (exported / "task.toml", exported.parent / "dataset.toml"):
        assert str(SEED) not in path.read_text()


def test_runtime_verifies_with_nothing_else_installed(exported, tmp_path):
    """The steps of the Dockerfile and of `solve.sh`."""
    runtime, task = tmp_path / "runtime", tmp_path / "task"
    for name, folder in (("runtime.tar.gz", runtime), ("task.tar.gz", task)):
        folder.mkdir()
        subprocess.run(["tar", "-xf", exported / "tests" / name, "-C", folder], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", runtime], check=True)
    run = ["run", task, "--oracle", "--out", tmp_path / "run", "--json"]
    result = subprocess.run(
        [runtime / "bin/python", "-Im", "degenbench", *run], capture_output=True
    )
    assert json.loads(result.stdout)["verdict"]["outcome"] == "passed"


def test_runtime_tells_nothing_of_this_machine(exported):
    runtime = exported / "tests/runtime.tar.gz"
    assert bytes(ROOT) + b"/" not in gzip.decompress(runtime.read_bytes())
    assert "pytest" not in packages(runtime)


def test_knowledge_brings_the_key_in_place_of_an_oracle(tmp_path):
    folder = export_one("nntp", seeds=[1], condition="knowledge", out=tmp_path / "set")
    task = degenbench.generate("nntp", seed=1, condition="knowledge", out=tmp_path / "task")
    (answer := tmp_path / "answer").mkdir()
    environment = {**os.environ, "DEGENBENCH_OUTPUT": str(answer)}
    subprocess.run([folder / "solution/solve.sh"], env=environment, check=True)
    assert degenbench.verify(task, answer).outcome == "passed"


def test_options_reach_the_task_and_the_key_stays_behind(tmp_path):
    secret = "0123456789abcdef-held-out"
    (key := tmp_path / "key").write_text(secret)
    options = ["--preset", "easy", "--condition", "guided", "--key", key]
    _, task = cli_json("generate", "nntp", "--seed", 5, *options, "--out", tmp_path / "task")
    options += ["--base-image", "example.invalid/base:1", "--no-network", "--out", tmp_path / "set"]
    assert cli("export", "harbor", "nntp", "--seeds", 5, *options).returncode == 0
    folder = tmp_path / "set" / f"nntp-guided-{task['id']}"
    metadata = read_toml(folder / "task.toml")["metadata"]
    assert (metadata["task_digest"], metadata["keyed"]) == (task["digest"], True)
    assert read_toml(folder / "task.toml")["agent"]["network_mode"] == "no-network"
    starts = [path.read_text().splitlines()[0] for path in folder.rglob("Dockerfile")]
    assert starts == ["FROM example.invalid/base:1"] * 3
    assert not any(secret.encode() in f.read_bytes() for f in folder.rglob("*") if f.is_file())


def test_the_network_is_closed_by_default(exported):
    assert read_toml(exported / "task.toml")["agent"]["network_mode"] == "no-network"
    assert not exported.parent.with_suffix(".key").exists()


def test_an_open_network_brings_a_key_which_a_second_export_keeps(tmp_path):
    options = ["nntp", "--seeds", 5, "--network", "--out", tmp_path / "set"]
    first = cli("export", "harbor", *options)
    key = tmp_path / "set.key"
    assert (str(key) in first.stderr, key.stat().st_mode & 0o777) == (True, 0o600)
    _, task = cli_json("generate", "nntp", "--seed", 5, "--key", key, "--out", tmp_path / "task")
    _, second = cli_json("export", "harbor", *options, "--force")
    assert (second["key_file"], second["tasks"][0]["name"]) == (str(key), f"nntp-{task['id']}")
    document = read_toml(tmp_path / f"set/nntp-{task['id']}/task.toml")
    assert (document["agent"]["network_mode"], document["metadata"]["keyed"]) == ("public", True)


def test_rebuildable_tasks_get_the_network_only_on_request(stored, tmp_path):
    with pytest.raises(degenbench.UsageError, match=r"has no key.*--unkeyed"):
        export_one(stored, out=tmp_path / "set", network=True)
    folder = export_one(stored, out=tmp_path / "set", network=True, unkeyed=True)
    assert read_toml(folder / "task.toml")["metadata"]["keyed"] is False
    assert os.listdir(tmp_path) == ["set"]


def test_third_partys_kit_declares_its_extras_and_rights(tmp_path):
    environment, out = install_shed(tmp_path / "site"), tmp_path / "set"
    _, document = cli_json("export", "harbor", "shed", "--seeds", 0, "--out", out, env=environment)
    folder = out / document["tasks"][0]["name"]
    carried = packages(folder / "tests/runtime.tar.gz")
    assert {"shed", "iniconfig", "degenbench"} <= carried
    assert "pluggy" not in carried
    configuration = read_toml(folder / "task.toml")
    assert configuration["metadata"]["privileged"] is True
    assert configuration["task"]["description"] == 'Open the "shed".'
    assert "in-world" in (folder / "instruction.md").read_text()
    assert "bubblewrap" in (folder / "tests/Dockerfile").read_text()
    assert "bubblewrap" not in (folder / "environment/Dockerfile").read_text()


def test_a_service_task_installs_the_postgresql_that_made_it(tmp_path):
    require_family("service")
    task = degenbench.generate("service", seed=0, preset="easy", out=tmp_path / "task")
    said = cli("export", "harbor", task.path, "--out", tmp_path / "set").stdout
    assert "Daytona" in said
    assert "--network" in said
    # The real step, on a base image whose apt knows only another version.
    (dockerfile,) = tmp_path.glob("set/*/tests/Dockerfile")
    (step,) = re.findall(
        r"RUN (set -- [^;]*postgresql.*?exit 1; })", dockerfile.read_text(), re.DOTALL
    )
    base = """
    dpkg() { false; }; rm() { :; }
    apt-get() { echo "$*" >&2; [[ $* != *postgresql-[0-9]* || $added ]]; }
    """
    step = re.sub(r"/usr/share/\S+ -y", "added=yes", step)
    ended = subprocess.run(["bash", "-c", base + step], capture_output=True, text=True, check=True)
    major = task.tools["postgresql"]
    assert re.match(rf"install --yes .* postgresql-{major} ", ended.stderr.splitlines()[-1])


def test_missing_extra_is_unavailable(tmp_path):
    environment = install_shed(tmp_path / "site", tool="no-such-tool")
    result = cli("export", "harbor", "shed", "--out", tmp_path / "set", env=environment)
    assert result.returncode == 3
    assert "no-such-tool, which is missing" in result.stderr
    assert os.listdir(tmp_path) == ["site"]


def test_task_can_be_made_twice_and_in_another_process(exported, tmp_path, monkeypatch):
    export_task = export.export_task
    worker = "import pickle, sys; work, order = pickle.load(sys.stdin.buffer); work(order)"

    def after_a_worker(order):
        message = pickle.dumps((export_task, order))
        subprocess.run([sys.executable, "-c", worker], input=message, check=True)
        return export_task(order)

    monkeypatch.setattr(export, "export_task", after_a_worker)
    again = export_one("nntp", seeds=[SEED], out=tmp_path / "set")
    assert subprocess.run(["diff", "-r", exported.parent, again.parent]).returncode == 0


@pytest.mark.parametrize(
    ("targets", "options", "complaint"),
    [
        ([], {}, "name a family"),
        (["nttp"], {}, "did you mean 'nntp'"),
        ([ROOT / "tests"], {}, "not a task folder"),
        (["nntp"], {"seeds": range(5, 5)}, "B is excluded"),
        (["nntp"], {"seeds": range(10**30)}, "1 to 100,000 seeds"),
        (["nntp"], {"condition": "blind"}, "unknown condition"),
        (["nntp"], {"base_image": "debian\nRUN id"}, "not the name of an image"),
        (["nntp"], {"base_image": ""}, "not the name of an image"),
    ],
)
def test_wrong_call_writes_nothing(targets, options, complaint, tmp_path):
    with pytest.raises(degenbench.UsageError, match=complaint):
        degenbench.export_harbor(*targets, out=tmp_path / "set", **options)
    assert not os.listdir(tmp_path)


def test_stored_task_takes_no_options(stored, tmp_path):
    with pytest.raises(degenbench.UsageError, match="as they are"):
        degenbench.export_harbor(stored, seeds=[1], out=tmp_path)


def test_damaged_task_is_not_exported(stored, tmp_path):
    copy = shutil.copytree(stored.path, tmp_path / "copy")
    (copy / "public/manifest.json").write_text("{}")
    with pytest.raises(degenbench.TaskError, match=r"manifest\.json differs"):
        degenbench.export_harbor(copy, out=tmp_path / "set")
    assert os.listdir(tmp_path) == ["copy"]


def test_id_of_a_stored_task_cannot_name_another_folder(stored, tmp_path):
    copy = shutil.copytree(stored.path, tmp_path / "copy")
    (copy / "task.json").write_text((copy / "task.json").read_text().replace(stored.id, "x/../.."))
    with pytest.raises(degenbench.UsageError, match="cannot name a Harbor task"):
        degenbench.export_harbor(copy, out=tmp_path / "set")


def test_nothing_is_overwritten_without_force_and_no_source_with_it(stored, tmp_path):
    inside = shutil.copytree(stored.path, tmp_path / "task")
    (key := tmp_path / "key").write_text("0123456789abcdef")
    with pytest.raises(degenbench.UsageError, match="--force"):
        degenbench.export_harbor(stored, out=tmp_path)
    with pytest.raises(degenbench.UsageError, match="would delete"):
        degenbench.export_harbor(inside, out=tmp_path, force=True)
    with pytest.raises(degenbench.UsageError, match="would delete"):
        degenbench.export_harbor("nntp", key=key, out=tmp_path, force=True)
    with pytest.raises(degenbench.UsageError, match="would delete"):
        degenbench.export_harbor("nntp", set={"material": key}, out=tmp_path, force=True)
    folder = export_one(stored, out=tmp_path, force=True)
    assert set(os.listdir(tmp_path)) == {"dataset.toml", folder.name}
