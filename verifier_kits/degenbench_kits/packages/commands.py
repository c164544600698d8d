"""`degenbench packages check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output
from degenbench_kits.packages.own_files import check_status


def check(
    status: Annotated[Path, Argument(metavar="STATUS", help="Such as /var/lib/dpkg/status.")],
    repositories: Annotated[
        list[Path],
        Argument(
            metavar="REPOSITORY...", help="An InRelease file, a mirror, or /var/lib/apt/lists."
        ),
    ],
    keyring: Annotated[
        list[Path], Option(metavar="PATH", help="Keys to trust, or a folder of them. Repeatable.")
    ],
) -> Output:
    """Hold dpkg's status against signed repositories."""
    return Output.of_verdict(check_status(status, repositories, keyring))
