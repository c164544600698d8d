"""The oracle of the `salvage` chain."""

from degenbench.kit import Need, Oracle
from degenbench_chain_reference.salvage.solve import solve
from degenbench_reference import archive

__all__ = ["ORACLE"]

ORACLE = Oracle(solve=solve, version=1, needs=[*archive.ORACLE.needs, Need.program("par2", "par2")])
