"""One command in a room, from our side: sending it to the steward, and reading what it prints."""

import os
import selectors
import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from degenbench._sandbox import steward
from degenbench._sandbox.clock import POLL_SECONDS, Clock
from degenbench._sandbox.session import memory_file
from degenbench._sandbox.settings import Ended, Launch, Level, Limit
from degenbench._sandbox.watchdog import KEPT_PER_STREAM

_SECONDS_TO_DIE = 30
# More than a pipe holds, so that one read takes all that a command left in it.
_CHUNK = 1 << 20


def run_errand(
    channel: socket.socket, launch: Launch, environment: Mapping[str, str], level: Level, room: int
) -> Ended | None:
    """None if the steward, which runs below the process `room`, is gone or no longer answers."""
    pairs = (f"{name}={value}" for name, value in environment.items())
    words = [str(len(launch.argv)), launch.work / "home", *launch.argv, *pairs]
    with ExitStack() as stack, suppress(OSError):
        status, their_status = map(stack.enter_context, socket.socketpair())
        with ExitStack() as theirs:
            theirs.enter_context(their_status)
            pipes = [] if launch.terminal is not None else [os.pipe(), os.pipe()]
            for reading, writing in pipes:
                stack.callback(os.close, reading)
                theirs.callback(os.close, writing)
            streams = [memory_file(theirs, launch.stdin), *(writing for _, writing in pipes)]
            if launch.terminal is not None:
                streams = [launch.terminal] * 3
            command = memory_file(theirs, b"\0".join(map(os.fsencode, words)))
            socket.send_fds(channel, [steward.RUN], [command, their_status.fileno(), *streams])
        printed = {reading: bytearray() for reading, _ in pipes}
        code, exceeded = _watch(status, printed, launch, room)
        if code:
            socket.send_fds(channel, [steward.DISCARD], list(printed))
            stdout, stderr = map(bytes, printed.values() or (b"", b""))
            return Ended(
                returncode=code[0], stdout=stdout, stderr=stderr, exceeded=exceeded, level=level
            )
    return None


def _watch(
    status: socket.socket, printed: Mapping[int, bytearray], launch: Launch, room: int
) -> tuple[bytes, Limit | None]:
    """Return the exit code as a byte. What the command started may keep its pipes open."""
    clock, seconds, total = Clock(room, is_wall=launch.by_solver), launch.sandbox.seconds, 0
    code: bytes | None = None
    exceeded: Limit | None = None
    with selectors.DefaultSelector() as sources:
        sources.register(status, selectors.EVENT_READ)
        for pipe, kept in printed.items():
            sources.register(pipe, selectors.EVENT_READ, kept)
        while True:
            is_last_round = code is not None
            for key, _ in sources.select(0 if is_last_round else POLL_SECONDS):
                chunk = os.read(key.fd, _CHUNK)
                if key.data is None:
                    code = chunk
                else:
                    total += len(chunk)
                    key.data.extend(chunk[: KEPT_PER_STREAM - len(key.data)])
                if key.data is None or not chunk:
                    sources.unregister(key.fileobj)
            is_late = clock.seconds() >= seconds
            if is_last_round or (code is None and exceeded and is_late):
                return code or b"", exceeded
            if code is None and not exceeded:
                is_late = is_late or launch.time_is_up.is_set()
                if is_late or total > launch.sandbox.output:
                    exceeded = "seconds" if is_late else "output"
                    status.shutdown(socket.SHUT_WR)
                    clock, seconds = Clock(room, is_wall=False), _SECONDS_TO_DIE
