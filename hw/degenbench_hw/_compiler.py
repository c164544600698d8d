"""Compiling C for the PPU, in the sandbox."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import resources
from pathlib import Path

from degenbench import Ended, FormatError, Sandbox, Unavailable, UsageError
from degenbench.kit import Launch, Mismatch, Need, Submission, sandboxed, scratch_folder
from degenbench_hw import _stubs
from degenbench_hw._elf import parse
from degenbench_hw._executable import Executable
from degenbench_hw._plain_c import objection

COMPILER = Need.program("powerpc64-linux-gnu-gcc", "gcc-powerpc64-linux-gnu")

# The second limit ends a compiler that waits. Neither runs while the machine is busy or paused.
_CPU_SECONDS, _SECONDS = 60, 120
_MEMORY, _OUTPUT = 2 << 30, 64 << 20
_COMPLAINT = re.compile(r"^.*(error|undefined reference|multiple definition).*$", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MOST_COMPLAINTS = 3
# Signs that the machine may have stopped the compiler: the shell's exit codes, and these words.
_NOT_RUN = 126
_TROUBLE = re.compile(
    rb"(?i)killed|terminated signal|fork|cannot execute|memory|no space|quota|too many open"
)
_TEST_SOURCE = "int f(void) { return 0; }"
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
    imports: Sequence[str] = (),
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
    texts = {**(headers or {}), "source.c": source}
    if imports:
        texts, options = _stubs.stub_files(imports) | texts, (*options, *_stubs.OPTIONS)
    for is_last_try in (False, True):
        with _built(texts, entry, options, limits, hide) as (ended, folder):
            if not (ended.returncode or ended.exceeded):
                return _collect(Submission(folder), entry, name, plain)
        if ended.exceeded:
            raise CompileError(f"compiling {name} exceeded the limit on {ended.exceeded}")
        if is_last_try or not (ended.returncode >= _NOT_RUN or _TROUBLE.search(ended.stderr)):
            break
        # The source can print any message, so only a source of our own can blame the machine.
        with _built({"source.c": _TEST_SOURCE}, "f", (), limits, hide) as (test, _):
            if test.returncode:
                cause = _complaints(test, "test.c")
                cure = COMPILER.cure if test.returncode == 127 else "try again"
                raise Unavailable(f"{COMPILER.name} cannot run in the sandbox ({cause}); {cure}")
    raise CompileError(f"{name} does not compile: {_complaints(ended, name)}")


@contextmanager
def _built(
    texts: Mapping[str, str],
    entry: str,
    options: Sequence[str],
    limits: Sandbox,
    hide: Sequence[Path],
) -> Iterator[tuple[Ended, Path]]:
    """How the compiler ended, and the folder with what it made."""
    with scratch_folder() as work:
        write_toolchain(work / "toolchain")
        _write_sources(work / "home", texts)
        script = f'ulimit -S -t {_CPU_SECONDS} && exec sh ../toolchain/build.sh "$@"'
        argv = ["sh", "-c", script, "sh", "source.c", "built.elf", entry, *_OPTIONS, *options]
        # The sandbox's own PATH would miss a compiler in /opt.
        programs = Path(shutil.which(COMPILER.name) or "").parent
        environment = {"PATH": f"{programs}:/usr/bin:/bin"}
        launch = Launch(argv=argv, work=work, sandbox=limits, environment=environment, hide=hide)
        yield sandboxed(launch), work / "home"


def _complaints(ended: Ended, name: str) -> str:
    said = ended.stderr.decode(errors="replace").replace("source.c", name)
    said = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], said)
    lines = [match[0][:300] for match in _COMPLAINT.finditer(said)] or [said[-300:].strip()]
    return "; ".join(lines[:_MOST_COMPLAINTS]) or f"exit code {ended.returncode}"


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
