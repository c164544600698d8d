"""Verbosity and erosion, as SlopCodeBench defines them (arXiv 2603.24755).

They come from its own `scb-check`, which pins its dependencies and so is a separate program.
"""

import json
import logging
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from degenbench._base.scratch import scratch_folder
from degenbench._model.findings import Mismatch
from degenbench._model.kit import Need
from degenbench._model.submission import Submission

SCB_CHECK = Need(
    "scb-check",
    "uv tool install --python 3.12 scb-check==0.2.0",
    lambda: bool(shutil.which("scb-check")),
)

_MOST_BYTES = 1 << 20
_SECONDS = 120
# It knows no C, whose programs its grammar for C++ reads.
_READ_AS = {".c": ".cpp", ".h": ".hpp"}


class Quality(NamedTuple):
    """Two shares from 0 to 1. Less is better."""

    verbosity: float
    erosion: float


def quality_of(state: Path, programs: Sequence[str]) -> Quality | None:
    """None where the programs or the tool are missing, or the tool cannot read them."""
    if not programs or not (tool := shutil.which(SCB_CHECK.name)):
        return None
    submission, sources = Submission(state), []
    for name in programs:
        with suppress(Mismatch):
            sources.append((Path(name).suffix, submission.read_text(name, most_bytes=_MOST_BYTES)))
    return _measured(tool, tuple(sources)) if sources else None


@lru_cache(maxsize=8)
def _measured(tool: str, sources: tuple[tuple[str, str], ...]) -> Quality | None:
    """Each state is asked for twice: for itself, and for the step after it."""
    with scratch_folder() as folder:
        # Or it would look for settings in the folders above.
        (folder / "scb-check.toml").touch()
        for number, (suffix, text) in enumerate(sources):
            # A program must not improve its figures by a comment that switches a rule off.
            plain = text.replace("scbc", "scb_").encode()
            (folder / f"program{number}{_READ_AS.get(suffix, suffix)}").write_bytes(plain)
        try:
            command = [tool, "check", ".", "--report"]
            ended = subprocess.run(
                command, cwd=folder, capture_output=True, timeout=_SECONDS, check=False
            )
            report = json.loads(ended.stdout)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            logging.getLogger("degenbench").warning("scb-check gave no report: %s", error)
            return None
    match report:
        case {"verbosity": float() as verbosity, "erosion": float() as erosion} if report.get(
            "total_loc"
        ):
            return Quality(round(verbosity, 6), round(erosion, 6))
    return None
