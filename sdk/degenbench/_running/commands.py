"""The log of a solver's commands: `commands.jsonl` in a run, one line a command."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from degenbench._base.version import __version__
from degenbench._model.trajectory import ATIF_VERSION, Trajectory
from degenbench._running.log import Log
from degenbench._sandbox.settings import Ended, Launch, Limit

MOST_INPUT = 1 << 20
MOST_PER_STREAM = 64 << 10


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

    @classmethod
    def of(cls, launch: Launch, ended: Ended, started: float, seconds: float) -> "Command":
        """`started` is a Unix time."""
        return cls(
            argv=[os.fspath(argument) for argument in launch.argv],
            # Input that is no text keeps its bytes, so that it can be sent again.
            stdin=shortened(launch.stdin, MOST_INPUT).decode(errors="surrogateescape"),
            started_at=datetime.fromtimestamp(started, UTC).isoformat(timespec="milliseconds"),
            seconds=round(seconds, 4),
            returncode=ended.returncode,
            exceeded=ended.exceeded,
            stdout=shortened(ended.stdout, MOST_PER_STREAM).decode(errors="replace"),
            stderr=shortened(ended.stderr, MOST_PER_STREAM).decode(errors="replace"),
        )


COMMANDS = Log("commands.jsonl", Command)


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


def as_trajectory(commands: Iterable[Command]) -> Trajectory:
    """A step for each command, for a run whose harness tells nothing more."""
    steps = [_step(number, command) for number, command in enumerate(commands, start=1)]
    agent = {"name": "degenbench", "version": __version__}
    return Trajectory.model_validate(
        {"schema_version": ATIF_VERSION, "agent": agent, "steps": steps}
    )


def _step(number: int, command: Command) -> dict[str, object]:
    arguments: dict[str, object] = {"argv": [_as_text(argument) for argument in command.argv]}
    if command.stdin:
        arguments["stdin"] = _as_text(command.stdin)
    result = result_text(command.stdout, command.stderr, command.returncode, command.exceeded)
    call = {"tool_call_id": f"exec-{number}", "function_name": "exec", "arguments": arguments}
    return {
        "step_id": number,
        "timestamp": command.started_at,
        "source": "agent",
        "message": "",
        "tool_calls": [call],
        "observation": {"results": [{"source_call_id": f"exec-{number}", "content": result}]},
        "extra": {"seconds": command.seconds, "returncode": command.returncode},
    }


def _as_text(undecodable: str) -> str:
    return undecodable.encode(errors="backslashreplace").decode()
