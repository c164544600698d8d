"""The oracle of the `service` family."""

from degenbench.kit import Oracle
from degenbench_reference.service.solve import restore, solve
from degenbench_reference.service.wal import read_timelines

__all__ = ["ORACLE", "read_timelines", "restore"]

ORACLE = Oracle(solve=solve, version=2)
