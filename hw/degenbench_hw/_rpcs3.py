"""The `rpcs3` back end: the user's own RPCS3, started headless or already running."""

import json
import os
import re
import shutil
import socket
import time
from contextlib import ExitStack
from dataclasses import replace
from importlib import resources
from pathlib import Path

from degenbench import Sandbox, Unavailable, UsageError
from degenbench.kit import StrPath, scratch_folder, socket_address
from degenbench_hw import _layout as at
from degenbench_hw._bridge import BridgedMachine
from degenbench_hw._driver import ROOM_AT
from degenbench_hw._executable import Executable
from degenbench_hw._gdb import PATIENCE, BridgeError, Gdb
from degenbench_hw._image import Image, make_image
from degenbench_hw._imports import Imports
from degenbench_hw._outcome import Outcome
from degenbench_hw._process import SOCKET, Emulator, sharing
from degenbench_hw._relay import Relay, await_thread

_GUEST, _CONFIG = "guest.elf", "config.yml"
_CRASH = re.compile(
    r"PPU\[0x\w+\] Thread \(.*?\) \[0x0*(\w+)\]\W+"
    r"(?:VM: (?=Access violation)|SIG: Thread terminated due to fatal error: )(.*)"
)
_TCP = re.compile(r"([^/]+):([0-9]{1,5})")
_SECONDS_TO_LISTEN = 30
_SECONDS_TO_LOAD = 60
_HIGHEST_ADDRESS = 0x3000_0000
# RPCS3 reserves its guest's address space several times over, partly as sparse files.
_RESERVATIONS = 1 << 40


def write_rpcs3_files(
    executable: Executable,
    folder: StrPath,
    address: str,
    *,
    room: int = at.PAGE,
    imports: Imports | None = None,
) -> None:
    """Write the `guest.elf` and `config.yml` with which RPCS3 waits at `address` for `attach`."""
    # RPCS3 takes anything but a numeric IPv4 address for the path of a Unix socket.
    if tcp := _TCP.fullmatch(address):
        address = f"{'127.0.0.1' if tcp[1].lower() == 'localhost' else tcp[1]}:{tcp[2]}"
        if not re.fullmatch(r"(\d{1,3}\.){3}\d{1,3}:\d+", address, re.ASCII):
            raise UsageError(f"RPCS3 listens on localhost or a numeric IPv4 address, not {tcp[1]}")
    image = make_image(executable, room, (imports and imports.functions) or ())
    _write_files(image, Path(folder), address)


def write_rpcs3_config(path: Path, address: str = "127.0.0.1:2345") -> None:
    """Write the settings with which RPCS3 needs no firmware, and has its gdb stub at `address`."""
    template = resources.files(__package__).joinpath("rpcs3.yml").read_text(encoding="utf-8")
    config = template.replace("{{address}}", json.dumps(address, ensure_ascii=False))
    path.write_text(config, encoding="utf-8")


def _write_files(image: Image, folder: Path, address: str) -> None:
    if any(segment.end > _HIGHEST_ADDRESS for segment in image.program):
        raise UsageError(f"RPCS3 loads no segment above {_HIGHEST_ADDRESS:#x}")
    write_rpcs3_config(folder / _CONFIG, address)
    (folder / _GUEST).write_bytes(image.to_elf())


def find_rpcs3(given: StrPath | None) -> str:
    """The binary that was named, or else the one in `$DEGENBENCH_RPCS3` or on PATH."""
    name = os.fspath(given or os.environ.get("DEGENBENCH_RPCS3") or "rpcs3")
    if found := shutil.which(name):
        return found
    if given:
        raise UsageError(f"cannot run {name}: no such executable")
    raise Unavailable(
        f"{name} is missing; get RPCS3 from https://rpcs3.net/download, "
        "and set DEGENBENCH_RPCS3 to its path"
    )


class _Rpcs3Machine(BridgedMachine):
    def _connect(self, gdb: Gdb, stack: ExitStack, stub: socket.socket) -> Relay:
        if not await_thread(stub, _SECONDS_TO_LOAD):
            raise Unavailable("RPCS3's stub shows no thread: the guest did not boot, or has ended")
        path = stack.enter_context(scratch_folder()) / "relay.sock"
        relay = Relay(path, stub, [*self._image.segments, self._image.queue])
        stack.callback(relay.close)
        gdb.connect(path)
        return relay

    def _await_idling(self, gdb: Gdb) -> None:
        """During start-up the stub says that the guest is paused, and it is not.

        Only a breakpoint that is hit shows that the stub is in control.
        """
        deadline, idle = time.monotonic() + PATIENCE, self._image.driver.idle
        # On the instruction where the guest is, gdb would try to step over the breakpoint.
        place = idle + 4 if gdb.pc() == idle else idle
        gdb.command(f"-break-insert -t *{place:#x}")
        gdb.resume()
        while not (stop := gdb.wait(0.5)) or stop.get("reason") != "breakpoint-hit":
            if time.monotonic() > deadline or self._crash():
                raise Unavailable(f"RPCS3 did not start the guest. {self._crash()}".strip())
            if stop:
                gdb.resume()

    def _interrupt(self, gdb: Gdb) -> None:
        gdb.command("-exec-interrupt")


