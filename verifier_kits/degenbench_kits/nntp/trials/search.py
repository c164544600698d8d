"""The trial answers of a search.

Each mistaken reading of the history picks its own editions. Its answer is whole and honestly
reported, as that of a solver who reads the history in this way would be.
"""

import hashlib
import socket
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from urllib.parse import urlsplit

from degenbench import Task
from degenbench.kit import Job, Trial, edit_json, write_json
from degenbench_kits.nntp.shared import files, search
from degenbench_kits.nntp.shared.files import ARCHIVE, REPORT, TRACE
from degenbench_kits.nntp.shared.search import History, Notice
from degenbench_kits.nntp.trials.naive import slip

Picks = list[tuple[str, bytes]]
"""The notice and the bytes of each volume."""


def _stands(notice: Notice) -> bool:
    return not notice.forgery and notice.cancelled_by != "keeper"


_READINGS: dict[str, Callable[[Notice], bool]] = {
    "from_header_believed": lambda n: n.cancelled_by != "keeper",
    "injection_info_believed": lambda n: _stands(n) or n.forgery == "path",
    "old_account_still_trusted": lambda n: _stands(n) or n.forgery == "old_account",
    "account_compared_without_site": lambda n: _stands(n) or n.forgery == "namesake",
    "only_mismatches_sought_in_path": lambda n: _stands(n) or n.forgery == "injector",
    "replayed_key_believed": lambda n: _stands(n) or n.replays_key,
    "borrowed_account_distrusted": lambda n: _stands(n) and not n.is_from_borrowed_account,
    "supersedes_ignored": lambda n: _stands(n) or n.withdrawal == "supersedes",
    "cancel_key_ignored": lambda n: _stands(n) or n.withdrawal == "key",
    "last_number_believed": lambda n: _stands(n) or n.withdrawal == "late",
    "forged_cancels_not_followed": lambda n: _stands(n) and n.hidden != "named_by_cancel",
    "cancels_ignored": lambda n: not n.forgery,
    "every_cancel_honoured": lambda n: _stands(n) and not n.cancelled_by,
    "references_not_followed": lambda n: _stands(n) and n.hidden != "strayed",
    "primary_only": lambda n: _stands(n) and n.hidden != "unpropagated",
    "new_account_distrusted": lambda n: _stands(n) and not n.is_from_new_account,
}


def search_trials(task: Task) -> Iterator[Trial]:
    """Those that apply to this task."""
    history = task.read_model(files.TRUTH, History)
    pick = partial(_pick, history, (task.path / search.EDITIONS).read_bytes())
    answers = {name: pick(counts) for name, counts in _READINGS.items()} | {
        "date_header_believed": pick(order="dated"),
        "twin_taken": pick(instead="twin"),
        "patch_not_applied": pick(instead="base"),
        "holes_left": pick(repairs=False),
    }
    right = pick()
    yield Trial("built_from_the_history", change=partial(_deliver, right))
    for name, picks in answers.items():
        if picks != right:
            yield Trial(name, caught_by="parts", change=partial(_deliver, picks))
    yield Trial("volumes_reversed", caught_by="parts", change=partial(_deliver, right[::-1]))
    other = next(n.message_id for n in history.notices if n.message_id not in dict(right))
    renamed = partial(_deliver, [(other, right[0][1]), *right[1:]])
    yield Trial("report_names_other_notice", caught_by="report", change=renamed)
    repeated = edit_json(REPORT, lambda report: report["volumes"].append(report["volumes"][0]))
    yield Trial("report_repeats_volume", caught_by="report", change=repeated)
    yield Trial("report_reversed", change=edit_json(REPORT, lambda r: r["volumes"].reverse()))
    shortened = edit_json(TRACE, lambda trace: trace["requests"].pop())
    yield Trial("notice_untraced", caught_by="recovery", change=shortened)
    padded = edit_json(TRACE, lambda trace: trace["requests"].append(trace["requests"][0]))
    yield Trial("trace_padded", caught_by="trace", change=padded)
    if guarded := files.setup_of(task).guarded_passwords():
        yield Trial("password_in_clear", caught_by="passwords", solve=partial(slip, guarded, ""))
    primary = files.setup_of(task).access[files.PRIMARY]
    if not primary.username and primary.tls == "none":
        yield Trial(
            "everything_surveyed", caught_by="recovery", solve=partial(_survey, task, right)
        )


def _pick(
    history: History,
    editions: bytes,
    counts: Callable[[Notice], bool] = _stands,
    *,
    order: str = "arrived",
    instead: str = "edition",
    repairs: bool = True,
) -> Picks:
    picks = []
    for part in history.manifest.parts:
        own = [notice for notice in history.notices if notice.volume == part.number]
        notice = max(filter(counts, own), key=attrgetter(order), default=own[0])
        offset = notice.edition if (other := getattr(notice, instead)) is None else other
        data = bytearray(editions[offset : offset + part.size])
        for start, end in () if repairs else notice.holes:
            data[start:end] = bytes(end - start)
        picks.append((notice.message_id, bytes(data)))
    return picks


def _deliver(picks: Picks, submission: Path) -> None:
    (submission / ARCHIVE).write_bytes(b"".join(data for _, data in picks))
    volumes = [
        {
            "number": n,
            "notice": notice,
            "size": len(data),
            "sha256": hashlib.sha256(data).hexdigest(),
        }
        for n, (notice, data) in enumerate(picks, start=1)
    ]
    write_json(submission / REPORT, {"volumes": volumes})


def _survey(task: Task, right: Picks, job: Job) -> None:
    """List every group in full. After that, even knowing the right notices is of no use."""
    groups = task.read_model(search.GROUPS, search.Groups).groups
    address, requests = urlsplit(job.endpoints[files.PRIMARY]), []

    def converse(*commands: str) -> list[bytes]:
        """The lines after the greeting and the reply to MODE READER."""
        with socket.create_connection((address.hostname, address.port or 119)) as connection:
            lines = ("MODE READER", *commands, "QUIT")
            connection.sendall("".join(f"{line}\r\n" for line in lines).encode())
            with connection.makefile("rb") as incoming:
                return incoming.readlines()[2:]

    converse(*(line for group in groups for line in (f"GROUP {group.name}", "OVER 1-")))
    for notice, _ in right:
        entry = {"spool": files.PRIMARY, "command": "ARTICLE", "message_id": notice}
        requests.append(entry | {"reply": converse(f"ARTICLE {notice}")[0].decode().strip()})
    _deliver(right, job.output)
    write_json(job.output / TRACE, {"requests": requests})
