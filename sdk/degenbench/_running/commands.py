"""The log of a solver's commands: `commands.jsonl` in a run, one line a command."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from degenbench._base.stored import Document
from degenbench._base.version import __version__
from degenbench._model.trajectory import ATIF_VERSION, Trajectory
from degenbench._running.log import Log
from degenbench._sandbox.program import find_script
from degenbench._sandbox.settings import Ended, Launch, Limit

MOST_INPUT = 1 << 20
MOST_PER_STREAM = 64 << 10
SHELL = ("bash", "-c", 'eval "$(cat)"')
"""Takes a command on standard input, since an argument holds neither NUL nor over 128 KiB."""
PLACES_FILE = "places.json"


class Places(Document):
    """The names that differ from one world to the next, and that commands may have in them."""

    work: str
    """The last part of the path of the solver's folder."""
    endpoints: dict[str, str]


@dataclass(frozen=True)
class Told:
    """A step that an oracle has told of. `logged` is as in a `Command`."""

    text: str
    started_at: str
    logged: Mapping[str, int]


@dataclass(frozen=True)
class Command:
    """One `exec`. Of a long text, the start and the end are kept."""

    argv: Sequence[str]
    stdin: str
    started_at: str
    seconds: float
    returncode: int
    exceeded: Limit | None
    stdout: str
    stderr: str
    logged: Mapping[str, int] = field(default_factory=dict)
    """The size of each of the world's logs when it started."""
    scripts: Mapping[str, str] = field(default_factory=dict)
    """The text of a script that was brought in from the machine, by its place in `argv`."""
    chain_step: int | None = None

    def text(self) -> str:
        """As one would type it."""
        if tuple(self.argv) == SHELL:
            return as_text(self.stdin)
        is_inline = len(self.argv) == 3 and self.argv[0] in ("sh", "bash") and self.argv[1] == "-c"
        line = self.argv[2] if is_inline else shlex.join(self.argv)
        return as_text(f"{line} <<'INPUT'\n{self.stdin}\nINPUT" if self.stdin else line)

    def result(self) -> str:
        """What it printed, and how it ended."""
        return result_text(self.stdout, self.stderr, self.returncode, self.exceeded)

    @classmethod
    def of(
        cls, launch: Launch, ended: Ended, started_at: str, seconds: float, logged: dict[str, int]
    ) -> "Command":
        """Of a command that has just ended."""
        return cls(
            logged=logged,
            scripts=_scripts_in(launch),
            argv=[os.fspath(argument) for argument in launch.argv],
            # Input that is no text keeps its bytes, so that it can be sent again.
            stdin=shortened(launch.stdin, MOST_INPUT).decode(errors="surrogateescape"),
            started_at=started_at,
            seconds=round(seconds, 4),
            returncode=ended.returncode,
            exceeded=ended.exceeded,
            stdout=shortened(ended.stdout, MOST_PER_STREAM).decode(errors="replace"),
            stderr=shortened(ended.stderr, MOST_PER_STREAM).decode(errors="replace"),
        )


COMMANDS = Log("commands.jsonl", Command)


def now() -> str:
    """The time as a run spells it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def log_sizes(observed: Path) -> dict[str, int]:
    """By these, what the world has seen is later put beside the step that brought it about."""
    with os.scandir(observed) as entries:
        return {it.name: it.stat().st_size for it in entries if it.name.endswith(".jsonl")}


def _scripts_in(launch: Launch) -> dict[str, str]:
    argv = [os.fspath(argument) for argument in launch.argv]
    place = find_script(argv, launch.work) or 0
    path = Path(argv[place]).absolute()
    with suppress(OSError):
        is_brought = (place or "/" in argv[0]) and not path.is_relative_to(launch.work)
        if is_brought and path.is_file() and path.stat().st_size <= MOST_INPUT:
            data = path.read_bytes()
            if place or data.startswith(b"#!"):
                return {str(place): data.decode(errors="surrogateescape")}
    return {}


def shortened(data: bytes, most: int) -> bytes:
    """With a mark in place of the middle, if it is longer than `most`."""
    if (left_out := len(data) - most) <= 0:
        return data
    return b"%s\n[%d bytes left out]\n%s" % (data[: most // 2], left_out, data[-(most // 2) :])


def result_text(stdout: str, stderr: str, returncode: int, exceeded: Limit | None) -> str:
    """What a command printed, and how it ended."""
    ending = f"[stopped at the limit on {exceeded}]" if exceeded else f"[exit code {returncode}]"
    parts = stdout, stderr and f"[standard error]\n{stderr}", ending
    return "\n".join(filter(None, (part.removesuffix("\n") for part in parts)))


def as_trajectory(commands: Iterable[Command], told: Iterable[Told]) -> Trajectory:
    """A step for each, for a run whose harness tells nothing more."""
    both: list[Told | Command] = [*told, *commands]
    both.sort(key=lambda each: each.started_at)
    steps = [_step(number, each) for number, each in enumerate(both, start=1)]
    agent = {"name": "degenbench", "version": __version__}
    return Trajectory.model_validate(
        {"schema_version": ATIF_VERSION, "agent": agent, "steps": steps}
    )


def _step(number: int, done: Told | Command) -> dict[str, object]:
    step = {"step_id": number, "timestamp": done.started_at, "source": "agent"}
    if isinstance(done, Told):
        return {**step, "message": as_text(done.text), "extra": {"logged": done.logged}}
    arguments: dict[str, object] = {"argv": [as_text(argument) for argument in done.argv]}
    if done.stdin:
        arguments["stdin"] = as_text(done.stdin)
    call = {"tool_call_id": f"exec-{number}", "function_name": "exec", "arguments": arguments}
    return {
        **step,
        "message": "",
        "tool_calls": [call],
        "observation": {
            "results": [{"source_call_id": f"exec-{number}", "content": done.result()}]
        },
        "extra": {"seconds": done.seconds, "returncode": done.returncode},
    }


def as_text(undecodable: str) -> str:
    """With escapes for the bytes that are not UTF-8."""
    return undecodable.encode(errors="backslashreplace").decode()
