"""Lifting a PPU routine, with the code and data that it can reach, to portable C."""

import re
from collections.abc import Collection, Sequence
from importlib import resources
from string import Template

from degenbench import UsageError
from degenbench_hw import Executable, Function, Imports, Prototype, Segment
from degenbench_reference.ps3 import memory
from degenbench_reference.ps3.bindings import Bindings, Routine, untyped, without_clashes
from degenbench_reference.ps3.code import SYSTEM
from degenbench_reference.ps3.parts import parts_of
from degenbench_reference.ps3.reach import Reach

_STACK_BYTES = 256 << 10
_MOST_DATA_BYTES = 16 << 20
_FEW_BLOCKS, _FEW_INSTRUCTIONS = 4, 4000
# As on the harness, so that the address of `errno` is the same on both sides of a comparison.
_THREAD_DATA, _THREAD_BIAS = 0x0801_0100, 0x7000


def lift(
    executable: Executable,
    function: Function,
    *,
    name: str | None = None,
    prototype: str = "",
    keep: Sequence[str | int] = (),
    all_data: bool = False,
    targets: Collection[int] | None = None,
) -> str:
    """C source that does what the function does, one statement for each instruction.

    `prototype` declares it, and any imports. `keep` names further functions and variables that it
    can be led to; a function among them that is declared can be called too. With `targets`, calls
    through pointers lead to the functions at those addresses and to no others.
    """
    imports = Imports(prototype)
    externals = imports.externals(executable)
    if function.address in externals:
        raise UsageError(
            f"{externals[function.address].name} is an import, or is replaced like one"
        )
    reach = Reach(executable, function, externals, keep, all_data=all_data, targets=targets)
    code, bindings = reach.code, Bindings(executable.pointer_bytes)
    routines = _routines(executable, function, name, prototype, keep, reach)
    for routine in routines:
        bindings.add_routine(routine)
    called = {step.callee for step in code.steps.values()} | code.entries
    for address in sorted(externals.keys() & called):
        bindings.add_external(address, externals[address])
    if SYSTEM in called:
        bindings.add_system_call()
    own = [*bindings.descriptors]
    if reach.has_thread_data and (data := executable.thread_data):
        own.append(Segment(_THREAD_DATA, len(data) + 16, data.rstrip(b"\0"), writable=True))
    blocks = sorted([*reach.blocks, *own], key=lambda block: block.address)
    if sum(len(block.data) for block in blocks) > _MOST_DATA_BYTES:
        raise UsageError(f"the routine can reach more than {_MOST_DATA_BYTES:,} bytes of data")
    parts = parts_of(code, calls_out=bool(bindings.calls))
    is_small = len(blocks) <= _FEW_BLOCKS and len(code.steps) <= _FEW_INSTRUCTIONS
    template = resources.files(__package__).joinpath("lifted.c").read_text(encoding="utf-8")
    source = Template(template).substitute(
        summary=_summary(routines[0], reach),
        stack_bytes=_STACK_BYTES,
        integers=", ".join(f"r{number}" for number in range(32)),
        floats=", ".join(f"f{number}" for number in range(32)),
        conditions=", ".join(f"c{number}" for number in range(32)),
        declarations="\n".join(bindings.declarations.values()),
        memory="\n".join(memory.arrays(blocks, executable)),
        in_image=memory.in_image([*executable.segments, *own]),
        blocks="\n".join(
            f"    {{{b.address:#x}, {b.size:#x}, {memory.array_name(b, executable)}}},"
            for b in blocks
        ),
        finder="HELPER" if is_small else "APART",
        search="\n".join(memory.search(blocks, executable)),
        is_narrow=int(executable.pointer_bytes == 4),
        parts="\n\n".join(parts.values()),
        calls="\n".join(f"    case {at:#x}: {text}" for at, text in bindings.calls.items()),
        choice=_choice(list(parts)),
        done=hex(SYSTEM + 4),
        thread_pointer=hex(_THREAD_DATA + _THREAD_BIAS),
        routines="\n\n".join(bindings.definitions),
    )
    return without_clashes(source)


def _routines(
    executable: Executable,
    function: Function,
    name: str | None,
    prototype: str,
    keep: Sequence[str | int],
    reach: Reach,
) -> list[Routine]:
    if name is not None and not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise UsageError(f"{name!r} is not the name of a C function")
    if not prototype:
        has_floats = any(re.search(r"\bf\d", step.text) for step in reach.code.steps.values())
        return [Routine(name or "routine", function, untyped(has_floats=has_floats))]
    declared = Prototype(prototype).declarations.functions
    own = {each: executable.function(each) for each in declared if executable.has_function(each)}
    fitting = [each for each in declared if each == name or own.get(each) == function]
    chosen = (fitting or [*declared])[-1]
    others = (
        Routine(each, own[each], declared[each]) for each in own if each in keep and each != chosen
    )
    return [Routine(name or chosen, function, declared[chosen]), *others]


def _summary(routine: Routine, reach: Reach) -> str:
    text = f"{routine.name}, lifted from the PPU routine at {routine.function.address:#x}."
    if reach.left_out:
        places = ", ".join(map(hex, sorted(reach.left_out)))
        text += f"\n   A pointer may lead to these functions, which cannot be lifted: {places}."
    return text


def _choice(starts: Sequence[int]) -> str:
    """A call of the part that holds `pc`."""
    if len(starts) == 1:
        return f"part_{starts[0]:x}(cpu, pc)"
    middle = len(starts) // 2
    lower, upper = _choice(starts[:middle]), _choice(starts[middle:])
    return f"(pc < {starts[middle]:#x} ? {lower}\n        : {upper})"
