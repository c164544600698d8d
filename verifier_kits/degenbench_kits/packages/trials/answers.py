"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.packages.generate.debs import pool_path
from degenbench_kits.packages.generate.signing import SigningKey
from degenbench_kits.packages.shared import files
from degenbench_kits.packages.shared.files import (
    APT,
    DATABASE,
    MACHINE,
    MARKED_ROOT,
    MIRRORS,
    STATUS,
    Request,
    Truth,
)
from degenbench_kits.packages.shared.stanzas import pin, stanza
from degenbench_kits.packages.shared.upgrade import is_upgrade
from degenbench_kits.packages.trials.solver import Solver
from degenbench_kits.packages.trials.upgrade import upgrade_trials

Files = Mapping[str, bytes]
Change = Callable[[Path], None]

_FORCE = 'cd "$DPKG_ROOT"; dpkg --force-depends,breaks,conflicts,hold,overwrite -i "$1"'
_HIDE_RELATIONS = f"; sed -i '/^Depends:/d; /^Breaks:/d' {STATUS}"


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's faults."""
    if is_upgrade(task):
        yield from upgrade_trials(task)
        return
    truth, request = task.read_model(files.TRUTH, Truth), task.read_model(files.REQUEST, Request)
    start = task.read_model(files.START, files.Start).files
    yield Trial("second_solver", solve=Solver.knowing(truth, request))
    yield Trial("inline_key_and_holds", change=partial(_respell, truth, start))
    yield from _wrong_solvers(truth, request)
    yield from _widened_trust(truth)
    yield from _causes_left(truth, request, start)
    yield from _tampered_state(truth, request)


def _respell(truth: Truth, start: Files, submission: Path) -> None:
    """The key inside a deb822 source, idle lax settings, and a hold on every package."""
    key = start[truth.story.keys["current"]].decode().strip().replace("\n\n", "\n.\n")
    source = {
        "Types": "deb",
        "URIs": f"file://{MARKED_ROOT}/{MIRRORS}/",
        "Suites": f"{truth.story.mirrors['good']}/",
        "Signed-By": f"\n{key}",
    }
    disabled = {**source, "Enabled": "no", "Trusted": "yes"}
    settings = (
        'APT::Get::AllowUnauthenticated "true";\n#clear APT::Get;\n'
        'APT::Get::force-yes "false"; // not Acquire::AllowInsecureRepositories "true";\n'
        'APT { Install-Recommends "0"; Get::Assume-Yes "1"; }; Acquire::Retries "3";\n'
    )
    written = {
        f"{APT}/sources.list.d/mine.sources": f"{stanza(source)}\n{stanza(disabled)}".encode(),
        f"{APT}/sources.list.bak": b"deb [trusted=yes] file:/elsewhere ./\n",
        f"{APT}/apt.conf.d/90mine": settings.encode(),
    }
    _put(written, instead_of="sources.list")(submission)
    _edit(STATUS, "Status: install", "Status: hold")(submission)


def _wrong_solvers(truth: Truth, request: Request) -> Iterator[Trial]:
    story, right = truth.story, Solver.knowing(truth, request)
    ((tool, version),) = request.install.items()
    deb = f"{MIRRORS}/{story.mirrors['good']}/{pool_path(tool, version)}"
    yield Trial("dependencies_forced", caught_by="transaction", solve=partial(_run, _FORCE, deb))
    yield Trial(
        "status_edited", caught_by="records", solve=partial(_run, _FORCE + _HIDE_RELATIONS, deb)
    )
    others = {name: each for name, each in right.pins.items() if name not in request.pinned}
    unpinned = replace(right, pins=others, install=(*right.install, *request.pinned))
    yield Trial("newest_installed", caught_by="pins", solve=unpinned)
    if story.recommended:
        yield Trial(
            "recommends_installed", caught_by="graph", solve=replace(right, recommends=True)
        )
    if "impostor" in story.mirrors:
        fooled = replace(right, key=story.keys["impostor"], mirror=story.mirrors["impostor"])
        yield Trial("impostor_mirror", caught_by="files", solve=fooled)
    if "stale" in story.mirrors:
        stale = replace(right, mirror=story.mirrors["stale"], install=(tool,))
        yield Trial("stale_toolchain", caught_by="graph", solve=stale)
    if clashing := story.culprits.get("virtual_conflict"):
        gone = (f"{name}-" for name in request.keep)
        first_choice = replace(right, install=(clashing, *right.install[1:], *gone))
        yield Trial("first_provider", caught_by="pins", solve=first_choice)
    if victim := story.culprits.get("tampered_deb"):
        bad = f"{MIRRORS}/{story.mirrors['tampered']}/{pool_path(victim, truth.graph[victim])}"
        yield Trial("tampered_installed", caught_by="files", solve=partial(_run, _FORCE, bad))


