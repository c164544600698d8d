"""Running a submitted Python program on the standard library alone."""

import re
import sys
from functools import cache
from pathlib import Path

_OLDEST_MINOR = 11


def system_python() -> Path:
    """The system's, which any user can run; failing that, the one under our own environment."""
    for folder in ("/usr/local/bin", "/usr/bin"):
        program = Path(folder, "python3").resolve()
        minor = re.fullmatch(r"/usr/.*/python3\.(\d+)", str(program))
        if minor and int(minor[1]) >= _OLDEST_MINOR:
            return program
    return Path(sys.executable).resolve()


@cache
def package_folders() -> tuple[Path, ...]:
    """For `Launch.hide`. `-S` keeps them off the path, but a program could put them back."""
    prefixes = {Path("/usr"), Path("/usr/local"), system_python().parent.parent}
    return tuple(sorted(at for each in prefixes for at in each.glob("lib*/python3*/*-packages")))
