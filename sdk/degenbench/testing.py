"""For pytest: the tests that every family must pass, ours and anyone's."""

import pytest

# Before the import, so that a failed assertion shows its values.
pytest.register_assert_rewrite("degenbench._proving.contract")

from degenbench._proving.contract import contract  # noqa: E402

__all__ = ["contract"]
