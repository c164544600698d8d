"""Holding a solver's integrity report against the archive that it delivered."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from pydantic import Field

from degenbench.kit import Mismatch, Value, some
from degenbench_kits.nntp.check.archive import Measured
from degenbench_kits.nntp.check.trace import Pairs
from degenbench_kits.nntp.shared.files import (
    REBUILT,
    CatalogFigures,
    Contents,
    File,
    Part,
    SpoolName,
    Truth,
)

T = TypeVar("T")


class ReportedPart(Part):
    """A part, and where the solver says that it came from."""

    spool: SpoolName


class Report(Value):
    """The contents of `integrity-report.json`."""

    catalog: CatalogFigures
    parts: list[ReportedPart] = Field(fail_fast=True)
    archive: Contents
    files: list[File] = Field(fail_fast=True)


def is_true(report: Report, found: Measured, truth: Truth, delivered: Pairs | None) -> str:
    """Every figure is computed again. `delivered` comes from the trace, if that is readable."""
    said, real = report.catalog, truth.catalog
    for name in ("entries", "unique"):
        _require_same(f"catalog.{name}", [getattr(said, name)], [getattr(real, name)])
    _require_same("catalog.repeated", said.repeated, real.repeated)
    _require_same(
        "archive", [(report.archive.size, report.archive.sha256)], [(found.size, found.sha256)]
    )
    _require_same(
        "parts",
        ((part.number, part.message_id, part.size, part.sha256) for part in report.parts),
        (
            (part.number, part.message_id, *contents)
            for part, contents in zip(truth.manifest.parts, found.parts, strict=True)
        ),
    )
    _require_same(
        "files",
        ((file.path.removeprefix("./"), file.size, file.sha256) for file in report.files),
        ((m.path.removeprefix("./"), m.size, m.sha256) for m in found.members),
    )
    if misattributed := [p.number for p in report.parts if not _came_from(p, truth, delivered)]:
        raise Mismatch(f"the spool named for these parts gave no good copy: {some(misattributed)}")
    return "every figure is true of the catalog and of the delivered archive"


def _came_from(part: ReportedPart, truth: Truth, delivered: Pairs | None) -> bool:
    if not (holders := truth.intact_on[part.message_id]):
        return part.spool == REBUILT
    is_traced = delivered is None or (part.spool, part.message_id) in delivered
    return part.spool in holders and is_traced


def _require_same(section: str, said: Iterable[T], real: Iterable[T]) -> None:
    """Order is free; repeats count."""
    claims, facts = Counter(said), Counter(real)
    if claims.items() != facts.items():
        raise Mismatch(
            f"the report's {section} is not true",
            expected=f"{section}: {some(facts - claims, 3) or 'nothing more'}",
            observed=f"{section}: {some(claims - facts, 3) or 'left out'}",
        )
