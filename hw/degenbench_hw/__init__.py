"""Calling the routines of PPU executables on an emulator, and comparing two of them."""

from degenbench_hw._c_text import read_declarations
from degenbench_hw._comparison import Comparison, Difference, Reach
from degenbench_hw._compiler import COMPILER, CompileError, compile_c, write_toolchain
from degenbench_hw._counting import count_instructions
from degenbench_hw._coverage import Coverage
from degenbench_hw._diff import compare
from degenbench_hw._elf import read_executable
from degenbench_hw._equality import Tolerance
from degenbench_hw._executable import (
    Executable,
    Function,
    Import,
    Section,
    Segment,
    Variable,
    address_in,
)
from degenbench_hw._flow import Branch, branch_at, jump_table, word_at
from degenbench_hw._frame import Argument, Buffer, Vector
from degenbench_hw._guest import Guest, GuestFault
from degenbench_hw._imports import SYSTEM_CALL, External, Imports
from degenbench_hw._inputs import varied_inputs
from degenbench_hw._libc import Replacement
from degenbench_hw._load import BACKENDS, load
from degenbench_hw._machine import Machine
from degenbench_hw._outcome import ImportCall, Outcome, Stray
from degenbench_hw._prototype import Prototype, TypedOutcome
from degenbench_hw._rpcs3 import write_rpcs3_config, write_rpcs3_files
from degenbench_hw._search import Search, next_input
from degenbench_hw._signature import Signature
from degenbench_hw._tracing import Receiver, at_first_call, pointer_targets, receivers_of
from degenbench_hw._types import VOID, CType, Float, FunctionType, Integer, Pointer
from degenbench_hw._unicorn import DEFAULT_INSTRUCTIONS, UNICORN
from degenbench_hw._values import Address, Reference

__all__ = [
    "BACKENDS",
    "COMPILER",
    "DEFAULT_INSTRUCTIONS",
    "SYSTEM_CALL",
    "UNICORN",
    "VOID",
    "Address",
    "Argument",
    "Branch",
    "Buffer",
    "CType",
    "Comparison",
    "CompileError",
    "Coverage",
    "Difference",
    "Executable",
    "External",
    "Float",
    "Function",
    "FunctionType",
    "Guest",
    "GuestFault",
    "Import",
    "ImportCall",
    "Imports",
    "Integer",
    "Machine",
    "Outcome",
    "Pointer",
    "Prototype",
    "Reach",
    "Receiver",
    "Reference",
    "Replacement",
    "Search",
    "Section",
    "Segment",
    "Signature",
    "Stray",
    "Tolerance",
    "TypedOutcome",
    "Variable",
    "Vector",
    "address_in",
    "at_first_call",
    "branch_at",
    "compare",
    "compile_c",
    "count_instructions",
    "jump_table",
    "load",
    "next_input",
    "pointer_targets",
    "read_declarations",
    "read_executable",
    "receivers_of",
    "varied_inputs",
    "word_at",
    "write_rpcs3_config",
    "write_rpcs3_files",
    "write_toolchain",
]
