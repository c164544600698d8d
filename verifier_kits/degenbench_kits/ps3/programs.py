"""Building the two executables of a task: the game, and the program that runs its decoder."""

import struct
import subprocess
from pathlib import Path

from degenbench import Sandbox
from degenbench_hw import COMPILER, Executable, compile_c
from degenbench_kits.ps3.design import Design
from degenbench_kits.ps3.files import FUNCTION, SAMPLE_CAPACITY
from degenbench_kits.ps3.routine import source_of
from degenbench_kits.ps3.templates import c_file

_OS_ABI_AT, _CELL_OS = 7, 0x66
_RUNNER_ADDRESS = 0x1000_0000


def compiler_version() -> str:
    """The version of the compiler that shapes the executables."""
    return subprocess.check_output([COMPILER.name, "-dumpfullversion"], text=True).strip()


def write_game(path: Path, design: Design, resource: bytes, optimisation: str) -> int:
    """Write a stripped PS3 executable, and return the address of its decoder."""
    start = c_file("start.c", resource=", ".join(map(str, resource)), **_sizes(design))
    # gcc guards the loops that it makes count down with tests that can never fail.
    game = _compile(start + source_of(design), "-fno-branch-count-reg", *optimisation.split())
    data = bytearray(_write_stripped(path, game))
    # The Linux toolchain's descriptors have 64-bit words, and those of the PS3 32-bit ones.
    for address in game.symbols.values():
        code, toc = struct.unpack(">QQ", game.read(address, 16).ljust(16, b"\0"))
        if 0 < code < toc < 1 << 32:
            data = data.replace(game.read(address, 16), struct.pack(">II8x", code, toc))
    data[_OS_ABI_AT] = _CELL_OS
    path.write_bytes(data)
    return game.function(FUNCTION).address


def write_runner(path: Path, design: Design, address: int) -> None:
    """Write the Linux program that loads the game, or a reimplementation, and calls it."""
    source = c_file("run.c", address=address, **_sizes(design))
    _write_stripped(path, _compile(source, f"-Wl,-Ttext={_RUNNER_ADDRESS:#x}"))
    path.chmod(0o755)


def _sizes(design: Design) -> dict[str, int]:
    return {
        "context_bytes": 4 * len(design.context),
        "record_bytes": design.record_bytes,
        "capacity": SAMPLE_CAPACITY,
    }


def _compile(source: str, *options: str) -> Executable:
    """The source is ours, so generating a task needs no sandbox."""
    return compile_c(source, "start", options=options, plain=False, sandbox=Sandbox(level="none"))


def _write_stripped(path: Path, executable: Executable) -> bytes:
    path.write_bytes(executable.data)
    subprocess.run([COMPILER.name.removesuffix("gcc") + "strip", path], check=True)
    return path.read_bytes()
