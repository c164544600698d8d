"""Listing an NTFS volume. Each record names its own folder, so no index needs to be sound."""

import struct
from collections.abc import Iterator
from itertools import chain

from degenbench_reference.disk.entry import ORPHANS, Entry
from degenbench_reference.disk.ntfs import records
from degenbench_reference.disk.ntfs.records import Name, Record, Reference
from degenbench_reference.disk.ntfs.volume import Ntfs
from degenbench_reference.disk.volume import MOST_DEPTH

_ROOT, _BITMAP, _FIRST_USER_RECORD = 5, 6, 24
_SECONDS_BEFORE_1970 = 11_644_473_600
_IS_A_LINK = 0x20000000
_INDEX_BLOCK = 4096
_LARGEST_INDEX = 256 << 20
_REFERENCE_BEFORE_NAME = 16


def list_ntfs(volume: Ntfs) -> list[Entry]:
    """Every name of every record, and the names in indexes whose records are gone."""
    found = _whole_records(volume)
    if _BITMAP in found:
        volume.bitmap = sorted(r for each in found[_BITMAP].all_of(records.DATA) for r in each.runs)
    entries, paths = list[Entry](), _Paths(found)
    for number, record in found.items():
        places = [(*paths.of(name.parent), name.text) for name in record.names()]
        for parts in places or [(ORPHANS, f"OrphanFile-{number}")]:
            entry = _entry(parts, number, record)
            is_system = number < _FIRST_USER_RECORD or parts[0] == "$Extend"
            entry.is_file &= not is_system and bool(places or entry.size)
            entries.append(entry)
    named = {entry.parts for entry in entries}
    for number, record in found.items():
        if record.is_folder and record.is_in_use:
            folder = paths.of(Reference(number, record.sequence))
            for name, reference in _indexed(volume, number, record):
                target, parts = found.get(reference.number), (*folder, name.text)
                is_known = target and target.answers_to(reference)
                if is_known or parts in named or parts[0].startswith("$"):
                    continue
                entry = Entry(
                    parts, reference.number, target is not None, is_file=not name.is_folder
                )
                entry.note("its record went to another file" if target else "its metadata is gone")
                entries.append(entry)
    return entries


def _whole_records(volume: Ntfs) -> dict[int, Record]:
    """The base records, each with the attributes of its extensions."""
    found = dict(volume.records())
    for number, record in list(found.items()):
        if record.base:
            del found[number]
            base = found.get(record.base.number)
            if base and base.answers_to(record.base) and base.is_in_use == record.is_in_use:
                base.attributes += record.attributes
    return found


class _Paths:
    """The path of each folder. One whose own folder is gone lies among the orphans."""

    def __init__(self, found: dict[int, Record]) -> None:
        self._found = found
        self._known: dict[int, tuple[str, ...]] = {_ROOT: ()}

    def of(self, folder: Reference) -> tuple[str, ...]:
        climbed: dict[int, str] = {}
        parts: tuple[str, ...] = (ORPHANS,)
        while folder.number not in climbed:
            record = self._found.get(folder.number)
            is_there = record and record.is_folder and record.answers_to(folder)
            if folder.number == _ROOT or (is_there and folder.number in self._known):
                parts = self._known[folder.number]
                break
            if not (record and is_there and (names := record.names())):
                break
            climbed[folder.number], folder = names[0].text, names[0].parent
        for number, name in reversed(climbed.items()):
            parts = self._known[number] = (
                (*parts, name) if len(parts) < MOST_DEPTH else (ORPHANS, name)
            )
        return parts


def _entry(parts: tuple[str, ...], number: int, record: Record) -> Entry:
    entry = Entry(parts, number, deleted=not record.is_in_use, is_file=not record.is_folder)
    times = struct.unpack_from("<QQ", record.value_of(records.TIMES).ljust(16, b"\0"))
    entry.written, entry.modified = max(times), times[1] // 10**7 - _SECONDS_BEFORE_1970
    data = record.all_of(records.DATA)
    others = (each for each in record.attributes if each.kind != records.DATA or each.name)
    entry.upkeep = tuple((run.at, run.at + run.size) for each in others for run in each.runs)
    has_filter = bool(record.all_of(records.REPARSE_POINT))
    entry.is_file &= (
        not int.from_bytes(record.value_of(records.REPARSE_POINT)[:4], "little") & _IS_A_LINK
    )
    for piece in data:
        # Only the first piece of a stream describes the whole.
        if not piece.covers[0]:
            entry.size, entry.initialised = piece.size, piece.initialised
            entry.resident, entry.unit = piece.value, piece.unit
        for start, end, _ in entry.mapped.within(*piece.covers):
            entry.guessed.add(start, end, None)
        entry.runs += piece.runs
        # Behind a reparse point, a hole stands for data that a driver would fetch.
        stretches = [(run.in_file, run.in_file + run.size) for run in piece.runs]
        for stretch in stretches if has_filter and piece.value is None else [piece.covers]:
            entry.mapped.add(*stretch, None)
    entry.runs.sort()
    if record.is_folder:
        entry.size = sum(end - start for start, end in entry.upkeep)
    elif entry.size is None:
        entry.note("the record that held its size and runs is gone")
    elif any(piece.is_encrypted for piece in data):
        entry.lose(0, entry.size, "encrypted")
    elif has_filter and any(entry.mapped.gaps(0, entry.size)):
        entry.note("Windows keeps its data elsewhere: compacted, deduplicated or in the cloud")
    return entry


def _indexed(volume: Ntfs, number: int, folder: Record) -> Iterator[tuple[Name, Reference]]:
    """The names in a folder's index, stale ones too. Each begins with a reference to the folder."""
    runs = sorted(run for each in folder.all_of(records.INDEX_BLOCKS, "$I30") for run in each.runs)
    starts = range(0, min(sum(run.size for run in runs), _LARGEST_INDEX), _INDEX_BLOCK)
    stored = (volume.read_runs(runs, at, _INDEX_BLOCK) for at in starts)
    blocks = (records.fixed_up(block) for block in stored if block.startswith(b"INDX"))
    own = (number | folder.sequence << 48).to_bytes(8, "little")
    for block in chain([folder.value_of(records.INDEX_ROOT)], blocks):
        at = _REFERENCE_BEFORE_NAME - 1
        while (at := block.find(own, at + 1)) >= 0:
            if not at % 8 and (name := records.read_name(block, at)) and not name.is_alias:
                (reference,) = struct.unpack_from("<Q", block, at - _REFERENCE_BEFORE_NAME)
                yield name, Reference.of(reference)
