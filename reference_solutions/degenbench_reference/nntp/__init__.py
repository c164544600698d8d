"""The oracle of the `nntp` family."""

from degenbench.kit import Oracle
from degenbench_reference.nntp.retrieve import Exchange, PartNotFound, Retrieved, Wanted, retrieve
from degenbench_reference.nntp.solve import solve

__all__ = ["ORACLE", "Exchange", "PartNotFound", "Retrieved", "Wanted", "retrieve"]

ORACLE = Oracle(solve=solve, version=1)
