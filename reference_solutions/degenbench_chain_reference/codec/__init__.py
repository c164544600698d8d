"""The oracle of the `codec` chain."""

from degenbench.kit import Oracle
from degenbench_chain_reference.codec.solve import solve
from degenbench_reference import ps3

__all__ = ["ORACLE"]

ORACLE = Oracle(solve=solve, version=1, needs=ps3.ORACLE.needs)
