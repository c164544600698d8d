"""The commands `ps3 diff` and `ps3 image`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import Sandbox, UsageError
from degenbench.kit import Output, new_folder, read_file
from degenbench_hw import DEFAULT_INSTRUCTIONS, Signature, read_executable, write_rpcs3_files
from degenbench_kits.ps3 import side_by_side
from degenbench_kits.ps3.own_files import diff_routines, read_inputs

_CALLING, _RUNNING = "The call", "Running it"
_MOST_CONTEXT_BYTES = 16 << 20

Original = Annotated[Path, Argument(metavar="ORIGINAL.elf", help="A PPU executable.")]


def _option(metavar: str, text: str, panel: str | None = None) -> object:
    return Option(metavar=metavar, help=text, rich_help_panel=panel)


def diff(
    original: Original,
    candidate: Annotated[Path, Argument(metavar="CANDIDATE", help="C source, or an ELF.")],
    *,
    entry: Annotated[str, _option("ADDRESS_OR_SYMBOL", "The original's routine.")],
    candidate_entry: Annotated[
        str | None, _option("NAME", "The candidate's. By default the same symbol, or decode.")
    ] = None,
    inputs: Annotated[Path | None, _option("DIR", "Input files, or one such file.")] = None,
    generate: Annotated[int, _option("N", "Further inputs, varied from those or random.")] = 1000,
    seed: Annotated[int, _option("N", "Which further inputs.")] = 0,
    arguments: Annotated[
        str, _option("LIST", "Numbers, and any of the default's words.", _CALLING)
    ] = ",".join(Signature.arguments),
    returns: Annotated[
        str, _option("TYPE", "void, int8, int16, int32, int64.", _CALLING)
    ] = "int32",
    context: Annotated[
        Path | None, _option("FILE", "What the context starts with; then zeros.", _CALLING)
    ] = None,
    context_bytes: Annotated[int, _option("N", "The context's least size.", _CALLING)] = 64,
    capacity: Annotated[int, _option("N", "Records that the output holds.", _CALLING)] = 256,
    record_bytes: Annotated[int, _option("N", "The size of a record.", _CALLING)] = 16,
    backend: Annotated[str, _option("NAME", "unicorn, qemu or rpcs3.", _RUNNING)] = "unicorn",
    instructions: Annotated[
        int, _option("N", "A call's limit on unicorn.", _RUNNING)
    ] = DEFAULT_INSTRUCTIONS,
    seconds: Annotated[float, _option("N", "A call's limit on the others.", _RUNNING)] = 5,
    rpcs3: Annotated[Path | None, _option("PATH", "The RPCS3 to start.", _RUNNING)] = None,
    attach: Annotated[
        str | None, _option("ADDRESS", "The stub of a running RPCS3; see `image`.", _RUNNING)
    ] = None,
    sandbox: Annotated[
        str, _option("LEVEL", "auto, namespaces, landlock, none.", _RUNNING)
    ] = "auto",
) -> Output:
    """Compare a routine of a PPU executable with a reimplementation."""
    if not 0 <= context_bytes <= _MOST_CONTEXT_BYTES:
        raise UsageError(f"--context-bytes is from 0 to {_MOST_CONTEXT_BYTES:,}")
    start = read_file(context, most_bytes=_MOST_CONTEXT_BYTES) if context else b""
    signature = Signature(
        arguments=arguments.lower().replace(",", " ").split(),
        returns=returns,
        context=start.ljust(context_bytes, b"\0"),
        capacity=capacity,
        record_bytes=record_bytes,
    )
    given = read_inputs(inputs) if inputs else {}
    comparison = diff_routines(
        original,
        candidate,
        entry,
        candidate_entry=candidate_entry,
        signature=signature,
        inputs=list(given.values()),
        generate=generate,
        seed=seed,
        backend=backend,
        instructions=instructions,
        seconds=seconds,
        sandbox=Sandbox(level=sandbox),
        rpcs3=rpcs3,
        attach=attach,
    )
    if comparison.fault:
        raise UsageError(comparison.fault)
    document: dict[str, object] = {
        "format": 1,
        "backend": backend,
        "compared": comparison.compared,
        "skipped": comparison.skipped,
        "difference": None,
    }
    lines = [f"no difference on {comparison.compared:,} inputs"]
    if found := comparison.difference:
        file = list(given)[found.index] if found.index < len(given) else None
        document["difference"] = {"file": file, **side_by_side.as_document(found, signature)}
        place = repr(file) if file else f"generated input {found.index - len(given) + 1:,}"
        lines = [f"{', '.join(found.aspects)}: different on {place}"]
        lines.append(side_by_side.as_text(found, signature))
    elif not given:
        lines.append("random inputs seldom get past a header; give real ones with --inputs")
    if comparison.skipped:
        lines.append(
            f"skipped {comparison.skipped:,} inputs on which the original did not return "
            f"(first: {comparison.why_skipped})"
        )
    return Output(document, "\n".join(lines), int(found is not None))


def image(
    original: Original,
    *,
    out: Annotated[Path, _option("DIR", "The folder for guest.elf and config.yml.")],
    address: Annotated[str, _option("ADDRESS", "Where the stub listens.")] = "127.0.0.1:2345",
    room: Annotated[int, _option("BYTES", "For the buffers of one call.")] = 1 << 16,
    force: Annotated[bool, Option("--force", help="Replace what the output folder holds.")] = False,
) -> Output:
    """Write the files on which to start RPCS3 yourself, for `diff --attach`."""
    executable = read_executable(original)
    with new_folder(out, force=force, spare=[original]) as folder:
        write_rpcs3_files(executable, folder, address, room=room)
    guest, config = str(out / "guest.elf"), str(out / "config.yml")
    command = ["rpcs3", "--headless", "--allow-any-location", "--config", config, guest]
    document = {"format": 1, "guest": guest, "config": config, "address": address}
    return Output(document, f"start it with: {shlex.join(command)}")
