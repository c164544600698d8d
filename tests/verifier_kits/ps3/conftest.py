import pytest

import degenbench
from support.ppu import require_toolchain


@pytest.fixture(scope="session")
def ps3_task(tmp_path_factory):
    """Shared between tests: do not change it."""
    require_toolchain()
    return degenbench.generate("ps3", seed=1, out=tmp_path_factory.mktemp("ps3") / "task")


@pytest.fixture(scope="session")
def original_source(ps3_task):
    return (ps3_task.private / "decode.c").read_text()
