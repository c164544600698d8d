"""The oracle of the `importer` chain."""

from degenbench.kit import Oracle
from degenbench_chain_reference.importer.solve import solve

__all__ = ["ORACLE"]

ORACLE = Oracle(solve=solve, version=1)
