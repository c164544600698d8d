"""The commands `archive list` and `archive extract`."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.formats import ArchiveContents, ArchiveEntry, ArchiveLimits, read_archive
from degenbench.kit import Output, progress_bar, tidy
from degenbench_reference.archive import extraction
from degenbench_reference.archive.recovery import unpacking

File = Annotated[Path, Argument(metavar="FILE", help="An archive, under any name.")]
Encoding = Annotated[
    str | None, Option(metavar="E", help="The encoding of names that are not marked as Unicode.")
]
Nested = Annotated[bool, Option("--nested", help="Turn each archive within into a folder.")]
OutsideLinks = Annotated[
    bool, Option("--outside-links", help="Keep symbolic links that lead outside.")
]
MostBytes = Annotated[
    int | None,
    Option(metavar="N", help="Bytes to unpack; by default 1 GiB plus 200 times the file's size."),
]
MostMembers = Annotated[int, Option(metavar="N", help="Members, over all layers.")]
MostDepth = Annotated[int, Option(metavar="N", help="Layers within each other.")]

_MOST_SHOWN = 20


def list_files(
    file: File,
    *,
    encoding: Encoding = None,
    nested: Nested = False,
    metadata: Annotated[
        bool, Option("--metadata", help="Add modes, times, folders and links to the JSON.")
    ] = False,
    outside_links: OutsideLinks = False,
    most_bytes: MostBytes = None,
    most_members: MostMembers = ArchiveLimits.most_members,
    most_depth: MostDepth = ArchiveLimits.most_depth,
) -> Output:
    """Verify an archive, and list the regular files that extraction would leave."""
    limits = ArchiveLimits(most_bytes=most_bytes, most_members=most_members, most_depth=most_depth)
    with progress_bar("bytes read") as progress:
        contents = read_archive(
            file,
            encoding=encoding,
            nested=nested,
            outside_links=outside_links,
            limits=limits,
            progress=progress,
        )
    _warn(contents)
    lines = (_checksum_line(entry) for entry in contents.entries if entry.kind == "file")
    return Output(_document(contents, metadata), "\n".join(lines))


def extract(
    file: File,
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that is absent or empty.")],
    *,
    encoding: Encoding = None,
    nested: Nested = False,
    outside_links: OutsideLinks = False,
    force: Annotated[bool, Option("--force", help="Replace what the folder holds.")] = False,
    salvage: Annotated[
        bool, Option("--salvage", help="FILE is a damaged ZIP, or a folder of a TAR's volumes.")
    ] = False,
    most_bytes: MostBytes = None,
    most_members: MostMembers = ArchiveLimits.most_members,
    most_depth: MostDepth = ArchiveLimits.most_depth,
) -> Output:
    """Extract an archive, writing nothing outside the folder. Exits 1 if a member is left out."""
    limits = ArchiveLimits(most_bytes=most_bytes, most_members=most_members, most_depth=most_depth)
    with progress_bar("bytes read") as progress:
        contents = (unpacking.salvage if salvage else extraction.extract)(
            file,
            folder,
            encoding=encoding,
            nested=nested,
            outside_links=outside_links,
            limits=limits,
            force=force,
            progress=progress,
        )
    _warn(contents)
    files = sum(entry.kind == "file" for entry in contents.entries)
    text = f"files extracted to {folder}: {files:,}; members left out: {len(contents.left_out):,}"
    return Output(_document(contents, metadata=False), tidy(text), int(bool(contents.left_out)))


def _warn(contents: ArchiveContents) -> None:
    lines = [*contents.notes, *(f"left out {name}: {why}" for name, why in contents.left_out)]
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN:,} more; --json lists all"]
    for line in lines:
        print(f"degenbench: {tidy(line)}", file=sys.stderr)


def _checksum_line(entry: ArchiveEntry) -> str:
    """As `sha256sum` prints it, but a terminal gets no control character."""
    path = entry.path.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
    path = "".join(_spelt_out(char) if _is_unsafe(char) else char for char in path)
    return ("" if path == entry.path else "\\") + f"{entry.sha256}  {path}"


def _is_unsafe(char: str) -> bool:
    return char < " " or "\x7f" <= char <= "\x9f" or "\udc80" <= char <= "\udcff"


def _spelt_out(char: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in char.encode("utf-8", "surrogateescape"))


def _document(contents: ArchiveContents, metadata: bool) -> dict[str, object]:
    """The listing, which is also a manifest for `archive check`."""
    files = [entry for entry in contents.entries if entry.kind == "file"]
    document: dict[str, object] = {
        "format": 1,
        "files": [
            {"path": e.path, "size": e.size, "sha256": e.sha256, **(_stamp(e) if metadata else {})}
            for e in files
        ],
    }
    if metadata:
        further_names = defaultdict(list)
        for entry in files:
            if entry.same_as:
                further_names[entry.same_as].append(entry.path)
        document |= {
            "folders": [
                {"path": e.path, **_stamp(e)} for e in contents.entries if e.kind == "folder"
            ],
            "symlinks": [
                {"path": e.path, "target": e.target} for e in contents.entries if e.target
            ],
            "hardlinks": [[first, *others] for first, others in further_names.items()],
        }
    left_out = [{"path": name, "reason": why} for name, why in contents.left_out]
    return {**document, "left_out": left_out, "notes": list(contents.notes)}


def _stamp(entry: ArchiveEntry) -> dict[str, object]:
    return {"mode": None if entry.mode is None else f"{entry.mode:03o}", "mtime": entry.mtime}
