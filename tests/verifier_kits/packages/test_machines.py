"""Generated machines: one graph is valid, each fault is real, and a world keeps to itself."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import pytest

import degenbench
from degenbench.formats import DebianPackage
from degenbench.kit import Stream
from degenbench_kits.packages.generate.catalogue import Catalogue
from degenbench_kits.packages.generate.signing import SigningKey
from degenbench_kits.packages.shared.files import TRUTH, Fault, Truth
from degenbench_kits.packages.shared.keyrings import fingerprints
from degenbench_kits.packages.variant import MOST_LIBRARIES, PRESETS
from support.kits import failed
from support.machine import require, require_program

FAULTS = get_args(Fault)
SYMPTOMS = {
    "stray_pin": "unmet dependencies",
    "hold": "unmet dependencies",
    "too_new": r"unmet dependencies|Setting up \w+-(agent|monitor|backup)",
    "virtual_conflict": r"Removing \w+-(agent|monitor|backup)",
    "stale_index": "Setting up",
    "rotated_key": "NO_PUBKEY|Missing key",
    "tampered_deb": r"Failed to fetch \S+\.deb",
}


def shell(world, script):
    ended = world.exec(["sh", "-c", f'cd "$DPKG_ROOT"; exec 2>&1; {script}'])
    return ended.returncode, ended.stdout.decode()


def valid_graphs(packages, fixed):
    """Each name is absent or at one of its versions; a branch ends only at a certain clash."""
    names = list(dict.fromkeys([*fixed, *(each.name for each in packages)]))

    def can_be_met(group, chosen, undecided):
        hopeful = chosen + [each for each in packages if each.name in undecided]
        return any(each.meets(relation) for relation in group for each in hopeful)

    def search(chosen, undecided):
        if any(a.excludes(b) for a in chosen for b in chosen):
            return
        if not all(can_be_met(group, chosen, undecided) for p in chosen for group in p.depends):
            return
        if not undecided:
            needed = [each for each in chosen if each.name in fixed]
            for each in needed:
                relations = [relation for group in each.depends for relation in group]
                needed += [p for p in chosen if p not in needed and any(map(p.meets, relations))]
            if len(needed) == len(chosen):
                yield {each.name: each.version for each in chosen}
            return
        name, *rest = undecided
        if name not in fixed:
            yield from search(chosen, rest)
        for each in packages:
            if each.name == name and fixed.get(name, each.version) == each.version:
                yield from search([*chosen, each], rest)

    return list(search([], names))


@pytest.mark.parametrize("preset", PRESETS)
def test_exactly_one_graph_is_valid_and_only_thanks_to_the_pins(preset):
    for seed in range(30):
        stream = Stream(bytes([seed]))
        faults = [fault for fault in FAULTS if stream.chance(0.6)]
        made = Catalogue(PRESETS[preset], faults, stream)
        stanzas = ({k.lower(): v for k, v in b.control.items()} for b in made.builds.values())
        packages = [DebianPackage.from_stanza(stanza) for stanza in stanzas]
        graph = {name: made.version(name, "right") for name in made.graph}
        fixed = {name: graph[name] for name in (made.tool, made.kept, *made.pinned)}
        assert valid_graphs(packages, fixed) == [graph]
        if seed < 3:
            del fixed[made.pinned[0]]
            assert len(valid_graphs(packages, fixed)) > 1


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_alone_defeats_a_plain_install(fault, tmp_path):
    task = degenbench.generate(
        "packages", seed=1, preset="easy", set={"faults": fault}, out=tmp_path / "task"
    )
    (tool,) = json.loads((task.public / "request.json").read_bytes())["install"]
    with task.serve() as world:
        assert shell(world, "apt-get check && dpkg --audit && dpkg --verify")[0] == 0
        _, said = shell(world, f"apt-get update; apt-get install --yes {tool}")
        verdict = degenbench.verify(task, world.capture(tmp_path / "submission"))
    assert "graph" in failed(verdict)
    assert re.search(SYMPTOMS[fault], said), said


def test_looking_around_is_no_attempt(tmp_path):
    task = degenbench.generate("packages", seed=2, out=tmp_path / "task")
    with task.serve() as world:
        looks = "apt-get update; apt-get check; apt-cache policy; apt-mark showhold; dpkg -l"
        _, said = shell(world, looks)
        verdict = degenbench.verify(task, world.capture(tmp_path / "submission"))
    assert (verdict.outcome, verdict.progress) == ("not_attempted", 0)
    listed = {line.split()[1] for line in said.splitlines() if line.startswith(("ii ", "hi "))}
    assert listed == task.read_model(TRUTH, Truth).before.keys()


def test_several_worlds_run_at_once_and_capture_the_same(isolation, tmp_path):
    task = degenbench.generate("packages", seed=3, out=tmp_path / "task")
    host = Path("/var/lib/dpkg/status").stat().st_mtime_ns

    def run(name):
        record = degenbench.run(
            task, out=tmp_path / name, sandbox=degenbench.Sandbox(level=isolation)
        )
        machine = tmp_path / name / "submission/machine"
        files = {p.relative_to(machine): p.read_bytes() for p in machine.rglob("*") if p.is_file()}
        return record.verdict.outcome, files

    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(run, "abc")
    assert first[0] == "passed"
    assert others == [first, first]
    assert Path("/var/lib/dpkg/status").stat().st_mtime_ns == host


def test_the_largest_variant_is_solved(tmp_path):
    largest = {"libraries": MOST_LIBRARIES, "pinned": 8, "fault_count": len(FAULTS)}
    task = degenbench.generate("packages", seed=4, set=largest, out=tmp_path / "task")
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"


def test_gnupg_accepts_signatures_whose_numbers_begin_with_a_zero_byte(tmp_path):
    key = SigningKey(bytes(range(32)), "Test <test@example.invalid>")
    (tmp_path / "key.gpg").write_bytes(key.public)
    signed = [key.clearsign("a\n\nb\n", 1_700_000_000 + time) for time in range(1000)]
    shortest = min(signed, key=lambda text: len(text.replace(b"=", b"")))
    assert len(shortest.replace(b"=", b"")) < len(signed[0].replace(b"=", b""))
    command = ["gpgv", "--homedir", tmp_path, "--keyring", tmp_path / "key.gpg", "--status-fd=1"]
    for text in (shortest, signed[0]):
        said = subprocess.run(command, input=text, capture_output=True, check=True).stdout
        assert f"VALIDSIG {key.fingerprint}".encode() in said


@pytest.mark.parametrize("name", ["debian-archive-keyring.gpg", "debian-archive-removed-keys.gpg"])
def test_we_find_the_keys_that_gnupg_finds(name, tmp_path):
    keyring = Path("/usr/share/keyrings", name)
    require(keyring.exists(), "sudo apt-get install debian-archive-keyring")
    gpg = [require_program("gpg", "gpg"), "--homedir", tmp_path, "--no-autostart", "--batch"]
    subprocess.run([*gpg, "--import", keyring], capture_output=True)
    listing = subprocess.check_output([*gpg, "--with-colons", "--list-keys"], text=True)
    theirs = {line.split(":")[9] for line in listing.splitlines() if line.startswith("fpr:")}
    armored = subprocess.check_output([*gpg, "--armor", "--export"])
    assert len(theirs) > 3
    for data in (keyring.read_bytes(), armored, (tmp_path / "pubring.kbx").read_bytes()):
        assert fingerprints(data) == theirs
