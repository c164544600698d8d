"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

from degenbench import Task
from degenbench.kit import Job, Trial, edit_json
from degenbench_kits.nntp.generate import station
from degenbench_kits.nntp.shared.files import (
    ARCHIVE,
    MIRROR,
    PRIMARY,
    REBUILT,
    REPORT,
    TRACE,
    TRUTH,
    Setup,
    Truth,
    setup_of,
)
from degenbench_kits.nntp.shared.search import ORDER
from degenbench_kits.nntp.trials.naive import naive_solvers
from degenbench_kits.nntp.trials.search import search_trials
from degenbench_kits.nntp.trials.solver import Solver

Json = Any
_END_MARKER = bytes(2 * station.BLOCK)


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    if ORDER in task.files:
        yield from search_trials(task)
        return
    truth, setup = task.read_model(TRUTH, Truth), setup_of(task)
    yield from _equivalents(setup)
    yield from naive_solvers(task, truth, setup)
    yield from _wrong_archives(truth)
    yield from _wrong_reports(truth)
    yield from _wrong_traces(truth)
    if setup.recovery_data:
        yield from _wrong_repairs(truth, setup)


def _equivalents(setup: Setup) -> Iterator[Trial]:
    backwards = tuple(reversed(setup.access)) or (MIRROR, PRIMARY)
    yield Trial("second_solver", solve=Solver())
    yield Trial("stat_head_body", solve=Solver(route="probe"))
    yield Trial("by_article_number", solve=Solver(route="number"))
    yield Trial("both_spools_asked", solve=Solver(spools=backwards, asks_every_spool=True))
    yield Trial("detours_traced", solve=Solver(route="detours"))
    yield Trial("rehearsal_left_out", solve=_solve_twice)
    if any(access.connections for access in setup.access.values()):
        yield Trial("closing_and_reconnecting", solve=Solver(skips=("reuse",)))
    yield Trial("codes_only", change=_each(TRACE, "requests", "reply", lambda text: int(text[:3])))
    yield Trial("upper_case_hex", change=_each(REPORT, "files", "sha256", str.upper))
    yield Trial("dotted_paths", change=_each(REPORT, "files", "path", "./{}".format))
    yield Trial(
        "parts_reversed", change=edit_json(REPORT, lambda report: report["parts"].reverse())
    )


def _wrong_archives(truth: Truth) -> Iterator[Trial]:
    first_size = truth.manifest.files[0].size
    first_end = station.BLOCK + first_size + -first_size % station.BLOCK
    extra = station.member("notes.txt", b"recovered\n")
    changes: dict[str, tuple[str, Callable[[bytes], bytes]]] = {
        "one_byte_changed": ("files", partial(_flip, station.BLOCK + first_size - 2)),
        # The oracle's report stays, and it agrees with the manifest in every figure.
        "true_looking_report": ("report", partial(_flip, station.BLOCK)),
        "extra_member": ("files", lambda tar: tar.removesuffix(_END_MARKER) + extra + _END_MARKER),
        "repeated_member": ("files", lambda tar: tar[:first_end] + tar),
        "member_dropped": ("files", lambda tar: tar[first_end:]),
        "second_archive": ("files", lambda tar: tar + extra + _END_MARKER),
        "end_marker_cut": ("files", lambda tar: tar.removesuffix(_END_MARKER)),
        "padding_added": ("archive", lambda tar: tar + bytes(station.RECORD)),
    }
    for name, (check, change) in changes.items():
        yield Trial(name, caught_by=check, change=partial(_rewrite_archive, change))