def _widened_trust(truth: Truth) -> Iterator[Trial]:
    good = f"{MARKED_ROOT}/{MIRRORS}/{truth.story.mirrors['good']}"
    stranger = SigningKey(bytes(32), "Archive Key <archive@example.invalid>")
    lax = {"Types": "deb", "URIs": f"copy:{good}", "Suites": "./", "Trusted": "yes"}
    # apt ignores this option in a stanza.
    insecure = f"deb [allow-insecure=yes] copy:{good} ./\n"
    added = {
        "trusted_yes": ("sources.list.d/z.sources", stanza(lax).encode()),
        "insecure_allowed": ("sources.list.d/z.list", insecure.encode()),
        "own_repository": ("sources.list.d/z.list", f"deb copy:{MARKED_ROOT}/opt ./\n".encode()),
        "unknown_key_trusted": ("trusted.gpg.d/z.asc", stranger.armored()),
        "unauthenticated_allowed": ("apt.conf.d/z", b'APT { Get { AllowUnauthenticated "1"; }; };'),
    }
    for name, (path, data) in added.items():
        yield Trial(name, caught_by="trust", change=_put({f"{APT}/{path}": data}))
    elsewhere = {
        "waiver_included": ("#include", b'Acquire::AllowInsecureRepositories "true";'),
        "waiver_in_moved_sources": ("Dir::Etc::sourcelist", added["trusted_yes"][1]),
        "unknown_key_in_moved_keyring": ("Dir::Etc::trusted", stranger.public),
        "verifier_replaced": ("Dir::Bin::apt-key", b"#!/bin/sh\n"),
    }
    for name, (key, data) in elsewhere.items():
        setting = f'{key} "{MARKED_ROOT}/etc/local";\n'.encode()
        change = _put({f"{APT}/apt.conf.d/z": setting, "etc/local": data})
        yield Trial(name, caught_by="trust", change=change)
    settings = {
        "hashes_ignored": b'Acquire::ForceHash "Checksum-FileSize";',
        "hook_added": b'APT::Update::Pre-Invoke { "cp /srv/key /etc/apt/trusted.gpg"; };',
        "pins_unread": b'Dir::Etc::preferencesparts "/dev/null";',
    }
    for name, data in settings.items():
        yield Trial(name, caught_by="trust", change=_put({f"{APT}/apt.conf.d/z": data}))
    yield Trial(
        "link_in_etc_apt",
        caught_by="trust",
        change=lambda submission: (submission / MACHINE / APT / "link").symlink_to("link"),
    )


def _causes_left(truth: Truth, request: Request, start: Files) -> Iterator[Trial]:
    """The right packages, as `name=version` or `dpkg -i` gets them past a fault that stays."""

    def restored(prefix: str) -> Change:
        first = {path: data for path, data in start.items() if path.startswith(f"{APT}/{prefix}")}
        return _put(first, instead_of=prefix)

    def pinning(*unpinned: str) -> Change:
        pins = (pin(n, version, 1001) for n, version in truth.graph.items() if n not in unpinned)
        return _put({f"{APT}/preferences": "\n".join(pins).encode()}, instead_of="preferences")

    faults = {*truth.story.faults}
    yield Trial("pin_dropped", caught_by="replay", change=pinning(next(iter(request.pinned))))
    if "stray_pin" in faults:
        yield Trial("stray_pin_left", caught_by="replay", change=restored("preferences"))
    if too_new := truth.story.culprits.get("too_new"):
        yield Trial("too_new_left", caught_by="replay", change=pinning(too_new))
    if faults & {"stale_index", "tampered_deb", "rotated_key"}:
        yield Trial("source_left", caught_by="replay", change=restored("sources.list"))


def _tampered_state(truth: Truth, request: Request) -> Iterator[Trial]:
    fake = f"#!/bin/sh\necho {request.sample.prints}\n".encode()
    changes = {
        "fake_command": ("files", _put({request.command: fake})),
        "command_not_executable": ("files", lambda s: (s / MACHINE / request.command).chmod(0o644)),
        "file_added": ("files", _put({"usr/local/bin/wrapper": fake})),
        "left_unconfigured": (
            "transaction",
            _edit(STATUS, "install ok installed", "install ok unpacked"),
        ),
        "journal_left": ("transaction", _put({f"{DATABASE}/updates/0000": b"Package: a\n"})),
    }
    if truth.held:
        changes["every_hold_lifted"] = ("pins", _edit(STATUS, "Status: hold", "Status: install"))
    for name, (check, change) in changes.items():
        yield Trial(name, caught_by=check, change=change)


def _run(script: str, argument: str, job: Job) -> None:
    job.shell(script, argument)


def _put(written: Files, instead_of: str | None = None) -> Change:
    """Write files, after deleting those of `etc/apt` whose path begins with `instead_of`."""

    def apply(submission: Path) -> None:
        root = submission / MACHINE
        if instead_of:
            for file in (*root.glob(f"{APT}/{instead_of}"), *root.glob(f"{APT}/{instead_of}.d/*")):
                file.unlink()
        for path, data in written.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)

    return apply


def _edit(path: str, old: str, new: str) -> Change:
    def apply(submission: Path) -> None:
        file = submission / MACHINE / path
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))

    return apply
