import pytest

import degenbench


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    """Shared between tests: do not change it."""
    return degenbench.generate("conversation", seed=3, out=tmp_path_factory.mktemp("chat") / "task")


@pytest.fixture(scope="session")
def runs(task):
    """Two runs of the oracle, beside their task."""
    folders = [task.path.parent / name for name in ("one", "two")]
    for folder in folders:
        degenbench.run(task, out=folder)
    return folders
