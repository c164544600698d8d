"""What every registered family must do. A new kit is tested here without a line being added."""

from importlib.metadata import entry_points
from importlib.resources import files

import pytest

from degenbench.kit import Chain
from degenbench.testing import contract

KITS = {point.name: point.load() for point in entry_points(group="degenbench.kits")}

# Each chain has its own, in tests/chains.
TestContract = contract(*(name for name, kit in KITS.items() if not isinstance(kit, Chain)))


@pytest.mark.parametrize("family", KITS)
def test_our_kits_have_the_same_files_and_presets(family):
    present = {path.name.removesuffix(".py") for path in files(KITS[family].package).iterdir()}
    parts = {"variant", "generate", "check", "trials", "questions"}
    assert present >= {*parts, "instruction.md", "plan.md"}
    assert {"easy", "hard"} <= KITS[family].presets.keys() - {KITS[family].default_preset}
    assert KITS[family].questions
