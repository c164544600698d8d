"""The command `archive check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.formats import ArchiveLimits
from degenbench.kit import Output, progress_bar, require_readable
from degenbench_kits.archive.tools.own_files import check_tree


def check(
    target: Annotated[Path, Argument(metavar="FILE_OR_DIR", help="An archive or a folder.")],
    manifest: Annotated[
        Path, Argument(metavar="MANIFEST", help="The output of `archive list` or of sha256sum.")
    ],
    *,
    allow_extra: Annotated[
        bool, Option("--allow-extra", help="Accept paths that the manifest does not list.")
    ] = False,
    encoding: Annotated[
        str | None, Option(metavar="E", help="As for `archive list`, like the options below.")
    ] = None,
    nested: Annotated[bool, Option("--nested")] = False,
    most_bytes: Annotated[int | None, Option(metavar="N")] = None,
    most_members: Annotated[int, Option(metavar="N")] = ArchiveLimits.most_members,
    most_depth: Annotated[int, Option(metavar="N")] = ArchiveLimits.most_depth,
) -> Output:
    """Hold a folder, or what an archive would unpack to, against a manifest."""
    limits = ArchiveLimits(most_bytes=most_bytes, most_members=most_members, most_depth=most_depth)
    with progress_bar("files read" if target.is_dir() else "bytes read") as progress:
        verdict = check_tree(
            target,
            manifest,
            allow_extra=allow_extra,
            encoding=encoding,
            nested=nested,
            limits=limits,
            progress=progress,
        )
    return Output.of_verdict(require_readable(verdict))
