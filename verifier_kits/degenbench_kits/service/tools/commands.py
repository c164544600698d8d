"""`degenbench service check`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import UsageError
from degenbench.kit import Output
from degenbench_kits.service.tools.drill import check_backup


def check(
    backup: Annotated[
        Path, Argument(metavar="BACKUP", help="The folder that pg_basebackup wrote.")
    ],
    *,
    wal: Annotated[
        Path | None, Option(metavar="DIR", help="The WAL archive, to replay after it.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="TIME", help="Stop at this time, or before this LSN.")
    ] = None,
    user: Annotated[str, Option(metavar="ROLE", help="A superuser of the cluster.")] = "postgres",
) -> Output:
    """Restore a PostgreSQL base backup in the sandbox, and read every table. Changes nothing."""
    for folder in filter(None, (backup, wal)):
        try:
            os.listdir(folder)
        except OSError as error:
            raise UsageError(f"cannot read {folder}: {error.strerror}") from error
    return Output.of_verdict(check_backup(backup, wal=wal, until=until, user=user))
