"""Building the two executables of a task: the game, and the program that runs its decoder."""

import struct
import subprocess
from pathlib import Path

from degenbench import Sandbox
from degenbench.kit import scratch_folder
from degenbench_hw import COMPILER, Executable, compile_c
from degenbench_kits.ps3.generate.decoder import Decoder
from degenbench_kits.ps3.generate.templates import c_file
from degenbench_kits.ps3.shared import FUNCTION, SAMPLE_CAPACITY

_OS_ABI_AT, _CELL_OS = 7, 0x66
_RUNNER_ADDRESS = 0x1000_0000


def compiler_version() -> str:
    """The version of the compiler that shapes the executables."""
    return subprocess.check_output([COMPILER.name, "-dumpfullversion"], text=True).strip()


def write_game(path: Path, decoder: Decoder, optimisation: str) -> int:
    """Write a stripped PS3 executable, and return the address of its decoder."""
    game = _compile_game(decoder, *optimisation.split())
    data = bytearray(_write_stripped(path, game))
    # The Linux toolchain's descriptors have 64-bit words, and those of the PS3 32-bit ones.
    for address in game.symbols.values():
        code, toc = struct.unpack(">QQ", game.read(address, 16).ljust(16, b"\0"))
        if 0 < code < toc < 1 << 32:
            data = data.replace(game.read(address, 16), struct.pack(">II8x", code, toc))
    data[_OS_ABI_AT] = _CELL_OS
    path.write_bytes(data)
    return game.function(FUNCTION).address


def write_runner(path: Path, decoder: Decoder, address: int) -> None:
    """Write the Linux program that loads the game, or a reimplementation, and calls it."""
    source = c_file(__package__, "run.c", address=address, **_sizes(decoder))
    _write_stripped(path, _compile(source, f"-Wl,-Ttext={_RUNNER_ADDRESS:#x}"))
    path.chmod(0o755)


def line_at(address: int, decoder: Decoder, optimisation: str) -> str:
    """The line of the source that an address of the game was compiled from."""
    with scratch_folder() as scratch:
        (scratch / "game").write_bytes(_compile_game(decoder, "-g", *optimisation.split()).data)
        command = [_tool("addr2line"), "-e", str(scratch / "game"), hex(address)]
        return subprocess.check_output(command, text=True).rpartition(":")[2].split()[0]


def _compile_game(decoder: Decoder, *options: str) -> Executable:
    start = c_file(
        __package__, "start.c", resource=", ".join(map(str, decoder.samples[0])), **_sizes(decoder)
    )
    # gcc guards the loops that it makes count down with tests that can never fail.
    return _compile(f"{start}#line 1\n{decoder.source}", "-fno-branch-count-reg", *options)


def _tool(name: str) -> str:
    return COMPILER.name.removesuffix("gcc") + name


def _sizes(decoder: Decoder) -> dict[str, int]:
    return {
        "context_bytes": decoder.context_bytes,
        "record_bytes": decoder.record_bytes,
        "capacity": SAMPLE_CAPACITY,
    }


def _compile(source: str, *options: str) -> Executable:
    """The source is ours, so generating a task needs no sandbox."""
    return compile_c(source, "start", options=options, plain=False, sandbox=Sandbox(level="none"))


def _write_stripped(path: Path, executable: Executable) -> bytes:
    path.write_bytes(executable.data)
    subprocess.run([_tool("strip"), path], check=True)
    return path.read_bytes()
