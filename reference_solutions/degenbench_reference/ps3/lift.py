"""Lifting a PPU routine, with the functions that it calls, to one portable C function."""

import re
from collections.abc import Iterator, Sequence
from importlib import resources
from string import Template

from degenbench import UsageError
from degenbench_hw import Executable, Function
from degenbench_reference.ps3.branches import Branch, branch_at
from degenbench_reference.ps3.instructions import disassemble, statement

_STACK_BYTES = 64 << 10
_MOST_INSTRUCTIONS = 100_000
_MOST_IMAGE_BYTES = 16 << 20
_BYTES_A_LINE = 24


def lift(
    executable: Executable,
    function: Function,
    *,
    name: str = "routine",
    parameters: Sequence[str] = ("uint64_t",) * 8,
    returns: str = "int",
) -> str:
    """C source that does what the function does, one statement for each instruction.

    `parameters` and `returns` are C types: integers or pointers. Floating point, vectors,
    system calls and jumps through a register other than returns are refused.
    """
    if len(parameters) > 8 or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise UsageError("a lifted function has a C name and at most 8 parameters")
    if sum(len(segment.data) for segment in executable.segments) > _MOST_IMAGE_BYTES:
        raise UsageError(f"{executable.name} is over {_MOST_IMAGE_BYTES:,} bytes, too much to copy")
    code, labels, returnings = _follow(executable, function.address)
    arguments = (f"{'(uintptr_t)' * ('*' in kind)}a{n}" for n, kind in enumerate(parameters))
    template = resources.files(__package__).joinpath("lifted.c").read_text(encoding="utf-8")
    return Template(template).substitute(
        name=name,
        returns=returns,
        parameters=", ".join(f"{kind} a{n}" for n, kind in enumerate(parameters)) or "void",
        arguments=", ".join(arguments) or "0",
        address=hex(function.address),
        label=f"{function.address:x}",
        toc=hex(function.toc),
        end=hex(max(segment.end for segment in executable.segments)),
        memory="\n".join(_arrays(executable)),
        translations="\n".join(
            f"    if (address - {s.address:#x} < {s.size:#x})\n"
            f"        return image_{s.address:x} + (address - {s.address:#x});"
            for s in executable.segments
        ),
        stack_words=_STACK_BYTES // 8,
        registers=", ".join(f"r{number} = 0" for number in range(32)),
        conditions=", ".join(f"c{number} = 0" for number in range(32)),
        code="\n".join(
            f"at_{address:x}:\n" * (address in labels) + f"    {code[address]}"
            for address in sorted(code)
        ),
        returnings="\n".join(f"    case {at:#x}: goto at_{at:x};" for at in sorted(returnings)),
    )


def _follow(executable: Executable, start: int) -> tuple[dict[int, str], set[int], set[int]]:
    """A statement for each address that can be reached, the labels, and the places after calls."""
    code: dict[int, str] = {}
    pending, labels, returnings = [start], {start}, set[int]()
    while pending:
        if (address := pending.pop()) in code:
            continue
        if len(code) >= _MOST_INSTRUCTIONS:
            raise UsageError(f"the routine has more than {_MOST_INSTRUCTIONS:,} instructions")
        word = int.from_bytes(executable.read(address, 4), "big")
        branch = branch_at(word, address)
        if (text := _jump(branch, address) if branch else statement(word)) is None:
            raise UsageError(f"cannot lift {disassemble(word)[0]} at {address:#x}")
        code[address] = text
        if not branch or branch.condition or branch.links:
            pending.append(address + 4)
        if branch and branch.target is not None:
            pending.append(branch.target)
            labels.add(branch.target)
        if branch and branch.links:
            returnings.add(address + 4)
    return code, labels | returnings, returnings


def _jump(branch: Branch, address: int) -> str | None:
    if branch.target is None and (branch.links or branch.register != "lr"):
        return None
    jump = "goto back;" if branch.target is None else f"goto at_{branch.target:x};"
    link = f"lr = {address + 4:#x}; " * branch.links
    return link + (f"if ({branch.condition}) {jump}" if branch.condition else jump)


def _arrays(executable: Executable) -> Iterator[str]:
    for segment in executable.segments:
        data = segment.data.rstrip(b"\0") or b"\0"
        yield f"static u8 image_{segment.address:x}[{segment.size:#x}] = {{"
        for start in range(0, len(data), _BYTES_A_LINE):
            yield "    " + ",".join(map(str, data[start : start + _BYTES_A_LINE])) + ","
        yield "};"
