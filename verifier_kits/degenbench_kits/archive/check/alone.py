"""Runs a program as if the machine had nothing but Python: `alone.py PROGRAM ARGS...`.

Otherwise a verdict would depend on which archivers are installed. It runs in the sandbox, and so
uses only the standard library.
"""

import errno
import resource
import runpy
import sys
from typing import Any

_STARTS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"}


def _refuse(event: str, details: tuple[Any, ...]) -> None:
    # Importing ctypes opens Python itself, which has no name, and looks up some of its functions.
    is_foreign = event == "ctypes.dlsym" and not str(details[1]).startswith("Py")
    if event in _STARTS or is_foreign or (event == "ctypes.dlopen" and details[0]):
        raise FileNotFoundError(errno.ENOENT, "there is no other program or library", details[0])


if __name__ == "__main__":
    del sys.argv[0]
    # The hook gives the usual error, and the kernel holds to it whatever gets round the hook.
    resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
    sys.addaudithook(_refuse)
    runpy.run_path(sys.argv[0], run_name="__main__")
