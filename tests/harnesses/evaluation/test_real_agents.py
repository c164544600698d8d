"""The recipes of the manual, with the real programs. They run in `make test-harnesses`."""

import subprocess
import sys
from pathlib import Path

import pytest

import degenbench
from support.adapters import IS_FULL_RUN
from support.chat_endpoint import scripted_endpoint, shell
from support.machine import require_program
from support.manual import page_blocks, run_as_written

pytestmark = pytest.mark.skipif(not IS_FULL_RUN, reason="runs in `make test-harnesses`")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Before the tests' own guard against the network is up."""
    folder, npm = tmp_path_factory.mktemp("programs"), require_program("npm", "npm")
    for command in (
        [npm, "install", "--silent", "--prefix", ".", "opencode-ai@1.19.5"],
        [sys.executable, "-m", "venv", "mini"],
        ["mini/bin/pip", "install", "--quiet", "--no-compile", "mini-swe-agent==2.4.6"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    ("name", "installed", "last"),
    [
        ("opencode", "node_modules", {}),
        ("mini", "mini", shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")),
    ],
)
def test_it_solves_a_task_through_the_relay(programs, name, installed, last):
    from toy_worlds import SOLUTIONS

    def answer(request):
        if not request.get("tools"):
            return {"content": "A title"}
        if any(message["role"] == "tool" for message in request["messages"]):
            return last | {"content": "RESULT: success"}
        return shell(SOLUTIONS["script"], description="Solve it")

    Path(installed).symlink_to(programs / installed)
    degenbench.generate_set("script", seeds=[0], out="tasks")
    (recipe,) = (each for each in page_blocks("eval.md", "sh") if f"{name}-job" in each)
    with scripted_endpoint(answer=answer) as (url, requests):
        run_as_written(recipe, MODEL="scripted", BASE_URL=url)
    (cell,) = degenbench.report(f"{name}-job").cells
    assert (cell.of_all.count, cell.verified.count, cell.spending.tokens) == (
        1,
        1,
        2 * len(requests),
    )
