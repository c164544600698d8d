"""`degenbench packages check`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import UsageError
from degenbench.kit import Output, StrPath
from degenbench_kits.packages.tools.own_files import Paths, check_status


def check(
    status: Annotated[Path, Argument(metavar="STATUS", help="Such as /var/lib/dpkg/status.")],
    repositories: Annotated[
        list[Path],
        Argument(
            metavar="REPOSITORY...", help="An InRelease file, a mirror, or /var/lib/apt/lists."
        ),
    ],
    keyring: Annotated[
        list[str],
        Option(metavar="[REPOSITORY=]PATH", help="Keys to trust, or a folder of them. Repeatable."),
    ],
    at: Annotated[
        datetime | None,
        Option(metavar="DATE", help="When the releases must have been valid. By default now."),
    ] = None,
) -> Output:
    """Hold dpkg's status against signed repositories."""
    try:
        status.stat()
        if not status.is_fifo():
            status.open("rb").close()
    except OSError as error:
        raise UsageError(f"cannot read {status}: {error.strerror}") from error
    tied = [_tied(text, repositories) for text in keyring]
    keyrings: dict[StrPath, Paths] = {
        each: [path for owner, path in tied if owner in (None, each)] for each in repositories
    }
    return Output.of_verdict(check_status(status, repositories, keyrings, at=at))


def _tied(text: str, repositories: list[Path]) -> tuple[Path | None, str]:
    """A path may hold `=` too, so only the name of a repository counts as one."""
    for index, sign in enumerate(text):
        if sign == "=" and Path(text[:index]) in repositories:
            return Path(text[:index]), text[index + 1 :]
    return None, text
