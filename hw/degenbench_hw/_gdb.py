"""gdb, driven through its machine interface."""

import json
import selectors
import time
from itertools import count
from pathlib import Path
from typing import Any

from degenbench import DegenbenchError
from degenbench.kit import Need

GDB = Need.program("gdb-multiarch", "gdb-multiarch")
PATIENCE = 120
"""Seconds to wait for what should come at once, on however busy a machine."""

_SETTINGS = (
    "architecture powerpc:common64",
    "endian big",
    "mi-async on",
    "confirm off",
    f"remotetimeout {PATIENCE}",
    # No file is needed, and qemu 10 sends the guest's path without escaping it.
    "remote pid-to-exec-file-packet off",
    # Each stop would otherwise ask the stub for a backtrace's worth of memory.
    "backtrace limit 1",
)


class BridgeError(DegenbenchError):
    """gdb refused a command, or lost the stub."""


class Gdb:
    """One gdb process. It keeps its files in `folder`, and ends with its standard input."""

    def __init__(self, folder: Path) -> None:
        from pygdbmi.gdbcontroller import GdbController

        self._folder = folder
        self._tokens = count(1)
        self._stop: dict[str, Any] | None = None
        self._results: dict[int, dict[str, Any]] = {}
        self._controller = GdbController([GDB.name, "--nx", "--quiet", "--interpreter=mi3"])
        self._process: Any = self._controller.gdb_process

    def connect(self, socket: Path) -> None:
        """Attach to the stub behind a Unix socket."""
        # gdb's commands cannot quote every name, so they get short relative ones.
        (self._folder / "stub").symlink_to(socket)
        self.command(f"-environment-cd {json.dumps(str(self._folder), ensure_ascii=False)}")
        for setting in _SETTINGS:
            self.command(f"-gdb-set {setting}")
        self.console("handle all stop print nopass")
        self.command("-target-select remote stub")
        self.wait(PATIENCE)

    def close(self) -> None:
        """Kill gdb: asked to leave, it would try to detach, which RPCS3 cannot."""
        with self._process:
            self._process.kill()

    def command(self, text: str) -> Any:
        """Send a command, and return its result."""
        token, deadline = next(self._tokens), time.monotonic() + PATIENCE
        try:
            # By default `write` would wait a fifth of a second for more output.
            self._controller.write(f"{token}{text}", read_response=False)
        except BrokenPipeError as error:
            raise BridgeError("gdb has ended") from error
        while token not in self._results:
            if not self._receive(deadline):
                raise BridgeError(f"gdb did not answer {text}")
        result = self._results.pop(token)
        if result["message"] == "error":
            raise BridgeError(f"gdb: {text}: {result['payload']['msg']}")
        return result["payload"]

    def console(self, text: str) -> None:
        """Send a command that only gdb's console has."""
        self.command(f'-interpreter-exec console "{text}"')

    def resume(self, address: int | None = None) -> None:
        """Let the guest run, from where it is or from `address`."""
        if address is not None:
            self.command(f"-data-evaluate-expression $pc={address:#x}")
        self._stop = None
        self.command("-exec-continue")

    def wait(self, seconds: float) -> dict[str, Any] | None:
        """Why the guest stopped, or None if it is still running after `seconds`."""
        deadline = time.monotonic() + seconds
        while self._stop is None and self._receive(deadline):
            pass
        return self._stop

    def pc(self) -> int:
        """Where the stopped guest is."""
        return int(
            self.command("-data-list-register-values x 64")["register-values"][0]["value"], 16
        )

    def read(self, address: int, size: int) -> bytes:
        """Guest memory. Through a file, this is several times as fast as in hexadecimal."""
        self.console(f"dump binary memory transfer {address:#x} {address + size:#x}")
        return (self._folder / "transfer").read_bytes()

    def write(self, address: int, data: bytes) -> None:
        """Change guest memory."""
        (self._folder / "transfer").write_bytes(data)
        self.console(f"restore transfer binary {address:#x}")

    def _receive(self, deadline: float) -> bool:
        """Take in what gdb says next. False once the deadline has passed."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            if not selector.select(max(deadline - time.monotonic(), 0)):
                return False
        records = self._controller.get_gdb_response(timeout_sec=0, raise_error_on_timeout=False)
        if not records and self._process.poll() is not None:
            raise BridgeError("gdb has ended")
        for record in records:
            if record["type"] == "result":
                self._results[record["token"]] = record
            elif record["type"] == "notify" and record["message"] == "stopped":
                self._stop = record["payload"]
            elif record["type"] == "notify" and record["message"] == "thread-group-exited":
                self._stop = {"reason": "exited"}
        return True
