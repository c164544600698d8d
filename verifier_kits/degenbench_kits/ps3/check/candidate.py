"""From submitted C to an executable, and from its outcomes to what they get wrong."""

from functools import lru_cache
from pathlib import Path

from degenbench import Sandbox
from degenbench.kit import Evidence, Mismatch
from degenbench_hw import CompileError, Executable, Outcome, compile_c
from degenbench_kits.ps3.shared import FUNCTION, MOST_SOURCE_BYTES, SOURCE, Case, c_text

_MOST_LOADED_BYTES = 8 << 20


def submitted_program(evidence: Evidence, task: Path) -> Executable:
    """The solver's `decode.c`, compiled out of sight of `task`. A flaw raises `Mismatch`."""
    data = evidence.submission.read_bytes(SOURCE, most_bytes=MOST_SOURCE_BYTES)
    return build(c_text(data), evidence.sandbox, task)


def build(source: str, sandbox: Sandbox, task: Path) -> Executable:
    """Compile where the task cannot be seen, whatever the solver was allowed."""
    return _build(source, sandbox.level, task)


@lru_cache(maxsize=48)
def _build(source: str, level: str, task: Path) -> Executable:
    """Compiling is half of a verification, so programs are kept. A failure never is."""
    try:
        program = compile_c(
            source, FUNCTION, name=SOURCE, sandbox=Sandbox(level=level), hide=[task]
        )
    except CompileError as error:
        raise Mismatch(str(error)) from error
    if sum(segment.size for segment in program.segments) > _MOST_LOADED_BYTES:
        raise Mismatch(f"{SOURCE} has more than {_MOST_LOADED_BYTES >> 20} MiB of code and data")
    return program


def mistakes(case: Case, outcome: Outcome) -> dict[str, tuple[str, str]]:
    """What was expected and what was observed, under the name of each check that it fails."""
    if outcome.stop != "returned":
        return {"runs": ("a return", outcome.detail)}
    context, data, records = outcome.buffers
    found = {}
    if outcome.int32 != case.result:
        found["results"] = (str(case.result), str(outcome.int32))
    for name, due, seen in (
        ("records", case.records, records),
        ("context", case.context_after, context),
        ("memory", case.data, data),
    ):
        if seen != due:
            at = next(n for n, (a, b) in enumerate(zip(due, seen, strict=True)) if a != b)
            place = f"at byte {at} of the {'input' if name == 'memory' else name}"
            found[name] = (f"{due[at : at + 8].hex(' ')} {place}", seen[at : at + 8].hex(" "))
    if outcome.clobbered:
        found["memory"] = ("registers preserved", f"{', '.join(outcome.clobbered)} clobbered")
    for stray in outcome.strays[:1]:
        buffer = ("context", "input", "records")[stray.buffer]
        found["memory"] = ("no stray write", f"a write at offset {stray.offset} of the {buffer}")
    return found
