"""The `qemu` back end. A guest's system calls reach the host, so it runs in the sandbox."""

import shutil
from contextlib import ExitStack
from typing import Any

from degenbench import Sandbox
from degenbench.kit import Need, scratch_folder
from degenbench_hw._bridge import BridgedMachine
from degenbench_hw._gdb import Gdb
from degenbench_hw._image import Image
from degenbench_hw._imports import Imports
from degenbench_hw._process import SOCKET, Emulator, sharing

QEMU = Need.program("qemu-ppc64", "qemu-user")


class QemuMachine(BridgedMachine):
    """qemu's user mode with the 970, the nearest that it has to the PPU."""

    def __init__(self, image: Image, imports: Imports, seconds: float, sandbox: Sandbox) -> None:
        QEMU.require()
        self._sandbox = sandbox
        super().__init__(image, imports, seconds)

    def _start(self, gdb: Gdb, stack: ExitStack) -> None:
        work = stack.enter_context(scratch_folder())
        guest = work / "guest.elf"
        guest.write_bytes(self._image.to_elf())
        guest.chmod(0o755)
        program, sandbox = sharing(shutil.which(QEMU.name) or QEMU.name, self._sandbox)
        self._emulator = Emulator([program, "-cpu", "970", "-g", SOCKET, guest], work, sandbox)
        stack.callback(self._emulator.close)
        gdb.connect(self._emulator.await_socket())

    def _interrupt(self, gdb: Gdb) -> None:
        # Its stub does not listen while the guest runs, and qemu 10 catches only fatal signals.
        self._emulator.signal("QUIT")

    def _is_pause(self, stop: dict[str, Any]) -> bool:
        return stop.get("signal-name") == "SIGQUIT"
