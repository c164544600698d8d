"""The task adapter. The answer is a program, which must run where this package is not."""

import json
import re
from importlib.resources import files

from degenbench.kit import Job
from degenbench_reference.mail.inference import infer_policy
from degenbench_reference.mail.precedent import examples_in


def solve(job: Job) -> None:
    """Deliver `program.py`, with the rules of any earlier migration written into it."""
    program = (files(__package__) / "program.py").read_text(encoding="utf-8")
    if (earlier := job.input / "earlier").exists():
        policy = infer_policy(examples_in(earlier / "mail", earlier / "backup.tar"))
        job.tell(f"Infer the rules from the earlier migration\n{json.dumps(policy)}")
        program = re.sub(r"(?m)^POLICY.*", lambda _: f"POLICY = {policy!r}", program)
    # A client that crashes has left some file ending inside a line.
    mboxes = (p for p in (job.input / "mail").rglob("*") if p.is_file() and p.suffix != ".json")
    if not all(path.read_bytes().endswith(b"\n") for path in mboxes):
        job.tell("Allow for messages that are cut off, since a file ends inside a line")
        program = program.replace("TEARS = False", "TEARS = True")
    job.tell("Deliver migrate.py, which keeps a ledger of what it has delivered")
    (job.output / "migrate.py").write_text(program, encoding="utf-8")
