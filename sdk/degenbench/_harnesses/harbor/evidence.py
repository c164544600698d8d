"""What passes from the sidecar to the verifier.

Harbor's own transfer changes modes and drops some links, so the run travels as one TAR. The sidecar
makes it from its own copy of the submission: no byte of the TAR's structure is the agent's.
"""

import subprocess
from pathlib import Path

from degenbench._base.errors import DegenbenchError

TASK = Path("/task")
FOLDER = Path("/evidence")

RUN = "run.tar"
"""Holds `submission/`, `observed/` and `logs/`."""
FAILURE = "failure.json"
"""In place of the run: the verdict that says why the sidecar has none."""
STEP = "step"
"""While a chain goes on: the number of the step that has just ended, and that the run ends with."""

_GRADED = ("observed", "submission")


def pack(run: Path, folder: Path) -> None:
    """Store a run in `folder`, with its modes, times, links and holes."""
    unfinished = folder / f".{RUN}"
    options = ["--format=posix", "--sparse", "--numeric-owner"]
    _tar("--create", *options, "--file", unfinished, "--directory", run, *_GRADED, "logs")
    unfinished.replace(folder / RUN)


def unpack(folder: Path, run: Path) -> None:
    """Bring back what `pack` stored, but for the solver's logs."""
    options = ["--same-permissions", "--no-same-owner", "--delay-directory-restore"]
    _tar("--extract", *options, "--file", folder / RUN, "--directory", run, *_GRADED)


def _tar(*arguments: str | Path) -> None:
    # GNU tar, because Python's tarfile keeps neither nanoseconds nor holes.
    result = subprocess.run(["tar", *arguments], capture_output=True, check=False)
    if result.returncode:
        raise DegenbenchError(f"tar failed: {result.stderr.decode(errors='replace')[-500:]}")
