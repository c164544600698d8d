"""Holding a solver's integrity report against the archive that it delivered."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from degenbench.kit import Mismatch, Value, some
from degenbench_kits.nntp.archive import Measured
from degenbench_kits.nntp.files import CatalogFigures, Contents, File, Part, SpoolName, Truth

T = TypeVar("T")


class ReportedPart(Part):
    """A part, and where the solver says that it came from."""

    spool: SpoolName


class Report(Value):
    """The contents of `integrity-report.json`."""

    catalog: CatalogFigures
    parts: list[ReportedPart]
    archive: Contents
    files: list[File]


def is_true(
    report: Report, found: Measured, truth: Truth, delivered: set[tuple[str, str | None]] | None
) -> str:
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
    if misattributed := [
        part.number
        for part in report.parts
        if part.spool not in truth.intact_on[part.message_id]
        or (delivered is not None and (part.spool, part.message_id) not in delivered)
    ]:
        raise Mismatch(f"the spool named for these parts gave no good copy: {some(misattributed)}")
    return "every figure is true of the catalog and of the delivered archive"


def _require_same(section: str, said: Iterable[T], real: Iterable[T]) -> None:
    """Order is free; repeats count."""
    claims, facts = Counter(said), Counter(real)
    if claims.items() != facts.items():
        raise Mismatch(
            f"the report's {section} is not true",
            expected=f"{section}: {some(facts - claims, 3) or 'nothing more'}",
            observed=f"{section}: {some(claims - facts, 3) or 'left out'}",
        )
