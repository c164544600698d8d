"""Lifted instructions as C functions. Each keeps the registers in variables while it runs."""

import re
from collections.abc import Collection, Iterator, Sequence

from degenbench_reference.ps3.code import Code

# One function runs fastest, but a compiler's time grows with the square of its size.
_MOST_IN_ONE, _PART = 4000, 500
_GO = re.compile(r"GO\((\w+)\)")
_REGISTER = re.compile(r"(?<![\w>])(?:[rfc]\d+|lr|ctr|ca)\b")


def parts_of(code: Code, *, calls_out: bool) -> dict[int, str]:
    """By the first address of each. With `calls_out`, the code calls native functions."""
    addresses = sorted(code.steps)
    size = _PART if len(addresses) > _MOST_IN_ONE else _MOST_IN_ONE
    runs = [addresses[start : start + size] for start in range(0, len(addresses), size)]
    # A compiler drops what is never read, so a routine that never leaves stores only its results.
    stored = None if calls_out or len(runs) > 1 else ("r3", "f1")
    home = {address: run[0] for run in runs for address in run}
    entries, labels = set(code.entries), set(code.entries)
    for address, step in code.steps.items():
        for target in _GO.findall(step.text):
            labels.add(number := int(target, 16))
            entries |= {number} if home.get(number) != home[address] else set()
    entries |= {run[0] for run in runs}
    return {
        run[0]: _part(run, list(_lines(code, run, labels | entries)), entries, stored)
        for run in runs
    }


def _lines(code: Code, run: Sequence[int], labels: Collection[int]) -> Iterator[str]:
    inside = set(run)

    def jump(target: int) -> str:
        return f"goto at_{target:x}" if target in inside else f"pc = {target:#x}; goto jump"

    for address in run:
        step = code.steps[address]
        yield from [f"at_{address:x}:"] if address in labels else []
        yield "    " + _GO.sub(lambda found: jump(int(found[1], 16)), step.text)
        if address + 4 in step.following and address + 4 not in inside:
            yield f"    {jump(address + 4)};"


def _part(
    run: Sequence[int], lines: list[str], entries: Collection[int], stored: Collection[str] | None
) -> str:
    used = sorted(
        set(_REGISTER.findall("\n".join(lines))), key=lambda name: (name[0], len(name), name)
    )
    return "\n".join(
        [
            f"APART u64 part_{run[0]:x}(struct cpu *cpu, u64 pc)",
            "{",
            "    u64 ea;",
            *(f"    {_type(name)} {name} = cpu->{name};" for name in used),
            "jump:",
            "    switch (pc) {",
            *(f"    case {each:#x}: goto at_{each:x};" for each in run if each in entries),
            "    }",
            *(f"    cpu->{name} = {name};" for name in used if stored is None or name in stored),
            "    return pc;",
            *lines,
            "}",
        ]
    )


def _type(register: str) -> str:
    return (
        "u64" if register in ("ctr", "ca") else {"f": "double", "c": "u8"}.get(register[0], "u64")
    )
