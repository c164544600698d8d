"""The oracle of the `ps3` family."""

from degenbench.kit import Oracle
from degenbench_reference.ps3.disassembly import CAPSTONE
from degenbench_reference.ps3.lift import lift
from degenbench_reference.ps3.solve import solve

__all__ = ["ORACLE", "lift"]

ORACLE = Oracle(solve=solve, version=2, needs=(CAPSTONE,))
