"""Print the table of all suites, or of the named ones; exit 1 if a goal is missed."""

import pkgutil
import platform
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from degenbench.formats import kernels


def cpu_name() -> str:
    """The model, with the numbers that tell its generation where a cloud hides the name."""
    info = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", info.read_text())) if info.exists() else {}
    if "model name" not in fields:
        return platform.processor() or platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def main(wanted: list[str]) -> int:
    """Run each suite in a scratch folder of its own."""
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    if set(wanted) - set(known):
        sys.exit(f"the suites are: {', '.join(known)}")
    print(f"{cpu_name()}; Python {platform.python_version()}; kernel level {kernels()['level']}\n")
    print("| Work | Against | Measured | Goal | |\n|---|---|---|---|---|")
    missed = 0
    for name in wanted or known:
        with tempfile.TemporaryDirectory(prefix="degenbench-bench-") as scratch:
            for row in import_module(f"{suites.__name__}.{name}").rows(Path(scratch)):
                missed += row.met is False
                goal = row.goal + (" MISSED" if row.met is False else "")
                print(
                    f"| {row.work} | {row.against} | {row.figure} | {goal} | {row.detail} |",
                    flush=True,
                )
    return int(missed > 0)


sys.exit(main(sys.argv[1:]))
