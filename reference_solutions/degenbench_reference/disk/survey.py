"""Listing every name on a volume, live or deleted, with the runs that its metadata gives."""

import os
from collections import deque
from contextlib import suppress
from typing import Any

import pytsk3

from degenbench_reference.disk.entry import Entry
from degenbench_reference.disk.ext import Ext
from degenbench_reference.disk.fat import Fat
from degenbench_reference.disk.metadata import describe
from degenbench_reference.disk.ntfs import FIRST_USER_RECORD, Ntfs
from degenbench_reference.disk.volume import Volume

_MOST_DEPTH = 90
_FAT_LABEL = " (Volume Label Entry)"


class Survey:
    """The regular files of a volume in `files`, and all other owners of clusters in `others`."""

    def __init__(self, volume: Volume, opened: Any) -> None:
        self._volume, self._opened = volume, opened
        self._block_bytes: int = opened.info.block_size
        self.files: list[Entry] = []
        self.others: list[Entry] = []
        root = Entry((), opened.info.root_inum, deleted=False)
        describe(volume, self._block_bytes, root, opened.open_meta(root.inode))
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
            self._volume.lose_names(f"the folder /{folder.path} {reason}")
            return
        start, missing = self._volume.start, self._volume.image.missing
        if any(any(missing.within(start + low, start + high)) for low, high in folder.places()):
            self._volume.lose_names(f"part of the folder /{folder.path} is unreadable")
        try:
            for item in self._opened.open_dir(inode=folder.inode):
                self._add(folder, item)
        except OSError:
            self._volume.lose_names(f"the folder /{folder.path} cannot be listed")

    def _why_not_listed(self, folder: Entry) -> str:
        if len(folder.parts) > _MOST_DEPTH:
            return f"is more than {_MOST_DEPTH} levels deep, and was left out"
        # On NTFS each record names its folder, so the folder's own list is not needed.
        needs_its_list = folder.deleted and not isinstance(self._volume, Ntfs)
        if needs_its_list and any(any(self._volume.in_use(*place)) for place in folder.places()):
            return "was deleted, and its list of names has been overwritten"
        return ""

    def _add(self, folder: Entry, item: Any) -> None:
        name = item.info.name
        text = os.fsdecode(name.name)
        if text in (".", "..") or text.endswith(_FAT_LABEL):
            return
        file = item if item.info.meta else self._freed_record(name)
        meta = file.info.meta if file else None
        # pytsk3 calls a name live even in an index block that NTFS has freed; the record knows.
        is_freed = file is not None and file is not item
        is_unlinked = bool(int(name.flags) & pytsk3.TSK_FS_NAME_FLAG_UNALLOC)
        deleted = folder.deleted or is_unlinked or is_freed
        entry = Entry((*folder.parts, text), name.meta_addr, deleted)
        kind = int(meta.type) if meta else pytsk3.TSK_FS_META_TYPE_UNDEF
        if kind == pytsk3.TSK_FS_META_TYPE_VIRT_DIR:
            # On FAT, the search for orphans takes any free sector that looks the part for a folder.
            if not isinstance(self._volume, Fat):
                entry.deleted = True
                self._folders.append(entry)
        elif reason := self._why_bare(entry, meta):
            # The list of a deleted NTFS folder may be another folder's by now.
            if not (folder.deleted and isinstance(self._volume, Ntfs)):
                self._add_bare(entry, int(name.type), reason)
        elif kind != pytsk3.TSK_FS_META_TYPE_VIRT:
            describe(self._volume, self._block_bytes, entry, file)
            is_file = kind == pytsk3.TSK_FS_META_TYPE_REG and not self._is_internal(entry)
            (self.files if is_file else self.others).append(entry)
            if kind == pytsk3.TSK_FS_META_TYPE_DIR:
                (self._folders.append if deleted else self._folders.appendleft)(entry)

    def _freed_record(self, name: Any) -> Any:
        """NTFS counts a record's sequence number up when it frees it, so pytsk3 sees a stranger."""
        if isinstance(self._volume, Ntfs):
            with suppress(OSError):
                file = self._opened.open_meta(name.meta_addr)
                if file.info.meta.seq == name.meta_seq + 1:
                    return file
        return None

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
        if self._is_internal(entry) or entry.parts[0] == "$OrphanFiles":
            return
        if name_type == pytsk3.TSK_FS_NAME_TYPE_DIR:
            if not entry.deleted:
                self._volume.lose_names(f"the folder /{entry.path} cannot be listed")
        elif name_type in (pytsk3.TSK_FS_NAME_TYPE_REG, pytsk3.TSK_FS_NAME_TYPE_UNDEF):
            entry.note(reason)
            self.files.append(entry)

    def _is_internal(self, entry: Entry) -> bool:
        if not isinstance(self._volume, Ntfs):
            return False
        is_reserved = entry.inode < FIRST_USER_RECORD and entry.parts[0].startswith("$")
        return is_reserved or entry.parts[0] == "$Extend"
