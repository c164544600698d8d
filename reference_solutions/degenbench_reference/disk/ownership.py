"""Deciding, for each run of each file, whether the bytes there are still that file's."""

from collections import Counter
from operator import attrgetter, itemgetter

from degenbench_reference.disk.entry import Entry, Run
from degenbench_reference.disk.ext.volume import Ext
from degenbench_reference.disk.fat.clusters import Clustered
from degenbench_reference.disk.fat.volume import LOW_WORD
from degenbench_reference.disk.spans import Spans
from degenbench_reference.disk.volume import Volume

_MOST_OWNERS_NAMED = 5


def judge(volume: Volume, everything: list[Entry]) -> None:
    """Fill in what each file has lost, and what is only a guess."""
    live: Spans[Entry] = Spans()
    claims = [
        (*place, entry) for entry in everything if not entry.deleted for place in entry.places()
    ]
    for start, end, entry in sorted(claims, key=itemgetter(0)):
        for low, high, other in live.within(start, end):
            if other.inode != entry.inode:
                _doubt(entry, other, low, high)
        live.add(start, end, entry)
    for entry in everything:
        if entry.is_file and entry.deleted and entry.size == 0 and entry.resident is None:
            entry.size = None
            entry.note("it was empty, or its size was wiped when it was deleted")
    deleted = [entry for entry in everything if entry.deleted and entry.size]
    names = Counter(entry.inode for entry in deleted)
    newer: Spans[Entry] = Spans()
    for entry in sorted(deleted, key=attrgetter("written"), reverse=True):
        if isinstance(volume, Clustered) and entry.has_lost_chain:
            _follow_lost_chain(volume, entry, live)
        elif isinstance(volume, Ext):
            _drop_overwritten_map(volume, entry, newer)
        if names[entry.inode] > 1:
            entry.note("other deleted names lead to the same inode; it may have been reused")
            entry.guessed.add(0, entry.size or 0, None)
        _yield_to_owners(volume, entry, live, newer)
    for entry in everything:
        if entry.is_file:
            _lose_what_is_missing(volume, entry)


def _follow_lost_chain(volume: Clustered, entry: Entry, live: Spans[Entry]) -> None:
    """Clusters are handed out upwards, past those in use: the ones that older files still hold."""
    size, start, step = entry.size or 0, entry.runs[0].at, volume.cluster_bytes
    first, done = volume.cluster_at(start), step
    for cluster in range(first + 1, volume.clusters + 2):
        if done >= size:
            break
        at, is_used = volume.offset_of(cluster), volume.is_used(cluster)
        if is_used and all(other.written <= entry.written for *_, other in live.within(at, at + 1)):
            continue
        if at == start + entry.runs[-1].size:
            entry.runs[-1] = Run(entry.runs[-1].in_file, start, entry.runs[-1].size + step)
        else:
            entry.runs.append(Run(done, start := at, step))
        done += step
    entry.mapped.add(0, done, None)
    # Windows also clears the upper half of a deleted file's first cluster number.
    is_start_sure = volume.name != "fat32" or not first < LOW_WORD < volume.clusters + 2
    entry.guessed.add(step if is_start_sure else 0, size, None)


def _drop_overwritten_map(volume: Ext, entry: Entry, newer: Spans[Entry]) -> None:
    """Runs that were read from another file's data mean nothing, and must claim nothing."""
    owners = {owner.inode for place in entry.upkeep for *_, owner in newer.within(*place)}
    if owners - {entry.inode} or any(any(volume.in_use(*place)) for place in entry.upkeep):
        sure = entry.direct_bytes
        entry.note("its block map has been overwritten")
        entry.lose(sure, entry.size or 0, "unmapped")
        kept = (run for run in entry.runs if run.in_file < sure)
        entry.runs = [run._replace(size=min(run.size, sure - run.in_file)) for run in kept]
        entry.upkeep = ()


def _yield_to_owners(volume: Volume, entry: Entry, live: Spans[Entry], newer: Spans[Entry]) -> None:
    """A deleted file loses what a live file holds, and what a later one held before it too went."""
    for run in entry.runs:
        place, shift = (run.at, run.at + run.size), run.in_file - run.at
        for low, high, owner in (*live.within(*place), *newer.within(*place)):
            if owner.deleted and owner.inode == entry.inode:
                continue
            if owner.deleted and _is_undecided(entry, owner):
                _doubt(entry, owner, low, high)
                continue
            entry.lose(low + shift, high + shift, "reused")
            if len(entry.notes) < _MOST_OWNERS_NAMED:
                entry.note(f"/{owner.path} was written over it")
        for low, high in volume.in_use(*place):
            entry.lose(low + shift, high + shift, "reused")
    for place in entry.places():
        newer.add(*place, entry)


def _is_undecided(older: Entry, newer: Entry) -> bool:
    """Of the same age; or on FAT, the newer may as well have been laid around the older."""
    return older.written == newer.written or (
        newer.has_lost_chain and newer.runs[0].at < older.runs[0].at
    )


def _doubt(one: Entry, other: Entry, start: int, end: int) -> None:
    for entry, rival in ((one, other), (other, one)):
        for run in entry.runs:
            low, high = max(start, run.at), min(end, run.at + run.size)
            entry.guessed.add(low - run.at + run.in_file, high - run.at + run.in_file, None)
        if len(entry.notes) < _MOST_OWNERS_NAMED:
            entry.note(f"/{rival.path} lays claim to some of the same clusters")


def _lose_what_is_missing(volume: Volume, file: Entry) -> None:
    size, start, missing = file.size or 0, volume.start, volume.image.missing
    held: Spans[None] = Spans()
    for run in file.runs:
        shift, end = run.in_file - run.at, run.at + run.size
        held.add(run.in_file, run.in_file + run.size, None)
        for low, high, cause in missing.within(start + run.at, start + end):
            file.lose(low - start + shift, high - start + shift, cause)
        if end > volume.size:
            file.lose(max(run.at, volume.size) + shift, end + shift, "unmapped")
    if isinstance(volume, Ext):
        # A block map that reads as zeros looks like a hole.
        for low, high in file.upkeep:
            for *_, cause in missing.within(start + low, start + high):
                for gap in held.gaps(file.direct_bytes, size):
                    file.lose(*gap, cause)
    for gap in file.mapped.gaps(0, size):
        file.lose(*gap, "unmapped")
    if volume.is_guessed:
        file.guessed.add(0, size, None)
