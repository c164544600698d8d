"""Running untrusted commands, at the strongest level of isolation that the machine allows."""

import sys
from contextlib import nullcontext
from functools import cache

from degenbench._base.errors import Unavailable
from degenbench._base.scratch import scratch_folder
from degenbench._sandbox.settings import Ended, Launch, Level, Sandbox
from degenbench._sandbox.space import guarded_space


def sandboxed(launch: Launch) -> Ended:
    """Run a command and wait for it. Whatever it started has ended when this returns."""
    level = best_level(launch.sandbox.level)
    with nullcontext() if launch.by_solver else guarded_space(launch.work):
        return _run_at(level, launch)


def best_level(wanted: str = "auto") -> Level:
    """The level that `wanted` comes to here. Raises `Unavailable` rather than fall to `none`."""
    if sys.platform != "linux":
        raise Unavailable("running a solver's command needs Linux; use a Linux virtual machine")
    if wanted == "none":
        return "none"
    obstacles = []
    levels: tuple[Level, ...] = ("namespaces", "landlock")
    for level in levels:
        if wanted in ("auto", level):
            try:
                _probe(level)
            except Unavailable as obstacle:
                obstacles.append(f"{level}: {obstacle}")
            else:
                return level
    reasons = "; ".join(obstacles)
    raise Unavailable(f"no sandbox ({reasons}); to run without isolation pass --sandbox none")


@cache
def _probe(level: Level) -> None:
    """Try the real thing. Only success is cached, so that a passing shortage is not remembered."""
    with scratch_folder() as work:
        trial = Launch(
            argv=["true"], work=work, sandbox=Sandbox(), endpoints=["tcp://127.0.0.1:9999"]
        )
        ended = _run_at(level, trial)
    if ended.returncode:
        raise Unavailable(f"cannot run `true`: {ended.stderr.decode(errors='replace').strip()}")


def _run_at(level: Level, launch: Launch) -> Ended:
    # Imported here because it uses modules that only Linux has.
    from degenbench._sandbox.supervisor import run_at

    return run_at(level, launch)
