"""Making a `codec` chain: a release for each revision, and then the step with the encoder."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from string import Template

from degenbench import DegenbenchError, Task
from degenbench.kit import Draft, Generated, Step, StepDraft, Stream, write_json
from degenbench_chains.codec import shared
from degenbench_chains.codec.generate.formats import Format
from degenbench_chains.codec.generate.history import draw_history
from degenbench_chains.codec.generate.inputs import draw_cases, draw_file, draw_lists
from degenbench_chains.codec.generate.parsing import shortest_file
from degenbench_chains.codec.generate.sources import c_template, record_struct, source_of
from degenbench_chains.codec.shared import RecordList, RecordLists
from degenbench_chains.codec.variant import CodecVariant
from degenbench_hw import (
    COMPILER,
    UNICORN,
    count_instructions,
    load,
    read_executable,
    write_toolchain,
)
from degenbench_kits import ps3

# Not -Os: a lifted routine then takes up to 5.2 times the instructions, and with these 4.1.
_OPTIMISATIONS = ("-O1", "-O1 -fno-inline", "-O2 -fno-inline")
_SAMPLE_COUNTS = (1, 3, 8, 20, 30, 40, 50, 64)
_SECRETS = 4


def generate(draft: Draft[CodecVariant]) -> Generated:
    """Write each step's executable, samples, tools, hidden cases and reference."""
    COMPILER.require()
    UNICORN.require()
    variant, key = draft.variant, draft.stream.fork("design").token(32)
    history = draw_history(key, variant, (step.name for step in draft.steps))
    layout, (*releases, last) = history[0].layout, draft.steps
    addresses = []
    for step in releases:
        stream = draft.stream.fork(f"release {step.number}")
        oldest = max(0, step.number - 1 - stream.between(*variant.kept))
        addresses.append(_write_release(step, history[oldest : step.number], stream))
        (step.reference / shared.SOURCE).write_text(source_of(history[: step.number]), "utf-8")
    for name in ("game.elf", "run.elf"):
        shutil.copy(releases[-1].public / name, last.public)
    last.blanks.update(releases[-1].blanks)
    _write_encoding(last, history, variant, draft.stream.fork("encoding"))
    truth = shared.Truth(design_key=key, record_bytes=layout.record_bytes, addresses=(*addresses,))
    write_json(draft.root / shared.TRUTH, truth)
    figures = {
        "most_records": shared.MOST_RECORDS,
        "file_room": shared.FILE_ROOM,
        "encode_base": shared.ENCODE_BASE,
        "encode_per_record": shared.ENCODE_PER_RECORD,
        **ps3.BUDGET_FIGURES,
    }
    blanks = {
        **{name: f"{figure:,}" for name, figure in figures.items()},
        "record_struct": record_struct(layout),
        "source_rules": ps3.source_rules(),
    }
    return Generated(blanks=blanks, tools={COMPILER.name: ps3.compiler_version()})


def history_of(task: Task) -> list[Format]:
    """The revisions of a chain, as far as it is played."""
    key, last = task.read_model(shared.TRUTH, shared.Truth).design_key, task.steps[-1]
    names = (step.name for step in (*last.earlier, last))
    return draw_history(key, CodecVariant.model_validate(task.variant), names)


def mechanisms(task: Task) -> list[str]:
    """The changes that came."""
    return sorted(history_of(task)[-1].changes)


def secrets(task: Task) -> dict[str, bytes]:
    """The longest of a step's hidden cases stand for all."""
    if Step.of(task).name == shared.LAST_STEP:
        hidden = [each.records for each in task.read_model(shared.LISTS, RecordLists).lists]
    else:
        hidden = [case.data for case in task.read_model(shared.CASES, ps3.Cases).cases]
    longest = sorted(hidden, key=len)[-_SECRETS:]
    return {f"hidden input {number}": data for number, data in enumerate(longest, start=1)}


