"""A right Maildir, made by the second solver."""

import re
import subprocess
import sys
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path


def write_maildir(collections: Iterable[Path], maildir: Path) -> None:
    """Import collections whose rules are written down, in turn, into a new Maildir."""
    program = (files(__package__) / "solver.py").read_text(encoding="utf-8")
    for source in collections:
        subprocess.run([sys.executable, "-I", "-S", "-c", program, source, maildir], check=True)
    (maildir / "ledger").unlink()
    # Without the random part of each name, the same mail gives the same Maildir.
    for path in list(maildir.rglob("import.*")):
        path.rename(path.with_name(re.sub(r"\.\w{8}(?=:|$)", "", path.name)))
