"""Making a task in which the routine must be found, and needs an encoder too."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from degenbench import DegenbenchError, UsageError
from degenbench.kit import Draft, Generated, write_json
from degenbench_hw import (
    COMPILER,
    Function,
    Machine,
    read_executable,
    write_rpcs3_config,
    write_toolchain,
)
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate import programs
from degenbench_kits.ps3.generate.inputs import Drawn
from degenbench_kits.ps3.generate.packed import game, sources
from degenbench_kits.ps3.generate.packed.formats import CHUNK, MOST_BYTES, Format, draw_cast
from degenbench_kits.ps3.generate.packed.packer import Packer
from degenbench_kits.ps3.generate.templates import c_file
from degenbench_kits.ps3.variant import Ps3Variant

_SAMPLES = 8
_OPTIMISATIONS = ("-O1", "-O1 -fno-inline", "-O1 -freorder-blocks-algorithm=stc -fschedule-insns2")
_OPTIONS = ("-maltivec", "-mabi=altivec", "-fjump-tables", "--param=case-values-threshold=3")
_DECODE_BASE, _DECODE_PER_BYTE = 200_000, 3000


def generate(draft: Draft[Ps3Variant]) -> Generated:
    """Write the game, the samples and the tools, the hidden inputs and the hidden assets."""
    if draft.material:
        raise UsageError("a routine of your own has no packer, so it cannot go with compression")
    stream, root, variant = draft.stream, draft.root, draft.variant
    key = stream.fork("design").token(32)
    cast = draw_cast(key, variant)
    own = cast.live.in_level
    packer = Packer(own)
    fitting = packer.samples(stream.fork("samples"), cast.live.overlays)
    files = list(islice(fitting, _SAMPLES + game.OTHER_RESOURCES))
    (root / shared.SAMPLES).mkdir()
    for number, sample in enumerate(files[:_SAMPLES], start=1):
        (root / shared.SAMPLES / f"{number:02}.bin").write_bytes(sample)
    drawn = game.draw_game(stream.fork("game"), cast, files[:_SAMPLES], files[_SAMPLES:])
    optimisation = stream.fork("compiler").choice(_OPTIMISATIONS)
    built = programs.write_whole_game(
        root / shared.GAME, drawn.source, *_OPTIONS, *optimisation.split()
    )
    packed = list(packer.assets(stream.fork("assets")))
    assets = shared.Assets(
        play=built.function("play").address,
        steps=drawn.steps,
        assets=tuple(asset for asset, _ in packed),
    )
    decode = built.function(drawn.live)
    with assets.original(read_executable(root / shared.GAME)) as machine:
        inputs = islice(packer.inputs(stream.fork("inputs")), variant.inputs)
        cases = tuple(_cases(machine, decode, inputs))
        for asset, file in packed:
            _confirm(machine, decode, asset, file)
    possible = own.errors.keys() - ({"OVERRUN"} if "clipping" in own.savings else set())
    if missing := sorted(n for n in possible if all(c.result != own.errors[n] for c in cases)):
        raise DegenbenchError(f"no hidden input ends in {missing[0]}")
    truth = shared.Truth(
        design_key=key,
        address=decode.address,
        context_bytes=own.context_bytes,
        record_bytes=1,
        optimisation=optimisation,
        branch_ways=None,
        inputs=len(cases),
    )
    write_json(root / shared.TRUTH, truth)
    write_json(root / shared.CASES, shared.Cases(cases=cases))
    write_json(root / shared.ASSETS, assets)
    (root / shared.ORIGINAL).write_bytes(sources.answer_source(own).encode())
    _write_tools(root, own)
    return Generated(blanks=_blanks(own), tools={COMPILER.name: programs.compiler_version()})


def _confirm(machine: Machine, decode: Function, asset: shared.Asset, file: bytes) -> None:
    """The original takes the file that a bound rests on, so that none is tighter than stated."""
    size = len(asset.data)
    outcome = machine.call(decode, asset.context, file, len(file), bytes(size), size)
    if outcome.stop != "returned" or (outcome.int32, outcome.buffers[2]) != (size, asset.data):
        raise DegenbenchError(f"the original misreads {file.hex()}: {outcome!r}")


def _cases(machine: Machine, decode: Function, inputs: Iterable[Drawn]) -> Iterator[shared.Case]:
    for drawn in inputs:
        outcome = machine.call(decode, *drawn.call.arguments(1))
        is_sound = outcome.stop == "returned" and not (outcome.strays or outcome.clobbered)
        if not is_sound or drawn.records not in (None, outcome.buffers[2][: max(outcome.int32, 0)]):
            raise DegenbenchError(f"the original misreads {drawn.call!r}: {outcome!r}")
        yield shared.Case(
            **vars(drawn.call),
            result=outcome.int32,
            context_after=outcome.buffers[0],
            records=outcome.buffers[2],
            budget=_DECODE_BASE + _DECODE_PER_BYTE * drawn.call.capacity,
        )


def _write_tools(root: Path, own: Format) -> None:
    host = programs.host_source(own.context_bytes, 1)
    programs.write_linux_program(root / shared.RUNNER, c_file(__package__, "run.c", host=host))
    write_toolchain(root / shared.TOOLCHAIN)
    write_rpcs3_config(root / shared.RPCS3_CONFIG)


def _blanks(own: Format) -> dict[str, object]:
    figures = {
        "context_bytes": own.context_bytes,
        "most_capacity": shared.MOST_PACKED_CAPACITY,
        "most_asset_bytes": MOST_BYTES,
        "spare_bytes": shared.SPARE_BYTES,
        "chunk_bytes": CHUNK,
        "decode_base": _DECODE_BASE,
        "decode_per_byte": _DECODE_PER_BYTE,
        "encode_base": shared.ENCODE_BASE,
        "encode_per_byte": shared.ENCODE_PER_BYTE,
    }
    return {"compression": True, **{name: f"{figure:,}" for name, figure in figures.items()}}
