"""The oracle of the `service` family."""

from degenbench.kit import Oracle
from degenbench_reference.service.solve import solve

__all__ = ["ORACLE"]

ORACLE = Oracle(solve=solve, version=2)
