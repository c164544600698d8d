"""The oracle of the `archive` family."""

from degenbench.formats import has_libarchive
from degenbench.kit import Need, Oracle
from degenbench_reference.archive.extraction import extract
from degenbench_reference.archive.recovery.unpacking import salvage
from degenbench_reference.archive.solve import solve

__all__ = ["ORACLE", "extract", "salvage"]

ORACLE = Oracle(
    solve=solve,
    version=1,
    needs=[
        Need("libarchive", "sudo apt-get install libarchive13", has_libarchive, ["libarchive13"])
    ],
)
