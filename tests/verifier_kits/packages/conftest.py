import pytest

from degenbench_kits.packages import KIT
from support.machine import require, require_program


@pytest.fixture(scope="session", autouse=True)
def _apt():
    require(all(need.is_met() for need in KIT.needs), "the packages in packages.txt")
    require_program("gpgv", "gpgv")
