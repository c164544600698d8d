from typing import get_args

import pytest

import degenbench
from degenbench_kits.service.shared.files import Fault
from degenbench_kits.service.shared.machine import NEEDS
from support.kits import require_needs


@pytest.fixture(scope="session")
def service_task(tmp_path_factory, namespaces):
    """A task with every fault. Shared between tests: do not change it."""
    require_needs(NEEDS)
    out = tmp_path_factory.mktemp("service") / "task"
    return degenbench.generate(
        "service", seed=3, set={"fault_count": len(get_args(Fault))}, out=out
    )


@pytest.fixture(scope="session")
def service_run(service_task):
    """The oracle's run of it. Shared between tests: do not change it."""
    out = service_task.path.parent / "run"
    assert degenbench.run(service_task, out=out).verdict.outcome == "passed"
    return out
