"""Run by `unshare -m`: verify, run and regrade a task with ever more room in `$TMPDIR`.

It prints the outcomes by the free space in KiB.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import degenbench

KIB_FREE = (0, 4, 32, 256, 1024, 4096, 16_384, 65_536, 130_000, 524_288)


def outcome_of(call):
    try:
        return call().outcome
    except degenbench.Unavailable:
        return "unavailable"


def regraded(task, run):
    degenbench.regrade(run, tasks=task, jobs=1)
    return degenbench.Record.model_validate_json((run / "record.json").read_bytes()).verdict


def sweep(task, run, disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "small", disk], check=True)
    (disk / "filler").write_bytes(bytes(4096))
    tempfile.tempdir = str(disk)
    for free in KIB_FREE:
        subprocess.run(["mount", "-o", f"remount,size={free + 4}k", disk], check=True)
        out = run.with_name(f"run-{free}")
        calls = (
            lambda: degenbench.verify(task, run),
            lambda out=out: degenbench.run(task, out=out).verdict,
            lambda: regraded(task, run),
        )
        yield free, [outcome_of(call) for call in calls]


if __name__ == "__main__":
    print(json.dumps(dict(sweep(*map(Path, sys.argv[1:])))))