class StartedRpcs3(_Rpcs3Machine):
    """A process of our own, with its own configuration and cache, so that many can run at once."""

    # A thread that waits in a system call goes on waiting, wherever its pc is put.
    _RESTARTS_AFTER_TIME_OUT = True

    def __init__(
        self, image: Image, imports: Imports, seconds: float, sandbox: Sandbox, program: str
    ) -> None:
        sandbox = replace(sandbox, memory=_RESERVATIONS, output=_RESERVATIONS)
        self._program, self._sandbox = sharing(program, sandbox)
        super().__init__(image, imports, seconds)

    def _start(self, gdb: Gdb, stack: ExitStack) -> None:
        work = stack.enter_context(scratch_folder())
        _write_files(self._image, work, SOCKET)
        environment = {
            "XDG_CACHE_HOME": str(work / "cache"),
            "XDG_CONFIG_HOME": str(work / "config"),
            # The sandbox has no FUSE, with which an AppImage would mount itself.
            "APPIMAGE_EXTRACT_AND_RUN": "1",
        }
        options = ("--headless", "--allow-any-location", "--config", work / _CONFIG, work / _GUEST)
        self._emulator = Emulator([self._program, *options], work, self._sandbox, environment)
        stack.callback(self._emulator.close)
        path = self._emulator.await_socket()
        try:
            self._connect(gdb, stack, stack.enter_context(_dial(str(path))))
            self._await_idling(gdb)
        except (BridgeError, Unavailable) as error:
            # The stub listens before RPCS3 has decided whether to boot the guest.
            said = self._emulator.last_words()
            raise Unavailable(f"{error}; RPCS3 said: {said!r}") from error

    def _crash(self) -> str:
        """A crash sends no stop reply, and shows only in the log."""
        found = _CRASH.search(self._emulator.log())
        return f"{found[2].strip()} (pc 0x{found[1]})" if found else ""


class AttachedRpcs3(_Rpcs3Machine):
    """An RPCS3 that somebody else started on the files from `write_rpcs3_files`."""

    def __init__(self, image: Image, imports: Imports, seconds: float, address: str) -> None:
        self._address = address
        self._used_up = False
        super().__init__(image, imports, seconds)

    def close(self) -> None:
        """Hang up. RPCS3 keeps running, but its stub takes no second connection."""
        self._used_up = True
        super().close()

    def restart(self) -> None:
        """Only its owner can start another."""
        self.reset()

    def _ready(self) -> Gdb:
        if self._used_up:
            raise Unavailable(f"the RPCS3 at {self._address} is beyond use; start it again")
        return super()._ready()

    def _start(self, gdb: Gdb, stack: ExitStack) -> None:
        relay = self._connect(gdb, stack, stack.enter_context(_dial(self._address)))
        cure = "boot the files that `degenbench ps3 image` writes"
        try:
            room = int.from_bytes(gdb.read(ROOM_AT, 8), "big")
            booted = replace(self._image, room=room % at.END)
            known = [(s.address, s.data[: at.PAGE]) for s in booted.program if s.executable]
            known.append((at.DRIVER, booted.driver.page))
            is_ours = all(gdb.read(address, len(data)) == data for address, data in known)
        except BridgeError:
            is_ours = False
        if not is_ours:
            raise UsageError(f"the RPCS3 at {self._address} runs another program; {cure}")
        if room < self._image.room:
            raise UsageError(
                f"the guest has too little room; {cure} with --room {self._image.room}"
            )
        self._image = booted
        relay.segments = [*self._image.segments, self._image.queue]
        self._await_idling(gdb)

    def _stalled(self, gdb: Gdb) -> Outcome:
        """Without the log, a crash differs from a loop only in that the thread runs no more."""
        driver = self._image.driver
        for seconds in (0.02, 0.2, 1):
            gdb.resume(driver.done + 4)
            if not gdb.wait(seconds):
                self._pause(gdb)
            if gdb.pc() in (driver.idle, driver.idle + 4):
                return super()._stalled(gdb)
        self._used_up = True
        return Outcome("fault", "the thread has died; RPCS3's log has the cause")


def _dial(address: str) -> socket.socket:
    """Connect to `HOST:PORT` or a Unix socket. The stub listens only some time after launch."""
    deadline = time.monotonic() + _SECONDS_TO_LISTEN
    while True:
        try:
            return _open(address)
        except OSError as error:
            if time.monotonic() >= deadline:
                cause = error.strerror or error
                raise Unavailable(f"no gdb stub answers at {address}: {cause}") from error
            time.sleep(0.01)


def _open(address: str) -> socket.socket:
    if tcp := _TCP.fullmatch(address):
        connection = socket.create_connection((tcp[1].strip("[]"), int(tcp[2])), timeout=10)
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    with ExitStack() as stack:
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        with socket_address(Path(address)) as short:
            connection.connect(short)
        stack.pop_all()
    return connection
