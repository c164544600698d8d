"""Fetching the files that an NZB lists."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from degenbench.kit import StrPath
from degenbench_reference.nntp import par2
from degenbench_reference.nntp.assembly import Assembly, Joined, objection
from degenbench_reference.nntp.delivery import Delivery, deliver, folders
from degenbench_reference.nntp.download import Downloader
from degenbench_reference.nntp.exchange import Download, Exchange
from degenbench_reference.nntp.names import read_subject
from degenbench_reference.nntp.nzb import NzbFile, read_nzb
from degenbench_reference.nntp.server import Server

_VOLUME = re.compile(r"(?i)\.vol[0-9]+[+-][0-9]+\.par2")


def fetch(
    nzb: StrPath,
    servers: Mapping[str, str | Server],
    out: StrPath,
    *,
    force: bool = False,
    on_exchange: Callable[[Exchange], object] = lambda exchange: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Delivery:
    """Write the files of an NZB to the folder `out`, repaired by its PAR2 files where need be.

    `servers` maps names to URLs or to `Server`s, in order of preference. `progress` gets the
    parts done, and their total.
    """
    # Files are told apart by their articles: different ones may share a Subject.
    listed = list({frozenset(f.segments) or f.subject: f for f in read_nzb(Path(nzb))}.values())
    volumes = [file for file in listed if _VOLUME.search(file.subject)]
    first = [file for file in listed if not _VOLUME.search(file.subject)]
    if not first:
        first, volumes = volumes, []
    done, total = 0, sum(len(file.parts()) for file in first)

    def note(download: Download) -> None:
        nonlocal done
        done += 1
        for exchange in download.exchanges:
            on_exchange(exchange)
        progress(done, total)

    with (
        closing(Downloader(servers)) as downloader,
        folders(out, force, [Path(nzb)]) as (folder, scratch),
    ):
        files = list(download_files(downloader, first, scratch / "file", note))
        if par2.check(files) or any(file.faults for file in files):
            total += sum(len(file.parts()) for file in volumes)
            files += download_files(downloader, volumes, scratch / "volume", note)
            downloader.close()
            if par2.check(files):
                par2.repair(files, scratch)
        faults = (f"{name}: {cause}" for name, cause in downloader.given_up().items())
        return deliver(files, folder, faults)


def download_files(
    downloader: Downloader,
    listed: Sequence[NzbFile],
    prefix: Path,
    note: Callable[[Download], object],
) -> Iterator[Joined]:
    """Each file in its turn, under a name that begins with `prefix`. One pipeline spans them."""
    downloads = downloader.each(
        Download(message_ids, objection) for file in listed for message_ids in file.parts().values()
    )
    for index, file in enumerate(listed):
        assembly = Assembly(Path(f"{prefix}-{index}"), read_subject(file.subject))
        for number, download in zip(file.parts(), downloads, strict=False):
            note(download)
            if download.article:
                assembly.add(download.article, number)
            else:
                names = " or ".join(download.message_ids)
                assembly.lose(number, f"no good copy of {names} ({download.causes()})")
        yield assembly.finish()
