"""The agent's end of the channel to the sidecar, which has no network of its own.

This file is copied into the agent's image, so it imports nothing but the standard library. There
it is the first process and, under the name `in-world`, the way into a world, as it is
for `degenbench serve`.
"""

import asyncio
import json
import os
import shlex
import shutil
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

PUBLIC = Path("/public")
WORKSPACE = Path("/workspace")
CHANNEL = Path("/channel")

OFFER = "offer.json"
"""The world's `endpoints`, and the `addresses` behind them, each with a socket named by index."""
COMMANDS = "commands"
"""The socket for commands. Each way goes one line of JSON, and then the streams' bytes."""

# Every shell reads it, through BASH_ENV; the health check waits for it.
_VARIABLES = Path("/run/degenbench.sh")
_CANNOT_RUN = 125

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

# Once a client has ended its direction, nothing else keeps its task from the garbage collector.
_joining: set[object] = set()


async def join(
    connect: Callable[[], Awaitable[Streams]],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    """Carry a connection to its next stop and back, until both directions have ended."""
    _joining.add(asyncio.current_task())
    try:
        with closing(writer), suppress(OSError):
            far_reader, far_writer = await connect()
            with closing(far_writer):
                await asyncio.gather(_carry(reader, far_writer), _carry(far_reader, writer))
    finally:
        _joining.remove(asyncio.current_task())


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(1 << 18):
        writer.write(data)
        await writer.drain()
    writer.write_eof()


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """Another name for `path`, since an address may have only 107 bytes."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def run_in_world(
    argv: Sequence[str], stdin: bytes = b"", channel: Path = CHANNEL
) -> tuple[int, bytes, bytes]:
    """The exit code, standard output and standard error of a command in the world."""
    with socket.socket(socket.AF_UNIX) as connection:
        with socket_address(channel / COMMANDS) as address:
            connection.connect(address)
        request = {"argv": list(argv), "stdin": len(stdin)}
        connection.sendall(json.dumps(request).encode() + b"\n" + stdin)
        with connection.makefile("rb") as replies:
            head = json.loads(replies.readline())
            return head["returncode"], replies.read(head["stdout"]), replies.read()


def _in_world(arguments: list[str], channel: Path) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with_input = arguments[:1] == ["-i"]
    argv = arguments[with_input:]
    if not argv or argv[0].startswith("-"):
        print("usage: in-world [-i] COMMAND [ARGUMENT...]", file=sys.stderr)
        return _CANNOT_RUN
    try:
        stdin = sys.stdin.buffer.read() if with_input else b""
        code, stdout, stderr = run_in_world(argv, stdin, channel)
    except (OSError, ValueError) as error:
        print(f"in-world: the world did not take the command: {error}", file=sys.stderr)
        return _CANNOT_RUN
    sys.stdout.buffer.write(stdout)
    sys.stderr.buffer.write(stderr)
    return code


async def _stand_by() -> None:
    """Lay out the solver's folders, and listen here at the very addresses that the world has."""
    shutil.copytree(PUBLIC, WORKSPACE / "input", copy_function=shutil.copy, dirs_exist_ok=True)
    for name in ("output", "logs"):
        (WORKSPACE / name).mkdir(exist_ok=True)
    while not (CHANNEL / OFFER).exists():
        await asyncio.sleep(0.05)
    offer = json.loads((CHANNEL / OFFER).read_bytes())
    for index, (host, port) in enumerate(offer["addresses"]):
        connect = partial(asyncio.open_unix_connection, CHANNEL / str(index))
        await asyncio.start_server(partial(join, connect), host, port)
    endpoints = shlex.quote(json.dumps(offer["endpoints"]))
    line = f'[ -n "${{DEGENBENCH_ENDPOINTS-}}" ] || export DEGENBENCH_ENDPOINTS={endpoints}\n'
    unfinished = _VARIABLES.with_suffix("")
    unfinished.write_text(line if offer["endpoints"] else "")
    unfinished.replace(_VARIABLES)
    await asyncio.Event().wait()


if __name__ == "__main__":
    if os.path.basename(sys.argv[0]) == "in-world":
        sys.exit(_in_world(sys.argv[1:], CHANNEL))
    if sys.argv[1:2] == ["--channel"]:
        sys.exit(_in_world(sys.argv[3:], Path(sys.argv[2])))
    # A first process gets no signal that it does not handle, so the agent cannot end it by mistake.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    asyncio.run(_stand_by())
