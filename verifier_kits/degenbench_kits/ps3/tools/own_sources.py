"""Reading a user's candidate, and the files on which to compare it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from degenbench import Sandbox, UsageError
from degenbench.kit import StrPath, read_file
from degenbench_hw import CompileError, Executable, compile_c, read_executable
from degenbench_kits.ps3.shared import c_text

_MOST_SOURCE_BYTES = 64 << 20
_MOST_INPUT_BYTES = 16 << 20
_MOST_BYTES_IN_ALL = 1 << 30
_BINARY_STARTS = (b"\x7fELF", b"SCE\0", b"\x7fPKG")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\0]+)"', re.MULTILINE)
_VECTORS = re.compile(r"altivec\.h|vector_size|\b(?:__)?vector\s+(?:float|int|(?:un)?signed)\b")


def read_candidate(
    path: StrPath,
    entry: str,
    sandbox: Sandbox | None,
    *,
    imports: Collection[str],
    kept: Collection[str],
) -> Executable:
    """An ELF, or C source that may call `imports`. Its functions in `kept` are not dropped."""
    data = read_file(path, most_bytes=_MOST_SOURCE_BYTES)
    if data.startswith(_BINARY_STARTS):
        return read_executable(path)
    source = c_text(data)
    headers = _headers_beside(Path(path), source)
    whole = "\n".join([source, *headers.values()])
    # The toolchain's own `strlen` would otherwise stand in for one that was never written.
    if entry.startswith(("mem", "str")) and entry not in whole:
        raise CompileError(f"{os.fspath(path)} defines no function {entry}")
    # Without a libc, a square root cannot set errno.
    options = ["-fno-math-errno", *(f"-Wl,-u,{name}" for name in kept)]
    options += ["-maltivec", "-mabi=altivec"] if _VECTORS.search(whole) else []
    return compile_c(
        source,
        entry,
        name=os.fspath(path),
        headers=headers,
        options=options,
        imports=[name for name in imports if name != entry and name not in kept],
        plain=False,
        sandbox=sandbox,
    )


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
