import shutil

import pytest

import degenbench
import degenbench_native
from support.machine import require


@pytest.fixture(scope="session")
def example_task(tmp_path_factory):
    """NNTP-014. Shared between tests: do not change it."""
    out = tmp_path_factory.mktemp("example") / "task"
    return degenbench.generate("nntp", seed=14, preset="nntp-014", out=out)


@pytest.fixture(scope="session")
def example_run(example_task):
    """The oracle's run of NNTP-014. Shared between tests: do not change it."""
    out = example_task.path.parent / "run"
    degenbench.run(example_task, out=out)
    return out


@pytest.fixture
def run_copy(example_run, tmp_path):
    return shutil.copytree(example_run, tmp_path / "run")


@pytest.fixture(scope="session")
def namespaces():
    found = degenbench.doctor()
    require(found.sandbox == "namespaces", "bubblewrap and user namespaces (see degenbench doctor)")


@pytest.fixture(params=degenbench_native.levels())
def level(request):
    """Runs a test once on each kernel level that this CPU has."""
    before = degenbench_native.kernels()["level"]
    degenbench_native.select_level(request.param)
    yield request.param
    degenbench_native.select_level(before)
