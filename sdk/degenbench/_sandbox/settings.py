"""What a caller asks of the sandbox, and what it reports back."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from degenbench._base.errors import UsageError, unknown

if TYPE_CHECKING:
    from degenbench._sandbox.view import View

Level = Literal["namespaces", "landlock", "none"]
Role = Literal["user", "root", "network_admin"]
Limit = Literal["seconds", "memory", "output"]

COMMAND_SECONDS = 300
"""An agent's commands run one at a time, so one that hangs must not use up all of its time."""

_LEVELS = ("auto", "namespaces", "landlock", "none")


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    """How to confine a solver's commands, or a checker's runs of submitted code.

    It holds only settings: the level of isolation, the limits, and what to let in. Whatever runs
    commands takes one as `sandbox=`.
    """

    level: str = "auto"
    """`auto` takes `namespaces`, else `landlock`. Only `none` runs without isolation."""
    seconds: float = 1800
    memory: int = 4 << 30
    """Bytes, over all of the solver's processes."""
    output: int = 8 << 30
    """Bytes, written to its folders or printed."""
    processes: int = 1024
    env: Sequence[str] = ()
    """Names of the environment variables to let in."""
    share: Sequence[str | os.PathLike[str]] = ()
    """Folders and files to let in, read-only and under their own paths."""
    network: bool = False
    """Whether the solver gets the machine's network."""
    reach: Sequence[str] = ()
    """URLs on loopback that the solver can reach without the network."""

    def __post_init__(self) -> None:
        if self.level not in _LEVELS:
            raise unknown("sandbox level", self.level, _LEVELS)
        for name in ("seconds", "memory", "output", "processes"):
            if not 0 < getattr(self, name) < 1 << 62:
                raise UsageError(f"the limit on {name} must be above 0 and finite")
        for name in ("env", "share", "reach"):
            if isinstance(getattr(self, name), str | os.PathLike):
                raise UsageError(f"{name} is a list, even of one item")


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One command for the sandbox."""

    argv: Sequence[str | os.PathLike[str]]
    work: Path
    """The one folder that it may write to, seen under the same path. It starts in `home` there."""
    sandbox: Sandbox
    environment: Mapping[str, str] = field(default_factory=dict)
    endpoints: Sequence[str] = ()
    """URLs that it can reach without having the network."""
    hide: Sequence[Path] = ()
    """Folders to keep from it wherever they lie, beside the kits and oracles."""
    stdin: bytes = b""
    time_is_up: threading.Event = field(default_factory=threading.Event)
    """Set from another thread, it stops the command as its time limit would."""
    terminal: int | None = None
    """A pseudo-terminal to take the place of its three streams. Only a `Room` heeds it."""
    by_solver: bool = False
    """A solver's time is wall time, and its world watches the disk. Any other command is a
    checker's: it is not charged for a busy machine, and a full disk raises `Unavailable`."""
    tmp_below: Path | None = None
    """A folder in `work`, in which to make and leave the sandbox's `/tmp`."""


@dataclass(frozen=True, kw_only=True)
class CheckerLaunch(Launch):
    """The caller's own checker. It is kept from doing harm, but no secret is kept from it."""

    directory: Path
    """Where it starts."""
    links: Mapping[str, Path]
    """Fixed paths such as `/logs`, and where each leads. Only namespaces can provide them."""


@dataclass
class Lasting:
    """What a lasting sandbox and its supervisor share. Its one command is our own `init`."""

    role: Role
    channel: int
    """The descriptor on which `init` takes requests."""
    launcher: int = 0
    """Once it has started, the id of the process below which all of the sandbox runs."""
    view: "View | None" = None
    """Once it has started, what it shows of the machine. None at the level `none`."""
    sent: int = 0
    running: int = 0
    """How many commands it has been sent, and how many of them have not ended."""
    is_idle: bool = False
    """Whether nothing but `init` runs there, so that there is nothing to watch."""


@dataclass(frozen=True, kw_only=True)
class Ended:
    """How a command ended. Death by signal N is the return code 128 + N."""

    returncode: int
    stdout: bytes
    stderr: bytes
    exceeded: Limit | None
    """The limit at which it was stopped, if any."""
    level: Level
