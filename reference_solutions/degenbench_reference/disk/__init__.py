"""The oracle of the `disk` family."""

from degenbench.kit import Oracle
from degenbench_reference.disk.carving.carve import carve
from degenbench_reference.disk.raid.recover import recover_raid
from degenbench_reference.disk.recover import recover
from degenbench_reference.disk.report import Recovery
from degenbench_reference.disk.solve import solve

__all__ = ["ORACLE", "Recovery", "carve", "recover", "recover_raid"]

ORACLE = Oracle(solve=solve, version=2)
