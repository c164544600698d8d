"""Wrong answers, each with the case that must catch it. Each is compiled, so they take turns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench import Task
from degenbench.kit import Step, Stream, Trial
from degenbench_chains.codec import shared
from degenbench_chains.codec.generate.formats import Format
from degenbench_chains.codec.generate.sources import source_of
from degenbench_chains.codec.generate.task import history_of
from degenbench_chains.codec.shared import RecordLists, Truth

# Each flaw is its case, a piece of the reference, and what replaces that.
_DECODER_FLAWS = {
    "reads_past_end": ("truncated", "reader->at < reader->size", "reader->at <= reader->size"),
    "takes_any_magic": ("damaged", "read_byte(reader) == *magic", "read_byte(reader) || 1"),
    "forgets_error_at": ("capacity", "context->error_at = reader.at;", ""),
    "changes_input": ("intact", "context->files++;", "context->files++, *(char *)input = 0;"),
    "crashes": ("intact", "context->files++;", "*(volatile int *)16 = 0;"),
    "loops": ("intact", "context->files++;", "while (*(volatile unsigned *)&size) {}"),
}
_ENCODER_FLAWS = {
    "writes_past_end": ("capacity", "size < writer->capacity", "size <= writer->capacity"),
    "claims_to_fit": ("capacity", "size <= capacity ? (int)size : -1", "size"),
    "drops_a_record": ("newest", ".count = count}", ".count = count - (count > 1)}"),
    "writes_newest_only": ("older", "formats[revision - 1]", "formats[NEWEST - 1]"),
}


def trials(task: Task) -> Iterator[Trial]:
    """The step's reference, spoilt for this step or for an earlier one."""
    step = Step.of(task)
    key = step.chain.read_model(shared.TRUTH, Truth).design_key
    stream = Stream(key.encode()).fork(step.name)
    history, encoded = history_of(step.chain)[: step.number], list[Format]()
    if step.name == shared.LAST_STEP:
        wanted = {each.revision for each in step.read_model(shared.LISTS, RecordLists).lists}
        encoded = [form for form in history if form.revision in wanted]
    source = source_of(history, encoded)
    if not step.earlier:
        yield _trial("refuses_all", f"{step.name}/intact", "int decode(void) { return -99; }")
        yield _trial("reference_at_O0", None, f'#pragma GCC optimize("O0")\n{source}')
    else:
        yield _breaking_earlier(step, history, encoded, stream)
    if step.number == 2:
        yield _trial("inline_assembly", "source", f'{source}__asm__("nop");')
    if encoded:
        never = source.replace("if (item.cost < best->cost)", "if (0)")
        yield _trial("literals_only", f"{step.name}/newest_size", never)
    flaws = _ENCODER_FLAWS if encoded else _DECODER_FLAWS
    case, right, wrong = flaws[name := stream.choice(list(flaws))]
    flawed = source.replace(right, wrong.replace("NEWEST", str(len(history))))
    yield _trial(name, f"{step.name}/{case}", flawed)


def _breaking_earlier(
    step: Step, history: Sequence[Format], encoded: Sequence[Format], stream: Stream
) -> Trial:
    if not encoded and stream.chance(0.3):
        name, case, source = "newest_only", f"{shared.FIRST_STEP}/intact", source_of(history[-1:])
    else:
        old = stream.choice(history[:-1])
        altered = replace(old, refuses_surplus=not old.refuses_surplus)
        formats, written = (
            [altered if f is old else f for f in each] for each in (history, encoded)
        )
        name, case = "old_rule_altered", f"{step.earlier[old.revision - 1].name}/damaged"
        source = source_of(formats, written)
    return replace(_trial(name, case, source), breaks_earlier=True)


def _trial(name: str, case: str | None, source: str) -> Trial:
    return Trial(name, caught_by=case, change=partial(_deliver, source))


def _deliver(source: str, output: Path) -> None:
    (output / shared.SOURCE).write_text(source, "utf-8")