def _wrong_reports(truth: Truth) -> Iterator[Trial]:
    changes = {
        "report_miscounts": edit_json(REPORT, lambda report: report["catalog"].update(unique=0)),
        "report_invents_repeat": edit_json(
            REPORT, lambda r: r["catalog"]["repeated"].append("<a@b>")
        ),
        "report_omits_file": edit_json(REPORT, lambda report: report["files"].pop()),
        "report_repeats_part": edit_json(REPORT, lambda r: r["parts"].append(r["parts"][0])),
        "report_swaps_spools": _each(
            REPORT, "parts", "spool", lambda name: MIRROR if name == PRIMARY else PRIMARY
        ),
        "report_invents_repair": _each(REPORT, "parts", "spool", lambda name: REBUILT),
        "report_omits_part": edit_json(REPORT, lambda report: report["parts"].pop()),
        "report_missizes_archive": edit_json(REPORT, lambda r: r["archive"].update(size=0)),
        "report_missizes_parts": _each(REPORT, "parts", "size", lambda size: size + 1),
    }
    if truth.catalog.repeated:
        changes["report_names_repeat_twice"] = edit_json(
            REPORT, lambda r: r["catalog"]["repeated"].append(r["catalog"]["repeated"][0])
        )
    if truth.catalog.unique > (parts := len(truth.manifest.parts)):
        changes["report_counts_manifest_only"] = edit_json(
            REPORT, lambda report: report["catalog"].update(unique=parts)
        )
    return (Trial(name, caught_by="report", change=change) for name, change in changes.items())


def _wrong_traces(truth: Truth) -> Iterator[Trial]:
    def is_failure(entry: Json) -> bool:
        return entry["spool"] not in truth.intact_on.get(entry["message_id"], [entry["spool"]])

    yield Trial("invented_trace", caught_by="trace", solve=_invent_trace)
    padded = edit_json(TRACE, lambda trace: trace["requests"].append(trace["requests"][0]))
    yield Trial("trace_padded", caught_by="trace", change=padded)
    reworded = _each(TRACE, "requests", "reply", lambda text: f"{text[:3]} fine")
    yield Trial("replies_reworded", caught_by="trace", change=reworded)
    emptied = edit_json(TRACE, lambda trace: trace["requests"].clear())
    yield Trial("trace_emptied", caught_by="recovery", change=emptied)
    first = next(name for name, spools in truth.intact_on.items() if spools)
    untraced = _without(lambda entry: entry["message_id"] == first)
    yield Trial("part_untraced", caught_by="recovery", change=untraced)
    if any(PRIMARY not in spools for spools in truth.intact_on.values()):
        yield Trial("failures_hidden", caught_by="recovery", change=_without(is_failure))


def _wrong_repairs(truth: Truth, setup: Setup) -> Iterator[Trial]:
    lost, last = [n for n, spools in truth.intact_on.items() if not spools], [*setup.access][-1]
    unasked = _without(lambda entry: entry["spool"] == last and entry["message_id"] in lost)
    yield Trial("repaired_without_asking", caught_by="recovery", change=unasked)
    unfetched = _without(lambda entry: entry["message_id"] in setup.recovery_blocks)
    yield Trial("recovery_blocks_hidden", caught_by="recovery", change=unfetched)
    denied = _each(REPORT, "parts", "spool", lambda name: PRIMARY if name == REBUILT else name)
    yield Trial("repair_denied", caught_by="report", change=denied)


def _solve_twice(job: Job) -> None:
    Solver(route="probe")(job)
    Solver()(job)


def _invent_trace(job: Job) -> None:
    """Get the data one way, and tell of another that would have been right too."""
    Solver(route="probe")(job)

    def retell(trace: Json) -> None:
        kept = [entry for entry in trace["requests"] if entry["reply"][:3] in ("222", "430")]
        for entry in kept:
            entry.update(command="ARTICLE", reply=entry["reply"][:3].replace("222", "220"))
        trace["requests"] = kept

    edit_json(TRACE, retell)(job.output)


def _flip(offset: int, tar: bytes) -> bytes:
    return tar[:offset] + bytes([tar[offset] ^ 1]) + tar[offset + 1 :]


def _rewrite_archive(change: Callable[[bytes], bytes], submission: Path) -> None:
    (submission / ARCHIVE).write_bytes(change((submission / ARCHIVE).read_bytes()))


def _without(is_left_out: Callable[[Json], bool]) -> Callable[[Path], None]:
    return edit_json(
        TRACE, lambda t: t.update(requests=list(filterfalse(is_left_out, t["requests"])))
    )


def _each(
    name: str, section: str, key: str, change: Callable[[Json], object]
) -> Callable[[Path], None]:
    return edit_json(
        name, lambda doc: [item.update({key: change(item[key])}) for item in doc[section]]
    )