def _write_release(step: StepDraft, formats: Sequence[Format], stream: Stream) -> int:
    """The routine reads all of `formats`, and the step is about the last. Returns its address."""
    form, counts = formats[-1], enumerate(_SAMPLE_COUNTS)
    samples = [draw_file(form, stream, count, bool(index % 2)).data for index, count in counts]
    (step.public / "samples").mkdir()
    for number, sample in enumerate(samples, start=1):
        (step.public / f"samples/{number:02}.bin").write_bytes(sample)
    source, record_bytes = source_of(formats), form.layout.record_bytes
    routine = ps3.Routine(source, shared.CONTEXT_BYTES, record_bytes, samples)
    address = ps3.write_game(
        game := step.public / "game.elf", routine, stream.choice(_OPTIMISATIONS)
    )
    ps3.write_runner(step.public / "run.elf", routine, address)
    cases = _with_budgets(draw_cases(form, stream.fork("inputs")), game, address, record_bytes)
    write_json(step.private.parent / shared.CASES, ps3.Cases(cases=cases))
    write_toolchain(step.public / "toolchain")
    step.blanks.update(
        address=f"{address:#x}",
        revision=form.revision,
        is_first=form.revision == 1,
        encodes=False,
        drops=formats[0].revision > 1,
        changes=" and ".join(step.name.split("_")),
    )
    return address


def _with_budgets(
    cases: Sequence[ps3.Case], path: Path, address: int, record_bytes: int
) -> tuple[ps3.Case, ...]:
    """The release must do what its model says."""
    game, calls = read_executable(path), [case.arguments(record_bytes) for case in cases]
    function, budgeted = game.function(address), []
    with load(game) as machine:
        for case, outcome in zip(cases, machine.call_each(function, calls), strict=True):
            if wrong := ps3.mistakes(case, outcome):
                raise DegenbenchError(f"a release and its model differ on {case!r}: {wrong}")
    for case, executed in zip(cases, count_instructions(game, function, calls), strict=True):
        budget = ps3.budget_for(executed, len(case.data), len(case.records))
        budgeted.append(case.model_copy(update={"budget": budget}))
    return tuple(budgeted)


def _write_encoding(
    step: StepDraft, history: Sequence[Format], variant: CodecVariant, stream: Stream
) -> None:
    older = sorted(stream.sample(range(len(history) - 1), variant.older_encoded))
    encoded, layout = [*(history[index] for index in older), history[-1]], history[0].layout
    lists = []
    for form in encoded:
        _write_examples(step.public / f"samples/{form.revision}", form, variant, stream)
        for records in draw_lists(form, stream):
            bound = _bound(len(shortest_file(form, records)), variant)
            data, count = layout.in_memory(records), len(records)
            lists.append(RecordList(revision=form.revision, records=data, count=count, bound=bound))
    write_json(step.private.parent / shared.LISTS, RecordLists(lists=tuple(lists)))
    packer = Template(c_template("pack.c")).substitute(
        host=ps3.host_source(shared.CONTEXT_BYTES, layout.record_bytes),
        file_room=shared.FILE_ROOM,
        most_records=shared.MOST_RECORDS,
        record_bytes=layout.record_bytes,
    )
    ps3.write_linux_program(step.public / "pack.elf", packer)
    write_toolchain(step.public / "toolchain")
    (step.reference / shared.SOURCE).write_text(source_of(history, encoded), "utf-8")
    step.blanks.update(
        encodes=True,
        encoded=", ".join(str(index + 1) for index in older) + f" and {len(history)}",
        slack=variant.slack,
        shows_bounds=variant.shows_bounds,
    )


def _write_examples(folder: Path, form: Format, variant: CodecVariant, stream: Stream) -> None:
    folder.mkdir(parents=True)
    bounds = []
    for number, count in enumerate(_SAMPLE_COUNTS, start=1):
        file = draw_file(form, stream, count, number % 2 == 0)
        (folder / f"{number:02}.bin").write_bytes(file.data)
        (folder / f"{number:02}.records").write_bytes(form.layout.in_memory(file.records))
        bound = _bound(len(shortest_file(form, file.records)), variant)
        bounds.append(f"{number:02}.records {bound}\n")
    if variant.shows_bounds:
        (folder / "bounds.txt").write_text("".join(bounds), "utf-8")


def _bound(shortest: int, variant: CodecVariant) -> int:
    return shortest + math.ceil(shortest * variant.slack / 100)
