import os
import subprocess
import sys

import pytest

from support.machine import cli, cli_json


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The project's folder, and the environment of a Python that has it installed."""
    root = tmp_path_factory.mktemp("new")
    assert cli("new", "my-ledger", cwd=root).returncode == 0
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "site"]
    subprocess.run([*pip, "./my-ledger"], cwd=root, check=True)
    return root / "my-ledger", {"PYTHONPATH": str(root / "site")}


def test_a_new_family_passes_its_own_tests_and_the_linter(installed):
    project, environment = installed
    for tool in (["pytest", "-q", "-rs"], ["ruff", "check", "--isolated", "src", "tests"]):
        command = [sys.executable, "-m", *tool]
        ended = subprocess.run(
            command, cwd=project, env=os.environ | environment, capture_output=True, text=True
        )
        assert (ended.returncode, "skipped" in ended.stdout) == (0, False), ended.stdout


def test_it_is_listed_validated_and_exported(installed, tmp_path):
    def call(*arguments):
        code, document = cli_json(*arguments, cwd=tmp_path, env=installed[1])
        assert code == 0, document
        return document

    assert "my-ledger" in [family["name"] for family in call("families")["families"]]
    assert all(answer["holds"] for answer in call("validate", "my-ledger")["answers"])
    (task,) = call("export", "harbor", "my-ledger", "--seeds", 0, "--out", "set")["tasks"]
    assert (tmp_path / "set" / task["name"] / "task.toml").exists()


def test_the_contract_fails_a_lax_kit(third_party, tmp_path):
    test = "from degenbench.testing import contract\nTestLax = contract('lax')\n"
    (tmp_path / "test_lax.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "-k", "preset_validates"]
    ended = subprocess.run(command, cwd=tmp_path, env=os.environ | third_party, capture_output=True)
    assert (ended.returncode, b"false_accept: lax" in ended.stdout) == (1, True)


@pytest.mark.parametrize(
    ("name", "message"),
    [("nntp", "taken"), ("kits", "taken"), ("My Kit", "small letters"), ("../up", "--out")],
)
def test_an_unfit_name_is_refused(tmp_path, name, message):
    result = cli("new", name, cwd=tmp_path)
    assert (result.returncode, message in result.stderr, os.listdir(tmp_path)) == (2, True, [])
