"""Fetching the files that an NZB lists."""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from degenbench.kit import StrPath
from degenbench_reference.nntp import par2
from degenbench_reference.nntp.assembly import Assembly, Joined, objection
from degenbench_reference.nntp.delivery import Delivery, are_sound, deliver, folders
from degenbench_reference.nntp.download import Downloader
from degenbench_reference.nntp.exchange import Download, Exchange
from degenbench_reference.nntp.names import read_subject
from degenbench_reference.nntp.nzb import NzbFile, read_nzb
from degenbench_reference.nntp.resume import Journal, holds_parts, parts_folder
from degenbench_reference.nntp.server import Server

_VOLUME = re.compile(r"(?i)\.vol[0-9]+[+-][0-9]+\.par2")


def fetch(
    nzb: StrPath,
    servers: Mapping[str, str | Server],
    out: StrPath,
    *,
    force: bool = False,
    on_exchange: Callable[[Exchange], object] = lambda exchange: None,
    on_notice: Callable[[str], object] = lambda text: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Delivery:
    """Write the files of an NZB to the folder `out`, repaired by its PAR2 files where need be.

    `servers` maps names to URLs or to `Server`s, in order of preference. `on_notice` is told of
    a busy server, and of parts that are kept for a later call with the same `out` to resume from.
    `progress` gets the parts done, and their total.
    """
    first, volumes = _first_and_volumes(read_nzb(Path(nzb)))
    with (
        closing(Downloader(servers, on_notice)) as downloader,
        folders(out, force, [Path(nzb)]) as (folder, scratch),
        parts_folder(out, folder) as parts,
    ):
        fetcher = Fetcher(downloader, parts, on_exchange, progress)
        try:
            files = fetcher.files(first)
            if par2.check(files, scratch) or any(file.faults for file in files):
                files += fetcher.files(volumes)
                downloader.close()
                if par2.check(files, scratch):
                    par2.repair(files, scratch)
        except BaseException:
            if holds_parts(parts):
                on_notice(f"run it again to resume; the parts are kept in {parts.parent}")
            raise
        keep = fetcher.was_cut_short and holds_parts(parts) and not are_sound(files)
        faults = (f"{name}: {cause}" for name, cause in downloader.given_up().items())
        delivery = deliver(files, folder, faults, keep=keep)
        if keep:
            on_notice(f"run it again with --force to resume; the parts are kept in {parts.parent}")
        else:
            shutil.rmtree(parts)
        return delivery


def _first_and_volumes(nzb: list[NzbFile]) -> tuple[list[NzbFile], list[NzbFile]]:
    """What is always fetched, and the recovery volumes that only a repair needs."""
    # Files are told apart by their articles: different ones may share a Subject.
    listed = {frozenset(file.segments) or file.subject: file for file in nzb}.values()
    volumes = [file for file in listed if _VOLUME.search(file.subject)]
    first = [file for file in listed if not _VOLUME.search(file.subject)]
    if not first:
        return volumes, []
    if volumes and not any(".par2" in file.subject.lower() for file in first):
        # Without the index, a volume has to tell the files' names and hashes.
        first.append(min(volumes, key=lambda file: len(file.segments)))
        volumes.remove(first[-1])
    return first, volumes


@dataclass
class Fetcher:
    """Downloads files into a folder, but for the parts that an earlier run has left there."""

    downloader: Downloader
    folder: Path
    on_exchange: Callable[[Exchange], object]
    progress: Callable[[int, int], None] = lambda done, total: None
    was_cut_short: bool = False
    """True if a part is missing that a server may yet have."""
    _done: int = 0
    _total: int = 0

    def files(self, listed: Sequence[NzbFile]) -> list[Joined]:
        """Each part goes to the disk as soon as it has come. One pipeline spans the files."""
        assemblies = [self._assembly(file) for file in listed]
        places: dict[Download, tuple[Assembly, int]] = {}

        def downloads() -> Iterator[Download]:
            for file, assembly in zip(listed, assemblies, strict=True):
                held = assembly.resume()
                for number, message_ids in file.parts().items():
                    if number in held:
                        self._advance()
                    else:
                        places[download := Download(message_ids, objection)] = assembly, number
                        yield download

        self._total += sum(len(file.parts()) for file in listed)
        for download in self.downloader.each(downloads(), in_order=False):
            self._take(download, *places.pop(download))
        return [assembly.finish() for assembly in assemblies]

    def _assembly(self, file: NzbFile) -> Assembly:
        identity = ascii(sorted(set(file.segments)) or file.subject)
        path = self.folder / hashlib.sha256(identity.encode()).hexdigest()
        assembly = Assembly(path, read_subject(file.subject), Journal(path))
        for number in file.unusable - file.parts().keys():
            assembly.lose(number, "the NZB gives no Message-ID for it")
        return assembly

    def _take(self, download: Download, assembly: Assembly, number: int) -> None:
        if download.article:
            assembly.add(download.article, number)
        else:
            names = " or ".join(download.message_ids)
            assembly.lose(number, f"no good copy of {names} ({download.causes()})")
            self.was_cut_short |= download.lacks_an_answer
        for exchange in download.exchanges:
            self.on_exchange(exchange)
        self._advance()

    def _advance(self) -> None:
        self._done += 1
        self.progress(self._done, self._total)
