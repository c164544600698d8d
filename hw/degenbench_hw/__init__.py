"""Calling the routines of PPU executables on an emulator, and comparing two of them."""

from degenbench_hw._compiler import COMPILER, CompileError, compile_c, write_toolchain
from degenbench_hw._counting import count_instructions
from degenbench_hw._coverage import Coverage
from degenbench_hw._diff import Comparison, Difference, Signature, compare, varied_inputs
from degenbench_hw._elf import Executable, Function, Segment, read_executable
from degenbench_hw._frame import Argument, Outcome, Stray
from degenbench_hw._load import BACKENDS, load
from degenbench_hw._machine import Machine
from degenbench_hw._rpcs3 import write_rpcs3_files
from degenbench_hw._unicorn import DEFAULT_INSTRUCTIONS, UNICORN

__all__ = [
    "BACKENDS",
    "COMPILER",
    "DEFAULT_INSTRUCTIONS",
    "UNICORN",
    "Argument",
    "Comparison",
    "CompileError",
    "Coverage",
    "Difference",
    "Executable",
    "Function",
    "Machine",
    "Outcome",
    "Segment",
    "Signature",
    "Stray",
    "compare",
    "compile_c",
    "count_instructions",
    "load",
    "read_executable",
    "varied_inputs",
    "write_rpcs3_files",
    "write_toolchain",
]
