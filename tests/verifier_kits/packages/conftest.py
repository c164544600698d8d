import pytest

from degenbench_kits.packages import KIT
from support.kits import require_needs
from support.machine import require_program


@pytest.fixture(scope="session", autouse=True)
def _apt(namespaces):
    require_needs(KIT.needs)
    require_program("gpgv", "gpgv")
