"""Compiling C for the PPU, in the sandbox."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

from degenbench import FormatError, Sandbox, Unavailable, UsageError
from degenbench.kit import Launch, Mismatch, Need, Submission, sandboxed, scratch_folder
from degenbench_hw._elf import Executable, parse
from degenbench_hw._plain_c import objection

COMPILER = Need.program("powerpc64-linux-gnu-gcc", "gcc-powerpc64-linux-gnu")

# The limit that counts is on CPU time, which does not depend on how busy the machine is.
_CPU_SECONDS, _SECONDS = 60, 300
_MEMORY, _OUTPUT = 2 << 30, 64 << 20
_COMPLAINT = re.compile(r"^.*(error|undefined reference|multiple definition).*$", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MOST_COMPLAINTS = 3
_OPTIONS = (
    *("-iquote", ".", "-w", f"-fmax-errors={_MOST_COMPLAINTS}", "-fno-diagnostics-show-caret"),
    # Keeps the preprocessed source, as source.i.
    *("-save-temps", "-dumpbase", ""),
)


class CompileError(UsageError):
    """The source does not compile, does not link, or is not plain C."""


def write_toolchain(folder: Path) -> None:
    """Write `build.sh`, with which `compile_c` compiles, and the files that it needs."""
    folder.mkdir()
    for file in resources.files(__package__).joinpath("toolchain").iterdir():
        (folder / file.name).write_bytes(file.read_bytes())


def compile_c(
    source: str,
    entry: str,
    *,
    name: str = "source.c",
    headers: Mapping[str, str] | None = None,
    options: Sequence[str] = (),
    plain: bool = True,
    sandbox: Sandbox | None = None,
    hide: Sequence[Path] = (),
) -> Executable:
    """Build one C file around the function `entry`. `name` stands for the file in messages.

    `headers` are the files that it includes, by relative path, and `options` go to gcc. With
    `plain`, source is refused that could bring machine code of its own. The compiler runs in
    `sandbox`, and cannot see the folders in `hide`.
    """
    COMPILER.require()
    if not re.fullmatch(r"[A-Za-z_]\w*", entry, re.ASCII):
        raise UsageError(f"{entry!r} is not the name of a C function")
    limits = replace(sandbox or Sandbox(), seconds=_SECONDS, memory=_MEMORY, output=_OUTPUT)
    with scratch_folder() as work:
        write_toolchain(work / "toolchain")
        _write_sources(work / "home", {**(headers or {}), "source.c": source})
        script = f'ulimit -S -t {_CPU_SECONDS} && exec sh ../toolchain/build.sh "$@"'
        argv = ["sh", "-c", script, "sh", "source.c", "built.elf", entry, *_OPTIONS, *options]
        # The sandbox's own PATH would miss a compiler in /opt.
        programs = Path(shutil.which(COMPILER.name) or "").parent
        environment = {"PATH": f"{programs}:/usr/bin:/bin"}
        ended = sandboxed(
            Launch(argv=argv, work=work, sandbox=limits, environment=environment, hide=hide)
        )
        said = ended.stderr.decode(errors="replace").replace("source.c", name)
        said = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], said)
        if ended.exceeded:
            raise CompileError(f"compiling {name} exceeded the limit on {ended.exceeded}")
        if ended.returncode == 127:
            raise Unavailable(f"{COMPILER.name} cannot run in the sandbox; {COMPILER.cure}")
        if ended.returncode:
            lines = [match[0][:300] for match in _COMPLAINT.finditer(said)] or [said[-300:]]
            raise CompileError(f"{name} does not compile: {'; '.join(lines[:_MOST_COMPLAINTS])}")
        return _collect(Submission(work / "home"), entry, name, plain)


def _write_sources(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        if not (folder / name).resolve().is_relative_to(folder):
            raise UsageError(f"the header {name} lies outside the source's folder")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))


def _collect(built: Submission, entry: str, name: str, plain: bool) -> Executable:
    try:
        if plain and (used := objection(built.read_bytes("source.i"))):
            raise CompileError(f"{name} uses {used}, and only plain C is allowed")
        executable = parse(built.read_bytes("built.elf"), name)
        if entry not in executable.symbols:
            raise CompileError(f"{name} defines no function {entry} that other files can call")
        executable.function(entry)
    except (Mismatch, FormatError, UsageError) as error:
        raise CompileError(str(error)) from error
    return executable
