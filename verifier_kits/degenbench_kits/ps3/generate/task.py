"""Making a `ps3` task: a file format first, and its decoder and inputs from it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, tee
from pathlib import Path

from degenbench import DegenbenchError, Task
from degenbench.kit import Draft, Generated, write_json
from degenbench_hw import COMPILER, UNICORN, Coverage, Outcome, read_executable, write_toolchain
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate import budget, programs
from degenbench_kits.ps3.generate.decoder import Decoder, decoder_from_design
from degenbench_kits.ps3.generate.design import draw_design
from degenbench_kits.ps3.generate.inputs import MOST_CAPACITY, MOST_INPUT_BYTES, Drawn
from degenbench_kits.ps3.generate.material import decoder_from_material
from degenbench_kits.ps3.generate.packed import task as packed
from degenbench_kits.ps3.generate.packed.formats import draw_cast
from degenbench_kits.ps3.variant import Ps3Variant

_OPTIMISATIONS = ("-O2", "-Os", "-O2 -fno-inline")
_MOST_LITERAL = "-Og"
_MOST_FURTHER_INPUTS = 1500
_SECRET_BYTES = 200


def generate(draft: Draft[Ps3Variant]) -> Generated:
    """Write the game, the samples, the tools, and the hidden inputs with their outcomes."""
    COMPILER.require()
    UNICORN.require()
    if draft.variant.compression:
        return packed.generate(draft)
    stream, root = draft.stream, draft.root
    key = stream.fork("design").token(32)
    if draft.material:
        decoder = decoder_from_material(draft.material)
    else:
        decoder = decoder_from_design(draw_design(key, draft.variant), stream.fork("samples"))
    (root / shared.SAMPLES).mkdir()
    for number, sample in enumerate(decoder.samples, start=1):
        (root / shared.SAMPLES / f"{number:02}.bin").write_bytes(sample)
    # An optimiser may leave a branch that no input can take. Then the next one gets its turn.
    order = (*stream.fork("compiler").shuffled(_OPTIMISATIONS), _MOST_LITERAL)
    inputs = tee(decoder.inputs(stream.fork("inputs")), len(order))
    for optimisation, drawn in zip(order, inputs, strict=True):
        address = programs.write_game(root / shared.GAME, decoder, optimisation)
        game = read_executable(root / shared.GAME)
        coverage = Coverage(game, game.function(address), room=shared.ROOM, counting=True)
        # The compiler is a process of its own, so it can work while the inputs are tried.
        with ThreadPoolExecutor(1) as pool:
            runner = pool.submit(programs.write_runner, root / shared.RUNNER, decoder, address)
            cases = _cover(coverage, decoder, drawn, draft.variant.inputs)
        runner.result()
        if not coverage.missing:
            break
    else:
        line = programs.line_at(min(coverage.missing)[0], decoder, optimisation)
        raise decoder.fault(f"no input takes the branch in line {line} both ways")
    if not any(case.writes_records for case in cases):
        raise decoder.fault("no input makes it write a record")
    truth = shared.Truth(
        design_key=key,
        address=address,
        context_bytes=decoder.context_bytes,
        record_bytes=decoder.record_bytes,
        optimisation=optimisation,
        branch_ways=coverage.total,
        inputs=len(cases),
    )
    write_json(root / shared.TRUTH, truth)
    write_json(root / shared.CASES, shared.Cases(cases=tuple(cases)))
    (root / shared.ORIGINAL).write_bytes(decoder.source.encode())
    write_toolchain(root / shared.TOOLCHAIN)
    figures = {
        "context_bytes": truth.context_bytes,
        "record_bytes": truth.record_bytes,
        "sample_capacity": shared.SAMPLE_CAPACITY,
        "most_capacity": MOST_CAPACITY,
        "most_input_bytes": MOST_INPUT_BYTES,
        **budget.FIGURES,
    }
    blanks = {name: f"{figure:,}" for name, figure in figures.items()}
    return Generated(
        blanks={**blanks, "address": f"{address:#x}", "compression": False},
        tools={COMPILER.name: programs.compiler_version()},
    )


def mechanisms(task: Task) -> list[str]:
    """How the routine was compiled; for a packer, its overlays and what its format saves."""
    truth = task.read_model(shared.TRUTH, shared.Truth)
    if not task.variant.get("compression"):
        return [truth.optimisation]
    live = draw_cast(truth.design_key, Ps3Variant.model_validate(task.variant)).live
    return [*(f"{name} overlay" for name in live.overlays), *live.in_level.savings]


def secrets(task: Task) -> dict[str, bytes]:
    """The source and the hidden inputs, of which the longest stand for all."""
    source = (task.path / shared.ORIGINAL).read_bytes()
    datas = sorted(
        (case.data for case in task.read_model(shared.CASES, shared.Cases).cases), key=len
    )
    samples = b"".join(map(Path.read_bytes, (task.path / shared.SAMPLES).iterdir()))
    datas = [data for data in datas if data not in samples]
    packs = (task.path / shared.ASSETS).exists()
    assets = task.read_model(shared.ASSETS, shared.Assets).assets if packs else ()
    return {
        **{f"hidden asset {n}": asset.data for n, asset in enumerate(assets[-2:], start=1)},
        "the original's source": source[-_SECRET_BYTES:],
        **{f"hidden input {n}": data for n, data in enumerate(datas[-8:], start=1)},
    }


def _cover(
    coverage: Coverage, decoder: Decoder, drawn: Iterator[Drawn], fewest: int
) -> list[shared.Case]:
    """The first `fewest` inputs, and each later one that takes a branch a new way."""
    # Drawing these in one go is faster than taking turns with the emulator.
    first = list(islice(drawn, fewest))
    own, copy = tee(chain(first, islice(drawn, _MOST_FURTHER_INPUTS)))
    outcomes = coverage.call_each(each.call.arguments(decoder.record_bytes) for each in copy)
    cases, left = list[shared.Case](), coverage.total
    for each, outcome in zip(own, outcomes, strict=True):
        if len(cases) < fewest or len(coverage.missing) < left:
            cases.append(_as_case(each, outcome, coverage.executed, decoder))
        left = len(coverage.missing)
        if len(cases) >= fewest and not left:
            break
    return cases


def _as_case(drawn: Drawn, outcome: Outcome, executed: int, decoder: Decoder) -> shared.Case:
    """The original must behave, and give back the very records that a file was written from."""
    if outcome.stop != "returned" or outcome.strays or outcome.clobbered:
        flaw = outcome.detail or "it changes more than its context and its records"
        data = drawn.call.data[:64].hex() or "of no bytes"
        raise decoder.fault(f"{flaw}, with capacity {drawn.call.capacity} and the input {data}")
    context, _, records = outcome.buffers
    if drawn.records is not None and (
        outcome.int32 * decoder.record_bytes != len(drawn.records)
        or not records.startswith(drawn.records)
    ):
        raise DegenbenchError(f"the original misreads {drawn.call!r}: {outcome!r}")
    return shared.Case(
        **vars(drawn.call),
        result=outcome.int32,
        context_after=context,
        records=records,
        budget=budget.budget_for(executed, len(drawn.call.data), len(records)),
    )
