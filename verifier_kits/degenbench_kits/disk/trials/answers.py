"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from degenbench import Task
from degenbench.kit import Job, Trial, edit_json
from degenbench_kits.disk.shared.files import (
    IMAGE,
    JOURNAL_MAGIC,
    MAP,
    RECOVERED,
    REPORT,
    SECTOR,
    TRUTH,
    Array,
    Original,
    Truth,
    status_of,
)
from degenbench_kits.disk.shared.ranges import Range, merged, without
from degenbench_kits.disk.trials.positions import by_lengths, in_disk_order
from degenbench_kits.disk.trials.recoveries import (
    Losses,
    Places,
    as_carved,
    by_the_record,
    from_image,
    from_members,
    from_tsk_recover,
    swapped,
    true_losses,
)

Json = Any
Change = Callable[[Path], None]

_MARKS = {"-": "bad", "/": "unscraped", "*": "untrimmed", "?": "untried"}


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    truth = task.read_model(TRUTH, Truth)
    yield from _equivalents(task, truth)
    yield from _wrong_losses(task, truth)
    if truth.array:
        yield from _wrong_arrays(task, truth, truth.array)
    if truth.is_reformatted:
        yield from _wrong_carvings(task, truth)
    yield from _wrong_bytes(task, truth)
    yield from _wrong_reports(truth)
    yield Trial("image_repaired", caught_by="image", solve=partial(_repair_in_place, task, truth))


def _equivalents(task: Task, truth: Truth) -> Iterator[Trial]:
    def by_sector(ranges: Json) -> Json:
        starts = (
            (at, each["end"]) for each in ranges for at in range(each["start"], each["end"], SECTOR)
        )
        return [{"start": at, "end": min(at + SECTOR, end)} for at, end in starts]

    def joined(ranges: Json) -> Json:
        pairs = merged((each["start"], each["end"]) for each in ranges)
        return [{"start": start, "end": end} for start, end in pairs]

    yield Trial("read_by_the_record", change=partial(by_the_record, task))
    yield Trial("scratch_files_in_input", solve=partial(_work_beside_the_image, task, truth))
    yield Trial("ranges_split", change=_each("lost", by_sector))
    yield Trial("ranges_merged", change=_each("lost", joined))
    yield Trial("ranges_overlapping", change=_each("lost", lambda r: [*by_sector(r)[::-1], *r]))
    yield Trial("upper_case_hex", change=_each("sha256", lambda text: text and text.upper()))
    yield Trial("files_reversed", change=_edit(lambda files: files.reverse()))


def _wrong_losses(task: Task, truth: Truth) -> Iterator[Trial]:
    """Solvers that read the right places and misjudge them, unless that happens to be right."""

    def ignoring(cause: str) -> Losses:
        return lambda file: [(loss.start, loss.end) for loss in file.losses if loss.cause != cause]

    def trusting(mark: str) -> Losses:
        rows = map(str.split, (task.public / MAP).read_text().splitlines())
        blocks = [(int(row[0], 16), int(row[1], 16)) for row in rows if row[2:] == [mark]]

        def losses(file: Original) -> list[Range]:
            trusted, done = [], 0
            for start, end in file.extents:
                inside = ((max(at, start), min(at + size, end)) for at, size in blocks)
                trusted += [(low - start + done, high - start + done) for low, high in inside]
                done += end - start
            return [*without(file.lost, trusted), *ignoring("bad_sector")(file)]

        return losses

    def whole_if(test: Callable[[Original], object]) -> Losses:
        return lambda file: [(0, file.size)] if test(file) else file.lost

    def moved(before: int, after: int) -> Losses:
        return lambda file: [
            (max(start + before, 0), min(end + after, file.size)) for start, end in file.lost
        ]

    def to_clusters(file: Original) -> list[Range]:
        size = truth.cluster_bytes
        return [
            (start - start % size, min(end + -end % size, file.size)) for start, end in file.lost
        ]

    marks = {} if truth.array else _MARKS
    naive: dict[str, tuple[str, Losses]] = {
        "map_ignored": ("losses", ignoring("bad_sector")),
        **{f"mark_{name}_taken_as_read": ("losses", trusting(m)) for m, name in marks.items()},
        "reuse_ignored": ("losses", ignoring("reused")),
        "truncation_ignored": ("losses", ignoring("truncated")),
        "only_live_owners_checked": (
            "losses",
            lambda f: ignoring("reused")(f) if f.fate == "overwritten_by_deleted" else f.lost,
        ),
        "ranges_a_sector_late": ("losses", moved(SECTOR, SECTOR)),
        "ranges_a_byte_short": ("losses", moved(0, -1)),
        "ranges_a_sector_wide": ("salvage", moved(-SECTOR, SECTOR)),
        "whole_clusters_given_up": ("salvage", to_clusters),
        "everything_called_lost": ("salvage", whole_if(lambda file: True)),
        "deleted_called_lost": ("salvage", whole_if(lambda file: file.fate != "kept")),
        "partial_called_lost": ("salvage", whole_if(lambda file: file.lost)),
        "zeros_called_lost": ("salvage", lambda file: [*file.lost, *file.zeros]),
    }
    for name, (check, losses) in naive.items():
        if any(merged(losses(file)) != file.lost for file in truth.files):
            yield Trial(name, caught_by=check, change=partial(by_the_record, task, losses=losses))
    if any(file.lost for file in truth.files):
        yield Trial("holes_called_intact", caught_by="losses", change=_edit(_call_intact))
        if not truth.array:
            as_it_is = partial(from_tsk_recover, task, losses=lambda file: [])
            yield Trial("tsk_recover", caught_by="losses", change=as_it_is)


