"""Runs a program, and kills it at one of its deliveries: `killer.py COUNT WHEN PROGRAM ARGS...`.

It runs in the sandbox, and so uses only the standard library. No clock has a say: a delivery is a
call that creates, links or renames a file into a `cur` or `new`. WHEN is `before` or `after` it,
or `writing`: just after the next file is created, if that precedes the next delivery.
"""

import os
import runpy
import signal
import sys
from typing import Any


def _die(*_: object) -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def _made(event: str, details: tuple[Any, ...]) -> str | None:
    """The path that this call may give to a file."""
    if event == "open" and not isinstance(details[0], int) and details[2] & os.O_CREAT:
        return os.path.abspath(os.fsdecode(details[0]))
    if event in ("os.rename", "os.link"):
        folder = os.readlink(f"/proc/self/fd/{details[3]}") if details[3] >= 0 else ""
        return os.path.abspath(os.path.join(folder, os.fsdecode(details[1])))
    return None


def _main(fatal: str, when: str, *argv: str) -> None:
    left = int(fatal)

    def watch(event: str, details: tuple[Any, ...]) -> None:
        nonlocal left
        if not (path := _made(event, details)):
            return
        is_delivery = os.path.basename(os.path.dirname(path)) in ("cur", "new")
        left -= is_delivery
        if left < 0 or (not left and when == "before"):
            _die()
        if not left and (when == "after" or not is_delivery):
            # The profiler is called as soon as the program calls, or returns from, anything else.
            sys.setprofile(_die)

    sys.argv = list(argv)
    sys.addaudithook(watch)
    runpy.run_path(argv[0], run_name="__main__")


if __name__ == "__main__":
    _main(*sys.argv[1:])
