"""The oracle of the `network` family."""

from degenbench.kit import Need, Oracle
from degenbench_reference.network.drift import Drift, find_drift
from degenbench_reference.network.lab import Fault, LabError
from degenbench_reference.network.paths import find_fault
from degenbench_reference.network.solve import solve

__all__ = ["ORACLE", "Drift", "Fault", "LabError", "find_drift", "find_fault"]

_NEEDS = (Need.program("curl", "curl"), Need.program("tcpdump", "tcpdump"))

ORACLE = Oracle(solve=solve, version=2, needs=_NEEDS)
