"""Holding a reimplementation against any PPU executable, with no task folder."""

import os
import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from degenbench import FormatError, Sandbox, UsageError
from degenbench.kit import Mismatch, StrPath, read_file, refuse_link_to
from degenbench_hw import (
    DEFAULT_INSTRUCTIONS,
    Comparison,
    Executable,
    Function,
    Signature,
    compare,
    compile_c,
    load,
    read_executable,
    varied_inputs,
)
from degenbench_kits.ps3.candidate import c_text
from degenbench_kits.ps3.files import FUNCTION

_MOST_SOURCE_BYTES = 64 << 20
_MOST_INPUT_BYTES = 16 << 20
_MOST_BYTES_IN_ALL = 1 << 30
_BINARY_STARTS = (b"\x7fELF", b"SCE\0", b"\x7fPKG")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\0]+)"', re.MULTILINE)


def diff_routines(
    original: StrPath,
    candidate: StrPath,
    entry: str | int,
    *,
    candidate_entry: str | int | None = None,
    signature: Signature | None = None,
    inputs: Sequence[bytes] = (),
    generate: int = 1000,
    seed: int = 0,
    backend: str = "unicorn",
    instructions: int = DEFAULT_INSTRUCTIONS,
    seconds: float = 5,
    sandbox: Sandbox | None = None,
    rpcs3: StrPath | None = None,
    attach: str | None = None,
) -> Comparison:
    """Compare the routine at `entry` of an ELF with one in C source or in another ELF.

    Both get `inputs`, and then `generate` more that are made from those. With `attach`, the
    running RPCS3 has the original, and the candidate runs on `unicorn`. A candidate that is
    missing or does not compile gives a failed comparison.
    """
    if generate < 0 or not (inputs or generate):
        raise UsageError("there is nothing to compare on; give inputs, or a number to generate")
    signature, first = signature or Signature(), read_executable(original)
    first_function = first.function(entry)
    wanted = _candidate_entry(first, entry) if candidate_entry is None else candidate_entry
    try:
        refuse_link_to(candidate, original)
        second, second_function = _read_candidate(candidate, wanted, sandbox)
    except (Mismatch, FormatError, UsageError) as error:
        return Comparison(0, 0, "", None, fault=str(error))
    room = signature.room(2 * max(map(len, inputs), default=0) + 512)
    machine = partial(load, room=room, instructions=instructions, seconds=seconds, sandbox=sandbox)
    with (
        machine(first, backend, rpcs3=rpcs3, attach=attach) as one,
        machine(second) if attach else machine(second, backend, rpcs3=rpcs3) as other,
    ):
        datas = chain(inputs, varied_inputs(inputs, generate, seed))
        comparison = compare((one, first_function), (other, second_function), signature, datas)
    if not comparison.compared:
        raise UsageError(
            f"the original returned on no input (first: {comparison.why_skipped}); "
            "check the entry and the arguments"
        )
    return comparison


def read_inputs(path: Path) -> dict[str, bytes]:
    """One file, or those below a folder by name. Hidden ones, such as .DS_Store, are left out."""
    files = [path]
    if path.is_dir():
        visible = (f for f in path.rglob("*") if "/." not in f"/{f.relative_to(path).as_posix()}")
        if not (files := sorted(filter(Path.is_file, visible))):
            raise UsageError(f"{path} holds no input files")
        if sum(file.stat().st_size for file in files) > _MOST_BYTES_IN_ALL:
            raise UsageError(f"{path} holds more than {_MOST_BYTES_IN_ALL:,} bytes")
    return {str(file): read_file(file, most_bytes=_MOST_INPUT_BYTES) for file in files}


def _candidate_entry(original: Executable, entry: str | int) -> str:
    """The original's name for the routine, if it has one."""
    named = isinstance(entry, str) and {entry, f".{entry}"} & original.symbols.keys()
    return str(entry).lstrip(".") if named else FUNCTION


def _read_candidate(
    path: StrPath, entry: str | int, sandbox: Sandbox | None
) -> tuple[Executable, Function]:
    data = read_file(path, most_bytes=_MOST_SOURCE_BYTES)
    if data.startswith(_BINARY_STARTS):
        executable = read_executable(path)
    else:
        executable = compile_c(
            c_text(data),
            str(entry),
            name=os.fspath(path),
            headers=_headers_beside(Path(path), c_text(data)),
            plain=False,
            sandbox=sandbox,
        )
    return executable, executable.function(entry)


def _headers_beside(path: Path, source: str) -> dict[str, str]:
    """The files that it includes in quotes, in or below its folder, and those that they do."""
    found: dict[str, str] = {}
    pending = [("", source)]
    while pending:
        folder, text = pending.pop()
        for include in _INCLUDE.findall(text):
            for name in (os.path.normpath(os.path.join(base, include)) for base in (folder, "")):
                inside = not os.path.isabs(name) and not name.startswith("..")
                if inside and name not in found and os.path.isfile(path.parent / name):
                    found[name] = c_text(
                        read_file(path.parent / name, most_bytes=_MOST_SOURCE_BYTES)
                    )
                    pending.append((os.path.dirname(name), found[name]))
    return found
