"""Joining the volumes of a split TAR whose order is lost, with or without a parity volume.

A TAR has no checksum of its data. The evidence is its headers, its padding, the CRCs of the gzip
files in it, and the parity. Unless that leaves exactly one TAR, nothing is chosen.
"""

import math
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from itertools import product
from operator import xor

from degenbench import FormatError, UsageError
from degenbench_reference.archive.recovery.recovered import Recovered

_BLOCK = 512
_MOST_VOLUMES = 200
_MOST_CHOICES = 256
_MOST_JOINED_BYTES = 8 << 30
_MOST_TRIES = 100_000
_REBUILT = "(rebuilt from parity)"


def join_volumes(volumes: Mapping[str, bytes]) -> Recovered:
    """`volumes` are by name. One may be missing, and some may also be there from another run."""
    if not 1 <= len(volumes) <= _MOST_VOLUMES:
        raise UsageError(f"expected 1 to {_MOST_VOLUMES} volumes, not {len(volumes):,}")
    size = max(map(len, volumes.values()))
    rivals = _rivals(volumes)
    if math.prod(map(len, rivals)) > _MOST_CHOICES:
        raise UsageError(f"rival volumes are limited to {_MOST_CHOICES} combinations")
    search = _Search()
    found: dict[bytes, list[str]] = {}
    for names in product(*rivals):
        pool = {name: volumes[name] for name in names}
        rest = reduce(xor, (int.from_bytes(volume, "little") for volume in pool.values()))
        if rest:
            pool[_REBUILT] = rest.to_bytes(size, "little")
        for tar, order in search.joins(b"", 0, pool):
            found.setdefault(tar, order)
            if len(found) > 1:
                raise FormatError("the volumes fit in several ways, and no checksum decides", 0)
    if not found:
        raise FormatError("the volumes make no whole TAR: some are missing or damaged", 0)
    ((tar, order),) = found.items()
    return Recovered(tar, notes=(f"volumes joined: {', '.join(order)}",))


def _rivals(volumes: Mapping[str, bytes]) -> list[list[str]]:
    """Volumes that have the same members in the same places stand for each other."""
    groups: dict[object, list[str]] = defaultdict(list)
    for name, data in volumes.items():
        starts = (at for at in range(0, len(data), _BLOCK) if data.startswith(b"ustar", at + 257))
        members = tuple((at, info.name) for at in starts if (info := _header(data, at)))
        groups[members or name].append(name)
    return list(groups.values())


def _header(data: bytes, at: int) -> tarfile.TarInfo | None:
    with suppress(tarfile.HeaderError):
        info = tarfile.TarInfo.frombuf(data[at : at + _BLOCK], "utf-8", "surrogateescape")
        return info if info.size >= 0 else None
    return None


class _Search:
    def __init__(self) -> None:
        self._bytes = self._tries = 0

    def joins(
        self, tar: bytes, at: int, pool: Mapping[str, bytes]
    ) -> Iterator[tuple[bytes, list[str]]]:
        """Each way to complete a TAR that is sound up to `at`. The parity is left over."""
        if len(pool) == 1:
            if len(tar) >= at + _BLOCK and not any(tar[at:]):
                yield tar, []
            return
        for name, volume in pool.items():
            self._bytes += len(longer := tar + volume)
            self._tries += 1
            if self._bytes > _MOST_JOINED_BYTES or self._tries > _MOST_TRIES:
                raise UsageError("the volumes have too many orders to try")
            if (reached := _sound_up_to(longer, at)) is not None:
                others = {other: data for other, data in pool.items() if other != name}
                for whole, order in self.joins(longer, reached, others):
                    yield whole, [name, *order]


def _sound_up_to(tar: bytes, at: int) -> int | None:
    """Where the first member starts that is not yet whole, or None if one is wrong."""
    while len(tar) >= at + _BLOCK and any(tar[at : at + _BLOCK]):
        if (info := _header(tar, at)) is None:
            return None
        end = at + _BLOCK + info.size
        if (following := end + -end % _BLOCK) > len(tar):
            break
        if any(tar[end:following]) or _is_bad_gzip(tar[at + _BLOCK : end]):
            return None
        at = following
    return at


def _is_bad_gzip(data: bytes) -> bool:
    if not data.startswith(b"\x1f\x8b\x08"):
        return False
    unpacker = zlib.decompressobj(31)
    with suppress(zlib.error):
        # In small steps, since a byte may unpack to a thousand.
        for at in range(0, len(data), 1 << 14):
            unpacker.decompress(data[at : at + (1 << 14)])
    return not unpacker.eof
