"""The `codec` chain: its model, its references, its checker and the tools that it hands out."""

import os
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace

import pytest

import degenbench
from degenbench import DegenbenchError, Sandbox, UsageError
from degenbench.kit import Evidence, Stream, Submission
from degenbench.testing import contract
from degenbench_chain_reference.codec.encoder import encoder_source
from degenbench_chain_reference.codec.recognise import Sample, members_of, recognise
from degenbench_chains.codec import KIT, shared
from degenbench_chains.codec.generate.history import draw_history
from degenbench_chains.codec.generate.inputs import draw_cases, draw_file, draw_lists
from degenbench_chains.codec.generate.parsing import shortest_file
from degenbench_chains.codec.generate.reading import read
from degenbench_chains.codec.generate.sources import record_struct, source_of
from degenbench_chains.codec.generate.task import history_of
from degenbench_hw import compile_c, load, read_executable
from degenbench_kits import ps3
from support.kits import failed, require_needs
from support.machine import require_program

TestContract = contract("codec")

# Between them, each change comes both before and after those that it interacts with.
ORDERS = [
    ["copies", "deltas_bits", "masks_trends", "names_runs", "varints_checksum"],
    ["varints_masks", "runs_checksum", "names_deltas", "trends_copies", "bits"],
]


def history_for(steps):
    return draw_history(steps[0], KIT.presets["hard"], steps)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    require_needs(KIT.needs)
    return degenbench.generate(
        "codec", seed=2, preset="easy", out=tmp_path_factory.mktemp("c") / "t"
    )


def reference(step):
    with tarfile.open(step.path / "reference.tar") as archive:
        (member,) = (each for each in archive if each.name.endswith("decode.c"))
        return archive.extractfile(member).read().decode()


def failed_cases(step, source, folder):
    (folder / "decode.c").write_text(source)
    evidence = Evidence(
        task=step,
        submission=Submission(folder),
        observed=None,
        changed_inputs=None,
        sandbox=Sandbox(),
    )
    return set(failed(KIT.check(evidence).verdict()))


def test_seeds_draw_other_steps_and_each_chain_can_compress():
    drawn = [KIT.steps(KIT.presets["medium"], Stream(b"%d" % seed)) for seed in range(50)]
    assert len(set(map(tuple, drawn))) > 45
    for first, *later, last in drawn:
        changes = "_".join(later).split("_")
        assert (first, len(later), last) == ("first", 3, "encode")
        assert len(set(changes)) == len(changes)
        assert {"runs", "copies"} & set(changes)
        assert "trends" not in changes or changes.index("deltas") < changes.index("trends")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"changes": "varints,bits,masks", "change_count": 3}, "runs or copies"),
        ({"changes": "runs,bits,trends", "change_count": 3}, "trends need deltas"),
        ({"revisions": 8}, "needs a change"),
        ({"older_encoded": 4}, "less than revisions"),
    ],
)
def test_impossible_variants_are_refused(tmp_path, settings, complaint):
    with pytest.raises(UsageError, match=complaint):
        degenbench.generate("codec", seed=1, set=settings, out=tmp_path / "task")


@pytest.mark.parametrize("steps", ORDERS)
def test_the_reference_reads_as_the_model_and_both_encoders_find_the_shortest_file(steps):
    require_needs(KIT.needs)
    history, stream = history_for(steps), Stream(b"cases")
    layout, rules = history[0].layout, {}
    members = members_of(record_struct(layout))
    for form in history:
        files = [draw_file(form, stream, 40, bool(n % 2)) for n in range(8)]
        samples = [Sample(file.data, layout.in_memory(file.records)) for file in files]
        rules[form.revision] = recognise(members, samples)
    ours = compile_c(source_of(history, history), "decode")
    with load(ours) as first, load(compile_c(encoder_source(members, rules), "encode")) as second:
        for form in history:
            for case in draw_cases(form, stream):
                outcome = first.call(ours.function("decode"), *case.arguments(layout.record_bytes))
                assert case.kind == shared.FOREIGN or not ps3.mistakes(case, outcome)
            for records in draw_lists(form, stream):
                call = (form.revision, layout.in_memory(records), len(records), bytes(8192), 8192)
                for machine in (first, second):
                    outcome = machine.call(machine.executable.function("encode"), *call)
                    file = outcome.buffers[1][: outcome.int32]
                    back = read(form, file, len(records))
                    assert (back.error, back.records) == ("", records)
                    assert len(file) == len(shortest_file(form, records))


