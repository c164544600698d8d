"""Building the two executables of a task: the game, and the program that runs its decoder."""

import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path

from degenbench import Sandbox
from degenbench.kit import scratch_folder
from degenbench_hw import COMPILER, Executable, compile_c
from degenbench_kits.ps3.generate.decoder import Routine
from degenbench_kits.ps3.generate.templates import c_file
from degenbench_kits.ps3.shared import FUNCTION, SAMPLE_CAPACITY

_OS_ABI_AT, _CELL_OS = 7, 0x66
_RUNNER_ADDRESS = 0x1000_0000


def compiler_version() -> str:
    """The version of the compiler that shapes the executables."""
    return subprocess.check_output([COMPILER.name, "-dumpfullversion"], text=True).strip()


def write_game(path: Path, routine: Routine, optimisation: str) -> int:
    """Write a stripped PS3 executable, and return the address of its decoder."""
    game = _compile_game(routine, *optimisation.split())
    _write_for_console(path, game, game.symbols.values())
    return game.function(FUNCTION).address


def write_whole_game(path: Path, source: str, *options: str) -> Executable:
    """Write one that calls through pointers, and return it with its symbols."""
    game = _compile(source, *options)
    # Such calls read gcc's own descriptors, so only the entry's changes, as with PSL1GHT.
    _write_for_console(path, game, [game.entry])
    return game


def write_runner(path: Path, routine: Routine, address: int) -> None:
    """Write the Linux program that loads the game, or a reimplementation, and calls it."""
    host = host_source(routine.context_bytes, routine.record_bytes)
    source = c_file(__package__, "run.c", host=host, address=address, **_sizes(routine))
    write_linux_program(path, source)


def host_source(context_bytes: int, record_bytes: int) -> str:
    """The part that such programs have in common."""
    return c_file(__package__, "host.c", context_bytes=context_bytes, record_bytes=record_bytes)


def write_linux_program(path: Path, source: str) -> None:
    """It lies clear of the executables that it loads."""
    _write_stripped(path, _compile(source, f"-Wl,-Ttext={_RUNNER_ADDRESS:#x}"))
    path.chmod(0o755)


def line_at(address: int, routine: Routine, optimisation: str) -> str:
    """The line of the source that an address of the game was compiled from."""
    with scratch_folder() as scratch:
        (scratch / "game").write_bytes(_compile_game(routine, "-g", *optimisation.split()).data)
        command = [_tool("addr2line"), "-e", str(scratch / "game"), hex(address)]
        return subprocess.check_output(command, text=True).rpartition(":")[2].split()[0]


def _compile_game(routine: Routine, *options: str) -> Executable:
    start = c_file(
        __package__, "start.c", resource=", ".join(map(str, routine.samples[0])), **_sizes(routine)
    )
    # gcc guards the loops that it makes count down with tests that can never fail.
    return _compile(f"{start}#line 1\n{routine.source}", "-fno-branch-count-reg", *options)


def _tool(name: str) -> str:
    return COMPILER.name.removesuffix("gcc") + name


def _sizes(routine: Routine) -> dict[str, int]:
    return {
        "context_bytes": routine.context_bytes,
        "record_bytes": routine.record_bytes,
        "capacity": SAMPLE_CAPACITY,
    }


def _compile(source: str, *options: str) -> Executable:
    """The source is ours, so generating a task needs no sandbox."""
    return compile_c(source, "start", options=options, plain=False, sandbox=Sandbox(level="none"))


def _write_for_console(path: Path, game: Executable, descriptors: Iterable[int]) -> None:
    data = bytearray(_write_stripped(path, game))
    # The Linux toolchain's descriptors have 64-bit words, and those of the PS3 32-bit ones.
    for address in descriptors:
        code, toc = struct.unpack(">QQ", game.read(address, 16).ljust(16, b"\0"))
        if 0 < code < toc < 1 << 32:
            data = data.replace(game.read(address, 16), struct.pack(">II8x", code, toc))
    data[_OS_ABI_AT] = _CELL_OS
    path.write_bytes(data)


def _write_stripped(path: Path, executable: Executable) -> bytes:
    path.write_bytes(executable.data)
    subprocess.run([_tool("strip"), path], check=True)
    return path.read_bytes()
