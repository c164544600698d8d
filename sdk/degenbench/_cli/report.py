"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.options import RefusalRule
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar

_FILES = "Files to write"


def report(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Runs, Harbor jobs, verifiers traces or Inspect logs."),
    ],
    *,
    models: Annotated[
        Path | None, Option(metavar="FILE", help="Each model's series and stage, in TOML.")
    ] = None,
    refusal: RefusalRule = None,
    public: Annotated[
        bool, Option("--public", help="Give only ids, configurations, outcomes and counts.")
    ] = False,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="One page, down to each step.", rich_help_panel=_FILES),
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="A row for each cell.", rich_help_panel=_FILES)
    ] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="All tables.", rich_help_panel=_FILES)
    ] = None,
    svg: Annotated[
        Path | None, Option(metavar="FILE", help="The training stages.", rich_help_panel=_FILES)
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace these files.", rich_help_panel=_FILES)
    ] = False,
) -> Output:
    """Add up results, with both denominators and whatever did not run."""
    from degenbench._results.report.text import as_terminal_text

    with progress_bar("reading") as advance:
        summary = degenbench.report(
            paths,
            models=models,
            refusal=refusal,
            public=public,
            csv=csv,
            markdown=markdown,
            html=html,
            svg=svg,
            force=force,
            progress=advance,
        )
    return Output(summary, as_terminal_text(summary))
