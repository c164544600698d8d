"""Choosing a back end."""

from degenbench import Sandbox, UsageError
from degenbench.kit import StrPath
from degenbench_hw._executable import Executable
from degenbench_hw._image import make_image
from degenbench_hw._imports import Imports
from degenbench_hw._layout import PAGE
from degenbench_hw._machine import Machine
from degenbench_hw._qemu import QemuMachine
from degenbench_hw._rpcs3 import AttachedRpcs3, StartedRpcs3, find_rpcs3
from degenbench_hw._unicorn import DEFAULT_INSTRUCTIONS, UnicornMachine

BACKENDS = ("unicorn", "qemu", "rpcs3")


def load(
    executable: Executable,
    backend: str = "unicorn",
    *,
    room: int = PAGE,
    instructions: int = DEFAULT_INSTRUCTIONS,
    seconds: float = 5,
    sandbox: Sandbox | None = None,
    rpcs3: StrPath | None = None,
    attach: str | None = None,
    imports: Imports | None = None,
) -> Machine:
    """Load an executable without running its start-up code.

    `room` is the bytes for one call's buffers and their guards. A call times out after
    `instructions` on `unicorn`, and after `seconds` on the others, which run in `sandbox`.
    `rpcs3` names the binary to start; `attach` instead names the stub of one that is running.
    A function in `imports` also replaces one of the executable's own that has its name.
    """
    if backend not in BACKENDS:
        raise UsageError(f"unknown back end {backend!r} (known: {', '.join(BACKENDS)})")
    if (rpcs3 or attach) and backend != "rpcs3":
        raise UsageError(f"an RPCS3 to start or attach to needs the back end rpcs3, not {backend}")
    if not (0 < instructions < 1 << 62 and seconds > 0):
        raise UsageError("the limits on instructions and seconds must be above 0")
    imports = imports or Imports()
    image = make_image(executable, room, imports.functions or ())
    if backend == "unicorn":
        return UnicornMachine(image, imports, instructions)
    if backend == "qemu":
        return QemuMachine(image, imports, seconds, sandbox or Sandbox())
    if attach:
        return AttachedRpcs3(image, imports, seconds, attach)
    return StartedRpcs3(image, imports, seconds, sandbox or Sandbox(), find_rpcs3(rpcs3))
