"""The oracle of the `packages` family."""

from degenbench.kit import Need, Oracle
from degenbench_reference.packages.resolver import resolve
from degenbench_reference.packages.smallest import smallest_change
from degenbench_reference.packages.solve import solve

__all__ = ["ORACLE", "resolve", "smallest_change"]

ORACLE = Oracle(solve=solve, version=1, needs=(Need.program("gpgv", "gpgv"),))
