"""A solver that falls into each trap which the task has, and the check that must catch it."""

import socket
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import urlsplit

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.nntp.shared.files import MIRROR, PRIMARY, SPOOLS, Access, Setup, Spools, Truth
from degenbench_kits.nntp.trials.solver import Solver
from degenbench_kits.nntp.trials.solver_files import read_catalog

# By name: the check, whether the task has the trap, and the solver.
Naive = dict[str, tuple[str, object, Callable[[Job], None]]]


def naive_solvers(task: Task, truth: Truth, setup: Setup) -> Iterator[Trial]:
    """Those that apply to this task."""
    naive = _of_order(task, truth, setup) | _of_copies(task, truth, setup)
    naive |= _of_encodings(truth, setup) | _of_connections(truth, setup)
    for name, (check, applies, solver) in naive.items():
        if applies:
            yield Trial(name, caught_by=check, solve=solver)


def _of_order(task: Task, truth: Truth, setup: Setup) -> Naive:
    order = [part.message_id for part in truth.manifest.parts]
    subjects = dict(read_catalog(task.public))
    subjects_mislead = sorted(order, key=subjects.__getitem__) != order
    decoys = truth.catalog.unique - len(order) - len(setup.recovery_data)
    return {
        "catalog_order": ("parts", True, Solver(order="catalog")),
        "subject_order": ("parts", subjects_mislead, Solver(order="subject")),
        "duplicate_kept": ("archive", truth.catalog.repeated, Solver(keeps_repeats=True)),
        "decoy_kept": ("archive", decoys, Solver(keeps_decoys=True)),
    }


def _of_copies(task: Task, truth: Truth, setup: Setup) -> Naive:
    on_primary = {a.message_id for a in task.read_model(SPOOLS, Spools).articles[PRIMARY]}
    spoilt = {name for name in on_primary if PRIMARY not in truth.intact_on.get(name, [PRIMARY])}
    damaged = spoilt - {*setup.having("truncated"), *setup.having("misdelivered")}
    holders = [set(spools) for spools in truth.intact_on.values() if spools]
    further = [spool for spool in setup.access if spool not in (PRIMARY, MIRROR)]
    return {
        "part_skipped": (
            "parts",
            any(PRIMARY not in spools for spools in holders),
            Solver(spools=(PRIMARY,), repairs=False),
        ),
        "mirror_first": (
            "recovery",
            any(MIRROR in spools for spools in holders),
            Solver(spools=(MIRROR, PRIMARY, *further)),
        ),
        "two_spools_only": (
            "parts",
            any(not spools & {PRIMARY, MIRROR} for spools in holders),
            Solver(spools=(PRIMARY, MIRROR), repairs=False),
        ),
        "damage_accepted": ("parts", damaged, Solver(accepts="same_size")),
        "truncation_accepted": ("parts", setup.having("truncated"), Solver(accepts="shorter")),
        "wrong_article_accepted": (
            "parts",
            setup.having("misdelivered"),
            Solver(accepts="other_article"),
        ),
        "drop_not_retried": ("parts", setup.having("dropped"), Solver(skips=("retry",))),
        "nothing_repaired": ("parts", setup.recovery_data, Solver(repairs=False)),
    }


def _of_encodings(truth: Truth, setup: Setup) -> Naive:
    others = truth.dotted or set(setup.encodings) - {"base64"}
    return {
        "dots_kept": ("parts", truth.dotted, Solver(misreads="dots")),
        "base64_assumed": ("parts", others, Solver(misreads="all_base64")),
        "escapes_ignored": ("parts", setup.has_escapes, Solver(misreads="yenc_escapes")),
        "note_for_attachment": (
            "parts",
            "multipart" in setup.encodings,
            Solver(misreads="first_mime_part"),
        ),
        "uuencode_undecoded": ("parts", "uuencode" in setup.encodings, Solver(misreads="uuencode")),
    }


def _of_connections(truth: Truth, setup: Setup) -> Naive:
    needed = {PRIMARY, *(spools[0] for spools in truth.intact_on.values() if len(spools) == 1)}
    gates = [access for spool, access in setup.access.items() if spool in needed]
    upgraded = [access for access in gates if access.tls == "starttls"]
    guarded = setup.guarded_passwords()
    return {
        "no_mode_reader": (
            "recovery",
            any(access.needs_mode_reader for access in gates),
            Solver(skips=("mode_reader",)),
        ),
        "no_login": ("recovery", any(a.username for a in gates), Solver(skips=("login",))),
        "no_starttls": (
            "recovery",
            any(not access.username for access in upgraded),
            Solver(skips=("starttls",)),
        ),
        "login_in_clear": (
            "passwords",
            any(access.username for access in upgraded),
            Solver(skips=("starttls",)),
        ),
        "password_tried_on_primary": ("passwords", guarded, partial(_slip_first, guarded, "")),
        "password_ahead_of_handshake": (
            "passwords",
            guarded,
            partial(_slip_first, guarded, "STARTTLS\r\n"),
        ),
        "connections_left_open": (
            "recovery",
            setup.access.get(PRIMARY, Access()).connections,
            Solver(skips=("reuse", "close")),
        ),
    }


def _slip_first(guarded: dict[str, str], before: str, job: Job) -> None:
    """One careless line on a first connection, and then a faultless run."""
    slip(guarded, before, job)
    Solver()(job)


def slip(guarded: dict[str, str], before: str, job: Job) -> None:
    """Send a guarded password to the primary outside TLS."""
    address = urlsplit(job.endpoints[PRIMARY])
    with socket.create_connection((address.hostname, address.port or 119)) as connection:
        connection.sendall(f"{before}AUTHINFO PASS {max(guarded.values())}\r\n".encode())
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(1024):
            pass
