"""The task adapter. The answer is a program, which must run where this package is not."""

from importlib.resources import files

from degenbench.kit import Job


def solve(job: Job) -> None:
    """Deliver `program.py`."""
    (job.output / "migrate.py").write_bytes((files(__package__) / "program.py").read_bytes())
