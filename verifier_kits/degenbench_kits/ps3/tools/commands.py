"""The commands `ps3 diff` and `ps3 image`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import Sandbox, UsageError
from degenbench.kit import Output, new_folder, read_file
from degenbench_hw import (
    DEFAULT_INSTRUCTIONS,
    Imports,
    Prototype,
    Signature,
    Tolerance,
    read_executable,
    write_rpcs3_files,
)
from degenbench_kits.ps3.tools import options, report
from degenbench_kits.ps3.tools.own_files import diff_routines, fitted
from degenbench_kits.ps3.tools.own_sources import read_inputs

_TYPED, _STATE = "The call, by a prototype", "Globals and imports"
_CALLING, _RUNNING = "The call, without one", "Running it"
_MOST_CONTEXT_BYTES = 16 << 20
_EXIT_CODES = {"passed": 0, "failed": 1, "unavailable": 3}

Original = Annotated[Path, Argument(metavar="ORIGINAL.elf", help="A PPU executable.")]
ImportsFile = Annotated[
    Path | None,
    Option(metavar="FILE.py", help="Functions to replace imports with.", rich_help_panel=_STATE),
]
Symbols = Annotated[
    list[str] | None,
    Option(metavar="NAME=ADDRESS", help="A name for a function.", rich_help_panel=_STATE),
]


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
    prototype: Annotated[
        str | None, _option("C_OR_FILE", "The routine's C declaration.", _TYPED)
    ] = None,
    value: Annotated[
        list[str] | None, _option("NAME=A,B", "Its only values; also NAME=A..B.", _TYPED)
    ] = None,
    ulps: Annotated[int, _option("N", "Steps by which floats may differ.", _TYPED)] = 0,
    tolerance: Annotated[float, _option("X", "Or by how much.", _TYPED)] = 0,
    globals_: Annotated[
        list[str] | None,
        Option("--global", metavar="NAME=ADDRESS", help="A counterpart.", rich_help_panel=_STATE),
    ] = None,
    imports: ImportsFile = None,
    symbol: Symbols = None,
    set_up: Annotated[
        list[str] | None, _option("CALL", "A call to make first, as `init(16)`.", _STATE)
    ] = None,
    constructors: Annotated[
        bool, Option("--constructors", help="Run the program's first.", rich_help_panel=_STATE)
    ] = False,
    ignore: Annotated[
        list[str] | None, _option("NAME", "A global, import or buffer to leave out.", _STATE)
    ] = None,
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
    signature: Signature | Prototype = Signature(
        arguments=arguments.lower().replace(",", " ").split(),
        returns=returns,
        context=start.ljust(context_bytes, b"\0"),
        capacity=capacity,
        record_bytes=record_bytes,
    )
    if prototype:
        typed = options.prototype(prototype, value or (), Tolerance(ulps, tolerance))
        signature = fitted(typed, read_executable(original), entry)
    elif value or ulps or tolerance:
        raise UsageError("--value, --ulps and --tolerance need --prototype")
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
        symbols=dict(options.pairs(symbol or (), "--symbol")),
        globals=dict(options.pairs(globals_ or (), "--global")),
        imports=options.replacements(imports),
        set_up=set_up or (),
        constructors=constructors,
        ignore=ignore or (),
        backend=backend,
        instructions=instructions,
        seconds=seconds,
        sandbox=Sandbox(level=sandbox),
        rpcs3=rpcs3,
        attach=attach,
    )
    if comparison.fault:
        raise UsageError(comparison.fault)
    document = {
        "format": 1,
        "backend": backend,
        **report.as_document(comparison, signature, [*given]),
    }
    text = report.as_text(comparison, signature, [*given])
    return Output(document, text, _EXIT_CODES[comparison.outcome])


def image(
    original: Original,
    *,
    out: Annotated[Path, _option("DIR", "The folder for guest.elf and config.yml.")],
    address: Annotated[str, _option("ADDRESS", "Where the stub listens.")] = "127.0.0.1:2345",
    room: Annotated[int, _option("BYTES", "For the buffers of one call.")] = 1 << 16,
    imports: ImportsFile = None,
    symbol: Symbols = None,
    force: Annotated[bool, Option("--force", help="Replace what the output folder holds.")] = False,
) -> Output:
    """Write the files on which to start RPCS3 yourself, for `diff --attach`."""
    executable = read_executable(original).with_symbols(
        dict(options.pairs(symbol or (), "--symbol"))
    )
    with new_folder(out, force=force, spare=[original]) as folder:
        stand_ins = Imports(functions=options.replacements(imports))
        write_rpcs3_files(executable, folder, address, room=room, imports=stand_ins)
    guest, config = str(out / "guest.elf"), str(out / "config.yml")
    command = ["rpcs3", "--headless", "--allow-any-location", "--config", config, guest]
    document = {"format": 1, "guest": guest, "config": config, "address": address}
    return Output(document, f"start it with: {shlex.join(command)}")
