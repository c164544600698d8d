"""Calling Docker or podman."""

import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO

from degenbench._base.errors import Unavailable, unknown

ENGINES = ("docker", "podman")

_MOST_BYTES = 256 << 20


class Stopped(BaseException):
    """The audit is being called off."""


@dataclass(frozen=True)
class Reply:
    """How a call ended. `code` is None if it ran out of time."""

    code: int | None
    output: bytes
    errors: str

    @property
    def said(self) -> str:
        """The end of what it printed."""
        text = f"{self.output[-4000:].decode(errors='replace')}\n{self.errors}".strip()
        return text if self.code is not None else f"{text}\nit ran out of time".strip()


@dataclass(frozen=True)
class Engine:
    """A container engine's command. Setting `stop` ends every call but those that clean up."""

    program: str
    stop: threading.Event = field(default_factory=threading.Event)

    def call(
        self,
        *arguments: str,
        stdin: bytes | IO[bytes] = b"",
        stdout: IO[bytes] | None = None,
        seconds: float = 600,
    ) -> Reply:
        """Through files, since a container may print without end or leave a pipe open."""
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            source = given if isinstance(stdin, bytes) else stdin
            given.write(stdin if isinstance(stdin, bytes) else b"")
            source.seek(0)
            # Out of reach of a Ctrl-C, which would make a trial seem to fail.
            process = subprocess.Popen(
                [self.program, *arguments],
                stdin=source,
                stdout=stdout or output,
                stderr=errors,
                start_new_session=True,
            )
            code = self._wait(process, time.monotonic() + seconds)
            output.seek(0)
            errors.seek(max(0, errors.seek(0, 2) - 4000))
            return Reply(code, output.read(_MOST_BYTES), errors.read(4000).decode(errors="replace"))

    def require(
        self, purpose: str, *arguments: str, stdin: bytes | IO[bytes] = b"", seconds: float = 600
    ) -> bytes:
        """The output of a call without which the audit cannot go on."""
        reply = self.call(*arguments, stdin=stdin, seconds=seconds)
        if reply.code != 0:
            raise Unavailable(f"cannot {purpose}: {last_lines(reply.said)}")
        return reply.output

    def clean_up(self, *arguments: str) -> None:
        """Remove something of ours. A second Ctrl-C does not reach it."""
        with suppress(subprocess.TimeoutExpired):
            command = [self.program, *arguments]
            subprocess.run(command, capture_output=True, start_new_session=True, timeout=300)

    def _wait(self, process: subprocess.Popen[bytes], deadline: float) -> int | None:
        try:
            while not self.stop.is_set():
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.02)
                if time.monotonic() > deadline:
                    return None
            raise Stopped
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.wait()


def find_engine(name: str | None) -> Engine:
    """The named engine, or else the first that answers."""
    if name is not None and name not in ENGINES:
        raise unknown("engine", name, ENGINES)
    troubles = []
    for program in [name] if name else ENGINES:
        if not shutil.which(program):
            troubles.append(f"{program} is not installed")
        elif (reply := Engine(program).call("info", seconds=60)).code == 0:
            return Engine(program)
        else:
            troubles.append(f"{program} does not answer ({last_lines(reply.said, 1)})")
    raise Unavailable(f"auditing a task needs Docker or podman: {'; '.join(troubles)}")


def last_lines(text: str, count: int = 3) -> str:
    """The end of some output, as one line."""
    lines = [line.strip()[:300] for line in text.splitlines() if line.strip()]
    return " | ".join(lines[-count:]) or "it printed nothing"
