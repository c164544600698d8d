"""The oracle of the `mail` family, and its tools for anyone's mail."""

from degenbench.kit import Oracle
from degenbench_reference.mail.duplicates import Duplicates, dedup
from degenbench_reference.mail.migration import Migration, migrate
from degenbench_reference.mail.program import main as import_collection
from degenbench_reference.mail.solve import solve

__all__ = ["ORACLE", "Duplicates", "Migration", "dedup", "import_collection", "migrate"]

ORACLE = Oracle(solve=solve, version=2)
