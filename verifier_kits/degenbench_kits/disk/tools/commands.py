"""`degenbench disk check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output, require_readable
from degenbench_kits.disk.tools.own_files import check_recovery


def check(
    originals: Annotated[Path, Argument(metavar="ORIGINALS", help="The files as they were.")],
    recovery: Annotated[
        Path, Argument(metavar="RECOVERY", help="What `disk recover` or any other tool left.")
    ],
    *,
    allow_loss: Annotated[
        bool, Option("--allow-loss", help="Pass if all that the recovery claims is right.")
    ] = False,
) -> Output:
    """Hold a recovery against the originals."""
    verdict = check_recovery(originals, recovery, allow_loss=allow_loss)
    return Output.of_verdict(require_readable(verdict))
