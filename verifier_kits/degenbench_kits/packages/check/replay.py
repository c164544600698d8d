"""Installing once more, on a fresh machine without a network, from data alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from degenbench import Ended, Task, Unavailable
from degenbench.kit import Mismatch, Submission
from degenbench_kits.packages.check.sources import complaint
from degenbench_kits.packages.shared import files
from degenbench_kits.packages.shared.files import (
    APT,
    MARKED_ROOT,
    ROOT,
    Request,
    Start,
    Truth,
    is_below,
)
from degenbench_kits.packages.shared.machine import Machine, read_machine
from degenbench_kits.packages.shared.stanzas import pin
from degenbench_kits.packages.world.root import fresh_root

_SECONDS = 300


@dataclass(frozen=True)
class Replayed:
    """The machine after the transaction, and how the target command ended on it."""

    machine: Machine
    command: Ended


def replay(
    task: Task, configuration: Mapping[str, bytes], names: frozenset[str], level: str
) -> Replayed:
    """Have apt install `names` and remove all else. Raises `Mismatch` if it will not."""
    try:
        return _transact(task, configuration, names, level)
    except Mismatch:
        _require_working_apt(task, level)
        raise


@lru_cache(maxsize=8)
def _require_working_apt(task: Task, level: str) -> None:
    """A failure counts against the solver only if the right configuration works."""
    truth = task.read_model(files.TRUTH, Truth)
    key, mirror = truth.story.keys["current"], f"{files.MIRRORS}/{truth.story.mirrors['good']}"
    source = f"deb [signed-by={MARKED_ROOT}/{key}] copy:{MARKED_ROOT}/{mirror} ./\n"
    pins = "\n".join(pin(name, version, 1001) for name, version in truth.graph.items())
    right = {f"{APT}/sources.list": source.encode(), f"{APT}/preferences": pins.encode()}
    try:
        _transact(task, right, frozenset(truth.graph), level)
    except Mismatch as error:
        raise Unavailable(
            f"apt does not work here ({error}); use apt 2.4 and dpkg 1.21.10 or later"
        ) from error


def _transact(
    task: Task, configuration: Mapping[str, bytes], names: frozenset[str], level: str
) -> Replayed:
    truth, request = task.read_model(files.TRUTH, Truth), task.read_model(files.REQUEST, Request)
    start = task.read_model(files.START, Start).files
    # Most of a machine's files are in mirrors that no source names, and would only cost time.
    sources = configuration[f"{APT}/sources.list"].decode()
    mirrors = (f"{files.MIRRORS}/{name}" for name in truth.story.mirrors.values())
    left_out = [APT, *(mirror for mirror in mirrors if mirror not in sources)]
    fresh = {path: data for path, data in start.items() if not is_below(path, *left_out)}
    fresh[files.STATUS] = b"\n\n".join(
        record
        if record.partition(b"\n")[0].decode().removeprefix("Package: ") in request.keep
        else record.replace(b"Status: hold", b"Status: install")
        for record in start[files.STATUS].split(b"\n\n")
    )
    # Naming every package leaves apt's solver no choice, so its version does not matter.
    changes = [
        *sorted(names - {*request.keep}),
        *(f"{name}-" for name in sorted(truth.before.keys() - names)),
    ]
    steps = (
        ["apt-get", "update", "--error-on=any"],
        ["apt-get", "install", "--yes", "--no-install-recommends", "--", *changes],
    )
    with fresh_root(fresh | {**configuration}, task, level) as (sandbox, work):
        for step in steps:
            ended = sandbox.run(step, seconds=_SECONDS)
            if ended.returncode or ended.exceeded:
                cause = complaint(ended).replace(str(work / ROOT), "$DPKG_ROOT")
                raise Mismatch(f"on a fresh machine, apt-get {step[1]} fails: {cause}")
        command = sandbox.run([f"{work / ROOT}/{request.command}", truth.probe.argument])
        return Replayed(read_machine(Submission(work.resolve()), ROOT, files.CAPTURED), command)
