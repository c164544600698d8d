"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from degenbench import Task
from degenbench.kit import Job, Trial, write_json
from degenbench_kits.nntp import station
from degenbench_kits.nntp.files import (
    ARCHIVE,
    CATALOG,
    MIRROR,
    PRIMARY,
    REPORT,
    SPOOLS,
    TRACE,
    TRUTH,
    Catalog,
    Spools,
    Truth,
)
from degenbench_kits.nntp.solver import Solver

Json = Any
_END_MARKER = bytes(2 * station.BLOCK)


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    truth = task.read_model(TRUTH, Truth)
    yield from _equivalents()
    yield from _naive_solvers(task, truth)
    yield from _wrong_archives(truth)
    yield from _wrong_reports()
    yield from _wrong_traces(truth)


def _equivalents() -> Iterator[Trial]:
    yield Trial("second_solver", solve=Solver())
    yield Trial("stat_head_body", solve=Solver(route="probe"))
    yield Trial("by_article_number", solve=Solver(route="number"))
    yield Trial("both_spools_asked", solve=Solver(spools=(MIRROR, PRIMARY), asks_every_spool=True))
    yield Trial("detours_traced", solve=Solver(route="detours"))
    yield Trial("rehearsal_left_out", solve=_solve_twice)
    yield Trial("codes_only", change=_each(TRACE, "requests", "reply", lambda text: int(text[:3])))
    yield Trial("upper_case_hex", change=_each(REPORT, "files", "sha256", str.upper))
    yield Trial("dotted_paths", change=_each(REPORT, "files", "path", "./{}".format))
    yield Trial("parts_reversed", change=_edit(REPORT, lambda report: report["parts"].reverse()))


def _naive_solvers(task: Task, truth: Truth) -> Iterator[Trial]:
    order = [part.message_id for part in truth.manifest.parts]
    subjects = {e.message_id: e.subject for e in task.read_model(CATALOG, Catalog).entries}
    on_primary = {a.message_id for a in task.read_model(SPOOLS, Spools).articles[PRIMARY]}
    spoilt = {name for name in order if PRIMARY not in truth.intact_on[name]}
    subjects_mislead = sorted(order, key=subjects.__getitem__) != order
    naive = {
        "catalog_order": ("parts", True, Solver(order="catalog")),
        "subject_order": ("parts", subjects_mislead, Solver(order="subject")),
        "duplicate_kept": ("archive", truth.catalog.repeated, Solver(keeps_repeats=True)),
        "decoy_kept": ("archive", truth.catalog.unique > len(order), Solver(keeps_decoys=True)),
        "part_skipped": ("parts", spoilt, Solver(spools=(PRIMARY,))),
        "mirror_first": ("recovery", True, Solver(spools=(MIRROR, PRIMARY))),
        "damage_accepted": ("parts", spoilt & on_primary, Solver(checks_hashes=False)),
        "dots_kept": ("parts", truth.dotted, Solver(unstuffs=False, checks_hashes=False)),
        "base64_assumed": ("parts", truth.dotted, Solver(assumes_base64=True, checks_hashes=False)),
    }
    if all(MIRROR not in spools for spools in truth.intact_on.values()):
        del naive["mirror_first"]
    for name, (check, applies, solver) in naive.items():
        if applies:
            yield Trial(name, caught_by=check, solve=solver)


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


def _wrong_reports() -> Iterator[Trial]:
    changes = {
        "report_miscounts": _edit(REPORT, lambda report: report["catalog"].update(unique=0)),
        "report_invents_repeat": _edit(REPORT, lambda r: r["catalog"]["repeated"].append("<a@b>")),
        "report_omits_file": _edit(REPORT, lambda report: report["files"].pop()),
        "report_repeats_part": _edit(REPORT, lambda r: r["parts"].append(r["parts"][0])),
        "report_swaps_spools": _each(
            REPORT, "parts", "spool", {PRIMARY: MIRROR, MIRROR: PRIMARY}.get
        ),
    }
    return (Trial(name, caught_by="report", change=change) for name, change in changes.items())


def _wrong_traces(truth: Truth) -> Iterator[Trial]:
    def drop_failures(trace: Json) -> None:
        good = [e for e in trace["requests"] if e["spool"] in truth.intact_on[e["message_id"]]]
        trace["requests"] = good

    yield Trial("invented_trace", caught_by="trace", solve=_invent_trace)
    padded = _edit(TRACE, lambda trace: trace["requests"].append(trace["requests"][0]))
    yield Trial("trace_padded", caught_by="trace", change=padded)
    reworded = _each(TRACE, "requests", "reply", lambda text: f"{text[:3]} fine")
    yield Trial("replies_reworded", caught_by="trace", change=reworded)
    emptied = _edit(TRACE, lambda trace: trace["requests"].clear())
    yield Trial("trace_emptied", caught_by="recovery", change=emptied)
    if any(PRIMARY not in spools for spools in truth.intact_on.values()):
        yield Trial("failures_hidden", caught_by="recovery", change=_edit(TRACE, drop_failures))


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

    _edit(TRACE, retell)(job.output)


def _flip(offset: int, tar: bytes) -> bytes:
    return tar[:offset] + bytes([tar[offset] ^ 1]) + tar[offset + 1 :]


def _rewrite_archive(change: Callable[[bytes], bytes], submission: Path) -> None:
    (submission / ARCHIVE).write_bytes(change((submission / ARCHIVE).read_bytes()))


def _edit(name: str, change: Callable[[Json], object]) -> Callable[[Path], None]:
    def apply(submission: Path) -> None:
        document = json.loads((submission / name).read_bytes())
        change(document)
        write_json(submission / name, document)

    return apply


def _each(
    name: str, section: str, key: str, change: Callable[[Json], object]
) -> Callable[[Path], None]:
    return _edit(name, lambda doc: [item.update({key: change(item[key])}) for item in doc[section]])
