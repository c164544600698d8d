"""The `new` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench._cli.options import (
    Force,
)
from degenbench._cli.output import Output
from degenbench._generating.scaffold import write_package


def new(
    name: Annotated[str, Argument(metavar="NAME", help="The family's name, such as ledger.")],
    *,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write.", show_default="NAME")
    ] = None,
    force: Force = False,
) -> Output:
    """Write a small working package with a new family."""
    folder = out or Path(name)
    files = write_package(name, folder, force=force)
    where = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    return Output(
        {"format": 1, "family": name, "path": str(folder), "files": files},
        f"The family {name} is in {folder}. Try it:\n"
        f"  pip install --editable {where} pytest\n"
        f"  degenbench validate {name}\n"
        f"  pytest {where}",
    )
