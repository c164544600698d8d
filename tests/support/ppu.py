"""What the tests of PPU code share: the toolchain, and each back end that this machine has."""

import atexit
import ctypes
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from degenbench import Sandbox
from degenbench_hw import COMPILER, UNICORN, compile_c, read_executable
from support.kits import require_needs
from support.machine import require, require_program

REAL_RPCS3 = os.environ.get("DEGENBENCH_RPCS3")
EMULATORS = ["qemu", "rpcs3_double", *["rpcs3"] * bool(REAL_RPCS3)]
SYSTEM_PYTHON = "/usr/bin/python3"
# Some tests move the temporary folder, and the double must outlast them.
_TEMPORARY = tempfile.gettempdir()

every_emulator = pytest.mark.parametrize("emulator", EMULATORS)
every_backend = pytest.mark.parametrize("emulator", ["unicorn", *EMULATORS])


def require_toolchain():
    require_needs([COMPILER, UNICORN])


@cache
def build(source, entry, *options):
    """Compile a test's own source, which needs no sandbox."""
    require_toolchain()
    return compile_c(source, entry, options=options, plain=False, sandbox=Sandbox(level="none"))


def for_this_machine(source, folder, *options):
    """Lifted C as a library."""
    (folder / "lifted.c").write_text(source)
    command = [require_program("cc", "gcc"), "-Wall", "-Werror", "-shared", "-fPIC", *options]
    subprocess.run([*command, "-o", "lifted.so", "lifted.c", "-lm"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "lifted.so"))


def read_as_game(folder, data):
    """Save an ELF as `game.elf`, and read it as a user's."""
    (folder / "game.elf").write_bytes(data)
    return read_executable(folder / "game.elf")


def choose(emulator, monkeypatch):
    """The name of the back end, with `$DEGENBENCH_RPCS3` set to suit."""
    require_toolchain()
    if emulator != "unicorn":
        require_program("gdb-multiarch", "gdb-multiarch")
    if emulator == "qemu":
        require_program("qemu-ppc64", "qemu-user")
    if emulator == "rpcs3_double":
        monkeypatch.setenv("DEGENBENCH_RPCS3", str(installed_double()))
    return emulator.removesuffix("_double")


@cache
def installed_double(*habits):
    """The double as `bin/rpcs3` of a prefix with its own `lib`, as a real one is installed.

    Its habits are what a busy machine makes of RPCS3: `early` for a stub that answers during
    start-up, `loading` for one that does before there is a thread, `stuck` if none ever comes,
    and `slow` for one that listens late.
    """
    require_toolchain()
    require(os.path.exists(SYSTEM_PYTHON), f"{SYSTEM_PYTHON}: sudo apt-get install python3")
    prefix = Path(tempfile.mkdtemp(prefix="rpcs3-double-", dir=_TEMPORARY))
    atexit.register(shutil.rmtree, prefix)
    package = Path(find_spec("unicorn").origin).parent
    shutil.copytree(package, prefix / "lib/unicorn", ignore=shutil.ignore_patterns("*.a"))
    shutil.copy(Path(__file__).with_name("rpcs3_double.py"), prefix / "lib")
    (prefix / "lib/habits").write_text(" ".join(habits))
    program = prefix / "bin/rpcs3"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {SYSTEM_PYTHON} -S {prefix}/lib/rpcs3_double.py "$@"\n')
    subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
    program.chmod(0o755)
    return program


@contextmanager
def running_double(folder, *habits):
    """Start the double on the files in `folder` as a user would. Only a slow one is not awaited."""
    files = ("--config", folder / "config.yml", folder / "guest.elf")
    with subprocess.Popen(
        [installed_double(*habits), "--headless", "--allow-any-location", *files],
        env={"XDG_CACHE_HOME": str(folder / "cache")},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert "slow" in habits or process.stderr.readline() == "Started listening\n"
            yield process
        finally:
            process.kill()
