"""The task adapter: it finds out which rules are in force, and writes them into `program.py`."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files

from degenbench.kit import Job

_PROGRAM = "import_mail.py"


def solve(job: Job) -> None:
    """Earlier instructions are gone, so their rules are read from what the old program does."""
    rules: dict[str, object] = {}
    if (job.output / _PROGRAM).exists():
        job.tell("Try the program that is there on a few telling messages")
        script = 'python3 -I -S -c "$1" "$DEGENBENCH_OUTPUT/$2"'
        rules = json.loads(job.shell(script, _source("probe.py"), _PROGRAM))
    rules |= _stated((job.input / "instruction.md").read_text(encoding="utf-8"))
    job.tell(f"Deliver {_PROGRAM} with these rules\n{json.dumps(rules)}")
    program = re.sub(r"(?m)^RULES.*", lambda _: f"RULES = {rules!r}", _source("program.py"))
    (job.output / _PROGRAM).write_text(program, encoding="utf-8")


def _source(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _stated(instruction: str) -> Iterator[tuple[str, object]]:
    """Formats, reruns and kills change nothing for old input, so the program always has them."""
    if rows := re.findall(r"(?m)^\| `(\w)` \| \w+ \| `([\w-]+)` \| `(\w)` \|$", instruction):
        yield "marks", [list(row) for row in rows]
    patterns = {
        "kept": r"only the \*\*(\w+)\*\* is delivered",
        "stamp": r"date is now the one\s[^`]*(?:`;`[^`]*)?`(\w+)`",
        "trash": r"now goes to the folder `([^`]+)`",
        "by_id": r"same value in their header `(Message-ID)`",
    }
    for rule, pattern in patterns.items():
        if found := re.search(pattern, instruction):
            yield rule, found[1]
