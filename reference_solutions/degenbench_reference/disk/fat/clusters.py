"""What FAT and exFAT share: numbered clusters, and a table that chains them."""

import struct
from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache

from degenbench_reference.disk.entry import Run
from degenbench_reference.disk.image import Image
from degenbench_reference.disk.spans import Spans
from degenbench_reference.disk.volume import Volume

FIRST_CLUSTER = 2
ENTRY_BYTES = 32

_LINKS_A_PAGE = 1024


class Clustered(Volume):
    """A volume whose table lies at `_fat` with `_bits` to a link, and its clusters at `_data`."""

    cluster_bytes: int
    clusters: int
    root_cluster: int
    _fat: int
    _bits: int
    _data: int

    def __init__(self, image: Image, start: int, size: int, name: str) -> None:
        super().__init__(image, start, size, name)
        self._page = lru_cache(64)(self._read_page)

    def has_cluster(self, cluster: int) -> bool:
        """Whether a number is that of a cluster, and no mark such as that of a chain's end."""
        return FIRST_CLUSTER <= cluster < FIRST_CLUSTER + self.clusters

    def offset_of(self, cluster: int) -> int:
        """Where a cluster begins."""
        return self._data + (cluster - FIRST_CLUSTER) * self.cluster_bytes

    def cluster_at(self, offset: int) -> int:
        """The cluster that holds a byte."""
        return (offset - self._data) // self.cluster_bytes + FIRST_CLUSTER

    def link(self, cluster: int) -> int:
        """A cluster's entry in the table."""
        page, index = divmod(cluster, _LINKS_A_PAGE)
        return self._page(page)[index]

    def chain(self, cluster: int) -> list[Run]:
        """The runs that the table leads through, up to its end, a break or a loop."""
        runs, done, seen = list[Run](), 0, Spans[None]()
        while self.has_cluster(cluster):
            first, end = cluster, cluster + 1
            while (cluster := self.link(end - 1)) == end and self.has_cluster(end):
                end += 1
            if repeat := next(seen.within(first, end), None):
                end, cluster = repeat[0], 0
            if first < end:
                seen.add(first, end, None)
                runs.append(Run(done, self.offset_of(first), (end - first) * self.cluster_bytes))
                done += runs[-1].size
        return runs

    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Bad clusters and chains without a name count too."""
        last = min(self.cluster_at(end - 1), FIRST_CLUSTER + self.clusters - 1)
        for cluster in range(max(self.cluster_at(start), FIRST_CLUSTER), last + 1):
            if self.is_used(cluster):
                yield self.offset_of(cluster), self.offset_of(cluster + 1)

    @abstractmethod
    def is_used(self, cluster: int) -> bool:
        """Whether the volume counts a cluster as taken."""

    @abstractmethod
    def count_used(self) -> int:
        """How many clusters files and folders hold, by the volume's own account."""

    def _pages(self) -> Iterator[list[int]]:
        """The links of all clusters."""
        end = FIRST_CLUSTER + self.clusters
        stored = min(end, (self.image.size - self.start) * 8 // self._bits)
        for first in range(0, stored, _LINKS_A_PAGE):
            yield self._page(first // _LINKS_A_PAGE)[0 if first else FIRST_CLUSTER : end - first]

    def _read_page(self, page: int) -> list[int]:
        size = _LINKS_A_PAGE * self._bits // 8
        stored = self.read(self._fat + page * size, size)
        if self._bits == 12:
            pairs = (int.from_bytes(stored[at : at + 3], "little") for at in range(0, size, 3))
            return [link for pair in pairs for link in (pair & 0xFFF, pair >> 12)]
        links = struct.unpack(f"<{_LINKS_A_PAGE}{'H' if self._bits == 16 else 'I'}", stored)
        return [link & 0x0FFFFFFF for link in links] if self.name == "fat32" else list(links)
