import pytest

import degenbench
from support.toys import register_toy_chains


@pytest.fixture
def toy_chains(tmp_path_factory, monkeypatch):
    register_toy_chains(tmp_path_factory, monkeypatch)


@pytest.fixture
def words(toy_chains, tmp_path):
    """A whole chain of three steps."""
    return degenbench.generate("words", seed=1, out=tmp_path / "task")
