"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import islice, starmap
from pathlib import Path

from degenbench import Task
from degenbench.kit import Stream, Trial
from degenbench_hw import load, read_executable
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate.coding import Fixed
from degenbench_kits.ps3.generate.design import Design, draw_design
from degenbench_kits.ps3.generate.fields import Plain
from degenbench_kits.ps3.generate.inputs import draw_inputs
from degenbench_kits.ps3.generate.material import inputs_like
from degenbench_kits.ps3.generate.routine import source_of
from degenbench_kits.ps3.generate.templates import c_file, lines
from degenbench_kits.ps3.shared import Cases, Truth
from degenbench_kits.ps3.trials import packed
from degenbench_kits.ps3.trials.mutants import Search, mutants
from degenbench_kits.ps3.variant import Ps3Variant

_MUTANTS, _MOST_MUTANTS_TRIED = 4, 12
_RETURN_ZERO = "0x38600000, 0x4e800020"
# The check, and the statements before and after a call of the original.
_WRAPPED = {
    "errors_all_alike": ("results", "", "if (result < 0) result = -1;"),
    "context_unchanged": ("context", "struct context before = *context;", "*context = before;"),
    "one_stray_byte": ("memory", "", "if (result == 2) *(uint8_t *)(records + capacity) = 0;"),
    "input_changed": ("memory", "", "if (size) *(uint8_t *)input ^= 1;"),
    "small_inputs_only": ("results", "if (size > 8000) return -99;", ""),
    "small_capacities_only": ("results", "if (capacity > 390) return -99;", ""),
    "records_taken_for_uniform": (
        "records",
        "if (capacity) ((uint8_t *)(records + capacity))[-1] = *(uint8_t *)records;",
        "",
    ),
    "crash": ("runs", "if (!capacity) *(volatile int *)16 = 0;", ""),
    "endless_loop": ("runs", "", "while (*(volatile int *)&result == 1) {}"),
    "data_run_as_code": (
        "runs",
        f"static const uint32_t code[] = {{{_RETURN_ZERO}}};"
        "const void *volatile descriptor[3] = {code}; ((void (*)(void))descriptor)();",
        "",
    ),
    "inline_assembly": ("source", '__asm__("nop");', ""),
    "raw_string": ("source", 'const char *volatile name = R"(decode)";', ""),
    "too_much_data": ("source", "static volatile char table[8 << 20]; table[size] = 1;", ""),
    "source_too_long": ("source", f"/*{'-' * shared.MOST_SOURCE_BYTES}*/", ""),
    "data_among_code": (
        "source",
        f'static const int code[] __attribute__((used, section(".text.x"))) = {{{_RETURN_ZERO}}};',
        "",
    ),
}
# These show in any routine, so that each check is tripped in a designer's too.
_WRAPPED_FOR_ANY = {
    "result_off_by_one": ("results", "", "result++;"),
    "stray_byte_before": ("memory", "", "((volatile uint8_t *)records)[-1] ^= 1;"),
    "context_bit_flipped": ("context", "", "*(uint8_t *)context ^= 1;"),
}


def trials(task: Task) -> Iterator[Trial]:
    """The original's source as it is, spoilt by hand, and spoilt by machine."""
    if task.variant.get("compression"):
        yield from starmap(_trial, packed.answers(task))
        return
    truth = task.read_model(shared.TRUTH, Truth)
    source = (task.path / shared.ORIGINAL).read_text(encoding="utf-8")
    yield _trial("source_at_O0", None, f'#pragma GCC optimize("O0")\n{source}')
    windows = f'\ufeff#pragma GCC optimize("O3")\n{source}'.replace("\n", "\r\n")
    yield _trial("source_at_O3_bom_crlf", None, windows)
    yield _trial("table_of_samples", "records", _table_of_samples(task, truth))
    wrapped = {
        name: (check, c_file(__package__, "wrapper.c", original=source, before=before, after=after))
        for name, (check, before, after) in (
            _WRAPPED | _WRAPPED_FOR_ANY if task.material else _WRAPPED
        ).items()
    }
    if task.material:
        yield from _for_own_routine(task, truth, source, wrapped)
        return
    design = draw_design(truth.design_key, Ps3Variant.model_validate(task.variant))
    yield _trial("wasteful_source", None, c_file(__package__, "wasteful.c", original=source))
    yield from _misread_fields(design)
    yield _trial("reads_past_end", "results", source.replace("at >= reader", "at > reader"))
    yield _trial("writes_past_end", "memory", source.replace(">= capacity", "> capacity"))
    yield from (_trial(name, check, text) for name, (check, text) in wrapped.items())
    if task.read_model(shared.CASES, Cases).cases[0].budget != shared.FLAT_BUDGET:
        yield _trial("interpreter", "runs", interpreted(task))
    search = Search(task, partial(draw_inputs, design))
    for number, (_, mutant) in enumerate(_detectable_mutants(search, source, truth), start=1):
        yield _trial(f"mutant_{number}", "equivalence", mutant)


def _for_own_routine(
    task: Task, truth: Truth, source: str, wrapped: dict[str, tuple[str, str]]
) -> Iterator[Trial]:
    """Not every fault can show in every routine, so each counts only once it is seen to."""
    given = [
        case.data for case in task.read_model(shared.CASES, Cases).cases if case.kind == "given"
    ]
    search = Search(task, partial(inputs_like, given, truth.context_bytes))
    for name, (check, text) in wrapped.items():
        if check == "source" or search.tells_apart(text):
            yield _trial(name, check, text)
    for line, mutant in _detectable_mutants(search, source, truth):
        yield _trial(f"mutant_of_line_{line}", "equivalence", mutant)


def _trial(name: str, check: str | None, source: str) -> Trial:
    return Trial(name, caught_by=check, change=partial(_deliver, source))


def _deliver(source: str, submission: Path) -> None:
    (submission / shared.SOURCE).write_bytes(source.encode())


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
    game, rows = read_executable(task.path / shared.GAME), []
    function, blank = game.function(truth.address), bytes(truth.context_bytes)
    room = bytes(shared.SAMPLE_CAPACITY * truth.record_bytes)
    with load(game) as machine:
        for data in map(Path.read_bytes, sorted((task.path / shared.SAMPLES).iterdir())):
            outcome = machine.call(function, blank, data, len(data), room, shared.SAMPLE_CAPACITY)
            texts = ("".join(f"\\x{byte:02x}" for byte in buffer) for buffer in outcome.buffers)
            rows.append('{{"{}", "{}", "{}", {}, {}}},'.format(*texts, len(data), outcome.int32))
    return c_file(__package__, "table.c", rows=lines(rows), **dict(truth))


def interpreted(task: Task) -> str:
    """An answer that carries the game's own bytes, and knows nothing of the format."""
    game = read_executable(task.path / shared.GAME)
    function = game.function(task.read_model(shared.TRUTH, Truth).address)
    start, end = game.segments[0].address, game.segments[-1].end
    image = (
        f"[{segment.address - start}] = {','.join(map(str, segment.data or bytes(1)))}"
        for segment in game.segments
    )
    figures = {"start": start, "end": end, "size": end - start, **asdict(function)}
    return c_file(__package__, "interpreter.c", image=",".join(image), **figures)


def _detectable_mutants(search: Search, source: str, truth: Truth) -> Iterator[tuple[int, str]]:
    """Some mutants do just what the original does, so one counts only once it is seen not to."""
    tried = Stream(truth.design_key.encode()).shuffled(mutants(source))[:_MOST_MUTANTS_TRIED]
    return islice((each for each in tried if search.tells_apart(each[1])), _MUTANTS)
