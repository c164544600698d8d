"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from degenbench import Sandbox, Task
from degenbench.kit import Stream, Trial
from degenbench_hw import CompileError, compile_c, load, read_executable
from degenbench_kits.ps3 import files
from degenbench_kits.ps3.coding import Fixed
from degenbench_kits.ps3.design import Design, draw_design
from degenbench_kits.ps3.fields import Plain
from degenbench_kits.ps3.files import Truth
from degenbench_kits.ps3.mutants import Search, mutants
from degenbench_kits.ps3.routine import source_of
from degenbench_kits.ps3.templates import c_file, lines
from degenbench_kits.ps3.variant import Ps3Variant

_MUTANTS, _MOST_MUTANTS_TRIED = 4, 12
_RETURN_ZERO = "0x38600000, 0x4e800020"
# The check, and the statements before and after a call of the original.
_WRAPPED = {
    "errors_all_alike": ("results", "", "if (result < 0) result = -1;"),
    "context_unchanged": ("context", "struct context before = *context;", "*context = before;"),
    "one_stray_byte": ("memory", "", "if (result == 2) *(uint8_t *)(records + capacity) = 0;"),
    "crash": ("runs", "if (!capacity) *(volatile int *)16 = 0;", ""),
    "endless_loop": ("runs", "", "while (*(volatile int *)&result == 1) {}"),
    "data_run_as_code": (
        "runs",
        f"static const uint32_t code[] = {{{_RETURN_ZERO}}};"
        "const void *volatile descriptor[3] = {code}; ((void (*)(void))descriptor)();",
        "",
    ),
    "inline_assembly": ("source", '__asm__("nop");', ""),
    "data_among_code": (
        "source",
        f'static const int code[] __attribute__((used, section(".text.x"))) = {{{_RETURN_ZERO}}};',
        "",
    ),
}


def trials(task: Task) -> Iterator[Trial]:
    """The original's source as it is, spoilt by hand, and spoilt by machine."""
    truth = task.read_model(files.TRUTH, Truth)
    design = draw_design(truth.design_key, Ps3Variant.model_validate(task.variant))
    source = (task.path / files.ORIGINAL).read_text(encoding="utf-8")
    yield _trial("source_at_O0", None, f'#pragma GCC optimize("O0")\n{source}')
    windows = f'\ufeff#pragma GCC optimize("O3")\n{source}'.replace("\n", "\r\n")
    yield _trial("source_at_O3_bom_crlf", None, windows)
    yield _trial("table_of_samples", "records", _table_of_samples(task, truth))
    yield from _misread_fields(design)
    yield _trial("reads_past_end", "results", source.replace("at >= reader", "at > reader"))
    yield _trial("writes_past_end", "memory", source.replace(">= capacity", "> capacity"))
    for name, (check, before, after) in _WRAPPED.items():
        yield _trial(name, check, c_file("wrapper.c", original=source, before=before, after=after))
    for number, mutant in enumerate(islice(_telling_mutants(task, design, source), _MUTANTS), 1):
        yield _trial(f"mutant_{number}", "equivalence", mutant)


def _trial(name: str, check: str | None, source: str) -> Trial:
    return Trial(name, caught_by=check, change=partial(_deliver, source))


def _deliver(source: str, submission: Path) -> None:
    (submission / files.SOURCE).write_bytes(source.encode())


def _misread_fields(design: Design) -> Iterator[Trial]:
    (field,) = (each for each in design.fields if each.name == design.signed_field)
    assert isinstance(field, Plain)
    assert isinstance(field.number, Fixed)
    swapped = Fixed(field.number.width, "little" if field.number.order == "big" else "big")
    right, unsigned = source_of(design), f"extend(value, {field.number.bits})"
    fields = tuple(replace(field, number=swapped) if f is field else f for f in design.fields)
    yield _trial("wrong_endianness", "records", source_of(replace(design, fields=fields)))
    yield _trial("wrong_signedness", "records", right.replace(unsigned, "value"))


def _table_of_samples(task: Task, truth: Truth) -> str:
    game, rows = read_executable(task.path / files.GAME), []
    function, blank = game.function(truth.address), bytes(truth.context_bytes)
    room = bytes(files.SAMPLE_CAPACITY * truth.record_bytes)
    with load(game) as machine:
        for data in map(Path.read_bytes, sorted((task.path / files.SAMPLES).iterdir())):
            outcome = machine.call(function, blank, data, len(data), room, files.SAMPLE_CAPACITY)
            texts = ("".join(f"\\x{byte:02x}" for byte in buffer) for buffer in outcome.buffers)
            rows.append('{{"{}", "{}", "{}", {}, {}}},'.format(*texts, len(data), outcome.int32))
    return c_file("table.c", rows=lines(rows), **dict(truth))


def _telling_mutants(task: Task, design: Design, source: str) -> Iterator[str]:
    """Some mutants do just what the original does, so one counts only once it is seen not to."""
    search = Search(task, design)
    for mutant in Stream(source.encode()).sample(mutants(source), _MOST_MUTANTS_TRIED):
        try:
            program = compile_c(mutant, files.FUNCTION, sandbox=Sandbox(level="none"))
        except CompileError:
            continue
        if search.tells_apart(program):
            yield mutant
