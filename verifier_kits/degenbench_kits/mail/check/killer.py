"""Runs a program, and kills it at one of its deliveries: `killer.py PROGRAM ARGS...`.

It runs in the sandbox, and so uses only the standard library. No clock has a say: a delivery is a
call that adds a file to a `cur` or `new`. Standard input holds `COUNT WHEN TOKEN`. WHEN is `before`
or `after` that delivery, or `writing`: just after the next file is created, if that precedes the
next delivery. The kill makes the folder TOKEN, unlike a program that ends itself.
"""

import os
import runpy
import signal
import sys
from typing import Any


def _path(name: str | bytes, folder_fd: int = -1) -> str:
    folder = os.readlink(f"/proc/self/fd/{folder_fd}") if folder_fd >= 0 else ""
    return os.path.abspath(os.path.join(folder, os.fsdecode(name)))


def _is_delivered(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) in ("cur", "new")


def _made(event: str, details: tuple[Any, ...]) -> str | None:
    """The path that this call gives to a file. Moving delivered mail about makes none."""
    if event == "open" and not isinstance(details[0], int) and details[2] & os.O_CREAT:
        return _path(details[0])
    if event in ("os.rename", "os.link"):
        source = _path(details[0], details[2])
        if os.path.lexists(source) and not (event == "os.rename" and _is_delivered(source)):
            return _path(details[1], details[3])
    return None


def _main(*argv: str) -> None:
    fatal, when, token = sys.stdin.read().split()
    left, witness = int(fatal), os.path.join(os.path.dirname(argv[0]), token)

    def die(*_: object) -> None:
        os.mkdir(witness)
        os.kill(os.getpid(), signal.SIGKILL)

    def watch(event: str, details: tuple[Any, ...]) -> None:
        nonlocal left
        if not (path := _made(event, details)):
            return
        is_delivery = _is_delivered(path)
        if is_delivery and (os.path.lexists(path) or not os.path.isdir(os.path.dirname(path))):
            return
        left -= is_delivery
        if left < 0 or (not left and when == "before"):
            die()
        if not left and (when == "after" or not is_delivery):
            # The profiler is called as soon as the program calls, or returns from, anything else.
            sys.setprofile(die)

    sys.argv = list(argv)
    sys.addaudithook(watch)
    runpy.run_path(argv[0], run_name="__main__")


if __name__ == "__main__":
    _main(*sys.argv[1:])
