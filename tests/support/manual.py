"""The examples in `docs/`, to be run as they are written."""

import os
import re
import subprocess

from support.machine import ROOT


def page_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())


def run_as_written(script, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def run_python(page, stand_ins=None, **names):
    """Run the page's Python in this process, and return the names that it leaves.

    `stand_ins` replaces what only a reader has, such as their server's address.
    """
    code = "\n".join(page_blocks(page, "python"))
    assert code
    for shown, real in (stand_ins or {}).items():
        assert shown in code
        code = code.replace(shown, real)
    exec(code, names)
    return names
