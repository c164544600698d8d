"""The manual is true: its Python runs, its links lead somewhere, and its output is real."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.machine import ROOT, cli
from support.manual import page_blocks

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SELF_CONTAINED = ["../README.md", "api.md", "chains.md", "conditions.md", "eval.md", "readers.md"]


def run_commands(page, folder):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command, env = ["bash", "-ec", "".join(page_blocks(page, "sh"))], {**os.environ, "PATH": path}
    return subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=False
    )


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("page", SELF_CONTAINED)
def test_python_examples_run(page, tmp_path):
    code = "\n".join(page_blocks(page, "python"))
    assert "assert" in code
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("page", ["chains.md", "conditions.md", "reports.md", "runs.md"])
def test_commands_run(page, tmp_path):
    run_commands(page, tmp_path).check_returncode()
    assert os.listdir(tmp_path)


def test_the_designing_page_makes_a_family_that_passes_the_test_shown(tmp_path):
    run_commands("designing.md", tmp_path).check_returncode()
    (tmp_path / "test_page.py").write_text("".join(page_blocks("designing.md", "python")))
    install = ["pip", "install", "--quiet", "--no-deps", "--target", "site", "./ledger"]
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    for tool in (install, ["pytest", "-q", "test_page.py"]):
        subprocess.run([sys.executable, "-m", *tool], cwd=tmp_path, env=env, check=True)


@pytest.mark.usefixtures("namespaces")
def test_the_audit_page_shows_what_its_command_prints(tmp_path):
    folder = shutil.copytree(ROOT / "examples/audit", tmp_path / "audit")
    printed = run_commands("audit.md", folder).stdout
    start, end = page_blocks("audit.md", "text")[1].split("…\n")
    assert printed.startswith(start)
    assert printed.endswith(end)


def test_the_readme_shows_what_the_example_prints(tmp_path):
    assert cli("example", cwd=tmp_path).stdout.startswith(page_blocks("../README.md", "text")[0])


def test_every_link_leads_to_a_page_and_every_page_is_linked():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    }
    assert [path for path in linked if not path.exists()] == []
    assert set(PAGES[1:]) <= linked
