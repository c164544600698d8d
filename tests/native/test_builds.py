"""The C core without Python: under sanitizers, on aarch64, and with AVX-512 emulated."""

import platform
import subprocess
from pathlib import Path

import pytest

from support import targets
from support.machine import require, require_program

IS_X86 = platform.machine() == "x86_64"


def replay(folder, compiler, flags, runner=()):
    """The kernels that ran, and a summary of each input. The levels must agree on every one."""
    programs = targets.build(compiler, flags, folder, [targets.FOLDER / "replay.c"])
    summaries = []
    for name, program in programs.items():
        inputs = list(targets.inputs(name, 600 if name == "body" else 150))
        framed = b"".join(len(each).to_bytes(4, "little") + each for each in inputs)
        result = subprocess.run([*runner, program], input=framed, capture_output=True)
        assert (result.returncode, result.stderr.decode()) == (0, "")
        kernels, *lines = result.stdout.decode().splitlines()
        assert len(lines) == len(inputs)
        summaries += lines
    return kernels.split(), summaries


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """From a plain build, whose levels the twins vouch for."""
    folder = tmp_path_factory.mktemp("plain")
    return replay(folder, require_program("cc", "build-essential"), ["-Werror"])[1]


def test_under_the_address_and_undefined_behaviour_sanitizers(tmp_path, expected):
    clang = require_program("clang", "clang libclang-rt-dev")
    assert replay(tmp_path, clang, targets.SANITIZERS)[1] == expected


@pytest.mark.skipif(not IS_X86, reason="cross-compiles from x86-64")
def test_on_aarch64(tmp_path, expected):
    compiler = require_program("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
    qemu = require_program("qemu-aarch64", "qemu-user")
    kernels, summaries = replay(tmp_path, compiler, ["-static", "-Wl,--no-warnings"], [qemu])
    assert "armv8" in kernels
    assert summaries == expected


@pytest.mark.skipif(not IS_X86, reason="the kernels are for x86-64")
@pytest.mark.parametrize("is_amd", [0, 1])
def test_with_avx512_emulated(tmp_path, expected, is_amd):
    require(Path("/usr/include/simde").is_dir(), "SIMDe: sudo apt-get install libsimde-dev")
    flags = ["-mavx2", "-mpclmul", "-Wno-psabi", "-D__builtin_cpu_supports(feature)=1"]
    flags += [f"-D__builtin_cpu_is(maker)={is_amd}", f"-I{targets.FOLDER}/emulated"]
    kernels, summaries = replay(tmp_path, require_program("clang", "clang"), flags)
    assert {"avx512-x16", "vpclmul-512", "avx512-vbmi2"} <= set(kernels)
    assert summaries == expected
