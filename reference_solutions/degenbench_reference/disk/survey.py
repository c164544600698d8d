"""Listing every name on a volume, live or deleted, with the runs that its metadata gives."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

import pytsk3

from degenbench_reference.disk.entry import Entry, Run
from degenbench_reference.disk.ext import Ext
from degenbench_reference.disk.fat import Fat
from degenbench_reference.disk.ntfs import FIRST_USER_RECORD, Ntfs
from degenbench_reference.disk.volume import Volume

MOST_DEPTH = 90

_DATA_TYPES = (pytsk3.TSK_FS_ATTR_TYPE_DEFAULT, pytsk3.TSK_FS_ATTR_TYPE_NTFS_DATA)
_NOT_DATA = pytsk3.TSK_FS_ATTR_RUN_FLAG_FILLER | pytsk3.TSK_FS_ATTR_RUN_FLAG_SPARSE
_COMPRESSION_UNIT = 16
_DIRECT_BLOCKS = 12
_FAT_LABEL = " (Volume Label Entry)"


class Survey:
    """The regular files of a volume in `files`, and all other owners of clusters in `others`."""

    def __init__(self, volume: Volume, opened: Any) -> None:
        self._volume, self._opened = volume, opened
        self._block_bytes: int = opened.info.block_size
        self.files: list[Entry] = []
        self.others: list[Entry] = []
        root = Entry((), opened.info.root_inum, deleted=False)
        self._describe(root, opened.open_meta(root.inode))
        self.others.append(root)
        self._folders, self._listed = deque([root]), set[int]()
        # Live folders first, so that a stale name cannot lead to one before its own does.
        while self._folders:
            self._list(self._folders.popleft())
        named = {file.parts for file in self.files if file.size is not None}
        bare = {file.parts: file for file in self.files if file.parts not in named}
        self.files = [*(file for file in self.files if file.size is not None), *bare.values()]

    def _list(self, folder: Entry) -> None:
        if folder.inode in self._listed:
            return
        self._listed.add(folder.inode)
        if reason := self._why_not_listed(folder):
            self._volume.notes.append(f"the folder /{folder.path} {reason}")
            return
        start, missing = self._volume.start, self._volume.image.missing
        if any(any(missing.within(start + low, start + high)) for low, high in folder.places()):
            self._volume.notes.append(f"part of the folder /{folder.path} is unreadable")
        try:
            for item in self._opened.open_dir(inode=folder.inode):
                self._add(folder, item)
        except OSError:
            self._volume.notes.append(f"the folder /{folder.path} cannot be listed")

    def _why_not_listed(self, folder: Entry) -> str:
        if len(folder.parts) > MOST_DEPTH:
            return f"is more than {MOST_DEPTH} levels deep, and was left out"
        if folder.deleted and any(any(self._volume.in_use(*place)) for place in folder.places()):
            return "was deleted, and its list of names has been overwritten"
        return ""

    def _add(self, folder: Entry, item: Any) -> None:
        name, meta = item.info.name, item.info.meta
        text = os.fsdecode(name.name)
        if text in (".", "..") or text.endswith(_FAT_LABEL):
            return
        deleted = folder.deleted or bool(int(name.flags) & pytsk3.TSK_FS_NAME_FLAG_UNALLOC)
        entry = Entry((*folder.parts, text), name.meta_addr, deleted)
        kind = int(meta.type) if meta else pytsk3.TSK_FS_META_TYPE_UNDEF
        if kind == pytsk3.TSK_FS_META_TYPE_VIRT_DIR:
            # On FAT, the search for orphans takes any free sector that looks the part for a folder.
            if not isinstance(self._volume, Fat):
                entry.deleted = True
                self._folders.append(entry)
        elif reason := self._why_bare(entry, meta):
            self._add_bare(entry, int(name.type), reason)
        elif kind != pytsk3.TSK_FS_META_TYPE_VIRT:
            self._describe(entry, item)
            is_file = kind == pytsk3.TSK_FS_META_TYPE_REG and not self._is_internal(entry)
            (self.files if is_file else self.others).append(entry)
            if kind == pytsk3.TSK_FS_META_TYPE_DIR:
                (self._folders.append if deleted else self._folders.appendleft)(entry)

    def _why_bare(self, entry: Entry, meta: Any) -> str:
        """Why a name no longer leads to its own metadata, if it does not."""
        if not meta or int(meta.type) == pytsk3.TSK_FS_META_TYPE_UNDEF:
            return "its metadata is gone"
        if not entry.deleted or isinstance(self._volume, Fat):
            return ""
        if int(meta.flags) & pytsk3.TSK_FS_META_FLAG_ALLOC:
            return "its inode belongs to a live file: it was renamed, or deleted and replaced"
        if isinstance(self._volume, Ext) and not meta.size:
            return "it was empty, or its size and block map were wiped when it was deleted"
        return ""

    def _add_bare(self, entry: Entry, name_type: int, reason: str) -> None:
        if self._is_internal(entry) or (not entry.inode and entry.parts[0] == "$OrphanFiles"):
            return
        if name_type == pytsk3.TSK_FS_NAME_TYPE_DIR:
            if not entry.deleted:
                self._volume.notes.append(f"the folder /{entry.path} cannot be listed")
        elif name_type in (pytsk3.TSK_FS_NAME_TYPE_REG, pytsk3.TSK_FS_NAME_TYPE_UNDEF):
            entry.note(reason)
            self.files.append(entry)

    def _is_internal(self, entry: Entry) -> bool:
        if not isinstance(self._volume, Ntfs):
            return False
        is_reserved = entry.inode < FIRST_USER_RECORD and entry.parts[-1].startswith(
            ("$", "Orphan")
        )
        return is_reserved or entry.parts[0] == "$Extend"

    def _describe(self, entry: Entry, item: Any) -> None:
        meta, volume = item.info.meta, self._volume
        entry.size, entry.modified = max(meta.size, 0), meta.mtime
        entry.written = max(meta.crtime, meta.mtime)
        if isinstance(volume, Fat) and entry.parts:
            stored = volume.entry(entry.inode)
            entry.written = stored.written
            if stored.short_name[0] == 0xE5 and _is_short_name(entry.parts[-1], stored.short_name):
                entry.note("the first letter of its name is unknown")
            if entry.deleted:
                # The chain is gone, and pytsk3 would guess at it without saying so.
                if 2 <= stored.first_cluster < volume.clusters + 2:
                    at = volume.offset_of(stored.first_cluster)
                    entry.runs = [Run(0, at, volume.cluster_bytes)]
                return
        try:
            for attribute in item:
                self._take(entry, attribute)
        except OSError:
            entry.note("its block map cannot be read")

    def _take(self, entry: Entry, attribute: Any) -> None:
        info, flags = attribute.info, int(attribute.info.flags)
        is_data = int(info.type) in _DATA_TYPES and info.name in (None, b"", b"$Data")
        if not is_data:
            entry.upkeep += tuple((r.at, r.at + r.size) for r, f in self._runs(attribute) if not f)
            if int(info.type) == pytsk3.TSK_FS_ATTR_TYPE_UNIX_INDIR:
                entry.direct_bytes = _DIRECT_BLOCKS * self._block_bytes
            if info.name == b"WofCompressedData":
                entry.note("Windows compressed it into another stream, which is not read")
                entry.lose(0, entry.size or 0, "unmapped")
            return
        entry.needs_library = isinstance(self._volume, Ntfs) or bool(flags & pytsk3.TSK_FS_ATTR_RES)
        if flags & pytsk3.TSK_FS_ATTR_RES:
            entry.mapped.add(0, info.size, None)
        if flags & pytsk3.TSK_FS_ATTR_COMP:
            entry.unit = _COMPRESSION_UNIT * self._block_bytes
        if flags & pytsk3.TSK_FS_ATTR_ENC:
            entry.lose(0, entry.size or 0, "encrypted")
        for run, special in self._runs(attribute):
            if not special:
                entry.runs.append(run)
            if special != pytsk3.TSK_FS_ATTR_RUN_FLAG_FILLER:
                entry.mapped.add(run.in_file, run.in_file + run.size, None)
        # An extent tree simply leaves holes out.
        if isinstance(self._volume, Ext) and (entry.runs or not entry.deleted):
            entry.mapped.add(0, entry.size or 0, None)

    def _runs(self, attribute: Any) -> Iterator[tuple[Run, int]]:
        size = self._block_bytes
        for run in attribute:
            yield (
                Run(run.offset * size, run.addr * size, run.len * size),
                int(run.flags) & _NOT_DATA,
            )


def _is_short_name(name: str, stored: bytes) -> bool:
    """Whether the library made `name` from the 8.3 entry, with "_" for the letter that is lost."""
    rest = os.fsencode(name[1:]).replace(b".", b"").upper()
    return name.startswith("_") and rest == stored[1:].replace(b" ", b"")
