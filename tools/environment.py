"""Install this checkout in `.venv`: `python3 tools/environment.py [--in DIR] [EXTRA...]`.

Old Pythons must be able to read this file, so that they get as far as the message for them.
"""

import argparse
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
OLDEST_PYTHON = (3, 11)
UNAVAILABLE = 3


def prepare(extras: "list[str]", venv: Path = VENV) -> str:
    """Return the environment's Python, after installing whatever is missing or out of date."""
    python, stamp = venv / "bin" / "python", venv / "installed-from"
    fingerprint, *installed = stamp.read_text().split() if stamp.exists() else [""]
    if python.exists() and fingerprint == _fingerprint() and set(extras) <= set(installed):
        return str(python)
    _require_tools()
    print(
        f"degenbench is not installed here, or out of date: installing it into {venv}",
        file=sys.stderr,
    )
    extras = sorted({*extras, *installed})
    if not (python.exists() and (venv / "bin" / "pip").exists()):
        _run([sys.executable, "-m", "venv", str(venv)])
    wanted = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
    # Compiling all that the extras bring takes minutes, and little of it is ever imported.
    options = ["--no-compile"] if extras and not sys.dont_write_bytecode else []
    _run([str(python), "-m", "pip", "install", "--quiet", *options, "--editable", wanted])
    stamp.write_text(" ".join([_fingerprint(), *extras]))
    return str(python)


def _fingerprint() -> str:
    """Of all that an editable install does not follow by itself."""
    native = ROOT / "native"
    built = [
        ROOT / "pyproject.toml",
        native / "CMakeLists.txt",
        *sorted(native.glob("src/**/*.[ch]")),
    ]
    return hashlib.sha256(b"".join([bytes(ROOT), *map(Path.read_bytes, built)])).hexdigest()


def _require_tools() -> None:
    if sys.version_info < OLDEST_PYTHON:
        _stop(
            f"degenbench needs Python 3.11 or later, and this is {sys.version.split()[0]}; run it "
            "with a newer one (Ubuntu 22.04: sudo apt-get install python3.11-venv python3.11-dev)"
        )
    compilers = os.environ.get("CC", "").split()[:1] or ["cc", "gcc", "clang"]
    present = {
        ("a C compiler", "build-essential"): any(map(shutil.which, compilers)),
        ("Python's headers", "python3-dev"): Path(
            sysconfig.get_path("include"), "Python.h"
        ).exists(),
        ("Python's venv module", "python3-venv"): all(
            map(importlib.util.find_spec, ["venv", "ensurepip"])
        ),
    }
    missing = [need for need, is_there in present.items() if not is_there]
    if missing:
        names, packages = " and ".join(n for n, _ in missing), " ".join(p for _, p in missing)
        _stop(f"degenbench needs {names}; run: sudo apt-get install {packages}")


def _run(command: "list[str]") -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if result.returncode:
        sys.stderr.buffer.write(result.stdout)
        _stop(f"the installation failed in `{' '.join(command[1:3])}`; its messages are above")


def _stop(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(UNAVAILABLE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--in", dest="venv", type=Path, default=VENV)
    parser.add_argument("extras", nargs="*")
    prepare(**vars(parser.parse_args()))