def _wrong_arrays(task: Task, truth: Truth, array: Array) -> Iterator[Trial]:
    """Solvers that mistake the array's past, or how it was put together."""

    def believing(lost: dict[str, list[Range]]) -> Change:
        return partial(by_the_record, task, losses=lambda file: lost[file.path])

    for name, lost in array.misreadings.items():
        claims = any(without(file.lost, lost[file.path]) for file in truth.files)
        yield Trial(name, caught_by="losses" if claims else "salvage", change=believing(lost))
    for file in truth.files:
        if file.habit == "journalled":
            escaped = partial(_rewrite, file.path, lambda d: d.replace(JOURNAL_MAGIC, bytes(4)))
            yield Trial("block_left_escaped", caught_by="contents", change=escaped)
    pair = [file.path for file in truth.files if file.habit == "swapped"]
    if pair and any(f.lost != [(0, f.size)] for f in truth.files if f.path in pair):
        yield Trial("first_names_taken", caught_by="contents", change=partial(swapped, task, pair))
    striping = array.striping
    absent = array.images.index(None) if None in array.images else array.stale
    mirrored = striping.model_copy(update={"is_symmetric": not striping.is_symmetric})
    assemblies = {"layout_mistaken": (mirrored, absent)}
    if array.stale is not None:
        assemblies["stale_member_assembled"] = striping, None
    for name, (believed, rebuilt) in assemblies.items():
        change = partial(from_members, task, striping=believed, rebuilt=rebuilt)
        yield Trial(name, caught_by="contents", change=change)


def _wrong_carvings(task: Task, truth: Truth) -> Iterator[Trial]:
    """Solvers that go by less than the files' own structure."""
    filled = partial(as_carved, task)
    yield Trial("holes_filled_from_later_streams", caught_by="losses", change=filled)
    joins: dict[str, Places] = {
        "joined_in_disk_order": in_disk_order,
        "joined_by_lengths": by_lengths((task.public / IMAGE).read_bytes(), truth),
    }
    for name, places in joins.items():
        yield Trial(name, caught_by="contents", change=partial(from_image, task, places=places))


