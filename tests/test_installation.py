"""The package as a new user gets it: `reference.py`, a wheel, and an install from git."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from degenbench.kit import scratch_folder
from support.machine import ROOT, require, require_program

# An ordinary user must be able to run it, which rules out a Python below /root.
SYSTEM_PYTHON = "/usr/bin/python3"


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def succeed(*command, **options):
    result = call(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def outside():
    with scratch_folder() as folder:
        folder.chmod(0o777)
        yield folder


def install(folder, requirement):
    """The `degenbench` program of a new environment."""
    is_recent = call(SYSTEM_PYTHON, "-c", "import tomllib, ensurepip").returncode == 0
    require(is_recent, "a system Python of 3.11 or later: sudo apt-get install python3-venv")
    succeed(SYSTEM_PYTHON, "-m", "venv", "--without-pip", folder / "venv")
    pip = (sys.executable, "-m", "pip", "--python", folder / "venv/bin/python")
    succeed(*pip, "install", "--no-compile", requirement)
    return folder / "venv/bin/degenbench"


@pytest.mark.usefixtures("namespaces")
def test_a_wheel_runs_the_example_and_the_sandbox_for_an_ordinary_user(outside):
    succeed(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", outside, ROOT)
    (wheel,) = outside.glob("degenbench-*-cp311-abi3-*.whl")
    program = [install(outside, wheel)]
    if os.geteuid() == 0:
        program[:0] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    there = {"cwd": outside, "env": {"PATH": "/usr/bin:/bin", "HOME": str(outside / "home")}}
    assert "24 / 24 hashes" in succeed(*program, "example", **there)

    script = f"ls $DEGENBENCH_INPUT; ls {outside}/example/task/private; echo $DEGENBENCH_ENDPOINTS"
    run = ("run", "example/task", "--out", "run", "--json", "--", "sh", "-c", script)
    record = json.loads(call(*program, *run, **there).stdout)
    assert (record["stop"], record["configuration"]["sandbox"]) == ("finished", "namespaces")
    seen = (outside / "run/stdout.log").read_text()
    assert ("manifest.json" in seen, "mirror" in seen, "truth" in seen) == (True, True, False)


def test_an_install_from_git_runs_the_example(outside):
    require_program("git", "git")
    require((ROOT / ".git").exists(), "a git checkout")
    program = install(outside, f"git+{ROOT.as_uri()}")
    assert "24 / 24 hashes" in succeed(program, "example", cwd=outside)


def test_reference_py_uses_an_installed_package(tmp_path):
    result = call(sys.executable, ROOT / "reference.py", "--out", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "4. Open the TAR" in result.stdout


@pytest.mark.parametrize(
    ("lack", "cure"),
    [
        ("sys.version_info = (3, 10, 0)", "Python 3.11 or later"),
        ("os.environ['CC'] = 'no-such-cc'", "sudo apt-get install build-essential"),
        ("sys.modules['ensurepip'] = None", "sudo apt-get install python3-venv"),
    ],
)
def test_reference_py_gives_the_cure_in_one_line(tmp_path, lack, cure):
    shutil.copy(ROOT / "reference.py", tmp_path)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    code = f"import os, sys; {lack}; import reference; reference.main()"
    result = call(sys.executable, "-S", "-c", code, cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (3, 1)
    assert cure in result.stderr
