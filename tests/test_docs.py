"""The manual is true: its Python runs, its links lead somewhere, and its output is real."""

import os
import re
import subprocess
import sys

import pytest

from support.machine import ROOT, cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SELF_CONTAINED = ["README.md", "docs/api.md", "docs/conditions.md", "docs/readers.md"]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("page", SELF_CONTAINED)
def test_python_examples_run(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    assert "assert" in code
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize("page", ["docs/conditions.md", "docs/reports.md"])
def test_commands_run(page, tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = ["bash", "-ec", "".join(blocks(page, "sh"))]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
    assert os.listdir(tmp_path)


def test_the_readme_shows_what_the_example_prints(tmp_path):
    assert cli("example", cwd=tmp_path).stdout.startswith(blocks("README.md", "text")[0])


def test_every_link_leads_to_a_page_and_every_page_is_linked():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    }
    assert [path for path in linked if not path.exists()] == []
    assert set(PAGES[1:]) <= linked
