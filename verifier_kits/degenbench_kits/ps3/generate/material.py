"""A designer's own routine, and inputs for it that are made from their samples."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count

from degenbench import Sandbox, UsageError
from degenbench.kit import Stream
from degenbench_hw import compile_c, load, varied_inputs
from degenbench_kits.ps3.generate.decoder import Decoder
from degenbench_kits.ps3.generate.inputs import MOST_CAPACITY, MOST_INPUT_BYTES, Drawn, oversize
from degenbench_kits.ps3.generate.templates import c_file
from degenbench_kits.ps3.shared import FUNCTION, SAMPLE_CAPACITY, Call, c_text

_MOST_CONTEXT_BYTES, _MOST_RECORD_BYTES = 4096, 128
_MOST_GIVEN = 200
_FEW_RECORDS = 8
_OVERSIZE_EVERY = 100


def decoder_from_material(material: Mapping[str, bytes]) -> Decoder:
    """From one C file, the files in `samples/`, and any in `hidden/`."""
    sources = [name for name in material if name.endswith(".c") and "/" not in name]
    samples, hidden = (_inputs_in(folder, material) for folder in ("samples/", "hidden/"))
    if len(sources) != 1 or not samples:
        raise UsageError(
            "the material must be a folder with one .c file, and intact inputs for it in samples/"
        )
    source = c_text(material[sources[0]]).replace("\r\n", "\n")
    source = source.encode(errors="replace").decode().rstrip() + "\n"
    context_bytes, record_bytes = _sizes(source, sources[0])
    return Decoder(
        source=source,
        context_bytes=context_bytes,
        record_bytes=record_bytes,
        samples=samples,
        inputs=partial(inputs_like, [*samples, *hidden], context_bytes),
        fault=lambda flaw: UsageError(
            f"{sources[0]}: {flaw}; mend the routine, or add an input that it needs to hidden/"
        ),
    )


def inputs_like(given: Sequence[bytes], context_bytes: int, stream: Stream) -> Iterator[Drawn]:
    """Inputs without end: first the given ones, and then those cut, changed and spliced."""
    blank = bytes(context_bytes)
    for data in (*given, b""):
        kind = "given" if data else "empty"
        yield Drawn(Call(kind=kind, context=blank, data=data, capacity=SAMPLE_CAPACITY, fill=0))
    for index in count():
        variations = varied_inputs(given, 3, stream.between(0, 1 << 64))
        for data in chain([stream.choice(given)], variations):
            small = bytes(byte % 4 * (byte < 64) for byte in stream.bytes(context_bytes))
            tight = stream.between(0, stream.choice((_FEW_RECORDS, SAMPLE_CAPACITY)))
            call = Call(
                kind="varied",
                context=stream.choice((blank, blank, small, stream.bytes(context_bytes))),
                data=data[:MOST_INPUT_BYTES],
                capacity=stream.choice((tight, SAMPLE_CAPACITY)),
                fill=stream.between(0, 0xFFFF_FFFF),
            )
            yield Drawn(call)
        if index % _OVERSIZE_EVERY == 0:
            roomy = {"data": stream.choice(given), "capacity": MOST_CAPACITY // 2}
            yield from oversize(call.model_copy(update=roomy), stream, not index)


def _inputs_in(folder: str, material: Mapping[str, bytes]) -> list[bytes]:
    found = [data for name, data in material.items() if name.startswith(folder)]
    if len(found) > _MOST_GIVEN or not all(0 < len(data) <= MOST_INPUT_BYTES for data in found):
        raise UsageError(
            f"{folder} takes up to {_MOST_GIVEN} inputs of 1 to {MOST_INPUT_BYTES:,} bytes"
        )
    return found


def _sizes(source: str, name: str) -> tuple[int, int]:
    """It must first compile by the rules that a solver has to keep."""
    sandbox = Sandbox(level="none")
    compile_c(source, FUNCTION, name=name, sandbox=sandbox)
    try:
        probe = compile_c(
            c_file(__package__, "sizes.c", original=source), "game_sizes", sandbox=sandbox
        )
    except UsageError as error:
        raise UsageError(f"{name} must define struct context and struct record") from error
    with load(probe) as machine:
        context, record = divmod(machine.call(probe.function("game_sizes")).int32, 1 << 16)
    if not (0 < context <= _MOST_CONTEXT_BYTES and 0 < record <= _MOST_RECORD_BYTES):
        raise UsageError(
            f"{name}: struct context may have 1 to {_MOST_CONTEXT_BYTES:,} bytes and struct record "
            f"1 to {_MOST_RECORD_BYTES}"
        )
    return context, record
