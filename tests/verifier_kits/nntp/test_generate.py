"""What `nntp` tasks need from the machine, and what stays the same about them."""

import subprocess
import sys

import pytest
from cryptography import x509

import degenbench
from support.machine import cli, cli_json, require_program
from support.usenet import calm_task


def test_a_seed_gives_the_same_bytes_and_certificates_that_never_expire(tmp_path):
    require_program("par2", "par2")
    task = degenbench.generate("nntp", seed=3, preset="hard", out=tmp_path / "first")
    cli("generate", "nntp", "--seed", 3, "--preset", "hard", "--out", tmp_path / "again")
    assert degenbench.load(tmp_path / "again").files == task.files
    for file in (task.public / "ca.pem", task.private / "spools.pem"):
        assert x509.load_pem_x509_certificate(file.read_bytes()).not_valid_after_utc.year == 9999


def test_without_par2_only_tasks_with_lost_parts_are_unavailable(tmp_path, monkeypatch):
    require_program("par2", "par2")
    stored = calm_task(tmp_path, lost=1)
    degenbench.run(stored, out=tmp_path / "before")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(degenbench.Unavailable, match="apt-get install par2"):
        degenbench.generate("nntp", seed=1, preset="hard", out=tmp_path / "hard")
    verdict = degenbench.run(stored, out=tmp_path / "run").verdict
    assert (verdict.outcome, "apt-get install par2" in verdict.reason) == ("unavailable", True)
    assert degenbench.verify(stored, tmp_path / "before").outcome == "passed"
    medium = degenbench.generate("nntp", seed=1, out=tmp_path / "medium")
    assert degenbench.run(medium, out=tmp_path / "other").verdict.outcome == "passed"


def test_verify_loads_neither_tls_nor_certificates(example_task, example_run):
    code = "import sys, degenbench; degenbench.verify(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, example_task, example_run]
    ).split()
    assert b"degenbench_kits.nntp.check.checker" in loaded
    assert not {b"ssl", b"cryptography"} & set(loaded)


def test_the_worked_example_keeps_its_id_and_still_lists_every_parameter(example_task):
    assert example_task.id == "b86e01f7ab596920c509"
    _, family = cli_json("families", "nntp")
    assert family["presets"]["nntp-014"].keys() == family["parameters"].keys()
