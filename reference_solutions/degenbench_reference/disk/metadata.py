"""Reading one inode, record or directory entry: its size, its time and its runs."""

import os
from collections.abc import Iterator
from typing import Any

import pytsk3

from degenbench_reference.disk.entry import Entry, Run
from degenbench_reference.disk.ext import DIRECT_BLOCKS, Ext
from degenbench_reference.disk.fat import DELETED, Fat
from degenbench_reference.disk.ntfs import Ntfs
from degenbench_reference.disk.volume import Volume

_FILLER, _SPARSE = pytsk3.TSK_FS_ATTR_RUN_FLAG_FILLER, pytsk3.TSK_FS_ATTR_RUN_FLAG_SPARSE
_COMPRESSION_UNIT = 16


def describe(volume: Volume, block_bytes: int, entry: Entry, file: Any) -> None:
    """Fill in `entry` from pytsk3's `file`, whose runs count in `block_bytes`."""
    meta = file.info.meta
    entry.size, entry.modified = max(meta.size, 0), meta.mtime
    entry.written = max(meta.crtime, meta.mtime)
    if isinstance(volume, Fat) and entry.parts:
        _take_stored_entry(volume, entry)
        # The chain is gone, and pytsk3 would guess at it without saying so.
        if entry.deleted:
            return
    try:
        for attribute in file:
            _take(volume, block_bytes, entry, attribute)
    except OSError:
        entry.note("its block map cannot be read")
    # One bad pointer in an indirect block makes pytsk3 withhold the direct ones too.
    if isinstance(volume, Ext) and not (entry.mapped or entry.runs):
        for index, block in enumerate(volume.direct_blocks(entry.inode)):
            if block and index * block_bytes < entry.size:
                entry.runs.append(Run(index * block_bytes, block * block_bytes, block_bytes))
                entry.mapped.add(index * block_bytes, (index + 1) * block_bytes, None)


def _take_stored_entry(volume: Fat, entry: Entry) -> None:
    stored, name = volume.entry(entry.inode), os.fsencode(entry.parts[-1])
    entry.written = stored.written
    # pytsk3 puts "_" for the letter that deletion overwrote, but "_" is a letter too.
    as_shown = b"_" + stored.short_name[1:].replace(b" ", b"")
    if stored.short_name[0] == DELETED and name.replace(b".", b"").upper() == as_shown:
        entry.note("the first letter of its name is unknown")
    if entry.deleted and 2 <= stored.first_cluster < volume.clusters + 2:
        entry.runs = [Run(0, volume.offset_of(stored.first_cluster), volume.cluster_bytes)]


def _take(volume: Volume, block_bytes: int, entry: Entry, attribute: Any) -> None:
    kind, name = int(attribute.info.type), attribute.info.name
    is_unnamed_stream = kind == pytsk3.TSK_FS_ATTR_TYPE_NTFS_DATA and not name
    if is_unnamed_stream or kind == pytsk3.TSK_FS_ATTR_TYPE_DEFAULT:
        _take_data(volume, block_bytes, entry, attribute)
        return
    runs = (run for run, special in _runs(attribute, block_bytes) if not special)
    entry.upkeep += tuple((run.at, run.at + run.size) for run in runs)
    if kind == pytsk3.TSK_FS_ATTR_TYPE_UNIX_INDIR:
        entry.direct_bytes = DIRECT_BLOCKS * block_bytes
    if name == b"WofCompressedData":
        entry.note("Windows compressed it into another stream, which is not read")
        entry.lose(0, entry.size or 0, "unmapped")


def _take_data(volume: Volume, block_bytes: int, entry: Entry, attribute: Any) -> None:
    flags = int(attribute.info.flags)
    # On NTFS, what lies beyond the initialised size reads as zeros, and only the library knows it.
    entry.needs_library = isinstance(volume, Ntfs) or bool(flags & pytsk3.TSK_FS_ATTR_RES)
    if flags & pytsk3.TSK_FS_ATTR_RES:
        entry.mapped.add(0, attribute.info.size, None)
    if flags & pytsk3.TSK_FS_ATTR_COMP:
        entry.unit = _COMPRESSION_UNIT * block_bytes
    if flags & pytsk3.TSK_FS_ATTR_ENC:
        entry.lose(0, entry.size or 0, "encrypted")
    for run, special in _runs(attribute, block_bytes):
        if not special:
            entry.runs.append(run)
        if special != _FILLER:
            entry.mapped.add(run.in_file, run.in_file + run.size, None)
    if isinstance(volume, Ext) and entry.deleted and not (entry.runs or entry.needs_library):
        # Deletion wiped the block map, which is no reason to take the file for one hole.
        entry.lose(0, entry.size or 0, "unmapped")
    elif isinstance(volume, Ext):
        # An extent tree simply leaves holes out.
        entry.mapped.add(0, entry.size or 0, None)


def _runs(attribute: Any, block_bytes: int) -> Iterator[tuple[Run, int]]:
    for run in attribute:
        place = Run(run.offset * block_bytes, run.addr * block_bytes, run.len * block_bytes)
        yield place, int(run.flags) & (_FILLER | _SPARSE)
