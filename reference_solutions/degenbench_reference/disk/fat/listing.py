"""Walking the folders of a FAT or exFAT volume, live and deleted."""

from collections import deque
from collections.abc import Iterator

from degenbench_reference.disk.entry import Entry, Run
from degenbench_reference.disk.fat.clusters import ENTRY_BYTES, Clustered
from degenbench_reference.disk.fat.exfat import Exfat
from degenbench_reference.disk.fat.exfat_names import BAD_CHECKSUM, exfat_names
from degenbench_reference.disk.fat.fat_names import dot_clusters, fat_names
from degenbench_reference.disk.fat.stored import Stored
from degenbench_reference.disk.fat.volume import LOW_WORD, Fat
from degenbench_reference.disk.spans import Spans

# The most that the specifications allow.
_LARGEST_FAT_FOLDER, _LARGEST_EXFAT_FOLDER = 2 << 20, 256 << 20


def list_clustered(volume: Clustered, codepage: str) -> list[Entry]:
    """Every name, with the runs that are known. `codepage` is that of FAT's 8.3 names."""
    root = Entry((), 0, deleted=False, runs=volume.chain(volume.root_cluster))
    if isinstance(volume, Fat) and not volume.root_cluster:
        root.runs = [volume.fixed_root]
    entries, listed = [root], set[int]()
    folders = deque([(root, volume.root_cluster)])
    while folders:
        folder, cluster = folders.popleft()
        if cluster in listed or not volume.may_list(folder):
            continue
        listed.add(cluster)
        for stored in _names(volume, folder, codepage):
            entry = Entry(
                (*folder.parts, stored.name),
                inode=len(entries),
                deleted=folder.deleted or stored.is_deleted,
                is_file=stored.is_file,
                size=stored.size,
                written=max(stored.created, stored.modified),
                modified=stored.modified_seconds(),
                initialised=stored.initialised,
                notes=stored.notes,
            )
            if isinstance(volume, Fat) and stored.is_folder and entry.deleted:
                _place_deleted_folder(volume, entry, stored.first_cluster, cluster)
            else:
                _place(volume, entry, stored)
            entries.append(entry)
            if stored.is_folder and entry.runs:
                # Live folders first, so that a stale name cannot lead to one before its own does.
                add = folders.append if entry.deleted else folders.appendleft
                add((entry, volume.cluster_at(entry.runs[0].at)))
            elif stored.is_folder and (stored.size or isinstance(volume, Fat)):
                volume.lose_folder(entry)
    _report_nameless(volume, entries)
    # Renaming leaves the old entry behind, as if the file had been deleted.
    live = {_likeness(entry) for entry in entries if not entry.deleted}
    return [e for e in entries if not (e.deleted and e.runs and _likeness(e) in live)]


def _likeness(entry: Entry) -> tuple[int | None, ...]:
    return entry.runs[0].at if entry.runs else None, entry.size, entry.written, entry.modified


def _names(volume: Clustered, folder: Entry, codepage: str) -> Iterator[Stored]:
    largest = _LARGEST_FAT_FOLDER if isinstance(volume, Fat) else _LARGEST_EXFAT_FOLDER
    data = volume.read_runs(folder.runs, 0, min(sum(run.size for run in folder.runs), largest))
    found = list(
        fat_names(volume, data, codepage) if isinstance(volume, Fat) else exfat_names(data)
    )
    if broken := found.count(None):
        volume.lose_names(f"{broken:,} entries of the folder /{folder.path} are damaged")
    if folder.has_lost_chain and data[-ENTRY_BYTES]:
        volume.lose_names(f"the deleted folder /{folder.path} may have held more names")
    return filter(None, found)


def _place(volume: Clustered, entry: Entry, stored: Stored) -> None:
    """Of a deleted file whose chain is gone, only the first cluster is known."""
    if BAD_CHECKSUM in stored.notes:
        entry.guessed.add(0, stored.size, None)
    if not volume.has_cluster(stored.first_cluster):
        return
    start, needed = (
        volume.offset_of(stored.first_cluster),
        stored.size + -stored.size % volume.cluster_bytes,
    )
    if stored.is_contiguous:
        entry.runs = [Run(0, start, min(needed, volume.size - start))] if needed else []
    elif not entry.deleted or isinstance(volume, Exfat):
        entry.runs = volume.chain(stored.first_cluster)
    held = sum(run.size for run in entry.runs)
    # exFAT may leave a deleted file's chain in the table, until another is laid across it.
    if entry.deleted and held != needed and not stored.is_contiguous:
        entry.runs, entry.has_lost_chain = [Run(0, start, volume.cluster_bytes)], True
    else:
        entry.mapped.add(0, held, None)


def _place_deleted_folder(volume: Fat, entry: Entry, low: int, parent: int) -> None:
    """Its "." and ".." vouch for its first cluster, of whose number Windows clears the top half."""
    for cluster in filter(volume.has_cluster, range(low, volume.clusters + 2, LOW_WORD)):
        if dot_clusters(volume, cluster) == (cluster, parent):
            entry.runs = [Run(0, volume.offset_of(cluster), volume.cluster_bytes)]
            entry.size, entry.has_lost_chain = volume.cluster_bytes, True
            return


def _report_nameless(volume: Clustered, entries: list[Entry]) -> None:
    """The only trace of the files in a folder that was wiped."""
    named = Spans[None]()
    for place in sorted(
        place for entry in entries if not entry.deleted for place in entry.places()
    ):
        named.add(*place, None)
    held = sum(end - start for start, end, _ in named.within(volume.offset_of(2), volume.size))
    if (nameless := volume.count_used() * volume.cluster_bytes - held) > 0:
        volume.lose_names(f"{nameless:,} bytes are in use, but no name leads to them")
