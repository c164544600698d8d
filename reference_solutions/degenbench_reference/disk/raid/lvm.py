"""The linear volumes of an LVM physical volume, from every version of its metadata that is left."""

import re
import struct
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from degenbench_reference.disk.entry import Run, overlaps
from degenbench_reference.disk.image import SECTOR, Image

LABEL = b"LABELONE"
NOW = 1 << 62

_RING_HEAD = struct.Struct("<I16s4x8xQQQI")
_LARGEST_RING = 16 << 20
_TEXT_START = re.compile(rb"[\w+.-]{1,128} \{\s+id = ")
_TOKEN = re.compile(r'#.*|"((?:[^"\\]|\\.)*)"|([^\s=,"#{}\[\]]+|[{}\[\]])')


class Version(NamedTuple):
    """The volume group after one change. Each logical volume goes by its id."""

    number: int
    when: int
    volumes: dict[str, list[Run]]
    names: dict[str, str]


class Tenure(NamedTuple):
    """Bytes of a volume that lay in one place of the array from `since` until `until`."""

    run: Run
    since: int
    until: int


class Logical(Image):
    """A volume as it last lay on the array. What a later one took is missing."""

    def __init__(self, array: Image, name: str, tenures: list[Tenure]) -> None:
        self.name, self.tenures, self._array = name, tenures, array
        self.ended = max(tenure.until for tenure in tenures)
        self.runs = sorted(tenure.run for tenure in tenures if tenure.until == self.ended)
        self.taken: list[Tenure] = []
        """Where other volumes lay, and when."""
        super().__init__(self.runs[-1].in_file + self.runs[-1].size)

    def mark_unread(self) -> None:
        """Fill in `missing`."""
        for run in self.runs:
            shift, end = run.in_file - run.at, run.at + run.size
            for (_, at, size), since, _ in self.taken:
                if since >= self.ended:
                    self.missing.add(max(at, run.at) + shift, min(at + size, end) + shift, "reused")
            for low, high, cause in self._array.missing.within(run.at, end):
                self.missing.add(low + shift, high + shift, cause)

    def read_present(self, offset: int, size: int) -> bytes:
        """Segment by segment."""
        pieces = (self._array.read(run.at, run.size) for run in overlaps(self.runs, offset, size))
        return b"".join(pieces).ljust(size, b"\0")


def logical_volumes(array: Image, notes: list[str]) -> list[Logical]:
    """All that the array has or had. Without LVM it is one volume itself."""
    if array.read(SECTOR, len(LABEL)) != LABEL:
        return [Logical(array, "", [Tenure(Run(0, 0, array.size), 0, NOW)])]
    versions = sorted(_versions(array), key=lambda version: version.number)
    tenures: dict[str, list[Tenure]] = {}
    for version, following in zip(versions, [*versions[1:], None], strict=False):
        until = following.when if following else NOW
        for identity, runs in version.volumes.items():
            # The oldest version that is left does not tell since when its volumes were there.
            since = version.when if version is not versions[0] else 0
            tenures.setdefault(identity, []).extend(Tenure(run, since, until) for run in runs)
    names = {identity: name for version in versions for identity, name in version.names.items()}
    volumes = [Logical(array, names[key], own) for key, own in tenures.items() if own]
    unread = (name for key, name in names.items() if key not in tenures)
    notes += (f"the logical volume {name} is not linear on this array alone" for name in unread)
    for volume in volumes:
        volume.taken = [each for other in volumes if other is not volume for each in other.tenures]
    return volumes


def _versions(array: Image) -> Iterator[Version]:
    label = array.read(SECTOR, SECTOR)
    # After the id and the size come two lists of areas, each ending in zeros: data, then metadata.
    starts = [start for start, _ in struct.iter_unpack("<QQ", label[72:232])]
    if 0 not in starts[:-1] or not (at := starts[starts.index(0) + 1]):
        return
    head = array.read(at, SECTOR)
    checksum, _, size, current, length, of_text = _RING_HEAD.unpack_from(head)
    if checksum != _checksum(head[4:]) or not SECTOR <= current < size <= _LARGEST_RING:
        return
    before_the_turn = min(length, size - current)
    text = array.read(at + current, before_the_turn)
    if of_text != _checksum(text + array.read(at + SECTOR, min(length - before_the_turn, size))):
        return
    ring = array.read(at + SECTOR, size - SECTOR) * 2
    for start in range(0, size - SECTOR, SECTOR):
        if _TEXT_START.match(ring, start) and (
            version := _version(ring[start : ring.find(0, start)], label[32:64])
        ):
            yield version


@lru_cache(256)
def _version(text: bytes, own_id: bytes) -> Version | None:
    """None if a newer text has overwritten part of it."""
    tokens = (m[1] if m[1] is not None else m[2] for m in _TOKEN.finditer(text.decode("latin-1")))
    try:
        top = _section(token for token in tokens if token is not None)
        group = next(iter(top.values()))
        version = Version(int(group["seqno"]), int(top["creation_time"]), {}, {})
        size = int(group["extent_size"]) * SECTOR
        own, start = next(
            (name, int(each["pe_start"]) * SECTOR)
            for name, each in group["physical_volumes"].items()
            if each["id"].replace("-", "").encode() == own_id
        )
        for name, volume in group.get("logical_volumes", {}).items():
            segments = [each for each in volume.values() if isinstance(each, dict)]
            version.names[volume["id"]] = name
            if all(each.get("stripes", [])[::2] == [own] for each in segments):
                version.volumes[volume["id"]] = [
                    Run(
                        int(each["start_extent"]) * size,
                        start + int(each["stripes"][1]) * size,
                        int(each["extent_count"]) * size,
                    )
                    for each in segments
                ]
    except (LookupError, ValueError, TypeError, AttributeError, StopIteration, RecursionError):
        return None
    return version


def _section(tokens: Iterator[str]) -> dict[str, Any]:
    section: dict[str, Any] = {}
    while (name := next(tokens, "}")) != "}":
        value = next(tokens)
        if value == "{":
            section[name] = _section(tokens)
        else:
            section[name] = list(iter(tokens.__next__, "]")) if value == "[" else value
    return section


def _checksum(data: bytes) -> int:
    """CRC-32 from LVM's own start value, and not inverted."""
    return ~zlib.crc32(data, ~0xF597A6CF & 0xFFFFFFFF) & 0xFFFFFFFF