@pytest.mark.parametrize("steps", ORDERS)
def test_hidden_inputs_meet_every_error_and_show_every_tweak(steps):
    form = history_for(steps)[-1]
    cases = draw_cases(form, Stream(b"cases"))
    impossible = {"length"} if form.clips else set()
    impossible |= set() if form.refuses_surplus else {"surplus"}
    errors = {read(form, case.data, case.capacity).error for case in cases}
    assert errors == {"", *form.errors} - impossible

    def outcomes(of):
        readings = ((read(of, case.data, case.capacity), case.context) for case in cases)
        return [(it.result, it.records, it.context_after(context)) for it, context in readings]

    flags = [name for name, value in vars(form).items() if type(value) is bool]
    changed = [replace(form, **{n: not getattr(form, n)}) for n in flags if n != "has_items"]
    changed += [replace(form, slots=form.slots + step) for step in (-1, 1)]
    assert len(changed) > 10
    assert outcomes(form) not in map(outcomes, changed)


@pytest.mark.parametrize("saving", ["runs", "copies", "masks", "trends"])
def test_the_bounds_of_medium_need_each_saving(saving):
    form = history_for(ORDERS[0])[-1]
    without = replace(form, changes=form.changes - {saving})
    lists = draw_lists(form, Stream(b"lists"))
    assert any(
        len(shortest_file(without, each)) > 1.05 * len(shortest_file(form, each)) + 1
        for each in lists
    )


def test_a_reference_tells_nothing_of_later_changes():
    words = {
        "varints": "varint",
        "deltas": "difference",
        "trends": "trend",
        "runs": "read_run",
        "copies": "read_copy",
        "names": "name_count",
        "bits": "PACKED",
        "masks": "absent",
        "checksum": "checksum",
    }
    for history in map(history_for, ORDERS):
        for form in history:
            source = source_of(history[: form.revision])
            assert {change for change, word in words.items() if word in source} == form.changes
            assert "encode" not in source


def test_a_release_reads_the_revisions_that_it_keeps_as_their_own_did(chain):
    truth, newest = chain.read_model(shared.TRUTH, shared.Truth), chain.steps[-2]
    game = read_executable(newest.path / shared.GAME)
    with load(game) as machine:
        for step in newest.earlier:
            for case in step.read_model(shared.CASES, ps3.Cases).cases:
                arguments = case.arguments(truth.record_bytes)
                outcome = machine.call(game.function(truth.addresses[-1]), *arguments)
                assert case.kind == shared.FOREIGN or not ps3.mistakes(case, outcome)


def test_the_newest_release_speaks_for_an_unknown_revision(chain, tmp_path):
    step = chain.steps[1]
    own = "input[3] : 2) - 1];"
    refusing = reference(step).replace(own, f"{own} if (!is_known) return -99;")
    assert failed_cases(step, refusing, tmp_path) == {f"{step.name}/damaged"}


def test_a_file_of_another_revision_fails_although_the_release_reads_it(chain, tmp_path):
    last, history = chain.steps[-1], history_of(chain)
    source = source_of(history, history).replace("formats[revision - 1]", "formats[0]")
    assert {"encode/newest", "encode/newest_size"} <= failed_cases(last, source, tmp_path)


def test_the_compiler_cannot_include_a_later_step(chain, tmp_path):
    header = chain.steps[-1].public / "toolchain/string.h"
    source = f'#include "{header}"\n{reference(chain.steps[0])}'
    assert failed_cases(chain.steps[0], source, tmp_path) == {"source"}


@pytest.mark.parametrize("number", [0, -1])
def test_the_commands_of_an_instruction_work(chain, tmp_path, number):
    require_program("qemu-ppc64", "qemu-user")
    step = chain.steps[number]
    shutil.copytree(step.public, tmp_path / "input")
    (tmp_path / "decode.c").write_text(reference(step))
    folders = {"DEGENBENCH_INPUT": "input", "DEGENBENCH_OUTPUT": "", "HOME": ""}
    environment = os.environ | {name: str(tmp_path / each) for name, each in folders.items()}
    script = re.search(r"```sh\n(.*?)```", step.instruction, re.DOTALL)[1]
    printed = subprocess.check_output(["sh", "-ec", script], env=environment, text=True)
    *_, original, ours = printed.split("result ")
    assert original == ours
    assert "record 0 " in ours


def test_the_oracle_refuses_samples_of_a_format_that_it_does_not_know():
    members = members_of("uint32_t time; uint8_t kind; char name[7];")
    with pytest.raises(DegenbenchError, match="no format"):
        recognise(members, [Sample(b"ABC\1\0\1 some text", bytes(range(1, 13)))])
