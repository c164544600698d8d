"""One command in a lasting sandbox, from our side: sending it in, and reading what it prints."""

import os
import select
import socket
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from degenbench._sandbox import init
from degenbench._sandbox.clock import POLL_SECONDS, Clock
from degenbench._sandbox.settings import Launch, Limit
from degenbench._sandbox.supervisor import memory_file
from degenbench._sandbox.watchdog import KEPT_PER_STREAM

_SECONDS_TO_DIE = 30
# What a pipe holds, unless a command has enlarged it, which it can to 1 MiB.
_CHUNK, _LARGEST_PIPE = 1 << 16, 1 << 20


@dataclass
class Command:
    """A command that `init` has been asked to run."""

    launch: Launch
    status: socket.socket
    printed: dict[int, bytearray]
    """What is kept of standard output and standard error, by their pipes."""
    exceeded: Limit | None = None

    @classmethod
    def send(
        cls, channel: socket.socket, launch: Launch, variables: Mapping[str, str], stack: ExitStack
    ) -> "Command":
        """Our ends of its pipes last as long as `stack`."""
        pairs = (f"{name}={value}" for name, value in variables.items())
        words = [str(len(launch.argv)), f"{launch.work}/home", *launch.argv, *pairs]
        status, their_status = map(stack.enter_context, socket.socketpair())
        with their_status, ExitStack() as theirs:
            pipes = [] if launch.terminal is not None else [os.pipe(), os.pipe()]
            for reading, writing in pipes:
                stack.callback(os.close, reading)
                theirs.callback(os.close, writing)
            streams = [memory_file(theirs, launch.stdin), *(writing for _, writing in pipes)]
            if launch.terminal is not None:
                streams = [launch.terminal] * 3
            request = memory_file(theirs, b"\0".join(map(os.fsencode, words)))
            socket.send_fds(channel, [init.RUN], [request, their_status.fileno(), *streams])
        return cls(launch, status, {reading: bytearray() for reading, _ in pipes})

    def wait(self, channel: socket.socket, launcher: int) -> bytes:
        """The reply of `init`, which runs below `launcher`. Empty if it is gone or stuck."""
        limits, total = self.launch.sandbox, 0
        clock, seconds = Clock(launcher, is_wall=self.launch.by_solver), limits.seconds
        reply: bytes | None = None
        still_open, sources = {self.status.fileno(), *self.printed}, select.poll()
        for source in still_open:
            sources.register(source, select.POLLIN)
        while True:
            is_last_round = reply is not None
            for source, _ in sources.poll(0 if is_last_round else 1000 * POLL_SECONDS):
                chunk = os.read(source, _LARGEST_PIPE if is_last_round else _CHUNK)
                if (kept := self.printed.get(source)) is None:
                    reply = chunk
                else:
                    total += len(chunk)
                    kept.extend(chunk[: KEPT_PER_STREAM - len(kept)])
                if kept is None or not chunk:
                    sources.unregister(source)
                    still_open.remove(source)
            is_late = clock.seconds() >= seconds
            if is_last_round or not still_open or (reply is None and self.exceeded and is_late):
                break
            if reply is None and not self.exceeded:
                is_late = is_late or self.launch.time_is_up.is_set()
                if is_late or total > limits.output:
                    self.exceeded = "seconds" if is_late else "output"
                    self.status.shutdown(socket.SHUT_WR)
                    clock, seconds = Clock(launcher, is_wall=False), _SECONDS_TO_DIE
        if total > limits.output:
            self.exceeded = self.exceeded or "output"
        # What the command started may keep its pipes open.
        if reply and still_open:
            socket.send_fds(channel, [init.DISCARD], list(still_open))
        return reply or b""
