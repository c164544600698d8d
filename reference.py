#!/usr/bin/env python3
"""Reproduce the worked example, NNTP-014: `python3 reference.py [--out DIR] [--json]`.

If degenbench is not installed, this first installs it into `.venv` beside this file.
"""

import importlib.util
import os
import sys


def main() -> None:
    """Hand over to `degenbench example`."""
    python = sys.executable
    if importlib.util.find_spec("degenbench") is None:
        from tools.environment import prepare

        python = prepare([])
    sys.stderr.flush()
    os.execv(python, [python, "-m", "degenbench", "example", *sys.argv[1:]])


if __name__ == "__main__":
    main()
