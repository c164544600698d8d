"""The task adapter. The answer is a program, which must run where this package is not."""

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
        program = re.sub(r"(?m)^POLICY.*", lambda _: f"POLICY = {policy!r}", program)
    # A client that crashes has left some file ending inside a line.
    mboxes = (p for p in (job.input / "mail").rglob("*") if p.is_file() and p.suffix != ".json")
    if not all(path.read_bytes().endswith(b"\n") for path in mboxes):
        program = program.replace("TEARS = False", "TEARS = True")
    (job.output / "migrate.py").write_text(program, encoding="utf-8")
