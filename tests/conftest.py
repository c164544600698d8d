import os
import shutil
import tempfile

import hypothesis
import pytest

import degenbench
import degenbench_native
from support.machine import ROOT, register, require, require_program

# The same examples on every run, and none that fails for a busy machine.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[
        hypothesis.HealthCheck.too_slow,
        hypothesis.HealthCheck.function_scoped_fixture,
    ],
)
hypothesis.settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def third_party(tmp_path_factory):
    """The environment in which a new process finds the kits of `toy_kits` installed."""
    site = shutil.copytree(
        ROOT / "tests/support/third_party", tmp_path_factory.mktemp("x") / "site"
    )
    names = [
        "sound",
        "lax",
        "strict",
        "brittle",
        "gullible",
        "parrot",
        "hedgeable",
        "moody",
        "leaky",
        "telltale",
        "idle",
        "samey",
        "inside",
        "unequipped",
    ]
    points = {
        "degenbench.kits": {name: f"toy_kits:{name.upper()}" for name in names},
        "degenbench.oracles": dict.fromkeys(names, "toy_kits:ORACLE")
        | {"hedgeable": "toy_kits:ROWS_ORACLE"},
    }
    register(site, "toy_kits", points)
    return {"PYTHONPATH": str(site)}


@pytest.fixture(params=["namespaces", "landlock"])
def isolation(request):
    """Runs a test once on each level of the sandbox."""
    if request.param == "namespaces":
        request.getfixturevalue("namespaces")
    elif os.geteuid() != 0:
        pytest.skip("the landlock level needs root")
    return request.param


@pytest.fixture
def page():
    """A tab in a real Chromium."""
    from playwright.sync_api import sync_playwright

    chromium = require_program("chromium", "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser.new_page()
        browser.close()


@pytest.fixture
def odd_tmpdir():
    """Too long for a socket's address, and with what shells and configuration files quote."""
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        os.mkdir(odd := f"{top}/a b,c:d'e\"f$g#h;é=%s\\n{'x' * 120}")
        yield odd
