"""The podman that `tools/harbor-environment` sets up."""

import fcntl
import os
import subprocess
from contextlib import contextmanager

import pytest

from degenbench._harnesses.harbor.runtime import PYTHON
from support.adapters import IS_FULL_RUN
from support.machine import ROOT, require_program

HOME = ROOT / "build/harbor"

in_the_full_run = pytest.mark.skipif(not IS_FULL_RUN, reason="runs in `make test-harnesses`")


@contextmanager
def turn_on_podman():
    """One test at a time, because each removes images that the others build on."""
    if os.geteuid() != 0:
        pytest.skip("podman needs root")
    if PYTHON != "python3.11":
        pytest.skip("the base image has only Python 3.11")
    for program in ("podman", "runc", "mmdebstrap"):
        require_program(program, program)
    subprocess.run([ROOT / "tools/harbor-environment"], check=True)
    with (HOME / "tests.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
