"""`degenbench service timelines`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from degenbench.kit import Output, table
from degenbench_reference.service import wal


def timelines(
    archive: Annotated[Path, Argument(metavar="DIR", help="The WAL archive; it is only read.")],
) -> Output:
    """List a WAL archive's timelines, and what a recovery would miss. Exits 1 if it misses any."""
    found = wal.read_timelines(archive)
    latest, used = found[max(found)], wal.last_used(found)
    missed = wal.left_behind(found, latest)
    rows = [
        {
            "timeline": number,
            "parent": max(timeline.forks, default=None),
            "fork": wal.lsn_of(timeline.start) if timeline.forks else None,
            "commits": len(timeline.commits),
            "last_commit": timeline.commits[-1].time.isoformat(" ") if timeline.commits else None,
            "left_behind": len(missed.get(number, ())),
        }
        for number, timeline in found.items()
    ]
    gaps = [gap for timeline in found.values() for gap in timeline.gaps]
    cells = [["-" if value is None else value for value in row.values()] for row in rows]
    lines = [table([[name.replace("_", " ") for name in rows[0]], *cells])]
    lines += (f"WAL is missing between {before} and {after}" for before, after in gaps)
    if used is not latest and used.commits:
        lines.append(
            f"A recovery follows timeline {latest.number} by default, "
            f"but the last commit is on timeline {used.number}"
        )
    document = {"timelines": rows, "gaps": gaps, "latest": latest.number, "last_used": used.number}
    return Output(document, "\n".join(lines), int(bool(gaps) or any(missed.values())))
