"""What `solution/solve.sh` runs: a family's oracle, with no more than the agent would have."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from degenbench._harnesses.harbor import bridge
from degenbench._model.kit import Job
from degenbench._model.registry import oracle_of
from degenbench._sandbox.settings import Ended


def _execute(argv: Sequence[str]) -> Ended:
    if (bridge.CHANNEL / bridge.COMMANDS).exists():
        code, stdout, stderr = bridge.run_in_world([os.fspath(argument) for argument in argv])
    else:
        result = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        code = result.returncode if result.returncode >= 0 else 128 - result.returncode
        stdout, stderr = result.stdout, result.stderr
    return Ended(returncode=code, stdout=stdout, stderr=stderr, exceeded=None, level="none")


if __name__ == "__main__":
    oracle = oracle_of(sys.argv[1])
    for need in oracle.needs:
        need.require()
    job = Job(
        input=Path(os.environ["DEGENBENCH_INPUT"]),
        output=Path(os.environ["DEGENBENCH_OUTPUT"]),
        endpoints=json.loads(os.environ.get("DEGENBENCH_ENDPOINTS", "{}")),
        exec=_execute,
    )
    oracle.solve(job)