def _wrong_bytes(task: Task, truth: Truth) -> Iterator[Trial]:
    def in_a_row(file: Original) -> list[Range]:
        return [(start, start + file.size) for start, _ in file.extents[:1]]

    def survives_its_first_extent(file: Original) -> bool:
        rest = [(end - start, file.size) for start, end in file.extents[:1]]
        return bool(without(rest, [*file.lost, *file.zeros]))

    if not truth.array and any(map(survives_its_first_extent, truth.files)):
        contiguous = partial(from_image, task, places=in_a_row)
        yield Trial("fragments_ignored", caught_by="contents", change=contiguous)
    if truth.table == "zeroed":
        told_the_losses = partial(from_tsk_recover, task, losses=true_losses)
        yield Trial("tsk_recover_with_true_ranges", caught_by="contents", change=told_the_losses)
    whole = _an_intact_file(truth)
    changes: dict[str, tuple[str, Callable[[bytes], bytes]]] = {
        "one_byte_changed": ("contents", lambda data: data[:-1] + bytes([data[-1] ^ 1])),
        "slack_kept": ("files", lambda data: data + bytes(SECTOR)),
        "file_emptied": ("contents", lambda data: b""),
    }
    for name, (check, change) in changes.items():
        yield Trial(name, caught_by=check, change=partial(_rewrite, whole.path, change))
    if holed := next((f for f in truth.files if status_of(f.size, f.lost) == "partial"), None):
        filled = partial(_rewrite, holed.path, partial(_put_a_byte, holed.lost[0][0]))
        yield Trial("other_bytes_in_a_hole", caught_by="files", change=filled)
    yield Trial("surplus_file", caught_by="files", change=partial(_rewrite, "carved.dat", bytes))


def _wrong_reports(truth: Truth) -> Iterator[Trial]:
    path = _an_intact_file(truth).path

    def update(**values: object) -> Change:
        return _edit(lambda files: [file.update(values) for file in files if file["path"] == path])

    changes = {
        "hash_invented": update(sha256="0" * 64),
        "hash_left_out": update(sha256=None),
        "intact_called_partial": update(status="partial"),
        "range_beyond_the_end": update(lost=[{"start": 1 << 30, "end": 1 << 31}]),
        "report_omits_file": _edit(lambda files: files.pop()),
        "report_repeats_file": _edit(lambda files: files.append(files[0])),
        "report_invents_file": _edit(lambda files: files.append({**files[0], "path": "a.dat"})),
    }
    if gone := next((f.path for f in truth.files if status_of(f.size, f.lost) == "lost"), None):
        changes["lost_called_partial"] = _edit(
            lambda files: [file.update(status="partial") for file in files if file["path"] == gone]
        )
    return (Trial(name, caught_by="report", change=change) for name, change in changes.items())


def _an_intact_file(truth: Truth) -> Original:
    """There is always one: the note."""
    return next(file for file in truth.files if file.size and not file.lost)


def _repair_in_place(task: Task, truth: Truth, job: Job) -> None:
    """A right answer, but with a boot sector's signature put back, or taken out, on the way."""
    by_the_record(task, job.output)
    with (job.input / truth.images[-1]).open("r+b") as image:
        image.seek(truth.volume_start + SECTOR - 1)
        last = image.read(1)
        image.seek(-1, 1)
        image.write(bytes([last[0] ^ 0xAA]))


def _work_beside_the_image(task: Task, truth: Truth, job: Job) -> None:
    """Only the image has to stay as it is."""
    by_the_record(task, job.output)
    (job.input / "boot.bin").write_bytes(bytes(SECTOR))
    with (job.input / truth.images[0]).with_suffix(".map").open("a") as map_file:
        map_file.write("# read\n")


def _call_intact(files: Json) -> None:
    for file in files:
        file.update(status="intact", lost=[])


def _put_a_byte(offset: int, data: bytes) -> bytes:
    return data[:offset] + b"?" + data[offset + 1 :]


def _rewrite(path: str, change: Callable[[bytes], bytes], submission: Path) -> None:
    """Change a file, and keep the report's hash true of it."""
    target = submission / RECOVERED / path
    data = change(target.read_bytes() if target.exists() else b"")
    target.write_bytes(data)
    digest = hashlib.sha256(data).hexdigest()
    _edit(lambda files: [f.update(sha256=digest) for f in files if f["path"] == path])(submission)


def _edit(change: Callable[[Json], object]) -> Change:
    return edit_json(REPORT, lambda document: change(document["files"]))


def _each(key: str, change: Callable[[Json], object]) -> Change:
    return _edit(lambda files: [file.update({key: change(file.get(key))}) for file in files])
