"""The oracle of the `conversation` family."""

from degenbench.kit import Oracle
from degenbench_reference.conversation.solve import solve

__all__ = ["ORACLE"]

ORACLE = Oracle(solve=solve, version=1)
