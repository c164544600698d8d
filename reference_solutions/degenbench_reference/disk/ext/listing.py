"""Listing an ext volume: its folders, the inodes that no name leads to, and the journal."""

from collections import deque
from collections.abc import Iterator

from degenbench_reference.disk.entry import ORPHANS, Entry, overlaps
from degenbench_reference.disk.ext.folders import FILE, FOLDER, UNKNOWN, inline_names, names_in
from degenbench_reference.disk.ext.history import History
from degenbench_reference.disk.ext.inodes import BlockMap, Inode, describe
from degenbench_reference.disk.ext.journal import Journal
from degenbench_reference.disk.ext.volume import ROOT, Ext

_LARGEST_FOLDER = 2 << 30


def list_ext(volume: Ext) -> list[Entry]:
    """Every name, live or deleted, and every file that has lost its name."""
    journal = Journal(volume) if volume.journal_inode else None
    if journal and not journal.is_readable:
        volume.lose_names("the journal is unreadable, and with it any deleted file")
    if journal and (due := journal.due()):
        volume.replay({block: journal.read(copy) for block, copy in due.items()})
    walk = _Walk(volume)
    entries = walk.entries
    if journal:
        entries += list(History(volume, journal).deleted(entries))
    found = {entry.inode & 0xFFFFFFFF for entry in entries if entry.is_file}
    if wiped := len(walk.wiped - found):
        volume.lose_names(f"{wiped:,} deleted files have left neither a name nor a block map")
    return entries


class _Walk:
    """Fills `entries`, and `wiped` with the inodes that only show that a file was deleted."""

    def __init__(self, volume: Ext) -> None:
        self._volume = volume
        self.entries: list[Entry] = []
        self.wiped: set[int] = set()
        self._folders, self._listed = deque[Entry](), set[int]()
        self._add(Entry((), ROOT, deleted=False), FOLDER)
        self._list_all()
        self._adopt_nameless()

    def _list_all(self) -> None:
        while self._folders:
            folder = self._folders.popleft()
            if folder.inode in self._listed or not self._volume.may_list(folder):
                continue
            self._listed.add(folder.inode)
            for block in self._blocks(folder):
                for name in names_in(block, self._volume.inodes):
                    deleted = folder.deleted or name.is_deleted
                    self._add(Entry((*folder.parts, name.text), name.inode, deleted), name.kind)

    def _blocks(self, folder: Entry) -> Iterator[bytes]:
        if folder.resident is not None:
            yield inline_names(folder.resident)
        step = self._volume.block_bytes
        for run in overlaps(folder.runs, 0, min(folder.size or 0, _LARGEST_FOLDER)):
            yield from (
                self._volume.read(at, step) for at in range(run.at, run.at + run.size, step)
            )

    def _adopt_nameless(self) -> None:
        """Where a folder is damaged or gone, the inodes of its files still show."""
        known = {entry.inode for entry in self.entries if entry.size is not None}
        nameless = [number for number in self._volume.written_inodes() if number not in known]
        orphans = 0
        # Folders first, as they may name the others.
        for wants_folder in (True, False):
            for number in nameless:
                inode = Inode(self._volume.inode(number))
                if number in known or not (inode.is_folder if wants_folder else inode.is_file):
                    continue
                if inode.deleted and not inode.size:
                    self.wiped |= {number} if inode.is_file else set()
                    continue
                before = len(self.entries)
                entry = Entry((ORPHANS, f"OrphanFile-{number}"), number, deleted=not inode.links)
                orphans += not entry.deleted
                self._add(entry, UNKNOWN)
                self._list_all()
                known |= {each.inode for each in self.entries[before:] if each.size is not None}
        if orphans:
            self._volume.lose_names(f"{orphans:,} live files or folders have lost their names")

    def _add(self, entry: Entry, name_type: int) -> None:
        inode = Inode(self._volume.inode(entry.inode))
        if reason := _why_bare(entry, inode):
            entry.is_file = name_type in (FILE, UNKNOWN)
            entry.note(reason)
            if name_type == FOLDER and not entry.deleted:
                self._volume.lose_folder(entry)
        elif inode.is_file or inode.is_folder:
            entry.is_file = inode.is_file
            describe(self._volume, entry, inode, BlockMap(self._volume, inode, self._volume.block))
            if inode.is_folder:
                # Live folders first, so that a stale name cannot lead to one before its own does.
                (self._folders.append if entry.deleted else self._folders.appendleft)(entry)
        self.entries.append(entry)


def _why_bare(entry: Entry, inode: Inode) -> str:
    """Why a name no longer leads to its own metadata, if it does not."""
    if not inode.mode:
        return "its metadata is gone"
    if entry.deleted and inode.links:
        return "its inode belongs to a live file: it was renamed, or deleted and replaced"
    if not inode.size and (entry.deleted or not inode.links):
        return "it was empty, or its size and block map were wiped when it was deleted"
    return ""
